"""Rows of CSV and ARFF files.

A clean block goes through polars' typed parser. That parser knows no line numbers and lets some faults pass, so any
block that it cannot vouch for is read again by the grammar in `dialect`, which defines the result.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames
from xbow.core.layout import TEXT, TIME
from xbow.formats.source import count, decode
from xbow.formats.tables.blocks import BadCell, Rows, as_numbers, sources_of, to_frames
from xbow.formats.tables.dialect import Dialect, Grid, Irregular
from xbow.formats.tables.sparse_rows import expand_sparse
from xbow.formats.tables.table import Chunk, Reading


@dataclass(frozen=True)
class Delimited:
    dialect: Dialect
    n_columns: int
    n_fields: int  # more than n_columns if rows end in a separator
    header: tuple[str, ...] = ()  # as written, since cat repeats it
    durations: frozenset[int] = frozenset()
    defaults: tuple[str, ...] = ()  # ARFF: the values that a sparse row leaves out

    def parse(self, chunks: Sequence[Chunk], reading: Reading) -> Frames:
        loaded = [chunk.load() for chunk in chunks]
        try:
            return self._to_frames(self.parse_clean(loaded, chunks, reading), chunks[0].origin, reading, strict=True)
        except (Irregular, BadCell, pl.exceptions.PolarsError):
            return self.parse_any(loaded, chunks, reading)

    def parse_clean(self, loaded: list[bytes], chunks: Sequence[Chunk], reading: Reading) -> Rows:
        """Split at every separator, whatever the quotes. A quoted separator then shows as a row too long."""
        dialect, separator = self.dialect, self.dialect.separator
        loaded = [part + b"\n" if len(loaded) > 1 and not part.endswith(b"\n") else part for part in loaded]
        data = b"".join(loaded)
        if b"\0" in data or (dialect.arff and (b"%" in data or b"{" in data)):
            raise Irregular
        # A repeated header fails to parse, unless its features' headings are numbers or there are no features.
        passes = self.header and not any(re.search("[a-df-z]", self.header[column]) for column in reading.numbers[:1])
        if passes and separator.join(self.header[:8]).encode() in data:
            raise Irregular
        floats = {*reading.numbers, *reading.layout.columns(TIME)} - self.durations
        schema = {str(column): pl.Float32 if column in floats else pl.String for column in range(self.n_fields)}
        table = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            quote_char=None,
            schema=schema,
            decimal_comma=dialect.decimal_comma,
            empty_string_is_null=False,
        )
        if _has_empty(table.to_series(-1)):  # polars fills a short row without a word
            _require(count(data, separator.encode()) == len(table) * (self.n_fields - 1))
        _require(not any((table[str(column)] != "").any() for column in range(self.n_columns, self.n_fields)))
        if dialect.decimal_comma:  # polars would take points as well
            words = table.select(pl.col(pl.String).str.count_matches(".", literal=True).sum())
            _require(count(data, b".") == words.to_numpy().sum())
        _require(not _has_empty(table.to_series(0)) or (reading.numbers and reading.missing == "refuse"))  # empty rows
        counts = [count(part, b"\n") for part in loaded] if len(loaded) > 1 else [len(table)]
        _require(sum(counts) == len(table))
        others = pl.DataFrame([table.to_series(column) for column in reading.others])
        return Rows(as_numbers(table, reading.numbers), others, counts, sources_of(chunks))

    def parse_any(self, loaded: list[bytes], chunks: Sequence[Chunk], reading: Reading) -> Frames:
        grids = [self.split(data, chunk) for data, chunk in zip(loaded, chunks, strict=True)]
        cells = pl.concat([grid.first_cells(self.n_columns) for grid in grids])
        numbers = np.empty((len(cells) // self.n_columns, 0), np.float32)
        if reading.numbers:
            numbers = self.dialect.numbers(cells).to_numpy().reshape(-1, self.n_columns).take(reading.numbers, axis=1)
        others = pl.DataFrame({str(column): cells.gather_every(self.n_columns, column) for column in reading.others})
        counts = [len(grid) for grid in grids]
        try:
            return self._to_frames(
                Rows(numbers, others, counts, sources_of(chunks)), chunks[0].origin, reading, strict=False
            )
        except BadCell as bad:
            place, row = bad.place(counts)
            where = f"{chunks[place].origin}, line {chunks[place].first() + grids[place].lines[row]}"
            content = self.dialect.unquote(grids[place].row(row))[bad.column]
            raise bad.explain(where, content, reading.layout) from None

    def split(self, data: bytes, chunk: Chunk) -> Grid:
        """Return the chunk's rows, all of the right width, without repeats of the header."""
        grid = self.dialect.split(decode(data, chunk.origin, chunk.first))
        if self.header:
            suspects = np.flatnonzero((self.dialect.unquote(grid.column(0)) == self.header[0].strip("\"' ")).to_numpy())
            header = self.dialect.unquote(pl.Series(self.header)).to_list()
            repeats = [
                row for row in suspects if self.dialect.unquote(grid.row(row)[: len(header)]).to_list() == header
            ]
            grid = grid[np.delete(np.arange(len(grid)), repeats)]
        if self.dialect.arff:
            grid = expand_sparse(grid, self.defaults, chunk)
        if len(wrong := np.flatnonzero((grid.widths < self.n_columns) | (grid.used > self.n_columns))):
            row = wrong[0]
            raise XbowError(
                f"{chunk.origin}, line {chunk.first() + grid.lines[row]}: expected {self.n_columns} columns, found "
                f"{grid.widths[row]} in {shown(self.dialect.separator.join(grid.row(row)))}. Mend the row; a cell that "
                f"holds {self.dialect.separator!r} needs quotes."
            )
        return grid

    def _to_frames(self, rows: Rows, origin: str, reading: Reading, *, strict: bool) -> Frames:
        def unquote(cells: pl.Series) -> pl.Series:
            is_text = reading.layout.roles[int(cells.name)] == TEXT
            return (self.dialect.unquote if is_text else self.dialect.names)(cells, strict=strict)

        return to_frames(rows, origin, reading, unquote)


def _require(condition: object) -> None:
    if not condition:
        raise Irregular


def _has_empty(cells: pl.Series) -> bool:
    return bool((cells == "").any()) if cells.dtype == pl.String else cells.has_nulls()
