"""The sums of some blocks, cell by cell, and adding those of all blocks up."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats, Ints, Mask, Matrix, n_bytes, stacked, to_sparse
from xbow.core.limits import check_bags
from xbow.core.record import record
from xbow.encode.cells import Cells, join_cells
from xbow.encode.runs import Trail
from xbow.encode.spans import STRETCH_BITS

MERGE_BYTES = 64 << 20
MERGE_BELOW = 0.7  # blocks are merged early if that leaves less than this share of their cells
CELL_BYTES = 32  # for a cell's key and name
EXACT_FLOAT32 = 1 << 24  # float32 counts exactly up to here


class Part(NamedTuple):
    """What a matrix of sums is of."""

    what: str  # "frames" that are audible, "terms" or "words"
    codebook: int = 0  # its place
    n_nearest: int = 0


FRAMES, TERMS = Part("frames"), Part("terms")


class Steps(NamedTuple):
    """A block's piece of the trail that runs of words are counted on."""

    cells: Ints
    times: Floats | None  # None if runs follow the rows
    audible: Mask
    words: dict[Part, Ints]


class Tally(NamedTuple):
    """Counts of frames that the run reports."""

    n_frames: int
    n_silent: int
    n_early: int  # with a time before 0
    n_sampled: int  # of which each feature was compared with the input scaling
    n_far: Ints  # for each feature: how many of those lie far outside it


@record
class Sums:
    cells: Cells
    matrices: dict[Part, Matrix]  # a row a cell
    steps: list[Steps]
    tally: Tally

    @cached_property
    def trail(self) -> Trail:
        cells = np.concatenate([steps.cells for steps in self.steps])
        owners = self.cells.keys[cells] >> STRETCH_BITS
        # With windows the frames may come in any order, and runs follow time.
        times = [steps.times for steps in self.steps if steps.times is not None]
        order = np.lexsort((np.concatenate(times), owners)) if times else np.arange(len(cells))
        audible = np.concatenate([steps.audible for steps in self.steps])
        return Trail(cells, order, owners[order], audible[order])

    def traced_words(self, part: Part) -> Ints:
        return np.concatenate([steps.words[part] for steps in self.steps])


def add_up(blocks: Iterable[Sums]) -> Sums:
    """Merge the blocks, early only if their cells repeat: memory then follows the bags and not the frames."""
    pending: list[Sums] = []
    size, next_look = 0, MERGE_BYTES
    for block in blocks:
        pending.append(block)
        size += sum(map(n_bytes, block.matrices.values())) + CELL_BYTES * len(block.cells)
        if size <= next_look:
            continue
        cells, places = join_cells([sums.cells for sums in pending])
        n_dense = sum(matrix.shape[1] for matrix in block.matrices.values() if isinstance(matrix, np.ndarray))
        check_bags(len(cells), n_dense)
        share = len(cells) / sum(map(len, places))
        if share < MERGE_BELOW:
            pending, size = [_merge(pending, cells, places)], int(size * share)
        next_look = max(next_look, size + min(size, 32 * MERGE_BYTES))
    return _merge(pending, *join_cells([sums.cells for sums in pending]))


def _merge(blocks: list[Sums], cells: Cells, places: list[Ints]) -> Sums:
    """Add up the blocks, letting go of their matrices along the way."""
    tally = Tally._make(map(sum, zip(*(block.tally for block in blocks), strict=True)))
    matrices = {}
    for part in list(blocks[0].matrices):
        pieces = [block.matrices.pop(part) for block in blocks]
        if all(isinstance(piece, np.ndarray) for piece in pieces):
            matrices[part] = _merge_dense(pieces, places, len(cells), is_exact=tally.n_frames < EXACT_FLOAT32)
        else:
            matrices[part] = _merge_sparse(pieces, np.concatenate(places), len(cells))
    steps = [
        piece._replace(cells=rows[piece.cells])
        for block, rows in zip(blocks, places, strict=True)
        for piece in block.steps
    ]
    return replace(blocks[0], cells=cells, matrices=matrices, steps=steps, tally=tally)


def _merge_dense(pieces: list[Floats], places: list[Ints], n_rows: int, *, is_exact: bool) -> Floats:
    dtype = pieces[0].dtype if is_exact else np.dtype(np.float64)
    check_bags(n_rows, pieces[0].shape[1], dtype.itemsize)
    total = np.zeros((n_rows, pieces[0].shape[1]), dtype)
    pieces.reverse()
    for rows in places:
        are_in_a_row = len(rows) and (np.diff(rows) == 1).all()
        total[slice(rows[0], rows[-1] + 1) if are_in_a_row else rows] += pieces.pop()
    return total


def _merge_sparse(pieces: list[Matrix], rows: Ints, n_rows: int) -> Matrix:
    from scipy.sparse import csr_array

    all_rows = to_sparse(stacked(pieces))
    if np.array_equal(rows, np.arange(n_rows)):
        return all_rows
    return csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (n_rows, len(rows))) @ all_rows
