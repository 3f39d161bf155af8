"""Lloyd's algorithm, exactly. Late rounds move few words, so only the moved words are measured again."""

import numpy as np

from xbow.codebooks.clusters import Clusters
from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.log import track
from xbow.kernels.groups import RowSource, subset
from xbow.kernels.nearest import Searcher
from xbow.kernels.parallel import CACHE_BYTES, for_slices
from xbow.kernels.scores import MIN_ROWS, extend, fold, lowest, rounding

MEASURE_ALL_ABOVE = 0.8  # when this share of the words has moved, measuring all of them is as cheap
KEPT_BYTES = 160 << 20  # of extended frames that are kept between rounds; the others are extended anew


def lloyd(frames: RowSource, words: Floats, max_iter: int) -> tuple[Floats, Ints]:
    """Move each word to the mean of its frames until no frame changes its word. A word without frames stays put.

    Return the words and the word that each frame was last given.

    >>> lloyd(np.float32([[0], [2], [10]]), np.float32([[0], [2]]), 500)[0].tolist()
    [[1.0], [10.0]]
    """
    tracker = _Tracker(frames, words.mean(axis=0, dtype=np.float64).astype(np.float32))
    moved: Ints = np.arange(len(words))
    clusters = Clusters(frames, tracker.update(words, moved), len(words))
    words = clusters.means(words)
    for _ in track(range(1, max_iter), "k-means"):
        moved = clusters.relabel(tracker.update(words, moved))
        if not len(moved):
            break
        words = clusters.means(words)
    return words, clusters.labels


class _Tracker:
    """Each frame's nearest word, that word's score, and a score that no other word is below."""

    def __init__(self, frames: RowSource, centre: Floats) -> None:
        self.frames = frames
        self.centre = centre
        self.labels = np.zeros(len(frames), np.intp)
        self.own, self.other, self.squares = np.empty((3, len(frames)), np.float32)
        self.row_bytes = 4 * (frames.shape[1] + 1)
        self.kept = np.empty((min(len(frames), KEPT_BYTES // self.row_bytes), frames.shape[1] + 1), np.float32)

        def prepare(part: slice) -> None:
            rows, self.squares[part] = extend(frames[part], centre)
            self.kept[part] = rows[: len(self.kept[part])]

        for_slices(prepare, len(frames), self.row_bytes)

    def update(self, words: Floats, moved: Ints) -> Ints:
        """Return each frame's nearest word, given which of the words have moved since the last call."""
        folded = fold(words, self.centre)
        in_doubt = np.zeros(len(self.frames), bool)
        moved_rows = folded.T[moved]
        places = np.full(len(words), -1)
        places[moved] = np.arange(len(moved))

        @np.errstate(all="ignore")
        def follow(part: slice) -> None:
            rows = self.kept[part] if part.stop <= len(self.kept) else extend(self.frames[part], self.centre)[0]
            stale: slice | Ints = part
            if len(moved) <= MEASURE_ALL_ABOVE * len(words):
                self._measure(part, rows, moved_rows, places)
                unsure = np.flatnonzero(self._in_doubt(part))
                stale = part.start + unsure
                rows = rows[unsure]
            found, scores = lowest(rows, folded, 1)
            self.labels[stale] = found[:, 0]
            self.own[stale] = scores[:, 0]
            self.other[stale] = scores[:, -1]
            in_doubt[stale] = self._in_doubt(stale)

        for_slices(follow, len(self.frames), self.row_bytes + len(moved) / 4)
        if in_doubt.any():
            self.labels[in_doubt] = Searcher(words).nearest(subset(self.frames, np.flatnonzero(in_doubt)))[:, 0]
            self.other[in_doubt] = -np.inf
        return self.labels

    def _measure(self, part: slice, rows: Floats, moved_rows: Floats, places: Ints) -> None:
        """Take in the scores of the moved words. `places` has each word's row among them, or -1."""
        labels = self.labels[part]
        own = self.own[part]
        other = self.other[part]
        step = max(4 * MIN_ROWS, CACHE_BYTES // (4 * max(len(moved_rows), 1)))
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            scores = moved_rows @ rows[some].T
            own_places = places[labels[some]]
            affected = np.flatnonzero(own_places >= 0)
            own_cells = own_places[affected] * scores.shape[1] + affected
            own[some][affected] = scores.ravel()[own_cells]
            scores.ravel()[own_cells] = np.inf
            np.minimum(other[some], scores.min(axis=0, initial=np.inf), out=other[some])

    def _in_doubt(self, rows: slice | Ints) -> Mask:
        own = self.own[rows]
        other = self.other[rows]
        return ~(other - own > rounding(self.squares[rows], other, self.frames.shape[1]))
