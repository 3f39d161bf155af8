"""Arrays of frames, one a bag: .npy files, and lists of arrays in Python."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from xbow.core.errors import XbowError
from xbow.core.frames import Frames
from xbow.core.layout import Layout
from xbow.formats.tables.blocks import BadCell, Rows, sources_of, to_frames
from xbow.formats.tables.table import Chunk, Head, Kind, Reading, Table, block_bytes
from xbow.formats.tables.typed import row_chunks


@dataclass(frozen=True)
class NpyRows:
    def parse(self, chunks: Sequence[Chunk], reading: Reading) -> Frames:
        def where(place: int, row: int) -> str:
            return f"{chunks[place].origin}, row {chunks[place].first() + row}"

        return _to_frames([chunk.load() for chunk in chunks], sources_of(chunks), chunks[0].origin, reading, where)


@dataclass(frozen=True)
class ArrayList:
    """A chunk is a run of whole arrays, which are named by their places in the list."""

    def parse(self, chunks: Sequence[Chunk], reading: Reading) -> Frames:
        arrays, first = [array for chunk in chunks for array in chunk.load()], chunks[0].first()
        places = pl.int_range(first, first + len(arrays), eager=True)
        sources = pl.DataFrame({"name": places.cast(pl.String), "file": places})
        return _to_frames(arrays, sources, chunks[0].origin, reading, lambda place, row: f"X[{first + place}][{row}]")


def _to_frames(
    arrays: list[np.ndarray], sources: pl.DataFrame, origin: str, reading: Reading, where: Callable[[int, int], str]
) -> Frames:
    with np.errstate(over="ignore"):
        whole = np.ascontiguousarray(np.concatenate(arrays, dtype=np.float32))
    wanted, counts = [column - 1 for column in reading.numbers], [len(array) for array in arrays]
    numbers = whole if wanted == list(range(whole.shape[1])) else whole.take(wanted, axis=1)
    times = pl.DataFrame({str(column): whole[:, column - 1] for column in reading.others if column})
    try:
        return to_frames(Rows(numbers, times, counts, sources), origin, reading)
    except BadCell as bad:
        place, row = bad.place(counts)
        raise bad.explain(where(place, row), arrays[place][row, bad.column - 1], reading.layout) from None


def _head(array: np.ndarray, origin: str) -> Head:
    if array.ndim != 2 or not array.shape[1] or array.dtype.kind not in "fiub":
        raise XbowError(
            f"{origin}: expected numbers of shape (n_frames, n_features), found {array.dtype} of shape {array.shape}. "
            "One frame has the shape (1, n_features)."
        )
    return Head((Kind.WORDS, *[Kind.FRACTIONS] * array.shape[1]), array=True, added_name=True)


def npy_table(path: str) -> Table:
    array, whole_path = _open_npy(path), os.path.abspath(path)
    head = _head(array, path)
    chunks = partial(
        row_chunks, path, len(array), 4 * array.shape[1], lambda rows: partial(_load_npy, whole_path, rows), 1
    )
    return Table(path, head, NpyRows(), chunks)


def _open_npy(path: str) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise XbowError(
            f"{path} is no readable .npy file of numbers ({error}). Save it again with numpy.save."
        ) from error


def _load_npy(path: str, rows: slice) -> np.ndarray:
    return np.array(_open_npy(path)[rows])


def list_table(arrays: list[np.ndarray]) -> Table:
    head, shape = _head(arrays[0], "X[0]"), arrays[0].shape[1:]
    for place, array in enumerate(arrays):
        if array.shape[1:] != shape or array.dtype.kind not in "fiub":
            n_features = len(_head(array, f"X[{place}]").kinds) - 1
            raise XbowError(f"X[{place}] has {n_features} features where X[0] has {shape[0]}. All bags need the same.")

    def chunks(layout: Layout) -> Iterator[Chunk]:
        limit = block_bytes(layout)
        blocks = np.cumsum([4 * array.size + 64 for array in arrays]) // limit
        for start, stop in pairwise([*np.flatnonzero(np.diff(blocks, prepend=-1)).tolist(), len(arrays)]):
            yield Chunk("X", limit, partial(list, arrays[start:stop]), partial(int, start))

    return Table("X", head, ArrayList(), chunks)
