"""Near words by descent of a vocabulary tree (Nistér and Stewénius, CVPR 2006), with a beam."""

from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.kernels.parallel import CACHE_BYTES, slices

MOST_CHILDREN = 1024


class Tree(NamedTuple):
    """The inner nodes of a vocabulary tree whose leaves are the words. Node 0 is the root."""

    centres: Floats  # (n_inner, n_features)
    parents: Ints  # (n_inner + n_words,): the inner node above each inner node, then above each word; the root has -1


class Descender:
    def __init__(self, words: Floats, tree: Tree) -> None:
        self.n_inner = len(tree.centres)
        # One more node, infinitely far away, fills the rows of nodes that have fewer children than others.
        self.nodes = np.vstack([tree.centres, words, np.full_like(words[:1], np.inf)])
        self.nowhere = len(self.nodes) - 1
        order = np.argsort(tree.parents, kind="stable")[1:]
        parents = tree.parents[order]
        places = np.arange(len(order)) - np.searchsorted(parents, parents)
        self.children = np.full((len(self.nodes), places.max() + 1), self.nowhere, np.int32)
        self.children[parents, places] = order
        # A word is its own child, so it stays in the beam while deeper branches are followed.
        self.children[self.n_inner :, 0] = np.arange(self.n_inner, len(self.nodes))

    def nearest(self, frames: Floats, n_nearest: int) -> Ints:
        """Return (n_frames, n_nearest) words, nearest first, keeping the n_nearest best nodes at each level."""
        beam = np.full((len(frames), n_nearest), self.nowhere, np.intp)
        beam[:, 0] = 0
        active = np.arange(len(frames))
        while len(active):
            for part in slices(len(active), 4 * n_nearest * self.children.shape[1] * frames.shape[1], 2 * CACHE_BYTES):
                rows = active[part]
                beam[rows] = self._step(frames[rows], beam[rows])
            active = active[(beam[active] < self.n_inner).any(axis=1)]
        return beam - self.n_inner

    @np.errstate(over="ignore")
    def _step(self, frames: Floats, beam: Ints) -> Ints:
        candidates = self.children[beam].reshape(len(beam), -1)
        differences = self.nodes.take(candidates, axis=0)
        differences -= frames[:, None]
        distances = np.einsum("ijk,ijk->ij", differences, differences)
        distances[candidates == self.nowhere] = np.nan  # sorts last, even after a distance that overflowed
        return np.take_along_axis(candidates, distances.argsort(axis=1, kind="stable")[:, : beam.shape[1]], axis=1)
