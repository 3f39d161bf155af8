"""What each column of an input is for."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from xbow.core.errors import XbowError

NAME, TIME, LABEL, IGNORED, TEXT, FEATURE = "ntcr0m"


@dataclass(frozen=True)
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
    doubtful: tuple[int, ...] = ()  # text columns that may prove to be a constant or a label

    def columns(self, role: str) -> list[int]:
        return [column for column, letter in enumerate(self.roles) if letter == role]

    @cached_property
    def features(self) -> list[int]:
        """The columns of Frames.features."""
        return self.columns(FEATURE)

    @cached_property
    def positions(self) -> list[slice | list[int]]:
        """Where each codebook finds its features in Frames.features: a slice if possible, which needs no copy."""
        position = {column: index for index, column in enumerate(self.features)}
        groups = ([position[column] for column in group] for group in self.groups.values())
        return [slice(g[0], g[-1] + 1) if g == list(range(g[0], g[-1] + 1)) else g for g in groups]

    @property
    def shares_features(self) -> bool:
        return sum(map(len, self.groups.values())) > len(self.features)

    def describe(self, column: int) -> str:
        """Name a column for a message."""
        heading = f" ({self.headings[column]!r})" if self.headings and self.headings[column] else ""
        return f"column {column + 1}{heading}"

    def with_role(self, role: str, columns: Container[int]) -> "Layout":
        """Give another role to columns that are no features."""
        roles = "".join(role if column in columns else letter for column, letter in enumerate(self.roles))
        return replace(self, roles=roles)

    @property
    def option(self) -> tuple[str, str]:
        """The option that asks for this layout, and its value."""
        groups = self.groups.items()
        if not self.shares_features and all(number <= 9 and list(group) == sorted(group) for number, group in groups):
            digits = {column: str(number) for number, group in groups for column in group}
            return "attributes", _shorten([digits.get(column, role) for column, role in enumerate(self.roles)])
        rank = {column: index for index, column in enumerate(self.features, 1)}
        lists = "".join(f"[{_ranges([rank[column] for column in group])}]" for _, group in groups)
        return "attributesAlt", f"{_shorten(list(self.roles))}_{lists}"

    def __str__(self) -> str:
        return "-{} {}".format(*self.option)


def likely_label(origin: str, layout: Layout, column: int) -> XbowError:
    label, ignored, text = (layout.with_role(role, [column]) for role in (LABEL, IGNORED, TEXT))
    return XbowError(
        f"{origin}, {layout.describe(column)}: it has one word for each bag, so it is probably a label, and as text it "
        f"would leak into the features. Give {label} if it is a label, {ignored} to ignore it, or {text} if it is text."
    )


def _shorten(letters: list[str]) -> str:
    counts = ((letter, len(list(run))) for letter, run in groupby(letters))
    return "".join(f"{letter}[{count}]" if count > 1 else letter for letter, count in counts)


def _ranges(numbers: list[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return "+".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
