"""The user's word on a table: -attributes, and the options that go by heading."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from xbow.core.errors import XbowError, flag, nearest, shown
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TEXT, TIME, Layout, heading_of, parse_layout
from xbow.core.options import as_list
from xbow.core.settings import ColumnOptions
from xbow.io.readers.table import Head

STEM, ROW = "{stem}", "{row}"
Naming: TypeAlias = tuple[int | str, ...]  # what a name is joined from: columns, STEM and ROW
Groups: TypeAlias = dict[int, tuple[int, ...]]


class Miscounted(XbowError):
    """-attributes has another number of columns than the table."""


@dataclass(eq=False)
class Choice:
    """What is settled before the content is looked at."""

    roles: Mapping[int, str] = field(default_factory=dict)
    groups: Groups | None = None  # the features, if they are settled
    naming: Naming | None = None
    has_all_text: bool = False  # no other column is text
    is_final: bool = False  # every column has its role, and nothing is guessed
    has_own_features: bool = False  # the user has said which they are
    takes_all_numbers: bool = False  # as -use '*' does
    leaks: Mapping[int, str] = field(default_factory=dict)  # the columns that would give a label away, with the reason

    @classmethod
    def of_layout(cls, layout: Layout, *, has_own_features: bool = False) -> "Choice":
        return cls(dict(enumerate(layout.roles)), layout.groups, is_final=True, has_own_features=has_own_features)

    @property
    def has_features(self) -> bool:
        """Tell whether the features are settled, which ends every doubt about the other columns."""
        return self.groups is not None or self.takes_all_numbers

    def columns(self, role: str) -> list[int]:
        return sorted(column for column, own in self.roles.items() if own == role)

    def with_role(self, role: str, columns: Sequence[int], *, alone: bool = False) -> "Choice":
        """Give the columns a role that is no feature's. If they have it `alone`, its other columns are unused."""
        displaced = dict.fromkeys(self.columns(role) if alone else (), IGNORED)
        roles = {**self.roles, **displaced, **dict.fromkeys(columns, role)}
        if self.groups is None:
            return replace(self, roles=roles)
        left = {n: tuple(c for c in group if roles[c] == FEATURE) for n, group in self.groups.items()}
        return replace(self, roles=roles, groups={number: group for number, group in left.items() if group})

    def with_features(self, groups: Groups) -> "Choice":
        features = dict.fromkeys((column for group in groups.values() for column in group), FEATURE)
        return replace(
            self, roles={**self.roles, **dict.fromkeys(self.columns(FEATURE), IGNORED), **features}, groups=groups
        )

    def with_defaults(self, roles: Mapping[int, str]) -> "Choice":
        """Add a program's roles. Where the choice has settled a role, the program's columns for it are unused."""
        taken = {role for role in (NAME, TIME) if self.columns(role)}
        taken |= {NAME} if self.naming else set()
        taken |= {FEATURE} if self.groups is not None else set()
        defaults = {column: IGNORED if role in taken else role for column, role in roles.items()}
        if self.takes_all_numbers:
            defaults = {column: role for column, role in defaults.items() if role != IGNORED}
        return replace(self, roles=defaults | dict(self.roles))

    def with_leaks(self, leaks: Mapping[int, str]) -> "Choice":
        roles = {column: role for column, role in self.roles.items() if column not in leaks}
        return replace(self, roles=roles, leaks=leaks)


def choose(head: Head, options: ColumnOptions, origin: str, *, labels_are_here: bool) -> Choice:
    """Return what the options and the format settle. -label is about the labels file, unless the labels are here."""
    choice = _by_letters(head, options, origin)

    def find(option: str, given: object) -> list[int]:
        columns = [column for column in select(head, given, option, origin) if column != head.own_name]
        if not columns and option != "-ignore":
            raise XbowError(f"{flag(option)}: that column holds the names of the bags of {origin}. Name another.")
        return columns

    if [list(patterns_of(own)) for own in as_list(options.use)] == [["*"]]:
        choice = replace(choice, takes_all_numbers=True, has_own_features=True)
    elif options.use is not None:
        groups = {number: tuple(sorted(find("-use", words))) for number, words in enumerate(as_list(options.use), 1)}
        choice = replace(choice.with_features(groups), has_own_features=True)
    if options.text is not None:
        choice = choice.with_role(TEXT, find("-text", options.text))
    if options.ignore is not None:
        choice = choice.with_role(IGNORED, find("-ignore", options.ignore))
    if options.time is not None:
        if len(times := find("-time", [options.time])) > 1:
            raise XbowError(
                f"{flag('-time')} {shown(options.time)} matches {len(times)} columns of {origin}. Name one."
            )
        choice = choice.with_role(TIME, times, alone=True)
    if options.name is not None:
        choice = with_naming(choice, head, options.name, origin)
    if options.label is not None and labels_are_here and label_number(options.label, head.headings) is None:
        choice = choice.with_role(LABEL, find("-label", options.label), alone=True)
    return choice


def by_format(head: Head) -> Choice:
    """Return what the format settles by itself."""
    return Choice.of_layout(Layout.of_one_codebook(head.roles)) if len(head.roles) == head.n_columns else Choice()


def with_naming(choice: Choice, head: Head, given: object, origin: str) -> Choice:
    naming: list[int | str] = []
    for pattern in patterns_of(given, head.headings):
        is_special = pattern.lower() in (STEM, ROW)
        naming += [pattern.lower()] if is_special else select(head, [pattern], "-name", origin)
    columns = [part for part in naming if isinstance(part, int)]
    # A layout has room for one name column. A time or a text that is part of the name keeps its role.
    unsettled = [column for column in columns if choice.roles.get(column) not in (TIME, TEXT)]
    choice = choice.with_role(IGNORED, unsettled[1:]).with_role(NAME, unsettled[:1], alone=True)
    return replace(choice, naming=tuple(naming))


def select(head: Head, given: object, option: str, origin: str) -> list[int]:
    """Return the columns that a list of headings and patterns stands for.

    >>> select(Head(3, ("AU01_r", "AU01_c", "")), "au*_R,column3", "-use", "a.csv")
    [0, 2]
    """
    headings = head.headings
    n_added = int(head.has_added_name)
    known = [heading_of(headings, column, has_added_name=head.has_added_name) for column in range(head.n_columns)]
    plain = list(map(_plain, known))
    found: dict[int, None] = {}
    for pattern in patterns_of(given, headings):
        matches = [column for column, heading in enumerate(known) if heading == pattern]
        matches = matches or [column for column, heading in enumerate(plain) if is_match(pattern, heading)]
        if not matches and (number := re.fullmatch(r"column(\d{1,9})", pattern.lower())):
            matches = [n_added + int(number[1]) - 1] if 1 <= int(number[1]) <= head.n_columns - n_added else []
        if not matches:
            hint = (
                f"Did you mean {nearest(pattern, known)!r}?"
                if headings
                else "It has no headings: say column1, column2..."
            )
            raise XbowError(f"{flag(option)}: {origin} has no column {shown(pattern)}. {hint}")
        found |= dict.fromkeys(matches)
    if not found:
        raise XbowError(f"{flag(option)} takes one heading or more; found {given!r}.")
    return list(found)


def patterns_of(given: object, headings: Sequence[str] | None = None) -> Iterator[str]:
    """Cut a comma list, unless it is itself a heading. The items of a Python list stay whole."""
    if isinstance(given, str) and given not in (headings or ()):
        return (pattern.strip() for pattern in given.split(",") if pattern.strip())
    return map(str, as_list(given))


def is_match(pattern: str, heading: str) -> bool:
    if "*" not in pattern:
        return _plain(pattern) == _plain(heading)
    return bool(re.fullmatch(".*".join(map(re.escape, _plain(pattern).split("*"))), _plain(heading), re.DOTALL))


def label_number(given: object, headings: Sequence[str] | None) -> int | None:
    """Return the place among the labels, from 1, if that is what -label gives."""
    text = str(given)
    is_heading = isinstance(given, str) and text in (headings or ())
    return int(text) if re.fullmatch("[0-9]{1,9}", text) and not is_heading else None


def numbered_label(labels: list[int], number: int, origin: str) -> int:
    if not 1 <= number <= len(labels):
        raise XbowError(f"{flag('-label')} counts the labels from 1, and {origin} has {len(labels)}; found {number}.")
    return labels[number - 1]


def chosen_labels(labels: list[int], given: object, headings: Sequence[str] | None, origin: str) -> list[int]:
    """Return the one of the label columns that -label counts to, or else all."""
    number = None if given is None else label_number(given, headings)
    return labels if number is None else [numbered_label(labels, number, origin)]


def _plain(heading: str) -> str:
    return unicodedata.normalize("NFC", heading).strip().lower()


def _by_letters(head: Head, options: ColumnOptions, origin: str) -> Choice:
    name, letters = (
        ("attributes", options.attributes) if options.attributes else ("attributesAlt", options.attributes_alt)
    )
    if not letters:
        return by_format(head)
    layout = parse_layout(name, letters)
    if head.has_added_name and len(layout.roles) == head.n_columns - 1:
        layout = parse_layout(name, (IGNORED if NAME in layout.roles else NAME) + letters)
    if len(layout.roles) != head.n_columns:
        n_own = head.n_columns - head.has_added_name
        raise Miscounted(
            f"{flag('-' + name)} {letters} describes {len(layout.roles)} columns, but {origin} has {n_own}."
        )
    if head.own_name is not None and layout.roles[head.own_name] not in (NAME, IGNORED):
        raise Miscounted(f"{flag('-' + name)} {letters} takes the names of the bags of {origin} for a column of data.")
    return Choice.of_layout(layout, has_own_features=True)
