"""The names of parsed rows, with the labels and the metadata that stand beside them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.cells import as_text
from xbow.core.errors import XbowError
from xbow.core.labels import as_labels
from xbow.core.names import NAMELESS
from xbow.formats.readers.table import Rows
from xbow.kernels.groups import factorise, run_starts
from xbow.schema.choice import ROW, STEM
from xbow.schema.schema import Schema


class Named(NamedTuple):
    names: pl.DataFrame  # as in Frames
    owners: Ints
    renamed_files: frozenset[int]  # those whose stem has replaced a name that names nothing
    named_files: frozenset[int]  # those with any other name


def name_rows(rows: Rows, schema: Schema, row_numbers: Ints | None = None) -> Named:
    """`row_numbers` has each row's number in its file, if the names need it."""
    remarks = {f"label_{number}": column for number, column in enumerate(schema.labels)} | schema.metadata
    columns = [column for column in (*schema.name_columns, *remarks.values()) if column in rows.cells]
    starts, pieces = _changes(rows, columns, at_every_row=row_numbers is not None)

    def cells(column: int) -> pl.Series:
        return as_text(rows.cells[column].gather(starts)) if column in rows.cells else as_text(pieces["name"])

    parts, renamed, named = [], frozenset[int](), frozenset[int]()
    for part in schema.naming:
        if part == STEM:
            parts.append(pieces["stem"])
        elif part == ROW:
            parts.append(pl.Series(row_numbers).cast(pl.String))
        elif isinstance(part, int):
            names = cells(part)
            if len(empty := (names == "").arg_true()):
                where = rows.locate(int(starts[empty[0]]), part).where
                raise XbowError(
                    f"{where}, {schema.layout.describe(part)}: expected a name, found an empty cell. Every frame "
                    "needs the name of its bag."
                )
            if part in rows.cells and len(schema.naming) == 1:
                names, renamed, named = _with_stems(names, pieces, schema.has_real_unknown)
            parts.append(names)

    table = {"name": _joined(parts)} | ({"file": pieces["file"]} if schema.by_file else {})
    table |= {key: as_labels(cells(column)) for key, column in remarks.items()}
    distinct, places = factorise(pl.DataFrame(table))
    return Named(distinct, np.repeat(places, np.diff(starts, append=len(rows.numbers))), renamed, named)


def _changes(rows: Rows, columns: list[int], *, at_every_row: bool) -> tuple[Ints, pl.DataFrame]:
    """Return the rows that differ from the one before, and the piece of each. Only those need to be read."""
    firsts = np.cumsum(rows.counts, dtype=np.int64) - np.array(rows.counts, np.int64)
    if not (columns or at_every_row):
        return firsts, rows.pieces  # an array without frames still has its name, and so its bag
    is_change = np.full(len(rows.numbers) + 1, at_every_row)
    is_change[firsts] = True
    for column in columns:
        is_change[:-1] |= run_starts(rows.cells[column])
    starts = np.flatnonzero(is_change[:-1])
    return starts, rows.pieces[firsts.searchsorted(starts, side="right") - 1]


def _with_stems(
    names: pl.Series, pieces: pl.DataFrame, has_real_unknown: bool
) -> tuple[pl.Series, frozenset[int], frozenset[int]]:
    """A column that says `unknown` throughout a file names nothing. Among other names, that is a name."""
    is_nameless, files = names.is_in(NAMELESS), pieces["file"]
    named = frozenset(files.filter(~is_nameless).unique())
    if not is_nameless.any():
        return names, frozenset(), named
    is_renamed = is_nameless & ~files.is_in([*named, *[0] * has_real_unknown])
    return pieces["stem"].zip_with(is_renamed, names), frozenset(files.filter(is_renamed).unique()), named


def _joined(parts: list[pl.Series]) -> pl.Series:
    name, *others = parts
    for part in others:
        name = name + "/" + part
    return name
