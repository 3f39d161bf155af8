"""Pooling. It is a sum, so blocks are encoded on their own, on any thread or worker, and added."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats, Ints, Mask, Matrix, is_dense, n_bytes
from xbow.core.frames import Frames
from xbow.core.layout import TEXT
from xbow.core.limits import check_bags
from xbow.core.model import Model
from xbow.encode.assign import Assigner
from xbow.encode.cells import SEGMENT_BITS, Cells, audible_rows, join_cells, locate
from xbow.encode.runs import Trail
from xbow.encode.terms import count_terms, tokenise
from xbow.encode.windows import Windows
from xbow.engine.corpus import Corpus
from xbow.kernels.scaling import scale

MERGE_BYTES = 64 << 20
EXACT_FLOAT32 = 1 << 24  # float32 counts exactly up to here


class Steps(NamedTuple):
    """A block's piece of the trail."""

    cells: Ints
    times: Floats | None
    audible: Mask
    words: list[Ints]


@dataclass(frozen=True)
class Sums:
    cells: Cells
    # A row a cell in each: the audible frames, the terms if there is text, and one matrix for each codebook.
    parts: list[Matrix]
    steps: list[Steps]  # kept for runs of words and -oi only
    n_frames: int
    n_missing: int

    @cached_property
    def trail(self) -> Trail:
        cells = np.concatenate([steps.cells for steps in self.steps])
        owners = self.cells.keys[cells] >> SEGMENT_BITS
        # With windows the frames may come in any order, and runs follow time.
        times = [steps.times for steps in self.steps if steps.times is not None]
        order = np.lexsort((np.concatenate(times), owners)) if times else np.arange(len(cells))
        words = [np.concatenate(blocks) for blocks in zip(*(steps.words for steps in self.steps), strict=True)]
        return Trail(words, cells, order, owners[order], np.concatenate([s.audible for s in self.steps])[order])


def pool(corpus: Corpus, model: Model, windows: Windows | None, *, ordered: bool = False) -> Sums:
    """Add up the corpus by cell. With `ordered`, the trail has each frame's words, nearest first."""
    return _add_up(corpus.map("encoding", _Pooler(model, windows, ordered)))


class _Pooler:
    def __init__(self, model: Model, windows: Windows | None, ordered: bool) -> None:
        self.model, self.windows = model, windows
        self.scaling = model.input_scaling and model.input_scaling.take(model.columns.features)
        sharing: dict[int, list[int]] = {}
        for number, codebook in enumerate(model.codebooks):
            sharing.setdefault(id(codebook.words), []).append(number)
        self.assigners = [
            (numbers, Assigner([model.codebooks[number] for number in numbers], ordered=ordered))
            for numbers in sharing.values()
        ]

    def __call__(self, block: Frames) -> Sums:
        layout, dictionary = self.model.columns, self.model.dictionary
        cells, homes = locate(block, self.windows)
        rows = audible_rows(block, cells, homes)
        parts = [np.bincount(rows, minlength=len(cells) + 1)[:-1, None].astype(np.float32)]
        if dictionary:
            terms = tokenise(layout.columns(TEXT), dictionary.tokeniser, block).terms
            parts.append(count_terms(terms, dictionary, rows, len(cells)))
        features = scale(block.features, self.scaling)
        pooled: dict[int, tuple[Floats, Ints]] = {}
        for numbers, assigner in self.assigners:
            results = assigner.pool(features[:, layout.positions[numbers[0]]], rows, len(cells))
            pooled.update(zip(numbers, results, strict=True))
        parts += [pooled[number][0] for number in sorted(pooled)]
        steps = []
        if any(assigner.traced for _, assigner in self.assigners):
            steps = [Steps(homes, block.times, rows < len(cells), [pooled[number][1] for number in sorted(pooled)])]
        return Sums(cells, parts, steps, len(block), block.n_missing)


def _add_up(blocks: Iterable[Sums]) -> Sums:
    """Merge the blocks, early only if their cells repeat: memory then follows the bags and not the frames."""
    pending: list[Sums] = []
    size, due = 0, MERGE_BYTES
    for block in blocks:
        pending.append(block)
        size += sum(map(n_bytes, block.parts)) + 32 * len(block.cells)
        if size > due:
            cells, places = join_cells([sums.cells for sums in pending])
            check_bags(len(cells), sum(part.shape[1] for part in block.parts if is_dense(part)))
            if (share := len(cells) / sum(map(len, places))) < 0.7:
                pending, size = [_merge(pending, cells, places)], int(size * share)
            due = max(due, size + min(size, 32 * MERGE_BYTES))
    return _merge(pending, *join_cells([sums.cells for sums in pending]))


def _merge(blocks: list[Sums], cells: Cells, places: list[Ints]) -> Sums:
    """Add up the blocks, letting go of their parts along the way."""
    n_frames = sum(block.n_frames for block in blocks)
    parts = []
    for first in [part[:0].copy() for part in blocks[0].parts]:
        if is_dense(first):
            dtype = first.dtype if n_frames < EXACT_FLOAT32 else np.dtype(np.float64)
            check_bags(len(cells), first.shape[1], dtype.itemsize)
            parts.append(np.zeros((len(cells), first.shape[1]), dtype))
            for block, rows in zip(blocks, places, strict=True):
                in_a_row = len(rows) and (np.diff(rows) == 1).all()
                parts[-1][slice(rows[0], rows[-1] + 1) if in_a_row else rows] += block.parts.pop(0)
        else:
            parts.append(_merge_sparse([block.parts.pop(0) for block in blocks], np.concatenate(places), len(cells)))
    steps = [
        piece._replace(cells=rows[piece.cells])
        for block, rows in zip(blocks, places, strict=True)
        for piece in block.steps
    ]
    return replace(
        blocks[0], cells=cells, parts=parts, steps=steps, n_frames=n_frames, n_missing=sum(b.n_missing for b in blocks)
    )


def _merge_sparse(parts: list[Matrix], rows: Ints, n_rows: int) -> Matrix:
    from scipy.sparse import csr_array, vstack

    stacked = vstack(parts, format="csr")
    if np.array_equal(rows, np.arange(n_rows)):
        return stacked
    return csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (n_rows, len(rows))) @ stacked
