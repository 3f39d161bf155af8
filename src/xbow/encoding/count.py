"""Counts: each frame adds 1, its weight or its posterior to each of its words."""

import numpy as np
import polars as pl

from xbow.core.arrays import SPARSE_BELOW, Floats, Ints, Matrix
from xbow.core.frames import Frames
from xbow.encoding.words import Assignment, WordEncoding
from xbow.kernels.nearest import Searcher

DENSE_BYTES = 64 << 20  # the counts of a block are held sparsely above this, where that pays


class Count(WordEncoding):
    name = "count"

    @property
    def n_columns(self) -> int:
        return len(self.codebook.words)

    @property
    def has_dense_sums(self) -> bool:
        return bool(self.gmm)

    @property
    def sum_type(self) -> type[np.floating]:
        is_whole = not (self.gmm or self.gaussian)
        return np.float32 if is_whole else np.float64

    def add_up(self, block: Frames, rows: Ints, n_rows: int, known: Ints | None, *, sparse: bool) -> Matrix:
        frames = block.features
        n_values = n_rows * self.n_columns
        is_mostly_zero = not self.gmm and len(frames) * self.n_nearest < SPARSE_BELOW * n_values
        if is_mostly_zero and (sparse or 4 * n_values > DENSE_BYTES):
            return self._sparse_counts(frames, rows, n_rows, self.assign(frames, known).words)
        if known is None and isinstance(self.finder, Searcher) and not (self.gaussian or self.off):
            sums = self.zeros(n_rows)
            self.finder.add_counts(sums, frames, rows, self.n_nearest)  # which is faster than listing the words
            return sums[:-1]
        return super().add_up(block, rows, n_rows, known, sparse=sparse)

    def add(self, sums: Floats, rows: Ints, frames: Floats, assignment: Assignment) -> None:
        if assignment.posteriors is None:
            words = assignment.words
            weights = self.weights(frames, assignment.words)
        else:
            words = np.arange(self.n_sums)
            weights = assignment.posteriors
        places = rows[:, None] * self.n_sums + words
        values = weights.astype(sums.dtype, copy=False)
        np.add.at(sums.ravel(), places.ravel(), values.ravel() if values.ndim else values[()])

    def meanings(self) -> pl.Series:
        return "word " + pl.Series(np.arange(self.n_columns)).cast(pl.String)

    def _sparse_counts(self, frames: Floats, rows: Ints, n_rows: int, words: Ints) -> Matrix:
        from scipy.sparse import csr_array

        weights = np.broadcast_to(self.weights(frames, words), words.shape).astype(self.sum_type)
        places = np.repeat(rows, words.shape[1]).astype(np.int32), words.ravel().astype(np.int32)
        return csr_array((weights.ravel(), places), (n_rows + 1, self.n_columns))[:-1]
