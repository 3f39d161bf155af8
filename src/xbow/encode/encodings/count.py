"""Counts: each frame adds 1, its weight or its posterior to each of its words."""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.encode.encodings.interface import Assignment, Encoding


class Count(Encoding):
    @property
    def n_sums(self) -> int:
        return len(self.codebook.words)

    @property
    def sum_type(self) -> type[np.floating]:
        is_whole = not (self.codebook.gmm or self.codebook.gaussian)
        return np.float32 if is_whole else np.float64

    def add(self, sums: Floats, rows: Ints, frames: Floats, assignment: Assignment) -> None:
        if assignment.posteriors is None:
            words, weights = assignment.words, self.weights(frames, assignment.words)
        else:
            words, weights = np.arange(self.n_sums), assignment.posteriors
        places = rows[:, None] * self.n_sums + words
        values = weights.astype(sums.dtype, copy=False)
        np.add.at(sums.ravel(), places.ravel(), values.ravel() if values.ndim else values[()])

    def finish(self, sums: Floats) -> Floats:
        return sums


ENCODING = Count
