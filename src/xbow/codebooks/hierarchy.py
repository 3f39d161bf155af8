"""Words from hierarchical clustering: bottom-up, top-down, and as a vocabulary tree."""

import heapq
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from xbow.codebooks.codebook import Codebook
from xbow.codebooks.lloyd import lloyd
from xbow.codebooks.sampling import sample
from xbow.codebooks.seeding import spread_words, too_few_frames
from xbow.core import log
from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, flag
from xbow.core.log import hidden, track
from xbow.kernels.descent import Tree
from xbow.kernels.groups import subset, sum_groups
from xbow.kernels.java_random import JavaRandom
from xbow.kernels.parallel import slices

WARD_FRAMES = 10_000  # Ward's method needs the distance of every pair of frames
SPLIT_ROUNDS = 25  # a split only has to be good, not converged


class _Cluster(NamedTuple):
    """The one with the largest error sorts first. No two have the same first frame."""

    minus_error: float
    first_frame: int
    members: Ints
    mean: Floats


class _Node(NamedTuple):
    parent: int
    centre: Floats
    members: Ints
    n_words: int


def agglomerative_words(frames: Floats, n_words: int) -> Floats:
    """Merge clusters by Ward's criterion until n_words are left, and return their means."""
    from scipy.cluster.hierarchy import linkage

    if n_words > WARD_FRAMES:
        raise XbowError(
            f"{flag('-c')} agglomerative learns at most {WARD_FRAMES:,} words. Use {flag('-c')} divisive or "
            f"{flag('-c')} tree."
        )
    if len(frames) > WARD_FRAMES:
        log.info(f"{flag('-c')} agglomerative clusters a sample of {WARD_FRAMES:,} of the {len(frames):,} frames")
        frames = frames[sample(len(frames), WARD_FRAMES)]
    if (n_distinct := len(_distinct(frames))) < n_words:
        raise too_few_frames(n_distinct, n_words)
    n_merges = len(frames) - n_words
    if not n_merges:
        return frames.copy()
    merges = linkage(frames, "ward")[:n_merges, :2].astype(np.intp)
    # Merger number i makes cluster n_frames + i. From the last to the first, each hands its number down.
    cluster = np.arange(len(frames) + n_merges)
    for step in reversed(range(n_merges)):
        cluster[merges[step]] = cluster[len(frames) + step]
    labels = np.unique(cluster[: len(frames)], return_inverse=True)[1]
    return (sum_groups(frames, labels, n_words) / np.bincount(labels)[:, None]).astype(np.float32)


def divisive_words(frames: Floats, n_words: int, rng: JavaRandom, max_iter: int) -> Floats:
    """Split the cluster with the largest squared error in two until there are n_words, and return their means."""

    def measure(members: Ints) -> _Cluster:
        mean = _mean(frames, members)
        error = sum(np.square(block - mean).sum() for block in _blocks(frames, members))
        return _Cluster(-error, members[0], members, mean)

    clusters = [measure(np.arange(len(frames)))]
    for _ in track(range(n_words - 1), "splitting"):
        worst = heapq.heappop(clusters)
        if not worst.minus_error:
            raise too_few_frames(len(clusters) + 1, n_words)
        for half in _split(frames, worst.members, 2, rng, max_iter):
            heapq.heappush(clusters, measure(half))
    clusters.sort(key=lambda cluster: cluster.first_frame)
    return np.array([cluster.mean for cluster in clusters], np.float32)


def tree_codebook(frames: Floats, n_words: int, branch: int, rng: JavaRandom, max_iter: int) -> Codebook:
    """Run k-means within k-means. Children share their parent's words in proportion to their distinct frames."""
    distinct = _distinct(frames)
    if len(distinct) < n_words:
        raise too_few_frames(len(distinct), n_words)
    inner = [_Node(-1, _mean(frames, distinct), distinct, n_words)]
    leaves: list[_Node] = []
    for number, node in enumerate(track(iter(inner), "splitting")):  # the list grows while it is walked
        children = _split(frames, node.members, min(branch, node.n_words), rng, max_iter)
        for members, share in zip(children, _shares(children, node.n_words), strict=True):
            (leaves if share == 1 else inner).append(_Node(number, _mean(frames, members), members, share))
    nodes = inner + leaves
    centres = np.array([node.centre for node in nodes], np.float32)
    parents = np.array([node.parent for node in nodes])
    return Codebook(centres[len(inner) :], tree=Tree(centres[: len(inner)], parents))


def _shares(children: list[Ints], n_words: int) -> Ints:
    """Give each child one word, and share out the rest by the children's frames beyond their first."""
    spare_frames = np.cumsum([0] + [len(child) - 1 for child in children])
    n_spare_words = n_words - len(children)
    return 1 + np.diff(spare_frames * n_spare_words // max(spare_frames[-1], 1))


def _blocks(frames: Floats, members: Ints) -> Iterator[Floats]:
    return (frames[members[part]] for part in slices(len(members), frames[0].nbytes))


def _mean(frames: Floats, members: Ints) -> Floats:
    return np.divide(sum(block.sum(axis=0, dtype=np.float64) for block in _blocks(frames, members)), len(members))


def _split(frames: Floats, members: Ints, n_parts: int, rng: JavaRandom, max_iter: int) -> list[Ints]:
    if len(members) == n_parts:
        return list(members[:, None])
    cluster = subset(frames, members)
    with hidden():
        _, labels = lloyd(cluster, spread_words(cluster, n_parts, rng), min(max_iter, SPLIT_ROUNDS))
    return [members[labels == label] for label in np.flatnonzero(np.bincount(labels))]


def _distinct(frames: Floats) -> Ints:
    """Return the place of each distinct frame's first appearance, in order. Digests stand in for the frames."""
    digests = bytearray()
    for part in slices(len(frames), frames[0].nbytes):
        for row in np.ascontiguousarray(frames[part] + 0):  # adding 0 turns -0.0 into 0.0
            digests += blake2b(row, digest_size=16).digest()
    return np.sort(np.unique(np.frombuffer(digests, "V16"), return_index=True)[1])
