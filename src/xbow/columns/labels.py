"""The columns of a labels file: its names, its times or segments, and its labels."""

import numpy as np

from xbow.columns import hints
from xbow.columns.choice import is_match, label_number, numbered_label, select
from xbow.columns.column import Column, Kind
from xbow.columns.naming import find_name
from xbow.columns.reading import Needs
from xbow.columns.witness import Witness
from xbow.core.errors import XbowError
from xbow.core.index import fact_column
from xbow.core.record import record
from xbow.core.settings import Settings
from xbow.formats.readers.table import Table


@record
class LabelColumns:
    name: int | None  # None: the file labels the recording of its stem
    times: dict[str, int]  # nothing, or time, or start with end or duration
    labels: list[int]
    facts: dict[str, int]  # for each such column of the index


def goes_by_place(table: Table) -> bool:
    """Beside a list of bags, a table has a row for each, unless its headings speak of names or times."""
    keys = (hints.is_name, hints.is_time, hints.suggests_start)
    return not any(is_key(heading) for heading in table.head.headings or () for is_key in keys)


def label_columns_of(table: Table, settings: Settings, needs: Needs, n_files: int, *, by_place: bool) -> LabelColumns:
    witness = Witness(table)
    if by_place:
        return _with_labels(None, {}, [c for c in witness.columns() if not c.is_index], table, settings, needs)
    has_windows = bool(settings.window)
    columns = [column for column in witness.columns() if not _is_margin(column, witness.columns())]
    name = _name(columns, settings.label, is_one_of_traces=has_windows and n_files > 1)
    in_names = witness.columns((name.place,) if name else ())
    rest = [in_names[column.place] for column in columns if column is not name]
    times = _times(rest, witness, has_windows=has_windows, is_named=name is not None)
    others = [column for column in rest if column.place not in times.values()]
    return _with_labels(name.place if name else None, times, others, table, settings, needs)


def _with_labels(
    name: int | None, times: dict[str, int], others: list[Column], table: Table, settings: Settings, needs: Needs
) -> LabelColumns:
    if not others and "start" not in times:
        raise XbowError(
            f"{table.origin}: expected a label after each name{' and time' if times else ''}. Add the column."
        )
    asked = [column for column in others if any(is_match(fact, column.title) for fact in needs.facts)]
    groups = [column for column in others if needs.takes_group and hints.suggests_group(column.heading)]
    candidates = [column for column in others if column not in asked]
    labels = [column.place for column in candidates if column not in groups] or [column.place for column in candidates]
    if candidates and settings.label is not None:  # a file of facts alone leaves -label to the input
        labels = _chosen(table, settings.label, [column.place for column in others])
    facts = {fact_column(column.title): column.place for column in (*asked, *groups)}
    return LabelColumns(name, times, labels, facts)


def _chosen(table: Table, given: object, candidates: list[int]) -> list[int]:
    if (number := label_number(given, table.head.headings)) is not None:
        return [numbered_label(candidates, number, table.origin)]
    return select(table.head, given, "-label", table.origin)


def _is_margin(column: Column, columns: list[Column]) -> bool:
    """pandas' row counter is the name only if nothing else can be."""
    has_other_name = len(columns) > 2
    return (column.is_index and has_other_name) or (column.kind is Kind.EMPTY and not column.heading)


def _name(columns: list[Column], label: object, *, is_one_of_traces: bool) -> Column | None:
    first = columns[0]
    is_label_first = hints.is_label(first.heading) or (isinstance(label, str) and is_match(label, first.heading))
    if is_label_first and (ids := [c for c in columns[1:] if hints.suggests_id(c.heading) and c.is_unique]):
        first = ids[0]
    named = find_name(columns, [column for column in columns if hints.is_name(column.heading) or column.has_file_names])
    if named or (first.kind is Kind.WORDS and not hints.is_label(first.heading)):
        return named or first
    is_headed_otherwise = hints.suggests_time(first.heading) or hints.is_label(first.heading)
    is_clock = first.kind is Kind.DURATIONS or (
        first.mostly_rises and first.is_unique and (first.kind is Kind.FRACTIONS or is_one_of_traces)
    )
    is_lone_label = len(columns) == 1
    return (
        None if is_headed_otherwise or is_lone_label or (is_clock and not hints.suggests_id(first.heading)) else first
    )


def _times(rest: list[Column], witness: Witness, *, has_windows: bool, is_named: bool) -> dict[str, int]:
    """A column is a time only if it is headed so, or if it comes first and a name has several of them."""
    timelike = [column for column in rest if column.kind is not Kind.WORDS]
    starts = [column for column in timelike if hints.suggests_start(column.heading)]
    ends = [column for column in timelike if hints.suggests_end(column.heading)]
    if starts and ends:
        return {"start": starts[0].place, "end": ends[0].place}
    if starts and (durations := [column for column in timelike if hints.suggests_duration(column.heading)]):
        return {"start": starts[0].place, "duration": durations[0].place}
    if headed := [column for column in timelike if hints.is_time(column.heading)]:
        return {"time": headed[0].place}
    if len(rest) < 2 or rest[0] not in timelike:
        return {}
    first, second = rest[:2]
    is_hinted = hints.suggests_time(first.heading) and (has_windows or not is_named)
    if not (is_hinted or first.varies_in_bags):
        return {}
    numbers = witness.sample.numbers
    always_ends_later = second.is_numeric and np.all(numbers[:, second.place] > numbers[:, first.place])
    if not has_windows and len(rest) > 2 and always_ends_later:
        return {"start": first.place, "end": second.place}
    return {"time": first.place} if has_windows or is_hinted else {}
