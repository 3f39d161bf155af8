"""Inputs whose columns have types: Parquet files and data frames."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from xbow.core.arrays import Floats
from xbow.core.cells import as_numbers
from xbow.core.errors import XbowError
from xbow.core.labels import type_of
from xbow.io.notes import NOTES_KEY, places_in
from xbow.io.readers.table import (
    Declared,
    Head,
    Opening,
    Place,
    Request,
    Rows,
    Sample,
    Table,
    check_agreement,
    piece_of,
    pieces_of,
)
from xbow.io.source import Chunk, origin_of
from xbow.kernels.parallel import slices

SMALL_BYTES = 1 << 20
PATH_COLUMN = "xbow: path"
PLACE_COLUMN = "xbow: place"
SAMPLE_ROWS, SAMPLE_CELLS = 1000, 50_000


@dataclass
class Typed:
    """A chunk loads as a data frame."""

    dtypes: tuple[str, ...]

    def parse(self, chunks: Sequence[Chunk], request: Request) -> Rows:
        loaded: list[pl.DataFrame] = []
        for are_small, run in groupby(chunks, lambda chunk: isinstance(chunk.load, _SmallFile)):
            loaders: list[Any] = [chunk.load for chunk in run]
            loaded += _load_together(loaders) if are_small else [load() for load in loaders]
        places = [part.drop_in_place(PLACE_COLUMN).to_numpy() for part in loaded if PLACE_COLUMN in part]
        rows = _rows(pl.concat(loaded, how="vertical_relaxed"), [len(part) for part in loaded], chunks, request)
        return replace(rows, places=np.vstack(places)) if len(places) == len(loaded) else rows


def data_frame_table(data: pl.DataFrame, origin: str) -> Table:
    return _table(
        origin, data[: _n_sampled(data.width)], len(data), lambda rows: partial(pl.DataFrame.clone, data[rows])
    )


def open_parquet(path: str, opening: Opening) -> Table:
    origin = origin_of(path)
    local = os.path.abspath(opening.local(path))
    if opening.previous and (table := opening.previous.fits((local, origin))):
        return table
    with _reading(origin):
        scan = _scan(local)
        first_rows = scan.head(_n_sampled(len(scan.collect_schema()))).collect()
        n_rows = scan.select(pl.len()).collect()
        notes = _notes(local)
    places = places_in(notes, n_rows.item())
    notes.pop("places", None)

    def loader(rows: slice) -> Callable[[], pl.DataFrame]:
        return partial(_load, origin, local, rows, None if places is None else places[rows])

    table = _table(origin, first_rows, n_rows.item(), loader, notes)
    # Unpacking is cheaper than parsing, so a chunk has twice the bytes.
    doubled = replace(table, chunks=lambda size, prose: table.chunks(2 * size, prose))
    return replace(doubled, fits=partial(_table_if_small, doubled)) if places is None else doubled


def number_matrix(table: pl.DataFrame, columns: Sequence[int]) -> Floats:
    """Return these columns as a float32 matrix, with NaN for what is no number."""
    if not columns:
        return np.empty((len(table), 0), np.float32)
    series = table.get_columns()
    chosen = [series[column] for column in columns]
    floats = [cells if cells.dtype == pl.Float32 else as_numbers(_plain(cells), pl.Float32) for cells in chosen]
    return pl.DataFrame(floats).to_numpy(order="c")


def _rows(table: pl.DataFrame, counts: list[int], chunks: Sequence[Chunk], request: Request) -> Rows:
    def locate(row: int, column: int) -> Place:
        piece, own_row = piece_of(row, counts)
        where = f"{chunks[piece].origin}, row {chunks[piece].first() + own_row}"
        return Place(where, _plain(table.to_series(column))[row])

    cells = {column: _plain(table.to_series(column)) for column in request.cells}
    return Rows(chunks[0].origin, number_matrix(table, request.numbers), cells, counts, pieces_of(chunks), locate)


def _plain(cells: pl.Series) -> pl.Series:
    """Return a column as numbers or strings. A duration becomes its seconds."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean):
        return cells
    if cells.dtype == pl.Duration:
        return cells.dt.total_nanoseconds() / 1e9
    if cells.dtype == pl.Datetime:  # polars cannot print a time whose zone is an offset
        return cells.to_physical().cast(pl.Datetime(cells.dtype.time_unit)).cast(pl.String)  # type: ignore[attr-defined]
    if isinstance(cells.dtype, pl.BaseExtension):  # such as pandas' periods
        return _plain(cells.ext.storage())
    if _declared(cells.dtype) is Declared.NESTED:
        return pl.Series(cells.name, [str(cells.dtype)]).new_from_index(0, len(cells))
    return cells.cast(pl.String)


def _declared(dtype: pl.DataType) -> Declared | None:
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return Declared.NESTED
    if dtype in (pl.Duration, pl.Time):
        return Declared.DURATIONS
    return Declared.DATES if dtype.is_temporal() or isinstance(dtype, pl.BaseExtension) else None


def _n_sampled(n_columns: int) -> int:
    return int(np.clip(SAMPLE_CELLS // max(n_columns, 1), 16, SAMPLE_ROWS))


def _table(
    origin: str,
    first_rows: pl.DataFrame,
    n_rows: int,
    loader: Callable[[slice], Callable[[], pl.DataFrame]],
    notes: Mapping[str, Any] | None = None,
) -> Table:
    head = _head(first_rows, origin, notes or {})
    row_bytes = first_rows.estimated_size() / len(first_rows)

    def chunks(size: int, may_hold_prose: bool) -> Iterator[Chunk]:
        for rows in slices(n_rows, row_bytes, size):
            yield Chunk(origin, int((rows.stop - rows.start) * row_bytes), loader(rows), partial(int, rows.start + 1))

    def sample() -> Sample:
        return Sample.of_columns(dict(enumerate(map(_plain, first_rows))), len(first_rows))

    return Table(origin, head, Typed(tuple(map(str, first_rows.dtypes))), chunks, sample)


def _head(data: pl.DataFrame, origin: str, notes: Mapping[str, Any]) -> Head:
    if data.is_empty():
        raise XbowError(f"{origin} has no rows. It needs a row for each frame.")
    declared = {column: kind for column, dtype in enumerate(data.dtypes) if (kind := _declared(dtype))}
    types = dict(enumerate(map(type_of, data.dtypes)))
    return Head(data.width, tuple(data.columns), declared, types, roles=notes.get("roles", ""), notes=notes)


def _table_if_small(first: Table, file: object) -> Table | None:
    """A small Parquet file after the first is not opened until a worker loads it, and its columns are checked then."""
    if not isinstance(file, tuple) or (size := os.path.getsize(file[0])) >= SMALL_BYTES:
        return None
    path, origin = file
    chunk = Chunk(origin, 2 * size, _SmallFile(origin, path, first.origin, first.head), partial(int, 1))
    return replace(first, origin=origin, chunks=lambda *_: [chunk], fits=partial(_table_if_small, first))


@dataclass(eq=False)
class _SmallFile:
    """Loads a whole file, which must be like the first."""

    origin: str
    path: str
    first_origin: str
    first: Head

    def __call__(self) -> pl.DataFrame:
        return self.checked(_load(self.origin, self.path, slice(None)))

    def checked(self, data: pl.DataFrame) -> pl.DataFrame:
        if data.is_empty() or tuple(data.columns) != self.first.headings or self.first.notes:
            with _reading(self.origin):
                head = _head(data, self.origin, _notes(self.path))
            check_agreement(self.origin, head, self.first_origin, self.first)
        return data


def _load_together(files: list[_SmallFile]) -> list[pl.DataFrame]:
    """One scan is three times as fast as many. Where the files differ or one is damaged, each is loaded alone."""
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        data = _scan([file.path for file in files], include_file_paths=PATH_COLUMN).collect()
        lengths = data.drop_in_place(PATH_COLUMN).rle().struct.field("len").to_numpy()
        if len(lengths) == len(files):
            starts = np.cumsum(lengths) - lengths
            return [file.checked(data.slice(*rows)) for file, *rows in zip(files, starts, lengths, strict=True)]
    return [file() for file in files]


def _load(origin: str, path: str, rows: slice, places: Floats | None = None) -> pl.DataFrame:
    with _reading(origin):
        data = _scan(path)[rows].collect()
    return data if places is None else data.with_columns(pl.Series(PLACE_COLUMN, places))


def _scan(path: str | list[str], **settings: Any) -> pl.LazyFrame:
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")  # or it panics at a zone such as +05:30
    return pl.scan_parquet(path, glob=False, hive_partitioning=False, **settings)


def _notes(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        return dict(json.loads(pl.read_parquet_metadata(file).get(NOTES_KEY, "{}")))


@contextmanager
def _reading(origin: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, json.JSONDecodeError) as error:
        reason = str(error).partition("\n")[0]
        raise XbowError(f"{origin} is no readable Parquet file ({reason}). Make or copy the file again.") from error
