"""Bags as CSV and LibSVM, and the rows that ARFF shares with CSV."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from xbow.core.arrays import Matrix, is_dense, to_dense
from xbow.core.bags import UNKNOWN, Bags, column_names
from xbow.core.errors import XbowError, first_difference, shown
from xbow.core.frames import label_columns
from xbow.core.progress import track
from xbow.formats.output.numbers import dense_rows, sparse_rows
from xbow.formats.source import PlainSource
from xbow.formats.tables.dialect import Dialect
from xbow.kernels.parallel import imap, slices

BATCH_VALUES = 1 << 18
NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"


@dataclass(frozen=True)
class Style:
    """How to write bags."""

    names: bool = False
    time_decimals: int | None = None  # None: no time stamps
    header: bool = False
    separator: str = ";"
    relation: str = ""
    classes: tuple[str, ...] = ()  # -arffLabels

    def headings(self, n_columns: int) -> list[str]:
        return ["name"] * self.names + ["time"] * (self.time_decimals is not None) + column_names(n_columns)


def write_csv(file: IO[bytes], bags: Bags, style: Style, path: str, old: str | None) -> None:
    """Write the bags, after the content of the file `old` if there is one."""
    labels, separator = label_columns(bags.index), style.separator
    headings = style.headings(bags.values.shape[1]) + (["label"] if len(labels) == 1 else labels)
    if old:
        _check_csv(old, headings, style)
        copy_rows(old, file)
    elif style.header:
        file.write(f"{separator.join(headings)}\n".encode())
    marks = "".join(f"\\x{{{ord(mark):x}}}" for mark in separator.strip(" ") or " ")

    def quote(cells: pl.Series) -> pl.Series:
        # A spreadsheet knows no single quotes and starts a cell inside them, so disarm a formula there.
        guarded = cells.str.replace_all(rf'([{marks};\t\r\n][\s"]*)([-+=@])|(,[\s"]*)(=)', "$1$3'$2$4")
        return "'" + guarded.str.replace_all("'", "''", literal=True) + "'"

    def label(cells: pl.Series) -> pl.Series:
        plain = cells.str.contains(NUMBER) | ~cells.str.contains(rf"""^[-+=@\s]|\s$|[{marks};\t\r\n'"]|,[\s"]*=""")
        return cells.zip_with(plain, quote(cells))

    write_table_rows(file, bags, style, separator, quote, label)


def write_table_rows(
    file: IO[bytes],
    bags: Bags,
    style: Style,
    separator: str,
    quote_name: Callable[[pl.Series], pl.Series],
    quote_label: Callable[[pl.Series], pl.Series],
) -> None:
    index, blank = bags.index, pl.repeat("", len(bags), eager=True)
    before, after = quote_name(index["name"]) + separator if style.names else blank, blank
    if style.time_decimals is not None:
        stamps = index.select("time").write_csv(include_header=False, float_precision=style.time_decimals)
        before = before + pl.Series(stamps.split(), dtype=pl.String) + separator
    for column in label_columns(index):
        after = after + separator + quote_label(index[column])
    _write_rows(file, before, bags.values, after, bags.values.shape[1], lambda v: dense_rows(to_dense(v), separator))


def write_libsvm(file: IO[bytes], bags: Bags, style: Style, path: str, old: str | None) -> None:
    columns, values = label_columns(bags.index), bags.values
    # LibSVM has no mark for an unknown label, and 0 is what test sets get.
    labels = bags.index[columns[0]].replace(UNKNOWN, "0") if columns else pl.repeat("0", len(bags), eager=True)
    check_libsvm_labels(labels, path)
    if old:
        _check_libsvm(old, values.shape[1])
        copy_rows(old, file)
    row_size = values.shape[1] / 2 if is_dense(values) else 4 + values.nnz / max(len(bags), 1)
    _write_rows(file, labels + " ", values, pl.repeat("", len(bags), eager=True), row_size, sparse_rows)


def check_libsvm_labels(labels: pl.Series, path: str) -> None:
    if len(words := labels.filter(~labels.str.contains(NUMBER))):
        raise XbowError(
            f"{path}: LibSVM labels must be numbers, but one is {shown(words[0])}. Number the classes, give "
            "-noLabels, or write ARFF or CSV."
        )


def _write_rows(
    file: IO[bytes],
    before: pl.Series,
    values: Matrix,
    after: pl.Series,
    row_size: float,
    render: Callable[[Matrix], list[bytes]],
) -> None:
    before, after = before.cast(pl.Binary), (after + "\n").cast(pl.Binary)

    def text(rows: slice) -> bytes:
        return b"".join(
            chain.from_iterable(zip(before[rows].to_list(), render(values[rows]), after[rows].to_list(), strict=True))
        )

    batches = slices(len(before), row_size, BATCH_VALUES)
    file.writelines(track(imap(text, batches), "writing", len(batches)))


def copy_rows(old: str, file: IO[bytes], start: int = 0) -> None:
    """Copy a file from an offset, ending its last line."""
    with open(old, "rb") as source:
        source.seek(start)
        shutil.copyfileobj(source, file)
        source.seek(-1, 2)
        file.write(b"" if source.read(1) == b"\n" else b"\n")


def other_columns(path: str, found: str, wanted: str) -> XbowError:
    return XbowError(
        f"-append: {path} has {found}, but the new rows have {wanted}. Use the codebook and the output options that "
        "wrote it, or another file."
    )


def _check_csv(path: str, headings: list[str], style: Style) -> None:
    dialect = Dialect(style.separator.strip(" ")[:1] or " ")
    text = PlainSource(path).head(1).decode(errors="replace").replace("\r\n", "\n")
    # The first row's own quoted cells may hold line breaks.
    grid = dialect.split(re.sub(r"'[^']*'", "''", text).replace(style.separator, dialect.separator))
    if not len(grid):
        return
    cells = dialect.unquote(grid.row(0)).to_list()
    if len(cells) != len(headings):
        raise other_columns(path, f"{len(cells)} columns", str(len(headings)))
    if "W(0)" in cells and cells != headings:
        was, now = first_difference(cells, headings)
        raise other_columns(path, f"the column {shown(was)}", shown(now))
    is_number = grid.row(0).str.contains(NUMBER).to_numpy()
    numeric = np.array([not heading.startswith(("name", "label")) for heading in headings])
    if "W(0)" not in cells and ((numeric & ~is_number).any() or (style.names and is_number[0])):
        raise other_columns(path, "names or labels in other columns", f"the columns {headings[0]} to {headings[-1]}")


def _check_libsvm(path: str, n_columns: int) -> None:
    """The format does not state its width, so only an index beyond ours can tell."""
    for line in PlainSource(path).head(1 << 16).splitlines():
        if not re.fullmatch(rb"\s*(\S+(\s+\d+:\S+)*)?\s*", line):
            raise other_columns(path, f"the row {shown(line.decode(errors='replace'))}", "the form of LibSVM")
        if (indexes := re.findall(rb"\s(\d{1,18}):", line)) and int(indexes[-1]) > n_columns:
            raise other_columns(path, f"at least {int(indexes[-1])} columns", str(n_columns))
