"""Bags as CSV, and the quoting that keeps users' text from becoming a spreadsheet's formula."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import numpy as np
import polars as pl

from xbow.core.bags import TIME_COLUMNS, BagBatches, label_columns, label_headings
from xbow.core.cells import NUMBER
from xbow.core.errors import first_difference, shown
from xbow.io.dialect import Dialect
from xbow.io.source import PlainSource
from xbow.io.writers.target import AddBags, Target, copy_rows, last_headings, other_columns, row_writer


@contextmanager
def write_csv(file: IO[bytes], bags: BagBatches, target: Target) -> Iterator[AddBags]:
    style = target.style
    separator = target.style.separator
    headings = style.first_headings(bags) + last_headings(bags, label_headings(len(label_columns(bags.index))))
    if target.is_extended:
        _check_columns(target, headings)
        copy_rows(target.path, file)
    elif style.has_header:
        file.write(f"{separator.join(headings)}\n".encode())
    yield row_writer(
        file, bags.index, style, separator, partial(quoted, separator), partial(quoted_if_needed, separator)
    )


def quoted(separator: str, cells: pl.Series) -> pl.Series:
    """A spreadsheet knows no single quotes and starts a cell inside them, so a formula is disarmed there."""
    formula = rf'([{_marks(separator)};\t\r\n][\s"]*)([-+=@])|(,[\s"]*)(=)'
    guarded = cells.str.replace_all(formula, "$1$3'$2$4")
    return "'" + guarded.str.replace_all("'", "''", literal=True) + "'"


def quoted_if_needed(separator: str, cells: pl.Series) -> pl.Series:
    is_awkward = cells.str.contains(rf"""^[-+=@\s]|\s$|[{_marks(separator)};\t\r\n'"]|,[\s"]*=""")
    return cells.zip_with(cells.str.contains(NUMBER) | ~is_awkward, quoted(separator, cells))


def _marks(separator: str) -> str:
    """The separator's characters, for a class in a regular expression."""
    return "".join(f"\\x{{{ord(mark):x}}}" for mark in separator.strip(" ") or " ")


def _check_columns(target: Target, headings: list[str]) -> None:
    """Refuse a file whose first row shows other columns."""
    path = target.path
    separator = target.style.separator
    dialect = Dialect(separator.strip(" ")[:1] or " ")
    text = PlainSource(path).head(1).decode(errors="replace").replace("\r\n", "\n")
    grid = dialect.split(re.sub(r"'[^']*'", "''", text).replace(separator, dialect.separator))
    if not len(grid):
        return
    cells = dialect.unquote(grid.row(0)).to_list()
    if len(cells) != len(headings):
        raise other_columns(path, f"{len(cells)} columns", str(len(headings)))
    if "W(0)" in cells:
        if cells != headings:
            was, now = first_difference(cells, headings)
            raise other_columns(path, f"the column {shown(was)}", shown(now))
        return
    is_number = grid.row(0).str.contains(NUMBER).to_numpy()
    must_be_number = np.array([heading.startswith("W(") or heading in TIME_COLUMNS for heading in headings])
    if (must_be_number & ~is_number).any() or (target.style.has_names and is_number[0]):
        raise other_columns(path, "names or labels in other columns", f"the columns {headings[0]} to {headings[-1]}")
