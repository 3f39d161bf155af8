"""Rows of CSV and ARFF files.

A clean block goes through polars' typed parser. That parser knows no line numbers and lets some faults pass, so any
block that it cannot vouch for is read again by the grammar in `dialect`, which defines the result.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.io.dialect import CellGrid, Dialect, Irregular
from xbow.io.readers.arff_rows import expand_relational, expand_sparse, without_weights
from xbow.io.readers.table import Head, Place, Request, Rows, Sample, piece_of, pieces_of
from xbow.io.readers.typed import number_matrix
from xbow.io.source import Chunk, count, decode
from xbow.kernels.groups import run_starts

FIRST_ROW = re.compile(rb"^[ \t]*[^%\s].*", re.MULTILINE)
WEIGHTS_DROPPED = "dropping the weights of {:,} rows that ARFF weights other than 1: each frame counts once"


@dataclass
class Delimited:
    dialect: Dialect
    n_columns: int
    n_fields: int  # more than n_columns if rows end in a separator
    header: tuple[str, ...] = ()  # as written, since cat repeats it
    defaults: tuple[str, ...] = ()  # ARFF: the values that a sparse row leaves out
    inner: range = range(0)  # ARFF: the columns that stand within the cell of a relational attribute

    def parse(self, chunks: Sequence[Chunk], request: Request) -> Rows:
        loaded = [chunk.load() for chunk in chunks]
        try:
            return self.parse_clean(loaded, chunks, request)
        except (Irregular, pl.exceptions.PolarsError):
            return self.parse_any(loaded, chunks, request)

    def parse_clean(self, loaded: list[bytes], chunks: Sequence[Chunk], request: Request) -> Rows:
        """Split at every separator, whatever the quotes. A quoted separator then shows as a row too long."""
        ended = [part if len(loaded) == 1 or part.endswith(b"\n") else part + b"\n" for part in loaded]
        data = self._plain(b"".join(ended), request, chunks[0])
        dtypes: dict[int, type[pl.DataType]] = dict.fromkeys(request.numbers, pl.Float32)
        dtypes |= dict.fromkeys(request.doubles, pl.Float64)
        dtypes |= dict.fromkeys([*request.values, *request.texts], pl.String)
        table = pl.read_csv(
            data,
            has_header=False,
            separator=self.dialect.separator,
            quote_char=None,
            schema={str(column): dtypes.get(column, pl.String) for column in range(self.n_fields)},
            decimal_comma=self.dialect.has_decimal_comma,
            empty_string_is_null=False,
        )
        counts = [count(part, b"\n") for part in ended] if len(loaded) > 1 else [len(table)]
        _require(sum(counts) == len(table))
        self._vouch_for(table, data)
        cells = {
            column: self._values(table.to_series(column), column, request, strict=True) for column in request.cells
        }
        locate = partial(self._locate, loaded, chunks)
        return Rows(chunks[0].origin, number_matrix(table, request.numbers), cells, counts, pieces_of(chunks), locate)

    def parse_any(self, loaded: list[bytes], chunks: Sequence[Chunk], request: Request) -> Rows:
        grids, weights = zip(*map(partial(self.split, n_needed=request.n_needed), loaded, chunks), strict=True)
        flat = pl.concat([grid.first_cells(self.n_columns) for grid in grids])
        numbers = np.empty((len(flat) // self.n_columns, 0), np.float32)
        if request.numbers:
            numbers = self.dialect.numbers(flat).to_numpy().reshape(-1, self.n_columns).take(request.numbers, axis=1)
        cells = {
            column: self._values(flat.gather_every(self.n_columns, column), column, request, strict=False)
            for column in request.cells
        }
        counts = [len(grid) for grid in grids]
        locate = partial(self._locate, loaded, chunks)
        return Rows(
            chunks[0].origin, numbers, cells, counts, pieces_of(chunks), locate, {WEIGHTS_DROPPED: sum(weights)}
        )

    def split(self, data: bytes, chunk: Chunk, n_needed: int = 0) -> tuple[CellGrid, int]:
        """Return the chunk's rows, and how many of them had a weight other than 1. With 0, all cells are needed."""
        text = decode(data, chunk.origin, chunk.first)
        n_weighted = 0
        if self.dialect.is_arff:
            text, n_weighted = without_weights(self.dialect.tidied(text).item())
        grid = self.dialect.split(text)
        if self.inner:
            grid = expand_relational(grid, self.dialect, self.inner.start)
        elif self.dialect.is_arff:
            grid = expand_sparse(grid, self.defaults, chunk)
        elif any(quote in text for quote in self.dialect.spanning):
            refuse_swallowed_rows(grid, self.dialect.separator, chunk)
        if self.header:
            grid = self._without_headers(grid)
        if len(wrong := np.flatnonzero((grid.widths < (n_needed or self.n_columns)) | (grid.used > self.n_columns))):
            row = wrong[0]
            separator = self.dialect.separator
            raise XbowError(
                f"{chunk.origin}, line {chunk.first() + grid.lines[row]}: expected {self.n_columns} columns, found "
                f"{grid.widths[row]} in {shown(separator.join(grid.row(row)))}. Mend the row; a cell that holds "
                f"{separator!r} needs quotes."
            )
        return grid, n_weighted

    def _plain(self, data: bytes, request: Request, chunk: Chunk) -> bytes:
        """Return the data for polars, unless it holds what polars would pass without a word."""
        _require(b"\0" not in data and not self.inner)
        if self.dialect.is_arff:
            _require(b"%" not in data and b"{" not in data)
        elif self.dialect.separator == " " and re.search(rb"\t|  |^ |\n | \r?\n| $", data):
            data = self.dialect.tidied(decode(data, chunk.origin, chunk.first)).item().encode()
        # A repeated header fails to parse, unless its features' headings are numbers or there are no features.
        if self.header and not (request.numbers and re.search("[a-df-z]", self.header[request.numbers[0]])):
            _require(self.dialect.separator.join(self.header[:8]).encode() not in data)
        return data

    def _vouch_for(self, table: pl.DataFrame, data: bytes) -> None:
        if _has_blank(table.to_series(-1)):
            is_short = count(data, self.dialect.separator.encode()) != len(table) * (self.n_fields - 1)
            may_be_empty = _has_blank(table.to_series(0))
            _require(not is_short and not may_be_empty)
        for column in range(self.n_columns, self.n_fields):
            _require((table.to_series(column) == "").all())
        if self.dialect.has_decimal_comma:  # polars would take points as well
            points_in_words = table.select(pl.col(pl.String).str.count_matches(".", literal=True).sum())
            _require(count(data, b".") == points_in_words.to_numpy().sum())

    def _values(self, cells: pl.Series, column: int, request: Request, *, strict: bool) -> pl.Series:
        if cells.dtype != pl.String:
            return cells
        if column in request.texts:
            return self.dialect.unquote(cells, strict=strict)
        starts = run_starts(cells)  # a name stands in many rows, and is unquoted once
        firsts = cells.filter(starts)
        values = self.dialect.values(firsts, strict=strict)
        return cells if values.equals(firsts) else values.gather(np.cumsum(starts) - 1)

    def _without_headers(self, grid: CellGrid) -> CellGrid:
        header = self.dialect.unquote(pl.Series(self.header)).to_list()
        suspects = np.flatnonzero((self.dialect.unquote(grid.column(0)) == header[0]).to_numpy())
        repeats = [row for row in suspects if self.dialect.unquote(grid.row(row)[: len(header)]).to_list() == header]
        return grid[np.delete(np.arange(len(grid)), repeats)]

    def _locate(self, loaded: list[bytes], chunks: Sequence[Chunk], row: int, column: int) -> Place:
        grids = [grid for grid, _ in map(partial(self.split, n_needed=1), loaded, chunks)]
        piece, own_row = piece_of(row, [len(grid) for grid in grids])
        chunk = chunks[piece]
        grid = grids[piece]
        where = f"{chunk.origin}, line {chunk.first() + grid.lines[own_row]}"
        return Place(where, self.dialect.unquote(grid[own_row : own_row + 1].first_cells(self.n_columns))[column])


@dataclass(eq=False)
class Sniffed:
    """What the first lines of a CSV or ARFF file tell."""

    head: Head
    form: Delimited
    preamble: bytes  # all before the rows of data
    first_row: bytes
    sample: Callable[[], Sample]


def _require(condition: object) -> None:
    if not condition:
        raise Irregular


def _has_blank(cells: pl.Series) -> bool:
    return bool((cells.str.strip_chars() == "").any()) if cells.dtype == pl.String else cells.has_nulls()


def refuse_swallowed_rows(grid: CellGrid, separator: str, chunk: Chunk) -> None:
    """Refuse a row each of whose lines would also be a row of its own."""
    spanning = grid.cells.str.contains("\n", literal=True).arg_true()
    cells = grid.cells.gather(spanning)
    rows = np.searchsorted(grid.starts, spanning.to_numpy(), side="right") - 1
    n_breaks, n_separators = (cells.str.count_matches(mark, literal=True).to_numpy() for mark in ("\n", separator))
    has_full_lines = (n_separators == n_breaks * (grid.widths[rows] - 1)) & (n_separators > 0)
    for row, place in zip(rows[has_full_lines], spanning.to_numpy()[has_full_lines], strict=True):
        lines = [line.split(separator) for line in separator.join(grid.row(row)).split("\n")]
        if _are_rows(lines, place - grid.starts[row], separator):
            raise XbowError(
                f"{chunk.origin}, line {chunk.first() + grid.lines[row]}: a quote opens a cell that would swallow the "
                f"next {len(lines) - 1} lines, which look like rows. Remove it if it is a stray one, or save the "
                "table as Parquet."
            )


def _are_rows(lines: list[list[str]], quoted_column: int, separator: str) -> bool:
    """Prose has commas anywhere, so a later line must also repeat the shape of an id or a label of the first."""
    first, *later = lines
    if any(len(cells) != len(first) for cells in later):
        return False
    others = [column for column, cell in enumerate(first) if column != quoted_column and cell.strip()]
    return separator == "\t" or any(_shape(cells[c]) == _shape(first[c]) for cells in later for c in others)


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
