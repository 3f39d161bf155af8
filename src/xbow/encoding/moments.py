"""Encodings that sum powers of the frames for each word, and the plainest of them: each word's mean and deviation."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from xbow.core.arrays import Floats, Ints, Matrix
from xbow.encoding.words import Assignment, WordEncoding
from xbow.kernels.groups import members_of
from xbow.kernels.parallel import for_slices
from xbow.kernels.posteriors import powers


class MomentEncoding(WordEncoding):
    """Sums q, q·x and perhaps q·x² for each word. A frame's shares q add up to 1, and x is taken from a centre."""

    order: ClassVar[int]  # the highest power of x

    @abstractmethod
    def vectors(self, mass: Floats, firsts: Floats, seconds: Floats) -> Floats:
        """Return the bags from the sums of q, q·x and q·x², each of shape (n_bags, n_words, ...)."""

    @cached_property
    def centre(self) -> Floats:
        return self.codebook.words.mean(axis=0, dtype=np.float64)

    @cached_property
    def words(self) -> Floats:
        return self.codebook.words - self.centre

    @property
    def n_powers(self) -> int:
        return 1 + self.order * len(self.centre)

    @property
    def n_sums(self) -> int:
        return len(self.words) * self.n_powers

    def add(self, sums: Floats, rows: Ints, frames: Floats, assignment: Assignment) -> None:
        shares = self._shares(frames, assignment.words) if assignment.posteriors is None else assignment.posteriors
        terms = (powers(frames, self.centre) if assignment.powers is None else assignment.powers)[:, : self.n_powers]
        for row, members in members_of(rows):
            sums[row] += (shares[members].T @ terms[members]).ravel()

    def finish(self, sums: Matrix) -> Matrix:
        values = np.empty((len(sums), self.n_columns), np.float32)

        def finish(rows: slice) -> None:
            by_word = sums[rows].reshape(-1, len(self.words), self.n_powers)
            mass, firsts, seconds = np.split(by_word, [1, 1 + len(self.centre)], axis=2)
            values[rows] = self.vectors(mass, firsts, seconds).reshape(len(by_word), -1)

        for_slices(finish, len(values), 8 * self.n_sums)
        return values

    def _shares(self, frames: Floats, words: Ints) -> Floats:
        weights = np.broadcast_to(self.weights(frames, words, relative=True), words.shape)
        shares = np.zeros((len(frames), len(self.words)))
        np.put_along_axis(shares, words, weights / np.maximum(weights.sum(axis=1, keepdims=True), 1), axis=1)
        return shares


class Moments(MomentEncoding):
    """All words' means, then their deviations. A word without frames is its own mean, and has no deviation."""

    name = "moments"
    parts = ("mean", "deviation")
    order = 2
    since = 2

    def vectors(self, mass: Floats, firsts: Floats, seconds: Floats) -> Floats:
        divisors = np.where(mass > 0, mass, 1)
        means = np.where(mass > 0, firsts / divisors, self.words)
        variances = seconds / divisors - np.square(firsts / divisors)
        return np.concatenate([means + self.centre, np.sqrt(np.maximum(variances, 0))], axis=1)


def signed_root(values: Floats) -> Floats:
    return np.copysign(np.sqrt(np.abs(values)), values)


def unit_length(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1)  # a word without frames stays zero
