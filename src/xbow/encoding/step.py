"""What a step is: a thing that is fitted, transforms, and writes and reads its own lines of the codebook file.

A step on frames or on bags is a subclass in a file of this package, and an option in core/settings.py that names it as
its `step`. Steps run in the order of those options. An encoding has a line in ENCODINGS there instead.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Matrix
from xbow.core.frames import Frames
from xbow.core.layout import Layout, Positions
from xbow.core.options import parameters
from xbow.core.settings import Settings
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines

Line: TypeAlias = str | np.ndarray  # one line, or a matrix with a line for each row


class Step(ABC):
    """A fitted step. It does not change, and all that shapes its result is in its lines."""

    keywords: ClassVar[tuple[str, ...]]  # with which its first line may start

    @abstractmethod
    def lines(self) -> Iterator[Line]:
        """Yield its lines of the codebook file."""

    @classmethod
    @abstractmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> "Step":
        """Return the step whose first line has been read as this keyword and these values, and take its others."""

    @abstractmethod
    def sentences(self) -> Iterator[str]:
        """Say in plain words what it does, for `xbow inspect`."""

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """Return the values of the options that ask for it."""

    @property
    def version(self) -> int:
        """The first format version that has it. openXBOW is made to refuse any file beyond version 1."""
        return 3

    @classmethod
    def is_wanted(cls, settings: Settings) -> bool:
        return any(settings.changes(name) for name in _options_by_step()[cls])


class FrameStep(Step):
    """Changes the features of each frame."""

    @classmethod
    @abstractmethod
    def fit(cls, stream: Stream, settings: Settings) -> Self:
        """Learn from the stream's blocks, which have been through the steps before this one."""

    @abstractmethod
    def transform(self, block: Frames) -> Frames:
        """Return the block with new features. The old ones must stay as they are."""

    @property
    def n_features(self) -> int | None:
        """The width of the frames that it was fitted to, unless `for_layout` checks that."""
        return None

    def groups(self, before: dict[int, Positions]) -> dict[int, Positions]:
        """Return where each codebook's features are after this step, if it changes their number."""
        return before

    def for_layout(self, layout: Layout, origin: str) -> Self:
        """Return the step as it was read, for a file whose columns are these."""
        return self

    def count_odd(self, transformed: Frames) -> Ints:
        """Return counts, to be added up over all blocks, of whatever `warn` speaks of."""
        return np.zeros(0, int)

    def warn(self, counts: Ints, layout: Layout) -> None:
        """Say if the frames were unlike those that the step was fitted to."""


class Encoding(Step):
    """Makes some of a bag's columns from sums over its frames, so that blocks and windows can be added up."""

    number: int  # of the group of features that it encodes; 0 for the text
    needs_neighbours: ClassVar[bool] = False  # one block cannot be added up before the others have been read
    takes_raw_frames: ClassVar[bool] = False  # as they were before the steps on frames
    has_cells: ClassVar[bool] = False  # a pyramid applies to it
    when_empty: ClassVar[float] = 0.001  # what openXBOW puts in each numeric column of a bag without frames

    @property
    @abstractmethod
    def n_columns(self) -> int: ...

    @property
    def widths(self) -> list[int]:
        """The columns of each of its parts, which -balance and the classifier weigh against each other."""
        return [self.n_columns]

    @property
    def bytes_a_bag(self) -> int:
        """About what the sums of one bag take."""
        return 8 * self.n_columns

    @property
    def has_dense_sums(self) -> bool:
        """Whether a cell takes that room, however few frames it has."""
        return True

    @abstractmethod
    def meanings(self) -> pl.Series:
        """Return a name for each column."""

    def known(self, stream: Stream) -> Sequence[Any] | None:
        """Return for each block what `add_up` needs beyond it, or need not find again."""
        return None

    @abstractmethod
    def add_up(self, block: Frames, rows: Ints, n_rows: int, known: Any, *, sparse: bool) -> Matrix:
        """Return sums of shape (n_rows, n_sums). `rows` has each frame's row, and n_rows stands for none.

        The block has the features of this encoding's group only. `sparse` prefers a sparse result.
        """

    def finish(self, sums: Matrix) -> Matrix:
        """Turn the sums of some bags into their values, of shape (n_bags, n_columns)."""
        return sums

    def units(self, means: Floats, variances: Floats) -> Floats:
        """Return what makes its columns comparable, given their means and variances over the training bags."""
        return np.ones(len(means))

    def why_zero(self) -> str | None:
        """Return why a bag that has frames may still be all zero, if that deserves a warning."""
        return None


class NumericEncoding(Encoding):
    """An encoding of a group of features."""

    name: ClassVar[str]  # its key in ENCODINGS

    @property
    @abstractmethod
    def n_features(self) -> int: ...


class Part(NamedTuple):
    """Some of a bag's columns: those of an encoding, or of one level of its pyramid."""

    columns: slice
    encoding: Encoding

    @property
    def share(self) -> float:
        """Its weight before any is learned."""
        return 1 / len(self.encoding.widths)


class Batch(NamedTuple):
    values: Matrix  # (n_bags, n_columns)
    n_frames: Floats


class Training(NamedTuple):
    """The bags that a step learns from, which have been through the steps before it."""

    batches: Iterable[Batch]  # which can be drawn once
    parts: Sequence[Part]


class BagStep(Step):
    """Changes the values of each bag."""

    learns: ClassVar[bool] = True  # from the training bags

    @classmethod
    @abstractmethod
    def fit(cls, bags: Training, settings: Settings) -> Self: ...

    @abstractmethod
    def transform(self, values: Matrix, n_frames: Floats) -> Matrix:
        """Return the new values of some bags. It may change the old ones in place."""

    @property
    def n_columns(self) -> int | None:
        """The width of the bags that it was fitted to, if it has one."""
        return None


def steps_of(kind: Any) -> list[Any]:
    """Return the classes of FrameStep or of BagStep, in the order in which they run."""
    return [step for step in _options_by_step() if issubclass(step, kind)]


def step_options() -> list[str]:
    return [name for names in _options_by_step().values() for name in names]


def class_named(name: str) -> Any:
    """Return a class of this package, such as scaling.InputScaling."""
    module, _, own = name.partition(".")
    return getattr(import_module(f"{__package__}.{module}"), own)


@cache
def _options_by_step() -> dict[Any, list[str]]:
    options: dict[Any, list[str]] = {}
    for name, declared, _ in parameters(Settings):
        if declared.step:
            options.setdefault(class_named(declared.step), []).append(name)
    return options
