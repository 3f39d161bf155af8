"""The exact nearest words of each frame, at the speed of a float32 matrix product.

One product gives scores that rank all the words for a frame. It loses digits, though. A ranking that rounding could
have changed is settled in float64, or by plain differences. So the result depends on neither block size, threads nor
BLAS.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from xbow.core.arrays import Floats, Ints, Mask
from xbow.kernels.groups import RowSource, subset
from xbow.kernels.parallel import CACHE_BYTES, for_slices, imap, slices
from xbow.kernels.scores import ARGMIN_UP_TO, extend, fold, lowest, rounding, table_slices

DIFFERENCE_COST = 32  # one distance by differences takes as long as so many scores in float64
SHORT_RUN = 8  # with fewer frames of one row in a run, listing their words is cheaper than adding up their masks


class Searcher:
    """Finds nearest words among `words`, of shape (n_words, n_features). The lower index wins a tie."""

    def __init__(self, words: Floats) -> None:
        self.words = words
        self.centre = words.mean(axis=0, dtype=np.float64).astype(np.float32)  # small numbers round less
        self.single = fold(words, self.centre)

    @cached_property
    def double(self) -> Floats:
        return fold(self.words, self.centre, np.float64)

    def nearest(self, frames: RowSource, ranks: Sequence[int] = (1,)) -> Ints:
        """Return word indexes of shape (n_frames, max(ranks)).

        For each r in the ascending `ranks`, the first r columns hold the r nearest words, in any order.

        >>> Searcher(np.float32([[0], [4], [2]])).nearest(np.float32([[3]]), ranks=(1, 2)).tolist()
        [[1, 2]]
        """
        n_words, n_features = self.words.shape
        n_nearest = ranks[-1]
        if ranks[0] == n_words:
            return np.tile(np.arange(n_words), (len(frames), 1))
        found = np.empty((len(frames), n_nearest), np.intp)

        def search_in_order(part: slice) -> None:
            found[part] = self._in_order(frames[part], ranks)

        def search_by_mask(part: slice) -> None:
            cells = np.flatnonzero(self._mask(frames[part], n_nearest, self.single)).reshape(-1, n_nearest)
            np.subtract(cells, n_words * np.arange(len(cells))[:, None], out=found[part])

        if len(ranks) == 1 and n_nearest > ARGMIN_UP_TO:
            list(imap(search_by_mask, table_slices(len(frames), self.single)))
        else:
            for_slices(search_in_order, len(frames), 4 * (n_features + 2 * n_nearest + n_words / 16))
        return found

    def add_counts(self, counts: Floats, frames: Floats, rows: Ints, n_nearest: int) -> None:
        """Add 1 to counts[row, word] for each frame's row and each of its n_nearest words.

        `counts` is a contiguous array (n_rows, n_words). Many words a frame are counted without listing them.

        >>> counts = np.zeros((1, 3))
        >>> Searcher(np.float32([[0], [4], [2]])).add_counts(counts, np.float32([[3], [0]]), np.array([0, 0]), 2)
        >>> counts.tolist()
        [[1.0, 1.0, 2.0]]
        """
        n_words = len(self.words)
        has_short_runs = SHORT_RUN * np.count_nonzero(np.diff(rows)) > len(rows)
        if n_nearest <= ARGMIN_UP_TO or n_nearest == n_words or has_short_runs:
            for part in slices(len(frames), 8 * n_nearest, 32 * CACHE_BYTES):
                places = rows[part, None] * n_words + self.nearest(frames[part], (n_nearest,))
                np.add.at(counts.ravel(), places.ravel(), counts.dtype.type(1))
            return

        def count_runs(part: slice) -> list[tuple[int, Ints]]:
            chosen = self._mask(frames[part], n_nearest, self.single).view(np.uint8)
            owners = rows[part]
            edges = [0, *np.flatnonzero(np.diff(owners)) + 1, len(owners)]
            dtype = np.min_scalar_type(len(owners))
            return [(owners[start], chosen[start:stop].sum(axis=0, dtype=dtype)) for start, stop in pairwise(edges)]

        for runs in imap(count_runs, table_slices(len(frames), self.single)):
            for row, more in runs:
                counts[row] += more

    def _in_order(self, frames: Floats, ranks: Sequence[int]) -> Ints:
        found, unsure = self._by_product(frames, self.single, ranks)
        if len(unsure):
            found[unsure], still = self._by_product(frames[unsure], self.double, ranks)
            tied = unsure[still]
            for part in slices(len(tied), 8 * len(self.words), 16 * CACHE_BYTES):
                found[tied[part]] = self._by_difference(frames[tied[part]], ranks[-1])
        return found

    @np.errstate(all="ignore")  # what overflows is not sure, and goes on to float64
    def _by_product(self, frames: Floats, folded: Floats, ranks: Sequence[int]) -> tuple[Ints, Ints]:
        """Return the nearest words by their scores, and the frames for which rounding may have misled."""
        rows, squares = extend(frames, self.centre, folded.dtype.type)
        found, scores = lowest(rows, folded, ranks[-1])
        cuts = np.array([rank for rank in ranks if rank < len(self.words)])
        gaps = scores[:, cuts] - scores[:, cuts - 1]
        is_sure = gaps.min(axis=1) > rounding(squares, scores[:, -1], frames.shape[1])
        return found, np.flatnonzero(~is_sure)

    def _by_difference(self, frames: Floats, n_nearest: int) -> Ints:
        rows, squares = extend(frames, self.centre, np.float64)
        scores = rows @ self.double
        last = np.partition(scores, n_nearest - 1, axis=1)[:, n_nearest - 1]
        limits = last + rounding(squares, last, frames.shape[1])
        _, words, places = self._rank(frames, scores <= limits[:, None])
        return words[places < n_nearest].reshape(-1, n_nearest)

    @np.errstate(all="ignore")  # what overflows is neither surely in nor surely out
    def _mask(self, frames: Floats, n_nearest: int, folded: Floats) -> Mask:
        """Return (n_frames, n_words), true at each frame's n_nearest words, which must be fewer than all.

        Among many words, a near tie at the cut is common. Only the words in that tie are measured again.
        """
        rows, squares = extend(frames, self.centre, folded.dtype.type)
        table = rows @ folded
        parted = np.partition(table, n_nearest, axis=1)
        last_in = parted[:, :n_nearest].max(axis=1)
        first_out = parted[:, n_nearest]
        margins = rounding(squares, first_out, frames.shape[1])
        chosen = table <= last_in[:, None]
        unsure = np.flatnonzero(~(first_out - last_in > margins))
        if not len(unsure):
            return chosen

        scores = table[unsure]
        is_in = scores < (first_out - margins)[unsure, None]
        is_open = ~(is_in | (scores > (last_in + margins)[unsure, None]))
        if folded is self.single and np.count_nonzero(is_open) * DIFFERENCE_COST > is_open.size:
            chosen[unsure] = self._mask(frames[unsure], n_nearest, self.double)
            return chosen
        owners, words, places = self._rank(frames[unsure], is_open)
        n_wanted = n_nearest - np.count_nonzero(is_in, axis=1)
        is_in[owners, words] = places < n_wanted[owners]
        chosen[unsure] = is_in
        return chosen

    def _rank(self, frames: Floats, candidates: Mask) -> tuple[Ints, Ints, Ints]:
        """Sort each frame's candidate words by plain differences. Return the pairs' frames, words and places from 0."""
        owners, words = np.divmod(np.flatnonzero(candidates), candidates.shape[1])
        distances = squared_distances(subset(frames, owners), self.words, words[:, None])[:, 0]
        return owners, words[np.lexsort((distances, owners))], np.arange(len(owners)) - owners.searchsorted(owners)


def squared_distances(frames: RowSource, words: Floats, indexes: Ints) -> Floats:
    """Return |frame - word|² in float64 for word indexes of shape (n_frames, n_nearest)."""
    result = np.empty(indexes.shape)
    for rows in slices(len(frames), 8 * indexes.shape[1] * words.shape[1]):
        differences = words.take(indexes[rows], axis=0).astype(np.float64)
        differences -= frames[rows][:, None]
        np.einsum("ijk,ijk->ij", differences, differences, out=result[rows])
    return result


def nearest_with_errors(frames: RowSource, words: Floats) -> tuple[Ints, Floats]:
    """Return each frame's nearest word, and its squared distance from it."""
    searcher = Searcher(words)
    labels = np.empty(len(frames), np.intp)
    errors = np.empty(len(frames))

    def measure(rows: slice) -> None:
        block = frames[rows]
        found = searcher.nearest(block)
        labels[rows] = found[:, 0]
        errors[rows] = squared_distances(block, words, found)[:, 0]

    for_slices(measure, len(frames), 4 * frames.shape[1] + len(words) / 4, 4 * CACHE_BYTES)
    return labels, errors
