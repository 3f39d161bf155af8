"""Assigning scaled frames to words, and adding them up by cell."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats, Ints, Matrix, Sparse
from xbow.core.encodings import ENCODINGS
from xbow.core.limits import check_bags
from xbow.core.model import Codebook
from xbow.encode.encodings.interface import Assignment, encoding_of
from xbow.kernels.descent import Descender
from xbow.kernels.nearest import Searcher
from xbow.kernels.parallel import CACHE_BYTES, slices
from xbow.kernels.posteriors import Posteriors

BATCH_BYTES = 32 * CACHE_BYTES
SPARSE_BELOW = 0.1  # the assignments of a block, as a share of its cells' columns


class Pooled(NamedTuple):
    sums: Matrix  # (n_rows, n_sums); without columns if runs are counted instead
    words: Ints  # (n_frames, n_nearest); without columns unless they are traced


class Assigner:
    """Serves one codebook for several values of -a with one search. A sweep has several; other runs have one."""

    def __init__(
        self, codebook: Codebook, choices: Sequence[int], *, ordered: bool = False, sparse: bool = False
    ) -> None:
        """With `ordered`, each frame's words are traced, nearest first. With `sparse`, few counts are held sparsely."""
        self.codebook, self.encoding = codebook, encoding_of(codebook)
        self.choices = sorted({min(n_nearest, len(codebook.words)) for n_nearest in choices})
        self.ranks = range(1, self.choices[-1] + 1) if ordered else self.choices
        self.is_traced = ordered or bool(codebook.runs)
        self.has_plain_counts = ENCODINGS[codebook.encode].is_count and not codebook.gmm
        is_weighted = bool(codebook.gaussian or codebook.off)
        self.needs_no_words = self.has_plain_counts and len(self.choices) == 1 and not (is_weighted or self.is_traced)
        self.may_be_sparse = sparse and self.has_plain_counts and not codebook.runs

    def pool(self, frames: Floats, rows: Ints, n_rows: int) -> dict[int, Pooled]:
        """Return the result for each number of nearest words. `rows` gives each frame's row; n_rows stands for none."""
        n_words, n_nearest = len(self.codebook.words), self.choices[-1]
        if self.may_be_sparse and len(frames) * n_nearest < SPARSE_BELOW * n_rows * n_words:
            found = self.assign(frames).items()
            return {n: Pooled(self._sparse_counts(frames, rows, n_rows, own.words), own.words) for n, own in found}
        n_sums, sum_type = 0 if self.codebook.runs else self.encoding.n_sums, self.encoding.sum_type
        check_bags(n_rows * len(self.choices), n_sums, np.dtype(sum_type).itemsize)
        sums = {n: np.zeros((n_rows + 1, n_sums), sum_type) for n in self.choices}
        traces = {n: np.empty((len(frames), n * self.is_traced), np.min_scalar_type(n_words)) for n in self.choices}
        if self.needs_no_words and isinstance(self._finder, Searcher):
            self._finder.add_counts(sums[n_nearest], frames, rows, n_nearest)
            return {n_nearest: Pooled(sums[n_nearest][:-1], traces[n_nearest])}
        values_a_frame = n_nearest if self.has_plain_counts else n_words + 2 * frames.shape[1]
        for part in slices(len(frames), 8 * values_a_frame, BATCH_BYTES):
            for n, assignment in self.assign(frames[part]).items():
                if self.is_traced:
                    traces[n][part] = assignment.words
                if n_sums:
                    self.encoding.add(sums[n], rows[part], frames[part], assignment)
        return {n: Pooled(sums[n][:-1], traces[n]) for n in self.choices}

    def assign(self, frames: Floats) -> dict[int, Assignment]:
        finder = self._finder
        if isinstance(finder, Descender):  # a wider beam may find other words, so this search is not shared
            return {n: Assignment(finder.nearest(frames, n), None) for n in self.choices}
        if isinstance(finder, Searcher):
            words, posteriors = finder.nearest(frames, self.ranks), None
        elif self.is_traced:
            words, posteriors = np.argsort(-finder.log_densities(frames)[0], axis=1, kind="stable"), finder(frames)[0]
        else:
            words, posteriors = np.empty((len(frames), 0), np.intp), finder(frames)[0]
        return {n: Assignment(words[:, :n], posteriors) for n in self.choices}

    @cached_property
    def _finder(self) -> Searcher | Descender | Posteriors:
        words, tree, mixture = self.codebook.words, self.codebook.tree, self.codebook.mixture
        if mixture:
            priors = mixture.priors if self.codebook.gmm == 2 else np.full(len(words), 1 / len(words))
            return Posteriors(words, mixture.variances, priors)
        return Descender(words, tree) if tree else Searcher(words)

    def _sparse_counts(self, frames: Floats, rows: Ints, n_rows: int, words: Ints) -> Sparse:
        from scipy.sparse import csr_array

        weights = np.broadcast_to(self.encoding.weights(frames, words), words.shape).astype(self.encoding.sum_type)
        places = np.repeat(rows, words.shape[1]).astype(np.int32), words.ravel().astype(np.int32)
        return csr_array((weights.ravel(), places), (n_rows + 1, len(self.codebook.words)))[:-1]
