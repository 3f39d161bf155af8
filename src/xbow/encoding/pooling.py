"""Pooling: each block is added up by itself, on any thread or worker, and bags are formed as their sums are complete.

Frames are added up in cells. A cell is one stretch of one recording, and its key sorts as recording and time do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Matrix, n_bytes, stacked, to_sparse
from xbow.core.frames import Frames
from xbow.core.layout import Positions
from xbow.core.limits import check_sums
from xbow.encoding.pyramid import Pyramid
from xbow.encoding.step import Encoding, FrameStep
from xbow.engine.blocks import KeptBlocks
from xbow.engine.corpus import Stream
from xbow.engine.segmenters import STRETCH_BITS, STRETCH_MASK, Cutter, cell_keys, keys_of
from xbow.kernels.groups import sum_ranges

MERGE_BYTES = 64 << 20
EXACT_FLOAT32 = 1 << 24  # float32 counts exactly up to here
NO_KEY = np.iinfo(np.int64).max
PIECE_BYTES = 16 << 20  # of the sums that one thread makes at a time
EVERYTHING = slice(None)


class Piece(NamedTuple):
    number: int  # of its block
    part: slice  # of that block's frames
    lowest: int  # no cell of it has a lower key


@dataclass(eq=False)
class Sums:
    keys: Ints  # (n_cells,)
    matrices: list[Matrix]  # a row a cell: its number of audible frames, and then the sums of each encoding
    counts: Sequence[Ints] = ()  # of a block: its silent frames and those before time 0, then each step's odd ones

    def __sizeof__(self) -> int:
        return self.keys.nbytes + sum(map(n_bytes, self.matrices))

    def part(self, start: int, stop: int | None = None) -> "Sums":
        return Sums(self.keys[start:stop], [matrix[start:stop] for matrix in self.matrices])


@dataclass(eq=False)
class Summing:
    """Adds up one block. The keys number the recordings as the block does."""

    steps: Sequence[FrameStep]
    encodings: Sequence[Encoding]
    groups: dict[int, Positions]  # before the steps
    segmenter: Cutter
    sparse: bool
    in_picture: Pyramid | None = None

    def __call__(self, block: Frames, part: slice = EVERYTHING, *known: Any) -> Sums:
        if part != EVERYTHING:
            is_inside = np.zeros(len(block), bool)
            is_inside[part] = True
            block = block.take(is_inside)
        keys, rows = self._cells(block, is_whole=part == EVERYTHING)
        n_silent = len(block) - np.count_nonzero(block.audible)
        if n_silent:
            rows = np.where(block.audible, rows, len(keys))  # the row after the last is in no bag
        counts = [np.array([n_silent, np.count_nonzero(block.times < 0)])]
        prepared = block
        groups = self.groups
        for step in self.steps:
            prepared = step.transform(prepared)
            groups = step.groups(groups)
            counts.append(step.count_odd(prepared))
        matrices: list[Matrix] = [np.bincount(rows, minlength=len(keys) + 1)[:-1, None].astype(np.float32)]
        for encoding, own in zip(self.encodings, known or repeat(None), strict=False):
            frames, positions = (block, self.groups) if encoding.takes_raw_frames else (prepared, groups)
            frames = replace(frames, features=frames.features[:, positions.get(encoding.number, slice(0))])
            add_up = (
                partial(self.in_picture.add_up, encoding) if self.in_picture and encoding.has_cells else encoding.add_up
            )
            matrices.append(add_up(frames, rows, len(keys), own, sparse=self.sparse))
        return Sums(keys, matrices, counts)

    def _cells(self, block: Frames, *, is_whole: bool) -> tuple[Ints, Ints]:
        """Return the keys of the block's cells, and each frame's place among them."""
        if is_whole and not self.segmenter.needs_times:
            return np.arange(len(block.names)) << STRETCH_BITS, block.recordings
        return _distinct(cell_keys(block.recordings, self.segmenter.stretches(block)))

    def pieces(self, stream: Stream, blocks: KeptBlocks, n_cells: int) -> list[Piece]:
        """Return the blocks, in several pieces if their sums would be large, as those of short windows are."""
        cell_bytes = sum(encoding.bytes_a_bag for encoding in self.encodings if encoding.has_dense_sums)
        cell_bytes *= sum(self.in_picture.sizes) if self.in_picture else 1
        largest_share = max(blocks.sizes) / max(sum(blocks.sizes), 1)
        if stream.is_summed or largest_share * n_cells * cell_bytes <= PIECE_BYTES:
            return [Piece(number, EVERYTHING, key) for number, key in enumerate(_lowest_keys(blocks, self.segmenter))]
        cut = partial(_pieces_of, self.segmenter, max(PIECE_BYTES // cell_bytes, 1))
        return [piece for own in blocks.map("cutting", cut) for piece in own]

    def of_stream(
        self, stream: Stream, blocks: KeptBlocks, pieces: Sequence[Piece], known: Sequence[Sequence[Any] | None]
    ) -> Iterator[Sums]:
        """Yield the sums of each piece, with keys that number the recordings as the whole stream does."""
        numbers, parts, _ = zip(*pieces, strict=True)
        arguments = [[own[number][part] if own else None for number, part, _ in pieces] for own in known]
        results = (
            blocks.as_kept() if stream.is_summed else blocks.map("encoding", self, parts, *arguments, numbers=numbers)
        )
        for sums, number in zip(results, numbers, strict=True):
            ids = blocks.ids[number]
            keys = cell_keys(ids[sums.keys >> STRETCH_BITS], sums.keys & STRETCH_MASK)
            order = np.argsort(keys) if (keys[1:] < keys[:-1]).any() else None
            matrices = sums.matrices if order is None else [matrix[order] for matrix in sums.matrices]
            yield Sums(keys if order is None else keys[order], matrices, sums.counts)


class Pool:
    """Holds the sums that the bags still to come will need. Where frames are in order, those are few."""

    def __init__(self, pieces: Sequence[Piece], blocks: Iterator[Sums], n_frames: int) -> None:
        self.blocks = blocks
        self.n_read = 0
        # For each piece the lowest key in it or in any later one, and then one above all keys.
        self.floors = np.minimum.accumulate([NO_KEY, *(piece.lowest for piece in reversed(pieces))])[::-1]
        self.is_exact = n_frames < EXACT_FLOAT32
        self.pieces: list[Sums] = []
        self.counts: Sequence[Ints] = ()
        self.no_cells = Sums(np.zeros(0, np.int64), [])

    def batches(self, firsts: Ints, stops: Ints, cuts: Sequence[slice]) -> Iterator[list[Matrix]]:
        """Yield the sums of each cut of the bags, which hold the cells from the keys `firsts` up to `stops`."""
        lows = [int(firsts[cut].min(where=firsts[cut] >= 0, initial=NO_KEY)) for cut in cuts]
        lowest_later = np.minimum.accumulate([NO_KEY, *lows[:0:-1]])[::-1]
        for cut, low, still_needed in zip(cuts, lows, lowest_later, strict=True):
            high = int(stops[cut].max(initial=0))
            self._read_below(high)
            cells = self._between(low, high)
            starts = cells.keys.searchsorted(firsts[cut])
            ends = cells.keys.searchsorted(stops[cut])
            self.pieces = [piece for piece in self.pieces if piece.keys[-1] >= still_needed]
            yield [_sums_of_bags(matrix, starts, ends) for matrix in cells.matrices]
        for sums in self.blocks:  # their frames are in no bag, but count in the warnings
            self._count(sums)

    def _read_below(self, key: int) -> None:
        """Take blocks until no later one has a cell below this key."""
        merged_size = sum(map(Sums.__sizeof__, self.pieces))
        new_size = 0
        while not self.n_read or self.floors[self.n_read] < key:
            sums = next(self.blocks)
            self._count(sums)
            self.no_cells = Sums(sums.keys[:0], [matrix[:0].copy() for matrix in sums.matrices])
            self.pieces += [sums] if len(sums.keys) else []
            self.n_read += 1
            new_size += sums.__sizeof__()
            # Frames in no order meet the same cells again and again. Merging makes memory follow the cells.
            if new_size > max(MERGE_BYTES, merged_size) and len(self.pieces) > 2:
                self.pieces = [self._merged(self.pieces)]
                merged_size = self.pieces[0].__sizeof__()
                new_size = 0

    def _count(self, sums: Sums) -> None:
        self.counts = list(map(np.add, self.counts, sums.counts)) if self.counts else sums.counts

    def _between(self, low: int, high: int) -> Sums:
        """Return one piece that has all cells from one key up to another."""
        overlapping = [piece for piece in self.pieces if piece.keys[-1] >= low and piece.keys[0] < high]
        if len(overlapping) < 2:
            return overlapping[0] if overlapping else self.no_cells
        inside = []
        outside = [piece for piece in self.pieces if piece not in overlapping]
        for piece in overlapping:
            start, stop = piece.keys.searchsorted([low, high]).tolist()
            inside.append(piece.part(start, stop))
            outside += [piece.part(0, start), piece.part(stop)]
        merged = self._merged(inside)
        self.pieces = [piece for piece in (merged, *outside) if len(piece.keys)]
        return merged

    def _merged(self, pieces: list[Sums]) -> Sums:
        keys, all_rows = _distinct(np.concatenate([piece.keys for piece in pieces]))
        rows = np.split(all_rows, np.cumsum([len(piece.keys) for piece in pieces[:-1]]))
        matrices = []
        for own in zip(*(piece.matrices for piece in pieces), strict=True):
            if all(isinstance(matrix, np.ndarray) for matrix in own):
                matrices.append(_added(own, rows, len(keys), own[0].dtype if self.is_exact else np.dtype(np.float64)))
            else:
                matrices.append(_added_sparse(list(own), all_rows, len(keys)))
        return Sums(keys, matrices)


def _pieces_of(cutter: Cutter, n_cells: int, block: Frames) -> list[Piece]:
    keys = keys_of(block, cutter)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))[::n_cells].tolist() or [0]
    parts = map(slice, starts, [*starts[1:], len(keys)])
    return [Piece(block.number, part, keys[part].min(initial=NO_KEY)) for part in parts]


def _lowest_keys(blocks: KeptBlocks, cutter: Cutter) -> Ints:
    ids, times = (np.array(values) for values in zip(*blocks.starts, strict=True))
    places = np.arange(len(ids))
    no_features = np.zeros((len(ids), 0))
    firsts = Frames(
        "", blocks.index.names[ids], places, no_features, times.astype(np.float32), places >= 0, pl.DataFrame()
    )
    stretches = cutter.stretches(replace(firsts, ids=ids))
    return cell_keys(ids, stretches)


def _sums_of_bags(cells: Matrix, starts: Ints, stops: Ints) -> Matrix:
    """Return a new matrix, which later steps may change."""
    is_one_to_one = len(starts) and (stops - starts == 1).all() and (np.diff(starts) == 1).all()
    return cells[starts[0] : stops[-1]].copy() if is_one_to_one else sum_ranges(cells, starts, stops)


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    steps = np.diff(keys, prepend=-1)
    if (steps < 0).any():
        return np.unique(keys, return_inverse=True)
    return keys[steps > 0], np.cumsum(steps > 0) - 1  # frames mostly come in order


def _added(matrices: Sequence[Floats], places: list[Ints], n_rows: int, dtype: np.dtype[Any]) -> Floats:
    check_sums(n_rows, matrices[0].shape[1], dtype.itemsize)
    total = np.zeros((n_rows, matrices[0].shape[1]), dtype)
    for matrix, rows in zip(matrices, places, strict=True):
        are_in_a_row = len(rows) and (np.diff(rows) == 1).all()
        total[slice(rows[0], rows[-1] + 1) if are_in_a_row else rows] += matrix
    return total


def _added_sparse(matrices: list[Matrix], rows: Ints, n_rows: int) -> Matrix:
    from scipy.sparse import csr_array

    all_rows = to_sparse(stacked(matrices))
    if np.array_equal(rows, np.arange(n_rows)):
        return all_rows
    return csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (n_rows, len(rows))) @ all_rows
