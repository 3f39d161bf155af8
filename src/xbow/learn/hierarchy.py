"""Words from hierarchical clustering: bottom-up, top-down, and as a vocabulary tree."""

import heapq

import numpy as np

from xbow.core import log
from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError
from xbow.core.model import Codebook, Tree
from xbow.core.progress import hidden, track
from xbow.kernels.groups import sum_groups
from xbow.kernels.java_random import JavaRandom
from xbow.learn.kmeans import kmeans
from xbow.learn.sampling import sample
from xbow.learn.seeding import spread_words, too_few_frames

WARD_FRAMES = 10_000  # Ward's method needs the distance of every pair of frames
SPLIT_ROUNDS = 25  # a split only has to be good, not converged


def agglomerative_words(frames: Floats, n_words: int) -> Floats:
    """Merge clusters by Ward's criterion until n_words are left, and return their means."""
    from scipy.cluster.hierarchy import linkage

    if n_words > WARD_FRAMES:
        raise XbowError(f"-c agglomerative learns at most {WARD_FRAMES:,} words. Use -c divisive or -c tree.")
    if len(frames) > WARD_FRAMES:
        log.info(f"-c agglomerative clusters a sample of {WARD_FRAMES:,} of the {len(frames):,} frames")
        frames = frames[sample(len(frames), WARD_FRAMES)]
    if (n_distinct := len(_distinct(frames))) < n_words:
        raise too_few_frames(n_distinct, n_words)
    n_merges = len(frames) - n_words
    merges = linkage(frames, "ward")[:n_merges, :2].astype(np.intp) if n_merges else np.empty((0, 2), np.intp)
    cluster = np.arange(len(frames) + n_merges)
    for step in reversed(range(n_merges)):
        cluster[merges[step]] = cluster[len(frames) + step]
    labels = np.unique(cluster[: len(frames)], return_inverse=True)[1]
    return (sum_groups(frames, labels, n_words) / np.bincount(labels)[:, None]).astype(np.float32)


def divisive_words(frames: Floats, n_words: int, rng: JavaRandom, max_iter: int) -> Floats:
    """Split the cluster with the largest squared error in two until there are n_words, and return their means."""

    def entry(members: Ints) -> tuple[float, int, Ints, Floats]:
        mean = _mean(frames[members])
        return -np.square(frames[members] - mean).sum(), members[0], members, mean

    clusters = [entry(np.arange(len(frames)))]
    for _ in track(range(n_words - 1), "splitting"):
        error, _, members, _ = heapq.heappop(clusters)
        if not error:
            raise too_few_frames(len(clusters) + 1, n_words)
        for half in _split(frames, members, 2, rng, max_iter):
            heapq.heappush(clusters, entry(half))
    return np.array([mean for *_, mean in sorted(clusters, key=lambda cluster: cluster[1])], np.float32)


def tree_codebook(frames: Floats, n_words: int, branch: int, rng: JavaRandom, max_iter: int) -> Codebook:
    """Run k-means within k-means. Children share their parent's words in proportion to their distinct frames."""
    frames = _distinct(frames)
    if len(frames) < n_words:
        raise too_few_frames(len(frames), n_words)
    # A node is its parent, its centre, its frames and its number of words. The list grows while it is walked.
    inner: list[tuple[int, Floats, Ints, int]] = [(-1, _mean(frames), np.arange(len(frames)), n_words)]
    leaves: list[tuple[int, Floats, Ints, int]] = []
    for node, (_, _, members, n_leaves) in enumerate(track(iter(inner), "splitting")):
        children = _split(frames, members, min(branch, n_leaves), rng, max_iter)
        # Each child gets one word, and the rest are shared out by its frames beyond the first.
        spare = np.cumsum([0] + [len(child) - 1 for child in children])
        shares = 1 + np.diff(spare * (n_leaves - len(children)) // max(spare[-1], 1))
        for child, share in zip(children, shares, strict=True):
            (leaves if share == 1 else inner).append((node, _mean(frames[child]), child, share))
    parents, centres, _, _ = zip(*inner, *leaves, strict=True)
    nodes = np.array(centres, np.float32)
    return Codebook(nodes[len(inner) :], tree=Tree(nodes[: len(inner)], np.array(parents)))


def _mean(frames: Floats) -> Floats:
    return frames.mean(axis=0, dtype=np.float64)


def _split(frames: Floats, members: Ints, n_parts: int, rng: JavaRandom, max_iter: int) -> list[Ints]:
    if len(members) == n_parts:
        return list(members[:, None])
    cluster = frames[members]
    with hidden():
        _, labels = kmeans(cluster, spread_words(cluster, n_parts, rng), min(max_iter, SPLIT_ROUNDS))
    return [members[labels == label] for label in np.flatnonzero(np.bincount(labels))]


def _distinct(frames: Floats) -> Floats:
    rows = np.ascontiguousarray(frames + 0)  # adding 0 turns -0.0 into 0.0
    return frames[np.sort(np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True)[1])]
