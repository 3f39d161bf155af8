"""Assigning scaled frames to words, and adding their weights up by cell."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.limits import check_bags
from xbow.core.model import Codebook
from xbow.encode.residuals import add_residuals
from xbow.kernels.descent import Descender
from xbow.kernels.nearest import Searcher, squared_distances
from xbow.kernels.parallel import CACHE_BYTES, slices
from xbow.kernels.posteriors import Posteriors

BATCH_BYTES = 32 * CACHE_BYTES


class Assigner:
    """Serves codebooks that differ only in -a with one search. A sweep has several; other runs have one."""

    def __init__(self, codebooks: Sequence[Codebook], *, ordered: bool) -> None:
        self.codebooks, self.first = codebooks, codebooks[0]
        self.traced = ordered or bool(self.first.runs)
        wanted = sorted({codebook.n_nearest for codebook in codebooks})
        self.ranks = range(1, wanted[-1] + 1) if ordered else wanted

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.first.words)

    @cached_property
    def descender(self) -> Descender:
        assert self.first.tree
        return Descender(self.first.words, self.first.tree)

    @cached_property
    def posteriors(self) -> Posteriors:
        mixture = self.first.mixture
        assert mixture
        n_words = len(mixture.priors)
        priors = mixture.priors if self.first.gmm == 2 else np.full(n_words, 1 / n_words)
        return Posteriors(self.first.words, mixture.variances, priors)

    def pool(self, frames: Floats, rows: Ints, n_rows: int) -> list[tuple[Floats, Ints]]:
        """Return for each codebook the sums (n_rows, n_columns) and, if traced, the frames' words.

        `rows` gives each frame's row, and n_rows stands for none.
        """
        first, n_words = self.first, len(self.first.words)
        whole = first.encode == "count" and not (first.gmm or first.gaussian)
        n_columns = 0 if first.runs else first.n_columns
        check_bags(n_rows * len(self.codebooks), n_columns, 4 if whole else 8)
        sums = [np.zeros((n_rows + 1, n_columns), np.float32 if whole else np.float64) for _ in self.codebooks]
        index_type = np.min_scalar_type(n_words)
        trails = [np.empty((len(frames), c.n_nearest if self.traced else 0), index_type) for c in self.codebooks]
        dense = first.gmm or first.encode != "count"
        for part in slices(len(frames), 8 * (n_words + 2 * frames.shape[1] if dense else self.ranks[-1]), BATCH_BYTES):
            posteriors = self.posteriors(frames[part])[0] if first.gmm else None
            found = self._find(frames[part], posteriors)
            for codebook, total, trail, words in zip(self.codebooks, sums, trails, found, strict=True):
                trail[part] = words[:, : trail.shape[1]]
                if not codebook.runs:
                    _add(total, rows[part], frames[part], codebook, words, posteriors)
        return [(total[:-1], trail) for total, trail in zip(sums, trails, strict=True)]

    def _find(self, frames: Floats, posteriors: Floats | None) -> list[Ints]:
        if self.first.tree:  # a wider beam may find other words, so this search is not shared
            return [self.descender.nearest(frames, codebook.n_nearest) for codebook in self.codebooks]
        if posteriors is None:
            found = self.searcher.nearest(frames, self.ranks)
        elif self.traced:
            found = np.argsort(-self.posteriors.log_densities(frames)[0], axis=1, kind="stable")
        else:
            found = np.empty((len(frames), 0), np.intp)
        return [found[:, : codebook.n_nearest] for codebook in self.codebooks]


def _add(sums: Floats, rows: Ints, frames: Floats, codebook: Codebook, words: Ints, posteriors: Floats | None) -> None:
    weights = _weights(frames, codebook, words) if posteriors is None else posteriors
    if codebook.encode != "count":
        if posteriors is None:
            posteriors = np.zeros((len(frames), len(codebook.words)))
            np.put_along_axis(posteriors, words, weights, axis=1)
        add_residuals(sums, rows, frames, posteriors, codebook)
        return
    places = rows[:, None] * sums.shape[1] + (words if posteriors is None else np.arange(sums.shape[1]))
    values = np.asarray(weights, sums.dtype)
    np.add.at(sums.ravel(), places.ravel(), values.ravel() if values.ndim else values[()])


def _weights(frames: Floats, codebook: Codebook, words: Ints) -> Floats:
    """Return what each frame adds to each of its words. For VLAD, a frame's weights sum to 1."""
    vlad = codebook.encode == "vlad"
    if not (codebook.gaussian or codebook.off):
        return np.array(1 / words.shape[1] if vlad else 1.0)
    squares = squared_distances(frames, codebook.words, words)
    weights = np.ones_like(squares)
    if codebook.gaussian:
        nearest = squares.min(axis=1, keepdims=True) if vlad else 0  # cancels in the sum, and prevents 0 / 0
        weights = np.exp((nearest - squares) / (2 * codebook.gaussian**2))
    if codebook.off:
        weights[np.sqrt(squares).astype(np.float32) > codebook.off] = 0
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1) if vlad else weights
