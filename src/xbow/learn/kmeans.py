"""Lloyd's algorithm. Late rounds move few words, so only the moved words are measured again."""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.progress import track
from xbow.kernels.groups import sum_groups
from xbow.kernels.nearest import Searcher
from xbow.kernels.parallel import CACHE_BYTES, for_slices
from xbow.kernels.scores import MIN_ROWS, extend, fold, lowest, rounding

MEASURE_ALL_ABOVE = 0.8  # when this share of the words has moved, measuring all of them is as cheap


def kmeans(frames: Floats, words: Floats, max_iter: int) -> tuple[Floats, Ints]:
    """Move each word to the mean of its frames until no frame changes its word. A word without frames stays put.

    Return the words and the word that each frame was last given.

    >>> kmeans(np.float32([[0], [2], [10]]), np.float32([[0], [2]]), 500)[0].tolist()
    [[1.0], [10.0]]
    """
    words, n_words = words.copy(), len(words)
    tracker = _Tracker(frames)
    labels = tracker.update(words, np.arange(n_words)).copy()
    sums, counts = sum_groups(frames, labels, n_words), np.bincount(labels, minlength=n_words)
    moved = np.arange(n_words)
    for round_ in track(range(1, max_iter + 1), "k-means"):
        moved = moved[counts[moved] > 0]
        words[moved] = sums[moved] / counts[moved, None]
        if round_ == max_iter:
            break
        changed = np.flatnonzero(tracker.update(words, moved) != labels)
        if not len(changed):
            break
        old, new = labels[changed], tracker.labels[changed]
        labels[changed] = new
        sums += sum_groups(frames[changed], new, n_words) - sum_groups(frames[changed], old, n_words)
        gained, lost = np.bincount(new, minlength=n_words), np.bincount(old, minlength=n_words)
        counts += gained - lost
        moved = np.flatnonzero(gained + lost)
    return words, labels


class _Tracker:
    """Each frame's nearest word, that word's score, and a score that no other word is below."""

    def __init__(self, frames: Floats) -> None:
        self.frames = frames
        self.centre = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.rows, self.squares = extend(frames, self.centre)
        self.labels = np.zeros(len(frames), np.intp)
        self.own, self.other = np.empty((2, len(frames)), np.float32)

    def update(self, words: Floats, moved: Ints) -> Ints:
        folded = fold(words, self.centre)
        in_doubt = np.zeros(len(self.frames), bool)
        moved_rows = np.ascontiguousarray(folded.T[moved])
        places = np.full(len(words), -1)
        places[moved] = np.arange(len(moved))

        @np.errstate(all="ignore")
        def follow(part: slice) -> None:
            stale: slice | Ints = part
            if len(moved) <= MEASURE_ALL_ABOVE * len(words):
                self._measure(part, moved_rows, places)
                stale = part.start + np.flatnonzero(self._in_doubt(part))
            found, scores = lowest(self.rows[stale], folded, 1)
            self.labels[stale], self.own[stale], self.other[stale] = found[:, 0], scores[:, 0], scores[:, -1]
            in_doubt[stale] = self._in_doubt(stale)

        for_slices(follow, len(self.frames), self.rows[0].nbytes + len(moved) / 4)
        if in_doubt.any():
            self.labels[in_doubt] = Searcher(words).nearest(self.frames[in_doubt])[:, 0]
            self.other[in_doubt] = -np.inf
        return self.labels

    def _measure(self, part: slice, moved_rows: Floats, places: Ints) -> None:
        step = max(4 * MIN_ROWS, CACHE_BYTES // (4 * max(len(moved_rows), 1)))
        for start in range(part.start, part.stop, step):
            rows = slice(start, min(start + step, part.stop))
            scores = moved_rows @ self.rows[rows].T
            place = places[self.labels[rows]]
            frame = np.flatnonzero(place >= 0)
            own = place[frame] * scores.shape[1] + frame
            self.own[rows][frame] = scores.ravel()[own]
            scores.ravel()[own] = np.inf
            np.minimum(self.other[rows], scores.min(axis=0, initial=np.inf), out=self.other[rows])

    def _in_doubt(self, rows: slice | Ints) -> np.ndarray:
        own, other = self.own[rows], self.other[rows]
        return ~(other - own > rounding(self.squares[rows], other, self.frames.shape[1]))
