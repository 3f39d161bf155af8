"""All that a codebook file stores."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, final

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.encodings import ENCODINGS
from xbow.core.labels import LabelKind
from xbow.core.layout import Layout
from xbow.core.record import record

ScalingKind: TypeAlias = Literal["standardize", "normalize"]
Extraction: TypeAlias = Mapping[str, Any]  # how frames were made: the options of extract, and the model's revision


@final
@record
class Scaling:
    """Maps x to (x - shift) / divisor, column by column."""

    kind: ScalingKind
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


class Energy(NamedTuple):
    """A frame is silent if its value in this input column, from 0, is below the threshold."""

    column: int
    threshold: float


@record
class Mixture:
    """What makes a diagonal Gaussian mixture of words, which are its means."""

    priors: Floats  # (n_words,)
    variances: Floats  # (n_words, n_features)


@record
class Tree:
    """The inner nodes of a vocabulary tree whose leaves are the words. Node 0 is the root."""

    centres: Floats  # (n_inner, n_features)
    parents: Ints  # (n_inner + n_words,): the inner node above each inner node, then above each word; the root has -1


@record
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
        kind = ENCODINGS[self.encode]
        return len(self.words) if kind.is_count else len(kind.parts) * self.words.size


@record
class Tokeniser:
    stop_chars: str
    n_gram: int = 1
    n_char_gram: int = 0


@final
@record
class Dictionary:
    tokeniser: Tokeniser
    terms: pl.Series

    @cached_property
    def lookup(self) -> pl.Enum:
        return pl.Enum(self.terms)


@record
class StoredModel:
    """The steps from one stream's frames to its bags, in their order, as a file has them."""

    layout: Layout | None = None  # of the input that it was learned from; openXBOW's files have none
    naming: str | None = None  # -name, as it was given
    extraction: Extraction | None = None
    energy: Energy | None = None
    standardize_by: str | None = None
    input_scaling: Scaling | None = None  # one entry for each input column
    dictionary: Dictionary | None = None
    codebooks: tuple[Codebook, ...] = ()
    log: bool = False
    idf: Floats | None = None
    norm: int | str = 0
    output_scaling: Scaling | None = None

    @property
    def n_terms(self) -> int:
        return len(self.dictionary.terms) if self.dictionary else 0

    @property
    def n_columns(self) -> int:
        return self.n_terms + sum(codebook.n_columns for codebook in self.codebooks)

    @property
    def codebook_numbers(self) -> list[int]:
        """The number that -attributes and comma lists know each codebook by."""
        return list(self.layout.groups if self.layout else range(1, len(self.codebooks) + 1))


@record
class Model(StoredModel):
    """A model for an input at hand: its layout is that input's."""

    layout: Layout = field()

    @property
    def feature_scaling(self) -> Scaling | None:
        """The input scaling for the columns of Frames.features."""
        return self.input_scaling and self.input_scaling.take(self.layout.features)


@record
class Predictor:
    """A linear model on bags: a score for each class, or one number."""

    heading: str  # of the label that it predicts
    classes: tuple[str, ...]  # empty for a number
    weights: Floats  # (n_scores, n_columns), float64
    intercepts: Floats  # (n_scores,)
    window: tuple[float, float] | None = None  # the -t of the bags that it was learned from
    label_delay: float = 0.0


@final
@record
class Chain:
    """A whole file: a model for each stream, in the order of their columns, and what is known of the labels."""

    streams: Mapping[str, StoredModel]
    labels: tuple[LabelKind, ...] = ()
    predictor: Predictor | None = None

    @property
    def n_columns(self) -> int:
        return sum(model.n_columns for model in self.streams.values())
