"""One column as its evidence shows it, in the terms that the rules use."""

from enum import Enum, auto
from functools import cached_property

import numpy as np

from xbow.columns import hints
from xbow.columns.evidence import Counts, Evidence, Moves
from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.core.layout import heading_of
from xbow.core.record import record
from xbow.formats.readers.table import Declared, Head

FEW = 20  # distinct values: as many as there may be classes
SENTENCE_TOKENS = 3  # the mean length from which cells are sentences
SHORT_TOKENS = 4  # the mean length up to which a few repeated cells are classes, such as "somewhat agree"


class Undecided(XbowError):
    """The rows that have been seen leave two readings or none. More rows may decide."""


class Kind(Enum):
    """What most of a column's cells are, so that one bad cell never turns numbers into text."""

    EMPTY = auto()
    WHOLE = auto()
    FRACTIONS = auto()
    DURATIONS = auto()
    WORDS = auto()


@record
class Column:
    place: int
    heading: str  # empty if it has none
    declared: Declared | None
    n_rows: int
    counts: Counts[int]
    lowest: float
    highest: float
    runs: Floats | None  # the file and the value of its first runs, if they were kept
    moves: Moves[bool]  # within bags
    n_steps: int  # how many of its rows follow another of their bag

    @property
    def title(self) -> str:
        """What the options call it."""
        return self.heading or heading_of(None, self.place)

    @cached_property
    def kind(self) -> Kind:
        counts = self.counts
        if not counts.numbers + counts.words:
            return Kind.EMPTY
        if 2 * counts.durations > counts.words + counts.numbers or (
            self.declared is Declared.TIMES and counts.fractions
        ):
            return Kind.DURATIONS
        is_declared_words = self.declared in (Declared.WORDS, Declared.NESTED)
        n_quantities = counts.numbers - counts.padded  # 007 is an id
        if is_declared_words or (counts.words > n_quantities and self.declared is not Declared.NUMBERS):
            return Kind.WORDS
        return Kind.FRACTIONS if counts.fractions else Kind.WHOLE

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.WHOLE, Kind.FRACTIONS)

    @property
    def is_constant(self) -> bool:
        return self.lowest == self.highest and self.counts.numbers + self.counts.words == self.n_rows

    @property
    def varies_in_bags(self) -> bool:
        return self.moves.rises or self.moves.falls or (self.moves.lapses and not self.is_numeric)

    @cached_property
    def n_distinct(self) -> int:
        """Among its first runs. It is taken to be many where they were not kept."""
        return self.n_rows if self.runs is None else len(np.unique(self.runs[:, 1]))

    @cached_property
    def recurs(self) -> bool:
        """Some value comes back within a file, after another."""
        return self.runs is None or len(np.unique(np.nan_to_num(self.runs, nan=np.inf), axis=0)) < len(self.runs)

    @property
    def has_long_runs(self) -> bool:
        return self.n_rows >= 2 * self.counts.runs

    @property
    def keeps_runs(self) -> bool:
        """Each value has one run of several rows, as the names of frames have."""
        return self.has_long_runs and not self.recurs

    @property
    def is_unique(self) -> bool:
        return self.counts.runs == self.n_rows and not self.recurs

    @property
    def repeats(self) -> bool:
        """Its values stand in several rows each, adjacent or not."""
        return self.has_long_runs or (self.runs is not None and len(self.runs) >= 2 * self.n_distinct)

    @property
    def is_few(self) -> bool:
        """It repeats a few short values."""
        return self.n_distinct <= FEW and self.n_rows >= 2 * self.n_distinct and self.tokens_a_cell <= SHORT_TOKENS

    @property
    def mostly_rises(self) -> bool:
        """It is a counter or a clock, which starts again with each recording, and not noise, which falls as often."""
        return self.is_numeric and self.counts.rises > 0 and self.counts.rises >= 2 * self.counts.falls + 1

    @property
    def tokens_a_cell(self) -> float:
        return self.counts.tokens / max(self.counts.words, 1)

    @property
    def is_spaced(self) -> bool:
        return self._most_words(self.counts.spaced)

    @property
    def has_file_names(self) -> bool:
        return self.kind is Kind.WORDS and self.counts.file_names > 0.9 * self.n_rows

    @property
    def has_dates(self) -> bool:
        return self._most_words(self.counts.dates) or (
            self.declared is Declared.TIMES and self.kind is not Kind.DURATIONS
        )

    @property
    def has_sentences(self) -> bool:
        is_long = self.kind is Kind.WORDS and self.is_spaced and self.tokens_a_cell >= SENTENCE_TOKENS
        return is_long and not (self.is_few or self.has_file_names or self.has_dates)

    @property
    def is_numbered(self) -> bool:
        """Its values look more like ids than like classes."""
        return self._most_words(self.counts.with_digits) or (self.is_numeric and self.highest > FEW)

    @property
    def is_index(self) -> bool:
        """It is the row counter that pandas or R writes, in any order."""
        has_its_heading = hints.is_pandas_index(self.heading) and (bool(self.heading) or self.place == 0)
        return self.kind is Kind.WHOLE and has_its_heading and not self.has_long_runs

    def _most_words(self, count: int) -> bool:
        return self.kind is Kind.WORDS and 2 * count > self.counts.words


def columns_of(evidence: Evidence, head: Head) -> dict[int, Column]:
    stretch = evidence.stretch
    rows = zip(stretch.counts.tolist(), stretch.lowest.tolist(), stretch.highest.tolist(), strict=True)
    moves, columns = evidence.bagged.moves.tolist(), {}
    for place, (column, (counts, lowest, highest)) in enumerate(zip(evidence.columns, rows, strict=True)):
        columns[column] = Column(
            column,
            _heading(head, column),
            head.declared.get(column),
            stretch.n_rows,
            Counts(*counts),
            lowest,
            highest,
            stretch.runs.get(place),
            Moves(*moves[place]),
            evidence.n_steps,
        )
    return columns


def _heading(head: Head, column: int) -> str:
    """A column of a table without a header must not pass for pandas' index, whose heading is empty."""
    return head.headings[column] if head.headings else heading_of(None, column)
