"""What each column of an input is for, and its spelling as -attributes or -attributesAlt."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import TypeAlias

from xbow.core.errors import XbowError, flag, shown
from xbow.core.limits import MAX_COLUMNS

NAME, TIME, LABEL, IGNORED, TEXT, FEATURE = "ntcr0m"
MOST_DIGITS = 9  # -attributes numbers its codebooks with one digit

Positions: TypeAlias = slice | list[int]  # of some features among those of a frame; a slice needs no copy


@dataclass
class Layout:
    """Columns are counted from 0.

    >>> Layout("nmmmc", {1: (1, 2), 2: (3,)}).option
    ('attributes', 'n1[2]2c')
    >>> Layout("nmmm", {1: (1, 2, 3), 2: (3, 1)}).option
    ('attributesAlt', 'nm[3]_[1-3][3+1]')
    """

    roles: str  # one letter a column
    groups: dict[int, tuple[int, ...]]  # for each numeric codebook's number, its feature columns
    headings: tuple[str, ...] | None = None
    has_added_name: bool = False  # the first column is not in the user's data, as with arrays

    @classmethod
    def of_one_codebook(cls, roles: Sequence[str], headings: tuple[str, ...] | None = None) -> "Layout":
        features = tuple(column for column, role in enumerate(roles) if role == FEATURE)
        return cls("".join(roles), {1: features} if features else {}, headings)

    def columns(self, role: str) -> list[int]:
        return [column for column, letter in enumerate(self.roles) if letter == role]

    @cached_property
    def features(self) -> list[int]:
        """The columns of Frames.features."""
        return self.columns(FEATURE)

    @cached_property
    def positions(self) -> dict[int, Positions]:
        """Where each codebook finds its features in Frames.features."""
        return positions_of(self.groups, self.features)

    @property
    def shares_features(self) -> bool:
        return sum(map(len, self.groups.values())) > len(self.features)

    def heading(self, column: int) -> str:
        return heading_of(self.headings, column, has_added_name=self.has_added_name)

    def describe(self, column: int) -> str:
        """Name a column for a message."""
        has_heading = self.headings and self.headings[column]
        number = column + 1 - self.has_added_name
        if not number:
            return "its name"
        return f"column {number} ({self.heading(column)!r})" if has_heading else f"column {number}"

    def with_role(self, role: str, columns: Container[int]) -> "Layout":
        """Give other columns this role. New features join the first codebook."""
        roles = "".join(role if column in columns else letter for column, letter in enumerate(self.roles))
        if role == FEATURE or any(column in columns for column in self.features):
            return replace(self, roles=roles, groups=Layout.of_one_codebook(roles).groups)
        return replace(self, roles=roles)

    @property
    def option(self) -> tuple[str, str]:
        """The option that asks for this layout, and its value."""
        is_in_order = all(list(group) == sorted(group) for group in self.groups.values())
        if is_in_order and not self.shares_features and max(self.groups, default=0) <= MOST_DIGITS:
            digits = {column: str(number) for number, group in self.groups.items() for column in group}
            return "attributes", _shorten([digits.get(column, role) for column, role in enumerate(self.roles)])
        rank = {column: place for place, column in enumerate(self.features, 1)}
        lists = "".join(f"[{_ranges([rank[column] for column in group])}]" for group in self.groups.values())
        return "attributesAlt", f"{_shorten(self.roles)}_{lists}"

    def __str__(self) -> str:
        """Return its option, for a message."""
        name, value = self.option
        return flag(f"`-{name} {value}`")


def heading_of(headings: Sequence[str] | None, column: int, *, has_added_name: bool = False) -> str:
    """Return what the options call a column: its heading or, if it has none, column1, column2..."""
    if headings and headings[column]:
        return headings[column]
    number = column + 1 - has_added_name
    return f"column{number}" if number else "name"


def positions_of(groups: Mapping[int, Sequence[int]], features: Sequence[int]) -> dict[int, Positions]:
    """Return where each group's columns stand among these."""
    position = {column: place for place, column in enumerate(features)}
    return {number: _as_slice([position[column] for column in group]) for number, group in groups.items()}


def width_of(positions: Positions) -> int:
    return positions.stop - positions.start if isinstance(positions, slice) else len(positions)


def _as_slice(places: list[int]) -> slice | list[int]:
    whole_range = range(places[0], places[-1] + 1)
    return slice(whole_range.start, whole_range.stop) if places == list(whole_range) else places


def _shorten(letters: Sequence[str]) -> str:
    counts = ((letter, len(list(run))) for letter, run in groupby(letters))
    return "".join(f"{letter}[{count}]" if count > 1 else letter for letter, count in counts)


def _ranges(numbers: list[int]) -> str:
    """
    >>> _ranges([1, 2, 3, 7])
    '1-3+7'
    """
    runs: list[list[int]] = []
    for number in numbers:
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return "+".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def parse_layout(option: str, value: str) -> Layout:
    """Return the layout that the value of `attributes` or `attributesAlt` asks for.

    >>> parse_layout("attributes", "n1[2]2c")
    Layout(roles='nmmmc', groups={1: (1, 2), 2: (3,)}, headings=None, has_added_name=False)
    """
    try:
        layout = _plain(value.strip()) if option == "attributes" else _alternative(value.strip())
        if layout.roles.count(NAME) > 1 or layout.roles.count(TIME) > 1:
            raise XbowError("there can be one name and one time. Mark the others r.")
    except XbowError as error:
        raise XbowError(f"{flag('-' + option)} {shown(value)}: {error.marked}") from error
    return layout


def _plain(value: str) -> Layout:
    letters = _expand(value, "ntclr0123456789")
    numbers = sorted(set(letters) & set("123456789"))
    groups = {int(n): tuple(column for column, letter in enumerate(letters) if letter == n) for n in numbers}
    return Layout(re.sub("[1-9]", FEATURE, letters), groups)


def _alternative(value: str) -> Layout:
    letters, _, lists = value.partition("_")
    layout = Layout(_expand(letters, "ntclr0m"), {})
    item = "[0-9]{1,9}(?:-[0-9]{1,9})?"
    if not re.fullmatch(rf"(?:\[{item}(?:\+{item})*\])*", lists) or bool(lists) != bool(layout.features):
        raise XbowError("expected the letters, then _ and each codebook's features, as in nm[6]_[1+2][3-6].")
    groups: dict[int, tuple[int, ...]] = {}
    n_listed = 0
    for number, listed in enumerate(re.findall(r"\[(.*?)\]", lists), 1):
        columns: list[int] = []
        for part in listed.split("+"):
            first = int(part.partition("-")[0])
            last = int(part.rpartition("-")[2])
            if not 1 <= first <= last <= len(layout.features):
                raise XbowError(f"{part} is not among the features 1 to {len(layout.features)} that m marks.")
            if (n_listed := n_listed + last - first + 1) > MAX_COLUMNS:
                raise XbowError(f"it lists more features than the limit of {MAX_COLUMNS:,}.")
            columns += layout.features[first - 1 : last]
        groups[number] = tuple(columns)
    unused = set(layout.features).difference(*groups.values())
    return replace(layout.with_role(IGNORED, unused), groups=groups)


def _expand(value: str, allowed: str) -> str:
    letters = []
    n_columns = 0
    for match in re.finditer(rf"([{allowed}])(?:\[([0-9]{{1,30}})\])?|(.)", value, re.DOTALL):
        if match[3]:
            raise XbowError(
                f"unexpected {match[3]!r} at position {match.start() + 1}. Use the letters {allowed}, "
                "each with an optional count, as in n1[13]c."
            )
        if (n_columns := n_columns + int(match[2] or 1)) > MAX_COLUMNS:
            raise XbowError(f"it has more columns than the limit of {MAX_COLUMNS:,}.")
        letters.append(match[1] * int(match[2] or 1))
    return "".join(letters).replace("l", LABEL)
