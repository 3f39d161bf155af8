"""All that a codebook file stores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import final

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.layout import Layout


@final
@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps x to (x - shift) / divisor, column by column."""

    kind: str  # "standardize" or "normalize"
    shifts: Floats
    divisors: Floats

    def take(self, columns: list[int]) -> "Scaling":
        return Scaling(self.kind, self.shifts[columns], self.divisors[columns])

    def spread(self, columns: list[int], n_columns: int) -> "Scaling":
        """Move the entries to these columns of a longer row, which has openXBOW's placeholders elsewhere."""
        shifts = np.full(n_columns, np.inf if self.kind == "normalize" else 0, np.float32)
        divisors = np.ones(n_columns, np.float32)
        shifts[columns], divisors[columns] = self.shifts, self.divisors
        return Scaling(self.kind, shifts, divisors)


@dataclass(frozen=True, eq=False)
class Mixture:
    """What makes a diagonal Gaussian mixture of words, which are its means."""

    priors: Floats  # (n_words,)
    variances: Floats  # (n_words, n_features)


@dataclass(frozen=True, eq=False)
class Tree:
    """The inner nodes of a vocabulary tree whose leaves are the words. Node 0 is the root."""

    centres: Floats  # (n_inner, n_features)
    parents: Ints  # (n_inner + n_words,): the inner node above each inner node, then above each word; the root has -1


@dataclass(frozen=True, eq=False)
class Codebook:
    """Numeric words, and the way that frames are assigned to them."""

    words: Floats  # (n_words, n_features), float32
    assignments: int | None = None  # None if the file does not say: it then comes from -a
    gaussian: float = 0.0
    off: float = 0.0
    gmm: int = 0
    encode: str = "count"
    mixture: Mixture | None = None
    tree: Tree | None = None
    runs: dict[int, Ints] = field(default_factory=dict)  # for each length, the runs to count: (n_runs, length)

    @property
    def n_nearest(self) -> int:
        return min(self.assignments or 1, len(self.words))

    @property
    def n_columns(self) -> int:
        if self.runs:
            return sum(map(len, self.runs.values()))
        return {"count": len(self.words), "vlad": self.words.size, "fisher": 2 * self.words.size}[self.encode]


@dataclass(frozen=True)
class Tokeniser:
    stop_chars: str
    n_gram: int = 1
    n_char_gram: int = 0


@final
@dataclass(frozen=True, eq=False)
class Dictionary:
    tokeniser: Tokeniser
    terms: pl.Series

    @cached_property
    def lookup(self) -> pl.Enum:
        return pl.Enum(self.terms)


@dataclass(frozen=True, eq=False)
class Model:
    """The steps from frames to bags, in their order."""

    layout: Layout | None = None  # openXBOW's files have none until they are fitted to an input
    energy: tuple[int, float] | None = None  # an input column, from 0, and the threshold of silence
    input_scaling: Scaling | None = None  # one entry for each input column
    dictionary: Dictionary | None = None
    codebooks: tuple[Codebook, ...] = ()
    log: bool = False
    idf: Floats | None = None
    norm: int | str = 0
    output_scaling: Scaling | None = None

    @property
    def columns(self) -> Layout:
        """The layout, of a model that has been learned from or fitted to an input."""
        assert self.layout is not None
        return self.layout

    @property
    def n_columns(self) -> int:
        n_terms = len(self.dictionary.terms) if self.dictionary else 0
        return n_terms + sum(codebook.n_columns for codebook in self.codebooks)
