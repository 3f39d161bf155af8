"""Inputs whose columns have types: Parquet files and data frames."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from xbow.core.errors import XbowError
from xbow.core.frames import Frames
from xbow.core.layout import Layout
from xbow.formats.tables.blocks import (
    DURATION,
    BadCell,
    Rows,
    as_numbers,
    counts_rows,
    likely_classes,
    sources_of,
    to_frames,
)
from xbow.formats.tables.table import Chunk, Head, Kind, Reading, Table, block_bytes, check_agreement
from xbow.kernels.parallel import slices

SMALL_BYTES = 1 << 20


@dataclass(frozen=True)
class Typed:
    dtypes: tuple[str, ...]

    def parse(self, chunks: Sequence[Chunk], reading: Reading) -> Frames:
        loaded = [chunk.load() for chunk in chunks]
        table, counts = pl.concat(loaded, how="vertical_relaxed"), [len(part) for part in loaded]
        others = pl.DataFrame({str(column): table.to_series(column) for column in reading.others})
        rows = Rows(as_numbers(table, reading.numbers), others, counts, sources_of(chunks))
        try:
            return to_frames(rows, chunks[0].origin, reading)
        except BadCell as bad:
            place, row = bad.place(counts)
            where = f"{chunks[place].origin}, row {chunks[place].first() + row}"
            raise bad.explain(where, table[bad.row, bad.column], reading.layout) from None


def data_frame_table(data: pl.DataFrame, origin: str) -> Table:
    return _table(origin, data.head(1000), len(data), lambda rows: partial(pl.DataFrame.clone, data[rows]))


def parquet_table(path: str, like: Table | None = None) -> Table:
    """A small file after the one `like` is not opened until a worker loads it, and its columns are checked then."""
    scan = pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=False)
    if like and (size := os.path.getsize(path)) < SMALL_BYTES:
        chunk = Chunk(path, 2 * size, partial(_collect_like, path, scan, like.head, like.origin), partial(int, 1))
        return replace(like, origin=path, chunks=lambda _: [chunk])
    sample, n_rows = _collect(path, scan.head(1000)), _collect(path, scan.select(pl.len())).item()
    return _table(path, sample, n_rows, lambda rows: partial(_collect, path, scan[rows]), factor=2)


def _collect(path: str, query: pl.LazyFrame) -> pl.DataFrame:
    try:
        return query.collect()
    except pl.exceptions.PolarsError as error:
        raise XbowError(f"{path} is no readable Parquet file ({error}). Make or copy the file again.") from error


def _collect_like(path: str, scan: pl.LazyFrame, head: Head, origin: str) -> pl.DataFrame:
    data = _collect(path, scan)
    if data.is_empty() or tuple(data.columns) != head.headings:
        check_agreement(data_frame_table(data, path), head, origin)
    return data


def _table(origin: str, sample: pl.DataFrame, n_rows: int, loader: Callable[[slice], Any], factor: int = 1) -> Table:
    if sample.is_empty():
        raise XbowError(f"{origin} has no rows. It needs a row for each frame.")
    words = {column: cells for column, cells in enumerate(sample) if cells.dtype == pl.String}
    head = Head(
        tuple(_kind(cells, origin) for cells in sample),
        tuple(sample.columns),
        counted=counts_rows(sample.to_series()),
        classes=likely_classes(words),
    )
    row_bytes = sample.estimated_size() / len(sample)
    chunks = partial(row_chunks, origin, n_rows, row_bytes, loader, factor)
    return Table(origin, head, Typed(tuple(map(str, sample.dtypes))), chunks)


def _kind(cells: pl.Series, origin: str) -> Kind:
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise XbowError(f"{origin}, column {cells.name!r}: found {cells.dtype}. Give each feature a column of its own.")
    if cells.dtype.is_temporal() or (cells.dtype == pl.String and cells.str.contains(DURATION).all()):
        return Kind.DURATIONS
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return Kind.FRACTIONS if cells.dtype.is_float() else Kind.WHOLE
    # Numbers beside one stray word are stored as strings, and are still no text.
    n_numbers = cells.cast(pl.String).cast(pl.Float32, strict=False).count()
    return Kind.WHOLE if 2 * n_numbers >= cells.count() else Kind.WORDS


def row_chunks(
    origin: str, n_rows: int, row_bytes: float, loader: Callable[[slice], Any], factor: int, layout: Layout
) -> Iterator[Chunk]:
    for rows in slices(n_rows, row_bytes, factor * block_bytes(layout)) or [slice(0, 0)]:
        yield Chunk(origin, int((rows.stop - rows.start) * row_bytes), loader(rows), partial(int, rows.start + 1))
