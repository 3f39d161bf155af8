"""The interface of encodings. Each is a sum over frames, so that blocks and windows can be added up."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.model import Codebook
from xbow.kernels.nearest import squared_distances
from xbow.kernels.posteriors import powers


class Assignment(NamedTuple):
    words: Ints  # (n_frames, n_nearest)
    posteriors: Floats | None  # (n_frames, n_words), if the codebook is a mixture: they then stand for the words


class Encoding(ABC):
    def __init__(self, codebook: Codebook) -> None:
        self.codebook = codebook

    @property
    @abstractmethod
    def n_sums(self) -> int:
        """How many sums a bag needs."""

    @property
    def sum_type(self) -> type[np.floating]:
        return np.float64

    @abstractmethod
    def add(self, sums: Floats, rows: Ints, frames: Floats, assignment: Assignment) -> None:
        """Add each frame to its row of the sums, which have the shape (n_rows, n_sums)."""

    @abstractmethod
    def finish(self, sums: Floats) -> Floats:
        """Turn the sums of some bags into their values, of shape (n_bags, codebook.n_columns)."""

    def weights(self, frames: Floats, words: Ints, *, relative: bool = False) -> Floats:
        """Return what -gaussian and -off leave of each frame for each of its words: a single 1 if neither is given.

        With `relative`, a frame's nearest word has the weight 1, so that far frames do not vanish.
        """
        gaussian, off = self.codebook.gaussian, self.codebook.off
        if not (gaussian or off):
            return np.ones(())
        squares = squared_distances(frames, self.codebook.words, words)
        weights = np.ones_like(squares)
        if gaussian:
            nearest = squares.min(axis=1, keepdims=True) if relative else 0
            weights = np.exp((nearest - squares) / (2 * gaussian**2))
        if off:
            weights[np.sqrt(squares).astype(np.float32) > off] = 0
        return weights


class MomentEncoding(Encoding):
    """Sums q, q·x and perhaps q·x² for each word. A frame's shares q add up to 1, and x is taken from a centre."""

    order: int  # the highest power of x

    def __init__(self, codebook: Codebook) -> None:
        super().__init__(codebook)
        self.centre = codebook.words.mean(axis=0, dtype=np.float64)
        self.words = codebook.words - self.centre
        self.n_powers = 1 + self.order * len(self.centre)

    @property
    def n_sums(self) -> int:
        return len(self.words) * self.n_powers

    def add(self, sums: Floats, rows: Ints, frames: Floats, assignment: Assignment) -> None:
        shares = self._shares(frames, assignment.words) if assignment.posteriors is None else assignment.posteriors
        terms = powers(frames, self.centre)[:, : self.n_powers]
        order = np.argsort(rows, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(rows[order])) + 1):
            sums[rows[members[0]]] += (shares[members].T @ terms[members]).ravel()

    def finish(self, sums: Floats) -> Floats:
        by_word = sums.reshape(len(sums), len(self.words), self.n_powers)
        mass, firsts, seconds = np.split(by_word, [1, 1 + len(self.centre)], axis=2)
        return self.vectors(mass, firsts, seconds).reshape(len(sums), -1)

    @abstractmethod
    def vectors(self, mass: Floats, firsts: Floats, seconds: Floats) -> Floats:
        """Return the bags from the sums of q, q·x and q·x², each of shape (n_bags, n_words, ...)."""

    def _shares(self, frames: Floats, words: Ints) -> Floats:
        weights = np.broadcast_to(self.weights(frames, words, relative=True), words.shape)
        shares = np.zeros((len(frames), len(self.words)))
        np.put_along_axis(shares, words, weights / np.maximum(weights.sum(axis=1, keepdims=True), 1), axis=1)
        return shares


def encoding_of(codebook: Codebook) -> Encoding:
    return import_module(f"{__package__}.{codebook.encode}").ENCODING(codebook)


def signed_root(values: Floats) -> Floats:
    return np.copysign(np.sqrt(np.abs(values)), values)


def unit_length(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1)  # a word without frames stays zero
