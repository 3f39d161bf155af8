"""What some rows show of one column, in the terms that the rules use."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.cells import DATE_TIME, DURATION, is_missing, seconds
from xbow.core.layout import heading_of
from xbow.core.limits import MAX_TIME
from xbow.io.readers.table import Declared, Head, Sample
from xbow.schema import headings

FEW = 20  # distinct values: as many as there may be classes
SENTENCE_TOKENS = 3  # the mean length from which cells are sentences
SHORT_TOKENS = 4  # the mean length up to which a few repeated cells are classes, such as "somewhat agree"
FEWEST_EVEN_STEPS = 3  # fewer may be even by chance
NEARLY_ALL = 0.9  # of a clock's steps are even, since frames get lost

_NUMBER = r"[-+]?\d*\.?\d+\.?(?:[eE][-+]?\d+)?"
_LIST = rf"^(?:array|tensor)?[\[({{\s]*{_NUMBER}(?:[\[\](),;\s]+{_NUMBER})+[\])}},\s]*$|^\[+\s*{_NUMBER}\s*\]+$"
_DATE = r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?:$|[ T]\d)"
_DATE_IN_WORDS = r"^[A-Z][a-z]{2},? (?:[A-Z][a-z]{2} +\d\d?|\d\d? [A-Z][a-z]{2} \d{4}) \d\d:\d\d"  # as in mail
_FILE_NAME = r"[^\s.]\.[A-Za-z][A-Za-z0-9]{1,4}$"


class Kind(Enum):
    """What most of a column's cells are, so that one bad cell never turns numbers into text."""

    EMPTY = auto()
    WHOLE = auto()
    FRACTIONS = auto()
    TIMES = auto()  # durations or date-times
    WORDS = auto()


@dataclass(eq=False)
class Column:
    place: int
    heading: str  # column1, column2... in a table without a header
    declared: Declared | None
    numbers: Floats  # (n_rows,), NaN where a cell is no number
    strings: pl.Series | None = None  # the cells, unless all are numbers

    @cached_property
    def kind(self) -> Kind:
        if not len(self._finite) and self.words.is_empty():
            return Kind.EMPTY
        if self.declared in (Declared.WORDS, Declared.NESTED):
            return Kind.WORDS
        if self.declared is Declared.DURATIONS:
            return Kind.TIMES
        if len(self.words) > len(self._finite) - self._n_padded and self.declared is not Declared.NUMBERS:
            return Kind.TIMES if self._mostly(f"{DURATION}|{DATE_TIME}") else Kind.WORDS
        return Kind.FRACTIONS if (self._finite != np.rint(self._finite)).any() else Kind.WHOLE

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.WHOLE, Kind.FRACTIONS)

    @cached_property
    def words(self) -> pl.Series:
        """The cells that are neither numbers nor missing."""
        if self.strings is None:
            return _NO_WORDS
        return self.strings.filter(np.isnan(self.numbers) & ~is_missing(self.strings).to_numpy())

    @cached_property
    def cells(self) -> pl.Series:
        """The cells as text, with whole numbers written as such."""
        if self.strings is not None:
            return self.strings
        return pl.Series(self.numbers).cast(pl.String).str.strip_suffix(".0")

    @cached_property
    def times(self) -> Floats:
        return seconds(self.cells) if self.kind is Kind.TIMES and self.strings is not None else self.numbers

    @cached_property
    def n_distinct(self) -> int:
        return self.cells.n_unique()

    @property
    def is_unique(self) -> bool:
        return self.n_distinct == len(self.numbers)

    @cached_property
    def n_runs(self) -> int:
        return len(self.cells.rle())

    @property
    def has_long_runs(self) -> bool:
        return len(self.numbers) >= 2 * self.n_runs

    @property
    def takes_turns(self) -> bool:
        """Some value comes back after another."""
        return self.n_runs > self.n_distinct

    @property
    def is_in_runs(self) -> bool:
        """Each value has one run of several rows, as the names of frames have."""
        return self.has_long_runs and not self.takes_turns

    @property
    def is_few(self) -> bool:
        """It repeats a few short values, or would in a longer table."""
        if self.n_distinct > FEW or self.n_tokens > SHORT_TOKENS:
            return False
        is_narrow = self.kind is Kind.WHOLE and bool(np.ptp(self._finite) <= FEW)
        return is_narrow or len(self.numbers) >= 2 * self.n_distinct

    @cached_property
    def mostly_rises(self) -> bool:
        """So does a counter or a clock, which starts again with each recording. Noise falls as often."""
        n_rises = np.count_nonzero(self._steps > 0)
        return bool(n_rises and n_rises >= 2 * np.count_nonzero(self._steps < 0))

    @cached_property
    def rises_evenly(self) -> bool:
        """It rises by one step, or by the two that rounding makes of one, and may start again."""
        if not self.mostly_rises:
            return False
        rises = self._steps[self._steps >= 0]
        usual = np.sort(rises)[len(rises) // 2]
        if not usual:
            return False
        ratios = np.round(rises / usual, 2)
        _, counts = np.unique(ratios[np.abs(ratios - 1) < 0.4], return_counts=True)
        n_even = np.sort(counts)[-2:].sum()
        return bool(n_even >= max(FEWEST_EVEN_STEPS, NEARLY_ALL * len(rises)))

    @property
    def is_huge(self) -> bool:
        """So are epoch times, clocks in nanoseconds and the ids of posts."""
        return self.is_numeric and bool(self._finite.min() > 10 * MAX_TIME)

    @property
    def may_be_epochs(self) -> bool:
        return self.is_huge and bool(np.ptp(self._finite) < MAX_TIME)

    @cached_property
    def n_tokens(self) -> float:
        """The mean number of tokens in a cell of words."""
        if self.words.is_empty():
            return 1
        return 1 + float(self.words.str.count_matches(" ", literal=True).sum()) / len(self.words)

    @property
    def has_sentences(self) -> bool:
        is_long = self.kind is Kind.WORDS and self.n_tokens >= SENTENCE_TOKENS
        return is_long and not (self.is_few or self.has_dates)

    @property
    def has_file_names(self) -> bool:
        return self.kind is Kind.WORDS and self._mostly(_FILE_NAME, NEARLY_ALL) and not self._mostly("^https?:|@")

    @property
    def has_dates(self) -> bool:
        return self.kind is Kind.WORDS and (
            self.declared is Declared.DATES or self._mostly(f"{_DATE}|{_DATE_IN_WORDS}")
        )

    @property
    def has_lists(self) -> bool:
        """Its cells hold several numbers each."""
        return self.declared is Declared.NESTED or (self.kind is Kind.WORDS and self._mostly(_LIST))

    @property
    def is_numbered(self) -> bool:
        """Its words look more like ids than like classes."""
        return bool(self._n_padded) or self._mostly(r"^[^<>=]*\d[^<>=]*$")

    @property
    def is_index(self) -> bool:
        """It numbers the rows, as pandas and R do, in any order."""
        if not headings.is_pandas_index(self.heading):
            return False
        if self.heading.lower() == "index":
            return self.kind is Kind.WHOLE
        return self.is_numeric and (bool(self.heading) or self.place == 0)

    @cached_property
    def _finite(self) -> Floats:
        return self.numbers[np.isfinite(self.numbers)]

    @cached_property
    def _steps(self) -> Floats:
        return self._finite[1:] - self._finite[:-1]

    @cached_property
    def _n_padded(self) -> int:
        """How many cells are ids such as 007."""
        return 0 if self.strings is None else int(self.strings.str.contains(r"^0\d+$").sum())

    def _mostly(self, pattern: str, share: float = 0.5) -> bool:
        return bool(len(self.words) and self.words.str.contains(pattern).sum() > share * len(self.words))


_NO_WORDS = pl.Series([], dtype=pl.String)


def columns_of(sample: Sample, head: Head) -> list[Column]:
    by_column = np.ascontiguousarray(sample.numbers.T)
    return [
        Column(place, _heading(head, place), head.declared.get(place), numbers, sample.strings.get(place))
        for place, numbers in zip(sample.columns, by_column, strict=True)
    ]


def _heading(head: Head, place: int) -> str:
    """A column of a table without a header must not pass for pandas' index, whose heading is empty."""
    return head.headings[place] if head.headings else heading_of(None, place)


def varying_in_bags(columns: list[Column], bags: Ints) -> frozenset[int]:
    """Return the places of the columns that have two values in one bag. Among numbers, a gap is no value."""
    order = np.argsort(bags, kind="stable")
    starts = np.flatnonzero(np.diff(bags[order], prepend=-1))
    values = np.array([_comparable(column) for column in columns])[:, order]
    varies = np.fmin.reduceat(values, starts, axis=1) < np.fmax.reduceat(values, starts, axis=1)
    return frozenset(columns[place].place for place in np.flatnonzero(varies.any(axis=1)))


def _comparable(column: Column) -> Floats:
    if column.is_numeric or column.strings is None or column.kind is Kind.EMPTY:
        return column.numbers
    return column.strings.rank("dense").to_numpy()
