"""Numeric words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import counted
from xbow.kernels.descent import Tree


class Mixture(NamedTuple):
    """What makes a diagonal Gaussian mixture of words, which are its means."""

    priors: Floats  # (n_words,)
    variances: Floats  # (n_words, n_features)


@dataclass(eq=False)
class Codebook:
    words: Floats  # (n_words, n_features), float32
    mixture: Mixture | None = None
    tree: Tree | None = None

    def sentences(self) -> Iterator[str]:
        n_words, n_features = self.words.shape
        yield f"{counted(n_words, 'word')} of {counted(n_features, 'feature')}."
        if n_copies := n_words - len(np.unique(self.words, axis=0)):
            yield f"Copies of an earlier word: {n_copies:,}."
        if self.tree:
            parents = self.tree.parents
            depth = 0
            nodes = parents[len(self.tree.centres) :]
            while len(nodes := np.unique(nodes[nodes >= 0])):
                nodes = parents[nodes]
                depth += 1
            branch = np.bincount(parents[1:]).max()
            yield (
                f"They are the leaves of a tree of {counted(depth, 'level')} and up to {branch} branches, found by "
                "descent."
            )
