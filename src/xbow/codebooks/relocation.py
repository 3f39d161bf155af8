"""Moving words from where they are spare to where they are lacking.

Lloyd's rounds cannot do that. On frames that lie in clumps, it is then luck which words get stuck, and a short cut
could end well above Lloyd's error. Undoing the plain cases of bad luck keeps it below.
"""

import numpy as np

from xbow.codebooks.clusters import Clusters
from xbow.core.arrays import Floats, Ints
from xbow.kernels.nearest import Searcher, squared_distances
from xbow.kernels.parallel import CACHE_BYTES, imap

WORDS_A_TRIAL = 8  # one word in so many is tried for a split: those with the largest errors
SPLIT_BYTES = 8 * CACHE_BYTES  # of the frames on which a split is tried


def relocate(clusters: Clusters, means: Floats, errors: Floats) -> tuple[Floats, Ints, float]:
    """Merge pairs of words and split others, where a split saves more than a merger costs.

    `errors` has each frame's squared distance. Return the new words, labels to search from, and the error saved.
    """
    n_words = len(means)
    word_errors = np.bincount(clusters.labels, errors, n_words)
    tried = np.argsort(-word_errors, kind="stable")[: max(n_words // WORDS_A_TRIAL, 4)]
    tried = tried[clusters.counts[tried] > 1]
    splits = zip(tried, imap(lambda word: _split(clusters, word), tried), strict=True)
    partners, costs = _mergers(means, clusters.counts)
    cheapest = np.argsort(costs, kind="stable")

    words = means.copy()
    heirs = np.arange(n_words)
    saved = 0.0
    is_taken = np.zeros(n_words, bool)
    for word, (gain, halves) in sorted(splits, key=lambda split: -split[1][0]):
        if is_taken[word]:
            continue
        is_taken[word] = True
        free = cheapest[~is_taken[cheapest] & ~is_taken[partners[cheapest]]]
        if not len(free) or costs[free[0]] >= gain:
            break
        spare = free[0]
        pair = [spare, partners[spare]]
        words[partners[spare]] = clusters.sums[pair].sum(axis=0) / max(clusters.counts[pair].sum(), 1)
        words[[word, spare]] = halves
        heirs[spare] = partners[spare]
        is_taken[pair] = True
        saved += gain - costs[spare]
    return words, heirs[clusters.labels], saved


def _mergers(means: Floats, counts: Ints) -> tuple[Ints, Floats]:
    """Return each word's nearest other word, and the error that merging the two adds (Ward's criterion)."""
    first, second = Searcher(means).nearest(means, (1, 2)).T
    partners = np.where(first == np.arange(len(means)), second, first)
    weights = counts * counts[partners] / np.maximum(counts + counts[partners], 1)
    return partners, weights * squared_distances(means, means, partners[:, None])[:, 0]


def _split(clusters: Clusters, word: int) -> tuple[float, Floats]:
    """Cut a word's frames across their widest direction. Return the error saved and the means of the two sides."""
    members = np.flatnonzero(clusters.labels == word)
    n_kept = max(SPLIT_BYTES // (8 * clusters.frames.shape[1]), 2)
    rows = clusters.frames[members[:: -(-len(members) // n_kept)]].astype(np.float64)
    mean = rows.mean(axis=0)
    rows -= mean
    along = rows @ rows[np.vecdot(rows, rows).argmax()]
    for _ in range(2):  # power iteration
        along = rows @ (np.sign(along) @ rows)
    order = np.argsort(along, kind="stable")
    n_left = np.arange(1, len(rows))
    cut = 1 + np.argmax(np.square(np.cumsum(along[order])[:-1]) / (n_left * n_left[::-1]))
    halves = np.array([rows[order[:cut]].mean(axis=0), rows[order[cut:]].mean(axis=0)])
    gain = np.vecdot(halves, halves) @ [cut, len(rows) - cut]
    return float(gain * len(members) / len(rows)), mean + halves
