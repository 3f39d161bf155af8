"""Reading bags back, from every format that xbow writes them in. Sparse bags stay sparse."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array, load_npz, vstack

from xbow.core.arrays import Matrix, is_dense, is_mostly_zero
from xbow.core.bags import Bags
from xbow.core.errors import XbowError, first_difference, shown
from xbow.core.frames import Frames
from xbow.core.layout import NAME, TEXT, Layout
from xbow.core.settings import Settings
from xbow.formats.bag_columns import has_headings, layout_by_form, layout_by_headings
from xbow.formats.lines import Lines
from xbow.formats.output.text import NUMBER
from xbow.formats.pairs import parse_pairs, split_words
from xbow.formats.paths import ending
from xbow.formats.source import decode, open_source
from xbow.formats.tables.blocks import as_labels, as_text
from xbow.formats.tables.columns import given_layout
from xbow.formats.tables.csv_head import sniff_csv
from xbow.formats.tables.inputs import open_tables, read_corpus
from xbow.formats.tables.table import Reading, Table

LIBSVM = (".libsvm", ".svm")
SAMPLE_BYTES = 1 << 20


def read_bags(path: str, attributes: str | None = None, encoding: str = "utf-8", missing: str = "refuse") -> Bags:
    """Return a file's rows in their order. Names are null if it has none. `attributes` is for tables only."""
    if ending(path) in LIBSVM:
        return _read_libsvm(path, encoding)
    if ending(path) == ".npz":
        return _read_npz(path)
    table, layout = _open_table(path, attributes, encoding)
    if not layout.features or TEXT in layout.roles:
        raise XbowError(
            f"{path} has {'text' if layout.features else 'no values'} when read as {layout}. Give a file of bags whose "
            "columns are separated by ; , or tabs, or mark its values 1 in -attributes."
        )
    order = layout.positions[0] if len(layout.groups) == 1 else slice(None)
    blocks = read_corpus(table, [], [""], Reading(layout, missing=missing)).map(
        "reading", partial(_as_bags, order=order, named=NAME in layout.roles and not table.head.array)
    )
    indexes, values = zip(*((block.index, block.values) for block in blocks), strict=True)
    if not len(index := pl.concat(indexes)):
        raise XbowError(f"No bag of {path} is left. If a column is always empty, mark it r in -attributes.")
    joined = np.vstack(values) if all(map(is_dense, values)) else vstack(list(map(csr_array, values)), "csr")
    headings = np.array(layout.headings or (), object)[layout.features][order] if has_headings(table.head) else ()
    return Bags(index, joined, headings=() if "W(0)" in headings else tuple(headings))


def with_columns(bags: Bags, path: str, n_columns: int, other: str, headings: Sequence[str] = ()) -> Bags:
    """Give bags the columns that `other` has, matched by their headings if both have some. Refuse another width.

    LibSVM states none, so its rows are cut or filled with zeros.
    """
    if ending(path) in LIBSVM:
        values = bags.values.copy()
        values.resize((len(bags), n_columns))
        return replace(bags, values=values)
    if bags.values.shape[1] != n_columns:
        raise XbowError(
            f"{path} has {bags.values.shape[1]:,} columns of values where {other} has {n_columns:,}. Make both with "
            "the same codebook (-B, then -b) and the same output options."
        )
    if headings and bags.headings and tuple(headings) != bags.headings:
        places = {heading: place for place, heading in enumerate(bags.headings)}
        if len(places) < n_columns or places.keys() != set(headings):
            was, now = first_difference(headings, bags.headings)
            raise XbowError(f"{path} has the column {shown(now)} where {other} has {shown(was)}. Name them alike.")
        return replace(bags, values=bags.values[:, [places[heading] for heading in headings]], headings=tuple(headings))
    return bags


def _open_table(path: str, attributes: str | None, encoding: str) -> tuple[Table, Layout]:
    if ending(path) in (".arff", ".parquet", ".npy"):
        table = next(open_tables([path], encoding))
    else:
        sniffed = sniff_csv(source := open_source(path, encoding))
        table = sniffed.table(source)
    head = table.head
    if layout := given_layout(head, Settings(attributes=attributes), path):
        return table, layout
    if head.array:
        return table, Layout(NAME + "m" * (len(head.kinds) - 1), {1: tuple(range(1, len(head.kinds)))})
    if has_headings(head) or ending(path) in (".arff", ".parquet"):
        return table, layout_by_headings(head, path)
    rows = sniffed.form.dialect.split(decode(source.head(SAMPLE_BYTES), path)[len(decode(sniffed.preamble, path)) :])
    return table, layout_by_form(head, rows[rows.widths >= len(head.kinds)].first_cells(len(head.kinds)), path)


def _as_bags(block: Frames, *, order: slice | list[int], named: bool) -> Bags:
    index, values = block.names[block.owners], block.features[:, order]
    if not named:
        index = index.with_columns(name=pl.lit(None, pl.String))
    if block.times is not None:
        index = index.insert_column(1, pl.Series("time", block.times))
    return Bags(index, csr_array(values) if is_mostly_zero(values) else values)


def _read_libsvm(path: str, encoding: str) -> Bags:
    lines = Lines(path, "Each line of a LibSVM file is a label and then index:value pairs.", encoding=encoding)
    words, numbers = split_words(lines)
    labels = words.list.first()
    if len(wrong := (~labels.str.contains(NUMBER)).arg_true()):
        raise lines.error(f"expected a number as the label, found {shown(labels[wrong[0]])}", numbers[wrong[0]])
    rows, columns, values = parse_pairs(words.list.slice(1), lines, numbers)
    if len(wrong_pairs := np.flatnonzero(columns <= np.where(np.diff(rows, prepend=-1), 0, np.roll(columns, 1)))):
        problem = f"expected indexes that ascend from 1, found {columns[wrong_pairs[0]]}"
        raise lines.error(problem, numbers[rows[wrong_pairs[0]]])
    labels = as_labels(labels.str.strip_prefix("+"))
    matrix = csr_array((values, (rows, columns - 1)), (len(labels), columns.max(initial=1)))
    # Bags without labels are all written with 0.
    return Bags(_index(len(labels), {} if (labels == "0").all() else {"label_0": labels}), matrix)


def _read_npz(path: str) -> Bags:
    with open(path, "rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file)
            values = _checked(arrays["bags"] if "bags" in arrays else csr_array(load_npz(path)))
            columns = {"name": as_text(pl.Series(arrays["names"].astype(str)))} if "names" in arrays else {}
            if "times" in arrays:
                columns["time"] = pl.Series(arrays["times"].astype(np.float32))
            if "labels" in arrays:
                for number, labels in enumerate(arrays["labels"].astype(str).reshape(values.shape[0], -1).T):
                    columns[f"label_{number}"] = as_labels(as_text(pl.Series(labels)))
            return Bags(_index(values.shape[0], columns), values)
        except (
            *(ValueError, KeyError, TypeError, EOFError, OSError, RuntimeError),
            *(zipfile.BadZipFile, zlib.error, pl.exceptions.PolarsError),
        ) as error:
            raise XbowError(f"{path} is no .npz file of bags ({error}). Write it again with xbow's -o.") from error


@np.errstate(over="ignore")
def _checked(values: Matrix) -> Matrix:
    if values.ndim != 2 or 0 in values.shape or values.dtype.kind not in "fiub":
        raise ValueError(f"it holds {values.dtype} of shape {values.shape}")
    if not is_dense(values):
        values.check_format()
    values = values.astype(np.float32, copy=False)
    if not np.isfinite(values if is_dense(values) else values.data).all():
        raise ValueError("a value is not finite")
    return values


def _index(n_bags: int, columns: dict[str, pl.Series]) -> pl.DataFrame:
    if any(len(cells) != n_bags or cells.dtype.is_nested() for cells in columns.values()):
        raise ValueError(f"its names, times or labels do not fit its {n_bags} bags")
    return pl.DataFrame({"name": pl.repeat(None, n_bags, dtype=pl.String, eager=True)} | columns)
