"""The exact nearest words of each frame, at the speed of a float32 matrix product.

|x - w|² is |x|² + (|w|² - 2 x·w), so one product gives a score that ranks all the words for a frame. The product
loses digits, though. A frame whose ranking could have been changed by rounding is searched again in float64, and if
it is still in doubt, by plain differences. So the result depends on neither block size, threads nor BLAS.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from xbow.core.arrays import Floats, Ints
from xbow.kernels.parallel import CACHE_BYTES, for_slices, slices

ARGMIN_UP_TO = 14  # beyond this many words a frame, one partition beats repeated argmin
MIN_ROWS = 128  # a product of fewer frames spends its time on loading the words


class Searcher:
    """Finds nearest words among `words`, of shape (n_words, n_features)."""

    def __init__(self, words: Floats) -> None:
        self.words = words
        self.centre = words.mean(axis=0, dtype=np.float64).astype(np.float32)  # small numbers round less
        self.single = fold(words, self.centre)

    @cached_property
    def double(self) -> Floats:
        return fold(self.words, self.centre, np.float64)

    def nearest(self, frames: Floats, ranks: Sequence[int] = (1,)) -> Ints:
        """Return word indexes of shape (n_frames, max(ranks)). The lower index wins a tie.

        For each r in the ascending `ranks`, the first r columns hold the r nearest words, in any order.

        >>> Searcher(np.float32([[0], [4], [2]])).nearest(np.float32([[3]]), ranks=(1, 2)).tolist()
        [[1, 2]]
        """
        n_words, n_features = self.words.shape
        if ranks[0] == n_words:
            return np.tile(np.arange(n_words), (len(frames), 1))
        found = np.empty((len(frames), ranks[-1]), np.intp)

        def search(rows: slice) -> None:
            block, result = frames[rows], found[rows]
            result[:], unsure = self._by_product(block, self.single, ranks)
            if len(unsure):
                result[unsure], still = self._by_product(block[unsure], self.double, ranks)
                for tied in slices(len(still), 8 * n_words, 16 * CACHE_BYTES):
                    result[unsure[still[tied]]] = self._by_difference(block[unsure[still[tied]]], ranks[-1])

        for_slices(search, len(frames), 4 * (n_features + 2 * ranks[-1] + n_words / 16))
        return found

    @np.errstate(all="ignore")  # what overflows is not sure, and goes on to float64
    def _by_product(self, frames: Floats, folded: Floats, ranks: Sequence[int]) -> tuple[Ints, Ints]:
        """Return the nearest words by their scores, and the frames for which rounding may have misled."""
        rows, squares = extend(frames, self.centre, folded.dtype)
        found, scores = lowest(rows, folded, ranks[-1], ordered=len(ranks) > 1)
        cuts = np.array([rank for rank in ranks if rank < len(self.words)])
        gaps = scores[:, cuts] - scores[:, cuts - 1]
        return found, np.flatnonzero(~(gaps.min(axis=1) > rounding(squares, scores[:, -1], frames.shape[1])))

    def _by_difference(self, frames: Floats, n_nearest: int) -> Ints:
        rows, squares = extend(frames, self.centre, np.float64)
        scores = rows @ self.double
        last = np.partition(scores, n_nearest - 1, axis=1)[:, n_nearest - 1]
        frame, word = np.nonzero(scores <= (last + rounding(squares, last, frames.shape[1]))[:, None])
        distances = np.empty(len(frame))
        for pairs in slices(len(frame), 8 * frames.shape[1]):
            distances[pairs] = squared_distances(frames[frame[pairs]], self.words, word[pairs, None])[:, 0]
        firsts = np.searchsorted(frame, np.arange(len(frames)))
        return word[np.lexsort((distances, frame))][firsts[:, None] + np.arange(n_nearest)]


@np.errstate(over="ignore")
def extend(frames: Floats, centre: Floats, dtype: DTypeLike = np.float32) -> tuple[Floats, Floats]:
    """Return the rows [x - centre, 1] and the squares |x - centre|²."""
    rows = np.empty((len(frames), len(centre) + 1), dtype)
    rows[:, -1] = 1
    centred = np.subtract(frames, centre, out=rows[:, :-1], dtype=dtype)
    return rows, np.einsum("ij,ij->i", centred, centred)


@np.errstate(over="ignore")
def fold(words: Floats, centre: Floats, dtype: DTypeLike = np.float32) -> Floats:
    """Return the matrix, a column a word, that turns extended rows into scores."""
    centred = np.subtract(words, centre, dtype=np.float64)
    return np.ascontiguousarray(np.vstack([-2 * centred.T, np.einsum("ij,ij->i", centred, centred)]), dtype)


def rounding(squares: Floats, scores: Floats, n_features: int) -> Floats:
    """Bound what rounding can add to the difference of two scores that are at most `scores`.

    A score errs by less than (n_features + 4) * eps / 2 * (|x| + |w|)², and |w| is at most |x| plus the distance.
    """
    precision = np.finfo(scores.dtype)
    reach = 2 * np.sqrt(squares) + np.sqrt(np.maximum(scores + squares, 0))
    return (n_features + 4) * (precision.eps * np.square(reach) + precision.tiny)


def lowest(rows: Floats, folded: Floats, n_nearest: int, *, ordered: bool = False) -> tuple[Ints, Floats]:
    """Return each row's n_nearest lowest-scoring words, and their scores in order, with the next word's if any."""
    n_words = folded.shape[1]
    n_scores = min(n_nearest + 1, n_words)
    found, scores = np.empty((len(rows), n_scores), np.intp), np.empty((len(rows), n_scores), rows.dtype)
    step = max(MIN_ROWS, CACHE_BYTES // (n_words * rows.itemsize))
    buffer = np.empty((min(step, len(rows)), n_words), rows.dtype)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        table = np.matmul(rows[part], folded, out=buffer[: len(rows[part])])
        if n_nearest <= ARGMIN_UP_TO:
            _by_argmin(table, found[part], scores[part])
        else:
            _by_partition(table, found[part, :n_nearest], scores[part], ordered)
    return found[:, :n_nearest], scores


def _by_argmin(table: Floats, found: Ints, scores: Floats) -> None:
    flat, starts = table.ravel(), np.arange(0, table.size, table.shape[1])
    for rank in range(found.shape[1]):
        found[:, rank] = best = table.argmin(axis=1)
        best += starts
        scores[:, rank] = flat[best]
        flat[best] = np.inf


def _by_partition(table: Floats, found: Ints, scores: Floats, ordered: bool) -> None:
    n_nearest, n_scores, n_words = found.shape[1], scores.shape[1], table.shape[1]
    # Partitioning the values and comparing is several times as fast as argpartition.
    scores[:] = np.sort(np.partition(table, n_scores - 1, axis=1)[:, :n_scores], axis=1)
    chosen = table <= scores[:, n_nearest - 1, None]
    # A row with a tie at the cut, or NaN, is searched again. Until then it only needs the right number of words.
    in_doubt = ~(scores[:, -2] < scores[:, -1]) if n_scores > n_nearest else slice(None)
    chosen[in_doubt] = np.arange(n_words) < n_nearest
    flat = np.flatnonzero(chosen).reshape(found.shape)
    if ordered:
        flat = np.take_along_axis(flat, table.ravel()[flat].argsort(axis=1), axis=1)
    np.subtract(flat, np.arange(0, table.size, n_words)[:, None], out=found)


def squared_distances(frames: Floats, words: Floats, indexes: Ints) -> Floats:
    """Return |frame - word|² in float64 for word indexes of shape (n_frames, n_nearest)."""
    result = np.empty(indexes.shape)
    for rows in slices(len(frames), 8 * indexes.shape[1] * words.shape[1]):
        differences = words[indexes[rows]].astype(np.float64)
        differences -= frames[rows, None].astype(np.float64)
        np.einsum("ijk,ijk->ij", differences, differences, out=result[rows])
    return result
