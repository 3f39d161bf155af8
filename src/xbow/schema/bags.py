"""The columns of a table in which each row is a bag. A label must never pass for a value."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.core.arrays import Mask
from xbow.core.bags import PREDICTION, TIME_COLUMNS
from xbow.core.errors import XbowError, flag
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TIME, Layout
from xbow.io.readers.table import Head, Table
from xbow.schema import headings
from xbow.schema.choice import STEM, Choice, Naming
from xbow.schema.column import Column, Kind
from xbow.schema.rules import Finding, Role, Rules, find_naming

_VALUE_HEADING = re.compile(r"\s*W\((\d{1,9})\)\s*", re.IGNORECASE)
# As xbow and openXBOW write a value: 12.0, 0.30103 or 1e-7, but never 12, 0.50 or more than nine digits.
_VALUE = r"^-?(?:[0-9]+\.0|[0-9]+\.[0-9]{0,7}[1-9]|0\.0*[0-9]{0,8}[1-9]|[0-9](?:\.[0-9]{1,8})?[eE][-+]?[0-9]+)$"
_ANY_NUMBER = r"""^["']?[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?["']?$"""


def choice_for_bags(table: Table, choice: Choice) -> Choice:
    """Add what xbow's way of writing bags settles. A table with other headings is left to the content."""
    head = table.head
    if choice.is_final:
        return choice
    layout = None
    if not choice.has_own_features:
        written = None if headings.say_something(head.headings) else table.sample().written
        layout = _by_headings(table) if written is None else _by_writing(written, head.n_columns, table.origin)
    if layout is None:
        return replace(
            choice, roles=dict.fromkeys(index_columns(head).values(), IGNORED) | dict(choice.roles), has_all_text=True
        )
    settled = Choice.of_layout(layout)
    for role in dict.fromkeys(choice.roles.values()):
        settled = settled.with_role(role, choice.columns(role), alone=role != IGNORED)
    return replace(settled, naming=choice.naming)


def index_columns(head: Head) -> dict[str, int]:
    """Return the columns that are headed as xbow heads the times and the predictions of bags."""
    lower = [heading.strip().lower() for heading in head.headings or ()]
    has_segments = "start" in lower and "end" in lower
    wanted = (*(TIME_COLUMNS if has_segments else ("time",)), PREDICTION)
    return {heading: lower.index(heading) for heading in wanted if heading in lower}


def has_own_headings(head: Head) -> bool:
    """Tell whether the values have headings to be matched by, other than W(0), W(1)..."""
    return headings.say_something(head.headings) and not any(map(_VALUE_HEADING.fullmatch, head.headings or ()))


def index_columns_in(head: Head, layout: Layout) -> dict[str, int]:
    """Return the columns of the times and the prediction, by their headings or else by their places."""
    times = layout.columns(TIME)
    by_place = {"time": times[0]} if times else {}
    if times and not head.headings and layout.roles[times[0] + 1 :].startswith(IGNORED):
        by_place = {"start": times[0], "end": times[0] + 1}
    columns = by_place | index_columns(head)
    return {key: column for key, column in columns.items() if layout.roles[column] in (TIME, IGNORED)}


def bag_naming(columns: list[Column], plain: Mapping[int, Finding], choice: Choice) -> Naming:
    """Whole numbers are more often counts than names here, so their heading must say that they are names."""
    [part, *_] = find_naming(columns, plain, choice, 1)
    if isinstance(part, int) and (part in plain or columns[part].is_unique or columns[part].is_numbered):
        return (part,)
    free = (column for column in columns if column.place not in choice.roles and column.kind is not Kind.FRACTIONS)
    ids = [column.place for column in free if headings.has_id(column.heading) and column.is_unique]
    return (ids[0],) if ids else (STEM,)


def bag_findings(rules: Rules) -> dict[int, Finding]:
    """The metadata of a bag are its labels, unless they are the same for all bags or differ for all."""

    def is_label(column: Column) -> bool:
        if rules.findings[column.place].role is not Role.METADATA or column.kind is Kind.EMPTY:
            return False
        is_class = column.n_distinct > 1 and not column.has_dates and (not column.is_unique or len(column.numbers) < 3)
        return is_class or headings.has_outcome(column.heading)

    return rules.findings | {column.place: Finding(Role.LABEL) for column in rules.free if is_label(column)}


def _by_headings(table: Table) -> Layout | None:
    """Beside W(0), W(1)..., any column but the name, the times and the prediction is a label."""
    head = table.head
    written = table.head.headings or ()
    numbers = {
        column: int(match[1]) for column, text in enumerate(written) if (match := _VALUE_HEADING.fullmatch(text))
    }
    if not numbers:
        return None
    roles = [FEATURE if column in numbers else LABEL for column in range(head.n_columns)]
    others = [column for column in range(head.n_columns) if column not in numbers]
    for column in (*index_columns(head).values(), *(c for c in others if headings.is_pandas_index(written[c]))):
        roles[column] = IGNORED
    names = [column for column in others if headings.is_name(written[column]) or written[column].lower() == "id"]
    if not names and others[:1] == [0] and not headings.has_label(written[0]):
        names = [0] if np.isnan(table.sample().numbers[:, 0]).all() else []
    for rank, column in enumerate(names):
        roles[column] = IGNORED if rank else NAME
    # Tools that sort columns by name put W(10) before W(2).
    return Layout("".join(roles), {1: tuple(sorted(numbers, key=numbers.__getitem__))}, written)


class _Writing(NamedTuple):
    """What the way that its cells are written says of each column."""

    has_numbers: Mask
    is_quoted: Mask
    is_no_value: Mask
    is_no_label: Mask
    may_be_time: Mask


def _writing(cells: pl.Series, n_columns: int) -> _Writing:
    """A word or a number such as 12 or 0.50 is no value. A label never ends in .0. Time stamps have equal decimals."""

    def marks(pattern: str) -> Mask:
        return cells.str.contains(pattern).to_numpy().reshape(-1, n_columns)

    is_number = marks(_ANY_NUMBER)
    # One bad cell, which the parser will name, must not turn a column of values into something else.
    has_mostly_words = 2 * is_number.sum(axis=0) <= len(is_number)
    has_other_cell = ((is_number & ~marks(_VALUE)) | marks(r"^\?$")).any(axis=0)
    fractions = cells.str.extract(r"^[0-9]+\.([0-9]{2,})$")
    decimals = fractions.str.len_chars().fill_null(0).to_numpy().reshape(-1, n_columns)
    return _Writing(
        has_numbers=is_number.sum(axis=0) > 0,
        is_quoted=(~marks("^[\"']")).sum(axis=0) == 0,
        is_no_value=has_other_cell | has_mostly_words,
        is_no_label=marks(r"\.0$").sum(axis=0) > 0,
        may_be_time=(decimals[0] > 0) & (decimals == decimals[0]).all(axis=0),
    )


def _by_writing(cells: pl.Series, n_columns: int, origin: str) -> Layout:
    """Read 'name';0.40;12.0;...;3.0;label as far as the way that xbow writes cells proves what they are.

    A column that may be a value as well as a label, such as one of 0.35 and 0.127, is not guessed at.
    """
    has_numbers, is_quoted, is_no_value, is_no_label, may_be_time = _writing(cells, n_columns)
    has_names = n_columns > 1 and (is_quoted[0] or not has_numbers[0])
    roles = [NAME] if has_names else []
    for role in (TIME, IGNORED):  # a window's centre, or a segment's start and end
        if len(roles) == n_columns - 1 or not (may_be_time[len(roles)] and is_no_value[len(roles)]):
            break
        roles.append(role)

    def with_labels(n_labels: int) -> Layout:
        return Layout.of_one_codebook(roles + [FEATURE] * (n_columns - len(roles) - n_labels) + [LABEL] * n_labels)

    values = [column for column in range(len(roles), n_columns) if not is_no_value[column]]
    is_one_run = bool(values) and values == list(range(len(roles), values[-1] + 1))
    n_last_words = int(np.argmax(np.append(has_numbers[::-1], True)))
    likely = with_labels(n_columns - 1 - values[-1] if is_one_run else min(n_last_words, n_columns - len(roles) - 1))
    is_end_proven = is_one_run and is_no_label[values[-1]]
    if is_end_proven and not may_be_time[values[0]]:
        return likely
    other = likely.with_role(TIME, [len(roles)]) if is_end_proven else likely.with_role(LABEL, likely.features[-1:])
    raise XbowError(
        f"{origin} has no headings, and its cells do not prove which are values, so a label or a time stamp could pass "
        f"for one. Say what the columns are (n name, t time, 1 value, c label), as in {likely} or {other}. Bags that "
        f"are written with {flag('-csvHeader')}, or in another format, need no such help."
    )
