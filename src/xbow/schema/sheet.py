"""The columns of a label sheet: the one whose values match the input's names, its times, and its labels."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from xbow.core.bags import metadata_column
from xbow.core.errors import XbowError, advice, flag, some
from xbow.core.names import bare_names, match_names
from xbow.io.readers.table import Head
from xbow.schema import headings
from xbow.schema.choice import STEM, is_match, label_number, numbered_label, patterns_of, select
from xbow.schema.column import Column, Kind
from xbow.schema.report import titles_of
from xbow.schema.schema import Needs

NO_TIMES = "none"
_FIELD = re.compile(r"\{([^{}]+)\}")


def template_headings(template: str | None) -> list[str]:
    """
    >>> template_headings("dia{Dialogue}_{path.stem}"), template_headings("clip")
    (['Dialogue', 'path'], ['clip'])
    """
    fields = _FIELD.findall(template or "") or filter(None, [template])
    return [field.removesuffix(".stem") for field in fields]


@dataclass(eq=False)
class Sheet:
    origin: str
    head: Head
    columns: list[Column]  # as the first rows show them
    cells: list[pl.Series]  # of all rows, as text
    stems: pl.Series  # of each row's file

    @cached_property
    def candidates(self) -> dict[str, pl.Series]:
        """For each value of -labelName that could be meant, the distinct names that it gives."""
        columns = [column for column in self.used if column.kind in (Kind.WORDS, Kind.WHOLE)]
        titles = titles_of(self.head, (column.place for column in columns))
        distinct = [self.cells[column.place].unique(maintain_order=True) for column in columns]
        return dict(zip(titles, distinct, strict=True)) | {STEM: self.stems.unique(maintain_order=True)}

    @cached_property
    def used(self) -> list[Column]:
        """All columns but empty ones without a heading."""
        return [column for column in self.columns if column.kind is not Kind.EMPTY or column.heading]

    def find_name(self, names: pl.Series) -> str:
        """Return the value of -labelName that matches most of these names, which may be only the input's first."""

        n_matched = {title: n_matching(own, names) for title, own in self.candidates.items()}
        if n_matched[STEM]:  # the file is named after its recording, so its small numbers match by chance
            n_matched = {title: n for title, n in n_matched.items() if title == STEM or self._rank(title) < _COUNTER}
        most = max(n_matched.values())
        if not most:
            return self._likely_name()
        best, *others = sorted((title for title, n in n_matched.items() if n == most), key=self._rank)
        rivals = [title for title in others if self._rank(title) == self._rank(best)]
        if any(not bare_names(self.names(title)).equals(bare_names(self.names(best))) for title in rivals):
            options = " or ".join(advice("-labelName", title) for title in (best, *rivals))
            raise XbowError(f"{self.origin} has the input's names in more than one column. Give {options}.")
        return best

    def _rank(self, title: str) -> int:
        """Say how likely a column is the name, among those that match equally well. The lowest is likeliest."""
        if title == STEM:
            return 1
        column = self.columns[self.places(title)[0]]
        if headings.is_name(column.heading) or self._repeats_the_file(column):
            return 0
        if column.kind is Kind.WORDS or headings.has_id(column.heading):
            return 2
        if column.place == 0 and not self.head.headings:  # as in openXBOW's files
            return _COUNTER
        return _COUNTER + 1 + (column.is_index or headings.has_outcome(column.heading) or column.takes_turns)

    def _repeats_the_file(self, column: Column) -> bool:
        """AVEC's files are named after their recordings, and say that name again at the start of each row."""
        says_more = headings.has_outcome(column.heading) or headings.has_person(column.heading)
        may_be_chance = column.kind is not Kind.WORDS and len(self.stems) == 1
        is_first_of_several = column.place == 0 and len(self.used) > 1
        if says_more or may_be_chance or not is_first_of_several:
            return False
        return bare_names(self.cells[0]).equals(bare_names(self.stems))

    def _likely_name(self) -> str:
        """None of the input's first names is listed. The match is checked when all are known."""
        named = [column for column in self.used if headings.is_name(column.heading)]
        named += [column for column in self.used if column.has_file_names]
        first = next((column for column in self.used if not column.is_index), self.used[0])
        is_timelike = first.kind not in (Kind.WORDS, Kind.WHOLE) or headings.has_time(first.heading)
        is_counter = first.rises_evenly and bool(self.head.headings) and not headings.has_id(first.heading)
        if not (is_timelike or is_counter or headings.is_label(first.heading) or len(self.used) == 1):
            named.append(first)
        return titles_of(self.head, [named[0].place])[0] if named else STEM

    def places(self, template: str) -> list[int]:
        """Return the columns that a value of -labelName uses."""
        wanted = [heading for heading in template_headings(template) if f"{{{heading}}}" != STEM]
        return [select(self.head, [heading], "-labelName", self.origin)[0] for heading in wanted]

    def names(self, template: str) -> pl.Series:
        """Return each row's name."""
        if not _FIELD.search(template):
            return self.cells[self.places(template)[0]]
        parts = []
        for number, part in enumerate(_FIELD.split(template)):
            if number % 2 == 0:
                parts.append(pl.lit(part))
                continue
            places = self.places(f"{{{part}}}")
            cells = self.cells[places[0]] if places else self.stems
            parts.append(pl.lit(bare_names(cells) if part.endswith(".stem") else cells))
        return pl.select(pl.concat_str(parts)).to_series()

    def find_times(self, name: str | None, given: object, *, has_windows: bool) -> dict[str, int]:
        """Return nothing, or the column of the time, or those of the start and the end or the duration."""
        if given is not None:
            return self._given_times(given)
        taken = self.places(name) if name else []
        rest = [column for column in self.used if column.place not in taken and not column.is_index]
        timelike = [column for column in rest if column.kind is not Kind.WORDS]

        def headed(hint: Callable[[str], bool]) -> list[int]:
            return [column.place for column in timelike if hint(column.heading)]

        starts = headed(headings.is_start)
        ends = headed(headings.is_end)
        durations = headed(headings.is_duration)
        if starts and (ends or durations):
            return {"start": starts[0], "end": ends[0]} if ends else {"start": starts[0], "duration": durations[0]}
        if times := headed(headings.is_time):
            return {"time": times[0]}
        has_several = name is not None and self.names(name).is_duplicated().any()
        if has_windows and len(rest) > 1:
            if hinted := headed(headings.has_time) + headed(headings.may_be_clock):
                return {"time": min(hinted)}
            if rest[0] in timelike:
                may_be_times = has_several and rest[0].n_distinct > 1 and not headings.has_outcome(rest[0].heading)
                return {"time": rest[0].place} if may_be_times else {}
        if len(timelike) < 2 or len(rest) < 3 or headings.say_something(self.head.headings):
            return {}
        start, end = timelike[:2]
        are_bounds = end.place == start.place + 1 and np.all((start.times >= 0) & (end.times >= start.times))
        may_be_ratings = end.kind is Kind.WHOLE and not has_several and name != STEM
        return {"start": start.place, "end": end.place} if are_bounds and not may_be_ratings else {}

    def _given_times(self, given: object) -> dict[str, int]:
        patterns = list(patterns_of(given, self.head.headings))
        if [pattern.lower() for pattern in patterns] == [NO_TIMES]:
            return {}
        places = [place for pattern in patterns for place in select(self.head, [pattern], "-labelTimes", self.origin)]
        if len(places) == 1:
            return {"time": places[0]}
        if len(places) > 2:
            raise XbowError(f"{flag('-labelTimes')} takes a time, a start and an end, or none; found {some(patterns)}.")
        is_duration = headings.is_duration(self.columns[places[1]].heading)
        return {"start": places[0], "duration" if is_duration else "end": places[1]}

    def find_labels(
        self, name: str | None, times: Mapping[str, int], given: object, needs: Needs
    ) -> tuple[list[int], dict[str, int]]:
        """Return the label columns, and for each column of metadata that the run needs its place."""
        taken = {*(self.places(name) if name else ()), *times.values()}
        others = [column for column in self.used if column.place not in taken and not column.is_index]
        if not others and "start" not in times:
            raise XbowError(
                f"{self.origin}: expected a label after each name{' and time' if times else ''}. Add the column."
            )
        asked = [column for column in self.used if any(is_match(own, column.heading) for own in needs.metadata)]
        people = [column for column in others if needs.is_scored and headings.has_person(column.heading)]
        candidates = [column for column in others if column not in asked]
        patterns = () if given is None else list(patterns_of(given, self.head.headings))
        if needs.has_own_labels and not any(is_match(own, column.heading) for own in patterns for column in people):
            candidates = [column for column in candidates if column not in people]
        if needs.has_folder_labels and given is None:
            candidates = [column for column in candidates if headings.has_outcome(column.heading)]
        labels = [column.place for column in [own for own in candidates if own not in people] or candidates]
        if candidates and given is not None:  # a sheet of metadata alone leaves -label to the input
            number = label_number(given, self.head.headings)
            places = [column.place for column in others]
            labels = (
                select(self.head, given, "-label", self.origin)
                if number is None
                else [numbered_label(places, number, self.origin)]
            )
        return labels, {metadata_column(column.heading): column.place for column in (*asked, *people)}

    def find_others(self, name: str | None, taken: Collection[int]) -> dict[str, int]:
        """Return the columns that nothing uses, as metadata."""
        taken = {*taken, *(self.places(name) if name and not _FIELD.search(name) else ())}
        others = [column for column in self.used if column.place not in taken and not column.is_index]
        return {metadata_column(column.heading): column.place for column in others if column.kind is not Kind.FRACTIONS}


_COUNTER = 3  # the rank from which a column is whole numbers that nothing marks as names


def n_matching(listed: pl.Series, names: pl.Series) -> int:
    return int(np.count_nonzero(match_names(listed, names) >= 0)) if len(names) else 0
