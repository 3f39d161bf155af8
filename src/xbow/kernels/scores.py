"""Scores that rank the words for a frame, from one matrix product, and how far rounding can move them.

|x - w|² is |x|² + (|w|² - 2 x·w), and the part in brackets is the score.
"""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.kernels.parallel import CACHE_BYTES, slices

TABLE_BYTES = 4 * CACHE_BYTES  # smaller tables of scores lose more to numpy's calls than they gain from the cache
MIN_ROWS = 128  # a product of fewer frames spends its time on loading the words
ARGMIN_UP_TO = 14  # beyond this many words a frame, one partition beats repeated argmin
ARGMIN_STRIDE = 64  # argmin takes so many scores at once, and those that are left over one by one


@np.errstate(over="ignore")
def extend(frames: Floats, centre: Floats, dtype: type[np.floating] = np.float32) -> tuple[Floats, Floats]:
    """Return the rows [x - centre, 1] and the squares |x - centre|²."""
    rows = np.empty((len(frames), len(centre) + 1), dtype)
    rows[:, -1] = 1
    centred = np.subtract(frames, centre, out=rows[:, :-1], dtype=dtype)
    return rows, np.einsum("ij,ij->i", centred, centred)


@np.errstate(over="ignore")
def fold(words: Floats, centre: Floats, dtype: type[np.floating] = np.float32) -> Floats:
    """Return the matrix, a column a word, that turns extended rows into scores."""
    folded = np.empty((len(centre) + 1, len(words)), dtype)
    for part in slices(len(words), 8 * len(centre)):
        centred = words[part].astype(np.float64)
        centred -= centre
        folded[:-1, part] = (-2 * centred).astype(dtype).T
        folded[-1, part] = np.einsum("ij,ij->i", centred, centred)
    return folded


def rounding(squares: Floats, scores: Floats, n_features: int) -> Floats:
    """Bound what rounding can add to the difference of two scores that are at most `scores`.

    A score errs by less than (n_features + 4) * eps / 2 * (|x| + |w|)², and |w| is at most |x| plus the distance.
    """
    precision = np.finfo(scores.dtype)
    reach = 2 * np.sqrt(squares) + np.sqrt(np.maximum(scores + squares, 0))
    return (n_features + 4) * (precision.eps * np.square(reach) + precision.tiny)


def table_slices(n_frames: int, folded: Floats) -> list[slice]:
    """Cut frames into the slices whose scores are computed at once."""
    return slices(n_frames, 1, max(MIN_ROWS, TABLE_BYTES // folded[0].nbytes))


def lowest(rows: Floats, folded: Floats, n_nearest: int) -> tuple[Ints, Floats]:
    """Return each row's n_nearest lowest-scoring words and their scores, in order, and the next word's score if any."""
    n_words = folded.shape[1]
    n_scores = min(n_nearest + 1, n_words)
    found = np.empty((len(rows), n_scores), np.intp)
    scores = np.empty((len(rows), n_scores), rows.dtype)
    parts = table_slices(len(rows), folded)
    takes_argmin = n_nearest <= ARGMIN_UP_TO
    n_padding = -n_words % ARGMIN_STRIDE if takes_argmin and n_words > ARGMIN_STRIDE else 0
    buffer = np.empty((parts[0].stop if parts else 0, n_words + n_padding), rows.dtype)
    buffer[:, n_words:] = np.inf
    for part in parts:
        table = buffer[: part.stop - part.start]
        np.matmul(rows[part], folded, out=table[:, :n_words])
        if takes_argmin:
            _by_argmin(table, found[part], scores[part])
        else:
            _by_partition(table, found[part, :n_nearest], scores[part])
    return found[:, :n_nearest], scores


def _by_argmin(table: Floats, found: Ints, scores: Floats) -> None:
    starts = np.arange(0, table.size, table.shape[1])
    for rank in range(found.shape[1]):
        found[:, rank] = best = table.argmin(axis=1)
        best += starts
        scores[:, rank] = table.take(best)
        table.put(best, np.inf)


def _by_partition(table: Floats, found: Ints, scores: Floats) -> None:
    n_nearest = found.shape[1]
    n_scores = scores.shape[1]
    n_words = table.shape[1]
    # Partitioning the values and comparing is several times as fast as argpartition.
    scores[:] = np.sort(np.partition(table, n_scores - 1, axis=1)[:, :n_scores], axis=1)
    chosen = table <= scores[:, n_nearest - 1, None]
    # A row with a tie at the cut, or NaN, is searched again. Until then it only needs the right number of words.
    in_doubt = ~(scores[:, -2] < scores[:, -1]) if n_scores > n_nearest else slice(None)
    chosen[in_doubt] = np.arange(n_words) < n_nearest
    cells = np.flatnonzero(chosen).reshape(found.shape)
    cells = np.take_along_axis(cells, table.ravel()[cells].argsort(axis=1), axis=1)
    np.subtract(cells, np.arange(0, table.size, n_words)[:, None], out=found)
