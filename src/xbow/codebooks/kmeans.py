"""k-means: Lloyd's exact rounds on few frames, and on many frames short cuts that end within 1% of their error.

The short cuts start from the same seeds. Rounds run first on a sketch of the frames, if it can be trusted, and then
in all features. In a round, a frame meets only the neighbours of its word, and the words move with momentum.
"""

import numpy as np

from xbow.codebooks.clusters import Clusters
from xbow.codebooks.lloyd import KEPT_BYTES, lloyd
from xbow.codebooks.neighbours import FEWEST_NEIGHBOURS, NeighbourSearch
from xbow.codebooks.relocation import relocate
from xbow.codebooks.sketch import holds_in_full, sketch
from xbow.core.arrays import Floats, Ints
from xbow.core.log import track
from xbow.kernels.groups import RowSource
from xbow.kernels.nearest import Searcher
from xbow.kernels.parallel import CACHE_BYTES, imap, slices

EXACT_UP_TO = 50_000  # frames; up to here, the words are openXBOW's
SAFE_SCALE = 1e12  # its square, summed over frames and features, still fits into float32
MOMENTUM = 0.8  # the share of its last step by which a word overshoots its mean
# Rounds stop when they seem to have less than this share of the error left to gain. A sketch holds only a part of the
# error. After it, the gains fall faster than the estimate assumes, since the slow moves are done.
FROM_SEEDS, ON_SKETCH, AFTER_SKETCH = 0.008, 0.02, 0.012
STRICT_BELOW = 400  # words; fewer tend to stall and then move on, so their tolerance shrinks in proportion
RELOCATION_PAYS = 0.5  # words are relocated when that saves this share of the tolerance
NEGLIGIBLE = 0.25  # the search is not widened for less than this share of the tolerance
RESOLUTION = 1e-4  # a smaller share of a sum of float32 errors is lost in their rounding


def kmeans(frames: RowSource, words: Floats, max_iter: int) -> Floats:
    """Improve words (n_words, n_features) by at most max_iter rounds on the frames, and as many on their sketch."""
    if len(frames) <= EXACT_UP_TO or _lloyd_is_as_fast(frames, len(words)) or not _is_safe(frames, words):
        return lloyd(frames, words, max_iter)[0]
    strictness = min(len(words) / STRICT_BELOW, 1)
    labels = _labels_from_sketch(frames, words, max_iter, strictness * ON_SKETCH)
    if labels is not None:
        clusters = Clusters(frames, labels, len(words))
        if holds_in_full(clusters, words):
            return _settle(clusters, words, max_iter, strictness * AFTER_SKETCH, relocating=True)
    clusters = Clusters(frames, Searcher(words).nearest(frames)[:, 0], len(words))
    return _settle(clusters, words, max_iter, strictness * FROM_SEEDS, relocating=True)


def _lloyd_is_as_fast(frames: RowSource, n_words: int) -> bool:
    """With few words, all are neighbours. Lloyd's rounds then keep up, if they can keep their copy of the frames."""
    n_frames, n_features = frames.shape
    return n_words == 1 or (n_words <= FEWEST_NEIGHBOURS and 4 * n_frames * n_features <= KEPT_BYTES)


def _is_safe(frames: RowSource, words: Floats) -> bool:
    """Tell whether the squares of differences can neither overflow nor all vanish in float32."""

    def largest(part: slice) -> float:
        block = frames[part]
        return max(-block.min(), block.max())

    parts = slices(len(frames), 4 * frames.shape[1], 4 * CACHE_BYTES)
    return max(imap(largest, parts)) < SAFE_SCALE and np.ptp(words, axis=0).max() > 1 / SAFE_SCALE


def _labels_from_sketch(frames: RowSource, words: Floats, max_iter: int, tolerance: float) -> Ints | None:
    """Return each frame's word after rounds on a sketch, if there is one. It is let go before the rounds go on."""
    sketched = sketch(frames, words)
    if sketched is None:
        return None
    frames, words = sketched
    clusters = Clusters(frames, Searcher(words).nearest(frames)[:, 0], len(words))
    _settle(clusters, words, max_iter, tolerance, relocating=False)
    return clusters.labels


def _settle(clusters: Clusters, seeds: Floats, max_iter: int, tolerance: float, *, relocating: bool) -> Floats:
    """Run rounds until little is left to gain, and return the clusters' means. The first means count as a round."""
    words = means = clusters.means(seeds)
    search = NeighbourSearch(clusters.frames, words)
    history: list[float] = []  # the error after each round
    has_relocated = False
    for _ in track(range(1, max_iter), "k-means"):
        labels, errors, missed = search(words, clusters.labels)
        clusters.relabel(labels)
        old_means = means
        means = clusters.means(means)
        at_words = errors.sum(dtype=np.float64)
        if not at_words:
            break
        at_means = at_words - clusters.counts @ np.vecdot(means - words, means - words)
        history.append(max(at_means, RESOLUTION * at_words))

        gain = (history[-2] if len(history) > 1 else at_words) / history[-1] - 1
        words = means + MOMENTUM * (means - old_means) if gain > 0 else means
        if missed > max(gain, NEGLIGIBLE * tolerance):
            search.widen()
        else:
            search.narrow()

        is_settled = _left_to_gain(history) + missed < tolerance
        if relocating and (is_settled or has_relocated):
            relocated, labels, saved = relocate(clusters, means, errors)
            has_relocated = saved > RELOCATION_PAYS * tolerance * history[-1]
            if has_relocated:
                clusters.relabel(labels)
                words = means = relocated
        if is_settled and not has_relocated:
            break
    return means


def _left_to_gain(history: list[float]) -> float:
    """Estimate the share of the error that further rounds would save.

    The gain of round t falls about as 1 / t², so all later rounds add up to t times as much. Single rounds vary, so
    the gain is the mean of two.
    """
    if len(history) < 3:
        return np.inf
    return len(history) * np.ptp(history[-3:]) / 2 / history[-1]
