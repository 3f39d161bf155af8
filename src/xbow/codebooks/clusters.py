"""The frames that each word has, with the running sums that give their means."""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.kernels.groups import RowSource, subset, sum_groups


class Clusters:
    """`labels` has each frame's word. Few frames change their word in a round, so only they are added up again."""

    def __init__(self, frames: RowSource, labels: Ints, n_words: int) -> None:
        self.frames = frames
        self.labels = labels.copy()
        self.sums = sum_groups(frames, labels, n_words)
        self.counts = np.bincount(labels, minlength=n_words)

    def relabel(self, labels: Ints) -> Ints:
        """Give the frames new words, and return the words that gained or lost any."""
        changed = np.flatnonzero(labels != self.labels)
        old = self.labels[changed]
        new = labels[changed]
        n_words = len(self.counts)
        movers = subset(self.frames, changed)
        self.sums += sum_groups(movers, new, n_words) - sum_groups(movers, old, n_words)
        gained = np.bincount(new, minlength=n_words)
        lost = np.bincount(old, minlength=n_words)
        self.counts += gained - lost
        self.labels[changed] = new
        return np.flatnonzero(gained + lost)

    def means(self, words: Floats) -> Floats:
        """Return the mean of each word's frames, in float32. A word without frames stays put."""
        counts = self.counts[:, None]
        return np.divide(self.sums, counts, out=words.astype(np.float32), where=counts > 0)
