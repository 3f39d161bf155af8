"""The role of each column that neither the user nor a known program has settled, and what names the bags."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TEXT, TIME
from xbow.io.readers.table import Declared
from xbow.schema import headings
from xbow.schema.choice import ROW, STEM, Choice, Naming
from xbow.schema.column import Column, Kind

STEADY_STEPS = 6  # from frame to frame within bags. That a measurement stays the same so often is rare
MEASUREMENTS = 4  # fewer numbers beside a text are more often its ratings than its features


class Role(Enum):
    NAME = auto()
    LABEL = auto()
    CLOCK = auto()
    COUNTER = auto()
    METADATA = auto()
    TEXT = auto()
    FEATURE = auto()
    DOUBTFUL = auto()
    UNUSED = auto()


class Finding(NamedTuple):
    role: Role
    reason: str = ""  # for the warning or the stop


def plain_findings(free: list[Column], choice: Choice) -> dict[int, Finding]:
    """Return what is plain of some columns, whatever the bags are."""
    found = {column.place: finding for column in free if (finding := _by_itself(column))}
    has_text = choice.columns(TEXT) or Finding(Role.TEXT) in found.values()
    if not has_text and (text := _only_text([column for column in free if column.place not in found], choice)):
        found[text.place] = Finding(Role.TEXT)
    return found


def _by_itself(column: Column) -> Finding | None:
    heading = column.heading
    is_nominal = column.declared is Declared.CLASSES
    if column.is_index and column.kind is Kind.WHOLE and column.is_in_runs:
        return Finding(Role.NAME)  # as after pandas' explode
    if column.is_index:
        return Finding(Role.CLOCK if column.kind is Kind.FRACTIONS and column.rises_evenly else Role.COUNTER)
    if headings.is_label(heading) or (is_nominal and headings.has_label(heading)):
        is_placeholder = column.kind is Kind.EMPTY and column.declared is not None and not is_nominal
        return Finding(Role.UNUSED if is_placeholder else Role.LABEL)  # openSMILE ends each ARFF row with one
    is_named_index = heading.startswith("__index_level_") and column.kind is not Kind.TIMES
    if headings.is_name(heading) or column.has_file_names or is_named_index:
        return Finding(Role.NAME)
    if _is_clock(column):
        return Finding(Role.CLOCK)
    is_counter = headings.is_frame_number(heading) or (headings.is_count(heading) and column.mostly_rises)
    if column.kind is Kind.WHOLE and is_counter:
        return Finding(Role.COUNTER)
    if headings.has_outcome(heading) or headings.has_id(heading) or headings.has_design(heading):
        return Finding(Role.METADATA, "by its heading")
    if column.rises_evenly:
        return Finding(Role.COUNTER if column.kind is Kind.WHOLE else Role.CLOCK)
    if headings.is_text(heading) and (not column.is_numeric or heading.lower() == "text"):
        return Finding(Role.TEXT)
    if column.has_lists:
        return Finding(Role.DOUBTFUL, "a list in each cell")
    if column.has_sentences and not is_nominal:
        return Finding(Role.TEXT)
    return Finding(Role.METADATA, "dates") if column.has_dates else None


def _is_clock(column: Column) -> bool:
    if column.kind is Kind.TIMES or (headings.is_time(column.heading) and column.kind is not Kind.EMPTY):
        return True
    if not (column.is_numeric and column.mostly_rises):
        return False
    hints = (headings.has_time, headings.is_start, headings.is_end, headings.may_be_clock)
    return any(hint(column.heading) for hint in hints) or (column.may_be_epochs and not headings.has_id(column.heading))


def _only_text(others: list[Column], choice: Choice) -> Column | None:
    """Where there is nothing else to make bags of, a column of words is text although its cells are short."""
    numbers = [column for column in others if column.is_numeric and column.place and choice.groups is None]
    if choice.columns(FEATURE) or not all(column.is_few for column in numbers):
        return None

    def may_be_text(column: Column) -> bool:
        if column.n_tokens > 1 and not column.is_few:
            return True
        is_after_name = column.place > 0 or len(others) == 1
        return is_after_name and not numbers and (_is_openxbows_text(column) or choice.groups == {})

    words = [column for column in others if column.kind is Kind.WORDS and may_be_text(column)]
    return max(words, key=lambda column: (column.n_tokens, column.n_distinct, column.place), default=None)


def _is_openxbows_text(column: Column) -> bool:
    """openXBOW takes all words for text. That holds where no heading could say otherwise, and for ARFF's strings."""
    return column.declared is Declared.WORDS or not headings.say_something([column.heading])


def is_prose(columns: list[Column], plain: Mapping[int, Finding], choice: Choice) -> bool:
    """Tell whether the table has text that is more than a word beside each frame."""
    texts = [*choice.columns(TEXT), *(place for place, finding in plain.items() if finding.role is Role.TEXT)]
    return bool(texts) and (
        any(columns[place].n_tokens > 1 for place in texts) or not _has_features(columns, plain, choice)
    )


def _has_features(columns: list[Column], plain: Mapping[int, Finding], choice: Choice) -> bool:
    if choice.groups is not None or choice.columns(FEATURE):
        return bool(choice.columns(FEATURE))
    undecided = (column for column in columns[1:] if column.place not in plain and column.place not in choice.roles)
    return any(column.is_numeric and not column.is_few for column in undecided)


def find_naming(columns: list[Column], plain: Mapping[int, Finding], choice: Choice, n_files: int) -> Naming:
    """Return the column that is the name by its heading, by its file names or by coming first."""
    if named := [columns[place] for place, finding in plain.items() if finding.role is Role.NAME]:
        return (min(named, key=lambda column: not headings.is_name(column.heading)).place,)
    clocks = [columns[place] for place, finding in plain.items() if finding.role is Role.CLOCK]
    may_be_ids = all(clock.is_huge and not headings.say_something([clock.heading]) for clock in clocks)
    is_timed = bool(choice.columns(TIME)) or not may_be_ids
    has_text_for_each_row = is_prose(columns, plain, choice) and not is_timed
    first = first_column(columns, plain, choice)
    if first and first.place not in choice.roles and _names_frames(first, plain.get(first.place)):
        # A table of texts is often sorted by its classes.
        may_be_classes = first.is_few and not (first.is_numbered or headings.has_id(first.heading))
        if not (has_text_for_each_row and may_be_classes and not _has_features(columns, plain, choice)):
            return (first.place,)
    if not has_text_for_each_row:
        return (STEM,)
    numbers_the_texts = columns[0].kind is Kind.WHOLE and columns[0].is_unique and _may_be_ids(columns[0], choice)
    return (0,) if numbers_the_texts else by_row(n_files)


def by_row(n_files: int) -> Naming:
    return (ROW,) if n_files == 1 else (STEM, ROW)


def first_column(columns: list[Column], plain: Mapping[int, Finding], choice: Choice) -> Column | None:
    """Return the column that comes first, counters, labels and unused columns aside."""
    for column in columns:
        role = plain[column.place].role if column.place in plain else None
        is_of_rows = column.rises_evenly or headings.is_row_id(column.heading)
        counts_rows = role is Role.METADATA and is_of_rows and column.is_unique
        is_counter = (role is Role.COUNTER and not column.is_in_runs) or counts_rows
        is_unused = choice.roles.get(column.place) in (IGNORED, LABEL) or column.kind is Kind.EMPTY
        if not (is_counter or is_unused or role is Role.LABEL):
            return column
    return None


def _names_frames(column: Column, finding: Finding | None) -> bool:
    if headings.has_outcome(column.heading) or headings.has_design(column.heading):
        return False
    if finding and finding.role not in (Role.METADATA, Role.COUNTER):
        return finding.role is Role.TEXT and column.is_in_runs and not headings.is_text(column.heading)
    if column.kind is Kind.WORDS:
        is_id = column.is_numbered and column.declared is not Declared.CLASSES
        return not column.has_dates and (is_id or not column.takes_turns)
    is_in_series = finding is None and headings.say_something([column.heading]) and headings.series_of(column.heading)
    return column.kind is Kind.WHOLE and (column.is_in_runs or column.is_numbered) and not is_in_series


def _may_be_ids(column: Column, choice: Choice) -> bool:
    is_label = headings.has_outcome(column.heading) or choice.roles.get(column.place, NAME) != NAME
    return not is_label and not headings.is_time(column.heading)


@dataclass(eq=False)
class Rules:
    """The findings on one table, once it is known what names its bags."""

    columns: list[Column]
    choice: Choice  # with what a known program says
    plain: Mapping[int, Finding]
    naming: Naming
    varying: frozenset[int]  # the columns that have two values in one bag
    n_steps: int  # how many of the rows follow another of their bag
    has_seen_all: bool = False

    @cached_property
    def free(self) -> list[Column]:
        taken = {*self.choice.roles, *self.naming}
        return [column for column in self.columns if column.place not in taken]

    @cached_property
    def findings(self) -> dict[int, Finding]:
        return {column.place: self._finding(column) for column in self.free}

    @property
    def doubts(self) -> dict[int, Finding]:
        return {place: finding for place, finding in self.findings.items() if finding.role is Role.DOUBTFUL}

    def is_steady_so_far(self, column: Column) -> bool:
        """Tell whether later rows may show that it is a feature, or that it has one value in each bag."""
        if self.has_seen_all or column.place in self.varying or ROW in self.naming:
            return False
        return self.n_steps > 0 or column.kind is Kind.EMPTY or len(column.numbers) == 1

    def rivals(self, face: int | None, is_named_by_place: bool, is_lone: bool, has_windows: bool) -> list[Column]:
        """Return the columns that may tell more bags apart than the name does."""
        first = first_column(self.columns, self.plain, self.choice)

        def is_rival(column: Column) -> bool:
            role = self.findings[column.place].role
            if self.plain.get(column.place) == Finding(Role.NAME):
                return not column.is_unique
            if is_named_by_place and column.place == int(self.naming[0]) + 1 and column.kind is Kind.WHOLE:
                return column.has_long_runs and (role is not Role.FEATURE or column.is_in_runs)
            is_id = headings.has_id(column.heading)
            may_be_names = column is first and (is_id or role is Role.DOUBTFUL) and not column.has_lists
            if may_be_names and not isinstance(self.naming[0], int):
                return (column.takes_turns and self.naming == (STEM,)) or is_lone
            if has_windows:  # a rating may change from window to window
                return is_lone and is_id and not self._is_prose
            return is_lone and role in (Role.METADATA, Role.DOUBTFUL, Role.LABEL) and not column.has_lists

        faces = [self.columns[face]] if face in self.varying and face is not None else []
        return faces + [column for column in self.free if column.place in self.varying and is_rival(column)]

    def _finding(self, column: Column) -> Finding:
        if reason := self.choice.leaks.get(column.place):
            return Finding(Role.METADATA, reason)
        finding = self.plain.get(column.place)
        if self.choice.takes_all_numbers and column.is_numeric and (not finding or finding.role in _MERE_NUMBERS):
            return Finding(Role.FEATURE)
        if finding is None:
            finding = self._of_words(column) if column.kind is Kind.WORDS else self._of_numbers(column)
        if finding.role is Role.NAME:
            return Finding(Role.METADATA, "another name")
        if finding.role is Role.TEXT and self.choice.has_all_text:
            return Finding(Role.UNUSED)
        if finding.role is Role.DOUBTFUL and self.choice.has_features:
            return Finding(Role.METADATA, finding.reason)
        return finding

    def _of_words(self, column: Column) -> Finding:
        if column.place not in self.varying:
            return _STEADY
        if self._is_prose and column.is_few:
            return _BESIDE_TEXT
        may_be_classes = self.naming == (STEM,) and (column.is_few or column.place == 0)
        if _is_openxbows_text(column) and column.declared is not Declared.CLASSES and not may_be_classes:
            return Finding(Role.TEXT)
        return Finding(Role.DOUBTFUL, "words that vary within a bag")

    def _of_numbers(self, column: Column) -> Finding:
        if column.kind is Kind.EMPTY and column.declared is Declared.WORDS:
            return Finding(Role.TEXT)
        is_margin = column.kind is Kind.EMPTY and not column.heading
        if self.choice.groups is not None or is_margin:
            return Finding(Role.UNUSED)
        if self.is_steady_so_far(column):
            return Finding(Role.FEATURE)
        if column.kind is Kind.EMPTY:
            return Finding(Role.METADATA, "empty")
        if column.place not in self.varying and self._frames_differ and column.n_distinct > 1:
            return _STEADY
        return Finding(Role.FEATURE) if self._is_in_series(column) else self._of_odd_numbers(column)

    def _of_odd_numbers(self, column: Column) -> Finding:
        if self._is_prose and column.is_few:
            return _BESIDE_TEXT
        if column.declared is Declared.CLASSES:
            return Finding(Role.DOUBTFUL, "declared nominal")
        if column.kind is Kind.WHOLE and self._fractions and (column.is_few or column.is_in_runs):
            return Finding(Role.DOUBTFUL, "a few whole values among fractions")
        if headings.is_flag(column.heading) and column.is_few:
            return Finding(Role.DOUBTFUL, "a flag")
        if headings.has_time(column.heading):
            return Finding(Role.DOUBTFUL, "headed as a time, but no clock")
        if column.is_huge:
            return Finding(Role.DOUBTFUL, "as large as time stamps or ids")
        if self._is_prose and not self.n_steps and len(self._numbers) < MEASUREMENTS:
            return Finding(Role.DOUBTFUL, "a number beside each text")
        return Finding(Role.FEATURE)

    def _is_in_series(self, column: Column) -> bool:
        if headings.say_something([column.heading]):
            return self._series[headings.series_of(column.heading)] > 1
        return bool(self._fractions) and self._fractions[0] < column.place < self._fractions[-1]

    @cached_property
    def _numbers(self) -> list[Column]:
        """The columns that are features, or may be."""
        undecided = [column for column in self.free if column.place not in self.plain and column.is_numeric]
        return undecided + [self.columns[place] for place in self.choice.columns(FEATURE)]

    @cached_property
    def _fractions(self) -> list[int]:
        return sorted(column.place for column in self._numbers if column.kind is Kind.FRACTIONS)

    @cached_property
    def _series(self) -> Counter[str | None]:
        return Counter(filter(None, (headings.series_of(column.heading) for column in self._numbers)))

    @cached_property
    def _is_prose(self) -> bool:
        return is_prose(self.columns, self.plain, self.choice)

    @cached_property
    def _frames_differ(self) -> bool:
        """Tell whether it says something of a column that it stays the same within each bag."""
        has_varying = self._is_prose or any(column.place in self.varying for column in self._numbers)
        return has_varying and self.n_steps >= STEADY_STEPS


_MERE_NUMBERS = (Role.COUNTER, Role.METADATA)
_STEADY = Finding(Role.METADATA, "one value in each bag")
_BESIDE_TEXT = Finding(Role.METADATA, "a few values beside the text")
