"""What each column of an input is for."""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from xbow.core.record import compared_record

NAME, TIME, LABEL, IGNORED, TEXT, FEATURE = "ntcr0m"
MOST_DIGITS = 9  # -attributes numbers its codebooks with one digit


@compared_record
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
    def positions(self) -> list[slice | list[int]]:
        """Where each codebook finds its features in Frames.features: a slice if possible, which needs no copy."""
        position = {column: place for place, column in enumerate(self.features)}
        return [_as_slice([position[column] for column in group]) for group in self.groups.values()]

    @property
    def shares_features(self) -> bool:
        return sum(map(len, self.groups.values())) > len(self.features)

    def heading(self, column: int) -> str:
        return heading_of(self.headings, column, has_added_name=self.has_added_name)

    def describe(self, column: int) -> str:
        """Name a column for a message."""
        has_heading, number = self.headings and self.headings[column], column + 1 - self.has_added_name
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
        name, value = self.option
        return f"`-{name} {value}`"


def heading_of(headings: Sequence[str] | None, column: int, *, has_added_name: bool = False) -> str:
    """Return what the options call a column: its heading or, if it has none, column1, column2..."""
    if headings and headings[column]:
        return headings[column]
    number = column + 1 - has_added_name
    return f"column{number}" if number else "name"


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
