"""Arrays of frames, one a bag: .npy files, shards of them with their lengths, .npz files, and lists in Python."""

import os
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError
from xbow.core.layout import FEATURE, NAME
from xbow.io.files import lengths_file
from xbow.io.lines import Lines
from xbow.io.readers.table import (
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
from xbow.io.source import Chunk
from xbow.kernels.parallel import slices

NPY_START = b"\x93NUMPY"
SAMPLE_ROWS = 100
ARRAY_BYTES = 64  # what an array costs beside its values


class Piece(NamedTuple):
    """Consecutive frames of one array."""

    frames: np.ndarray
    names: list[str]  # of their bags; {stem} stands for the file
    counts: list[int]  # how many of the frames each bag has
    where: str  # {} stands for the number of a row
    first: int  # the number of its first row

    @classmethod
    def of_one_bag(cls, name: str, frames: np.ndarray, where: str, first: int) -> "Piece":
        return cls(frames, [name], [len(frames)], where, first)


class Shape(NamedTuple):
    n_frames: int
    n_features: int


@dataclass
class Pieces:
    """A chunk loads as a list of pieces. Column 0 stands for their names."""

    is_cheap: bool  # loading needs no unpacking

    def parse(self, chunks: Sequence[Chunk], request: Request) -> Rows:
        loaded = [(chunk, piece) for chunk in chunks for piece in chunk.load()]
        pieces = [piece for _, piece in loaded]
        cells = {
            column: pl.Series(np.concatenate([piece.frames[:, column - 1] for piece in pieces]))
            for column in request.cells
            if column
        }

        def locate(row: int, column: int) -> Place:
            place, own_row = piece_of(row, [len(piece.frames) for piece in pieces])
            piece = pieces[place]
            return Place(piece.where.replace("{}", str(piece.first + own_row)), piece.frames[own_row, column - 1])

        homes = [chunk for chunk, piece in loaded for _ in piece.names]
        names = [name.replace("{stem}", chunk.stem) for chunk, piece in loaded for name in piece.names]
        counts = [count for piece in pieces for count in piece.counts]
        wanted = np.array(request.numbers, int) - 1
        reread = partial(_reread, chunks, wanted) if self.is_cheap else None
        numbers = _numbers(pieces, wanted)
        return Rows(chunks[0].origin, numbers, cells, counts, pieces_of(homes, names), locate, reread=reread)


def _reread(chunks: Sequence[Chunk], wanted: Ints) -> Floats:
    return _numbers([piece for chunk in chunks for piece in chunk.load()], wanted)


@np.errstate(over="ignore")
def _numbers(pieces: list[Piece], wanted: Ints) -> Floats:
    arrays = [piece.frames for piece in pieces]
    whole = np.ascontiguousarray(np.concatenate(arrays) if len(arrays) > 1 else arrays[0], np.float32)
    return whole if np.array_equal(wanted, np.arange(whole.shape[1])) else whole.take(wanted, axis=1)


def list_table(arrays: list[np.ndarray]) -> Table:
    """Each array is a bag, named by its place in the list."""
    shapes = [_shape(array.shape, array.dtype, f"X[{place}]") for place, array in enumerate(arrays)]
    _check_alike(shapes, "X[{}]".format)
    pieces = [
        Piece.of_one_bag(str(place), array.reshape(shape), f"X[{place}][{{}}]", 0)
        for place, (array, shape) in enumerate(zip(arrays, shapes, strict=True))
    ]

    def loaders(size: int) -> Iterator[tuple[int, Callable[[], list[Piece]]]]:
        for batch, n_bytes in _batches(shapes, size):
            if n_bytes <= 2 * size:
                yield n_bytes, partial(list, pieces[batch])
                continue
            for piece in pieces[batch]:
                for rows in slices(len(piece.frames), 4 * piece.frames.shape[1], size) or [slice(0, 0)]:
                    part = Piece.of_one_bag(piece.names[0], piece.frames[rows], piece.where, rows.start)
                    yield size, partial(list, [part])

    return _table("X", shapes[0], loaders)


def open_npy(path: str, opening: Opening) -> Table:
    """The file is one bag or, beside a .len file with a number of frames on each line, a shard of several."""
    stored = Npy.at(os.path.abspath(opening.local(path)), path)
    n_frames, n_features = stored.shape
    lengths = _lengths(path, stored.shape.n_frames)
    stops = list(accumulate([n_frames] if lengths is None else lengths))

    def loaders(size: int) -> Iterator[tuple[int, Callable[[], list[Piece]]]]:
        for rows in slices(n_frames, 4 * n_features, size) or [slice(0, 0)]:
            # A bag without frames belongs to the chunk in which the bag before it ends.
            first = bisect_right(stops, rows.start) if rows.start else 0
            last = max(bisect_right(stops, rows.stop), bisect_left(stops, rows.stop) + 1)
            names = ["{stem}"] if lengths is None else [f"{{stem}}/{bag}" for bag in range(first, last)]
            n_bytes = 4 * n_features * (rows.stop - rows.start) + ARRAY_BYTES
            yield n_bytes, partial(stored.pieces, rows, names, stops[first : last - 1])

    return _table(path, stored.shape, loaders)


def open_npz(path: str, opening: Opening) -> Table:
    """Each key is a bag of that name."""
    local = os.path.abspath(opening.local(path))
    with _reading(path, ".npz"), zipfile.ZipFile(local) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
        shapes = []
        for key, name in zip(keys, archive.namelist(), strict=True):
            with archive.open(name) as file:
                shape, _, dtype = _header(file)
            shapes.append(_shape(shape, dtype, f"{path}, key {key!r}"))
    if not keys:
        raise XbowError(f"{path} holds no array. It needs one for each bag.")
    _check_alike(shapes, lambda place: f"{path}, key {keys[place]!r},")

    def loaders(size: int) -> Iterator[tuple[int, Callable[[], list[Piece]]]]:
        for batch, n_bytes in _batches(shapes, size):
            yield n_bytes, partial(_load_keys, local, path, keys[batch], shapes[batch])

    return _table(path, shapes[0], loaders, is_cheap=False)


@dataclass(eq=False)
class Npy:
    """An array in a file. Rows are read, not mapped: a mapped file that is cut short would end the process."""

    path: str
    origin: str
    shape: Shape
    dtype: np.dtype
    is_by_column: bool
    offset: int

    @classmethod
    def at(cls, path: str, origin: str) -> "Npy":
        with _reading(origin, ".npy"), open(path, "rb") as file:
            shape, is_by_column, dtype = _header(file)
            stored = cls(path, origin, _shape(shape, dtype, origin), dtype, is_by_column, file.tell())
            end = stored.offset + dtype.itemsize * stored.shape.n_frames * stored.shape.n_features
            size = os.path.getsize(path)
            if size < end:
                raise EOFError("it is cut short")
            if size > end and file.seek(end) and file.read(len(NPY_START)) == NPY_START:
                raise XbowError(f"{origin} holds several arrays, one after the other. Save them with numpy.savez.")
        return stored

    def read(self, rows: slice) -> np.ndarray:
        n_frames, n_features = self.shape
        n_rows = rows.stop - rows.start
        with _reading(self.origin, ".npy"), open(self.path, "rb") as file:

            def values(start: int, count: int) -> np.ndarray:
                file.seek(self.offset + start * self.dtype.itemsize)
                result = np.empty(count, self.dtype)
                if file.readinto(result.data) < result.nbytes:
                    raise EOFError("it is cut short")
                return result

            if not self.is_by_column:
                return values(rows.start * n_features, n_rows * n_features).reshape(n_rows, n_features)
            if n_rows == n_frames:
                return values(0, n_rows * n_features).reshape(n_features, n_rows).T
            columns = [values(column * n_frames + rows.start, n_rows) for column in range(n_features)]
            return np.stack(columns).reshape(n_features, n_rows).T

    def pieces(self, rows: slice, names: list[str], cuts: list[int]) -> list[Piece]:
        counts = [stop - start for start, stop in pairwise([rows.start, *cuts, rows.stop])]
        return [Piece(self.read(rows), names, counts, f"{self.origin}, row {{}}", rows.start + 1)]


def _table(
    origin: str,
    shape: Shape,
    loaders: Callable[[int], Iterator[tuple[int, Callable[[], list[Piece]]]]],
    *,
    is_cheap: bool = True,
) -> Table:
    def chunks(size: int, may_hold_prose: bool) -> Iterator[Chunk]:
        return (Chunk(origin, n_bytes, load, int) for n_bytes, load in loaders(size))

    def sample() -> Sample:
        _, load = next(loaders(4 * SAMPLE_ROWS * shape.n_features))
        frames = load()[0].frames[:SAMPLE_ROWS]
        return Sample(list(range(1 + shape.n_features)), np.column_stack([np.zeros(len(frames)), frames]), {})

    return Table(origin, _head(shape), Pieces(is_cheap), chunks, sample)


def _head(shape: Shape) -> Head:
    roles = NAME + FEATURE * shape.n_features
    return Head(len(roles), roles=roles, own_name=0, has_added_name=True, shape=shape)


def _shape(shape: tuple[int, ...], dtype: np.dtype, origin: str) -> Shape:
    """A model's output for a batch of one has a leading axis of 1."""
    own = shape[1:] if len(shape) == 3 and shape[0] == 1 else shape
    if len(own) != 2 or not own[1] or dtype.kind not in "fiub":
        raise XbowError(
            f"{origin}: expected numbers of shape (n_frames, n_features), found {dtype} of shape {shape}. "
            "One frame has the shape (1, n_features)."
        )
    return Shape(*own)


def _check_alike(shapes: list[Shape], origin: Callable[[int], str]) -> None:
    for place, shape in enumerate(shapes):
        if shape.n_features != shapes[0].n_features:
            check_agreement(origin(place), _head(shape), origin(0).rstrip(","), _head(shapes[0]))


def _batches(shapes: list[Shape], size: int) -> Iterator[tuple[slice, int]]:
    """Yield runs of whole arrays of about `size` bytes, each with its bytes."""
    sizes = np.array([4 * n_frames * n_features + ARRAY_BYTES for n_frames, n_features in shapes])
    starts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // size, prepend=-1))
    for start, stop in pairwise([*starts.tolist(), len(shapes)]):
        yield slice(start, stop), int(sizes[start:stop].sum())


def _lengths(path: str, n_frames: int) -> list[int] | None:
    if not (beside := lengths_file(path)):
        return None
    lines = Lines(beside, f"Each line is the number of frames of one bag in {path}.")
    lengths = []
    while lines.more():
        lengths.append(lines.whole(lines.take(1, "lengths")[0], "a number of frames"))
    if not lengths or sum(lengths) != n_frames:
        raise lines.error(f"the lengths add up to {sum(lengths):,}, but the array has {n_frames:,} frames")
    return lengths


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_short = np.lib.format.read_magic(file) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0)(file)


def _load_keys(path: str, origin: str, keys: list[str], shapes: list[Shape]) -> list[Piece]:
    with _reading(origin, ".npz"), np.load(path) as arrays:
        return [
            Piece.of_one_bag(key, arrays[key].reshape(shape), f"{origin}, key {key!r}, row {{}}", 1)
            for key, shape in zip(keys, shapes, strict=True)
        ]


@contextmanager
def _reading(origin: str, kind: str) -> Iterator[None]:
    try:
        yield
    except XbowError:
        raise
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise XbowError(
            f"{origin} is no readable {kind} file of numbers ({error}). Save it again with numpy."
        ) from error
