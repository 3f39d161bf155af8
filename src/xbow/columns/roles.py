"""What each of the remaining columns is, once the bags are known."""

import math
from enum import Enum
from functools import cached_property

from xbow.columns import hints
from xbow.columns.choice import Choice
from xbow.columns.column import Column, Kind
from xbow.columns.naming import are_measurements, may_be_feature
from xbow.core.layout import FEATURE, TEXT
from xbow.core.record import record
from xbow.formats.readers.table import Declared

STEPS_FOR_ONE_COLUMN = 6  # that noise rises so often in a row is rare; each doubling of the columns takes one more
STEPS_FOR_FRACTIONS = 3  # they do not repeat by chance
ROWS_FOR_IDS = 20  # a text of this many words repeats one
MOST_LABELS = 8  # a longer run of odd columns at the end of a row is another set of features


class Finding(Enum):
    FEATURE = "feature"
    TEXT = "text"
    LABEL = "label"
    CLOCK = "counter or clock"
    STEPS = "it rises in steps"
    FACT = "it has one value for each bag"
    RATING = "it stands beside the text as a label would"
    ODD = "it is unlike the features before it, as a label would be"
    GROUPS = "its words each have one run of rows, as names have"
    ID = "id"
    CONSTANT = "constant"
    EMPTY = "it is empty"
    UNUSED = "unused"


MAY_BE_LABEL = (Finding.FACT, Finding.RATING, Finding.ODD)


@record
class Rules:
    """The rules for one table. A rule needs enough rows to mean something: three frames may rise by chance."""

    free: list[Column]  # the columns whose role is not settled
    texts: list[Column]  # as found before the bags were known
    settled: Choice

    def findings(self) -> dict[int, Finding]:
        found = {column.place: self._finding(column) for column in self.free}
        if self.n_steps < self.enough_steps:
            features = [column for column in self.free if found[column.place] is Finding.FEATURE]
            found |= {column.place: Finding.ODD for column in _odd_ones_out(features)}
        for column in self.free:
            if found[column.place] in (*MAY_BE_LABEL, Finding.CONSTANT) and hints.suggests_label(column.heading):
                found[column.place] = Finding.LABEL
        return found

    @cached_property
    def n_steps(self) -> int:
        return max((column.n_steps for column in self.free), default=0)

    @cached_property
    def enough_steps(self) -> int:
        return STEPS_FOR_ONE_COLUMN + math.ceil(math.log2(max(len(self.free), 2)))

    @cached_property
    def is_text_alone(self) -> bool:
        """Tell whether the table is one of texts, whose numbers are ratings and no features."""
        if not (self.texts or self.settled.columns(TEXT)) or self.settled.columns(FEATURE):
            return False
        numbers = list(filter(may_be_feature, self.free)) if self.settled.groups is None else []
        if self.n_steps:
            return not any(column.varies_in_bags for column in numbers)
        return not are_measurements(numbers)

    def _finding(self, column: Column) -> Finding:
        if hints.is_label(column.heading):
            is_placeholder = column.kind is Kind.EMPTY and column.declared not in (None, Declared.CLASSES)
            return Finding.UNUSED if is_placeholder else Finding.LABEL  # openSMILE ends each ARFF row with one
        if column in self.texts and not self._is_repeated_sentence(column):
            return Finding.TEXT
        if column.kind is Kind.EMPTY:
            is_class = column.declared is Declared.CLASSES and hints.suggests_label(column.heading)
            return Finding.LABEL if is_class else Finding.EMPTY
        if column.kind is Kind.DURATIONS or (column.is_numeric and hints.is_time(column.heading)):
            return Finding.CLOCK
        return self._of_words(column) if column.kind is Kind.WORDS else self._of_numbers(column)

    def _is_repeated_sentence(self, column: Column) -> bool:
        """A description that stands beside every frame of its bag is a fact about it."""
        is_fact = column.n_steps >= self.enough_steps and not column.varies_in_bags
        return is_fact and not self.is_text_alone and not hints.is_text(column.heading)

    def _of_words(self, column: Column) -> Finding:
        if column.is_constant:
            return Finding.CONSTANT
        if not column.varies_in_bags:
            return Finding.FACT
        has_ids = column.is_unique and column.counts.words >= ROWS_FOR_IDS and not column.is_spaced
        if has_ids or column.has_dates or (column.has_file_names and not column.keeps_runs):
            return Finding.ID
        is_full = column.counts.words + column.counts.numbers == column.n_rows
        if self.is_text_alone or column.declared is Declared.CLASSES or (column.is_few and self.texts and is_full):
            return Finding.RATING
        return Finding.GROUPS if column.keeps_runs and is_full and column.n_steps >= self.enough_steps else Finding.TEXT

    def _of_numbers(self, column: Column) -> Finding:
        moves, is_whole = column.moves, column.kind is Kind.WHOLE
        if column.is_index or column.has_dates:
            return Finding.ID
        if self._only_rises(column):
            return Finding.STEPS if moves.stays else Finding.CLOCK
        needed_steps = self.enough_steps if is_whole else STEPS_FOR_FRACTIONS
        is_marked = hints.suggests_id(column.heading) or hints.suggests_label(column.heading)
        is_convincing = (
            column.n_steps >= needed_steps or column.declared is Declared.CLASSES or (is_marked and is_whole)
        )
        if is_convincing and not column.varies_in_bags and not column.is_constant:
            return Finding.FACT
        if is_whole and hints.suggests_id(column.heading):
            return Finding.ID
        if column.declared is Declared.CLASSES and column.is_constant:
            return Finding.CONSTANT
        if self.is_text_alone:
            return Finding.CONSTANT if column.is_constant else Finding.RATING
        return Finding.FEATURE if self.settled.groups is None else Finding.UNUSED

    def _only_rises(self, column: Column) -> bool:
        """It rises from each frame of a bag to the next, or holds whole numbers that rise and never fall."""
        is_hinted = hints.suggests_counter(column.heading) or hints.suggests_time(column.heading)
        needed_steps = 1 if is_hinted or hints.suggests_id(column.heading) else self.enough_steps
        if not column.n_steps:  # each row is a bag, so a counter can only show from bag to bag
            return (
                column.counts.rises >= max(needed_steps, 2)
                and column.counts.runs == column.n_rows
                and not column.counts.falls
            )
        moves = column.moves
        never_falls = moves.rises and not moves.falls and (column.kind is Kind.WHOLE or not moves.stays)
        return never_falls and column.n_steps >= needed_steps


def _odd_ones_out(features: list[Column]) -> list[Column]:
    """Where bags have too few frames to show a label, it shows by ending the row and being unlike all before it."""
    for n_odd in range(min(MOST_LABELS, (len(features) - 1) // 2), 0, -1):
        usual, last = features[:-n_odd], features[-n_odd:]
        series = {hints.series_of(column.heading) for column in usual}
        all_fractions = all(column.kind is Kind.FRACTIONS for column in usual)

        def is_odd(column: Column, series: set[str | None] = series, all_fractions: bool = all_fractions) -> bool:
            is_outside_series = None not in series and hints.series_of(column.heading) is None
            is_class = all_fractions and column.kind is Kind.WHOLE and column.is_few
            return (is_outside_series or is_class) and not column.varies_in_bags and not column.is_constant

        if all(map(is_odd, last)):
            return last
    return []
