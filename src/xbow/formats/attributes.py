"""The syntax of -attributes and -attributesAlt."""

import re
from dataclasses import replace

from xbow.core.errors import XbowError, shown
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TIME, Layout
from xbow.core.limits import MAX_COLUMNS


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
        raise XbowError(f"-{option} {shown(value)}: {error.message}") from error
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
            first, last = int(part.partition("-")[0]), int(part.rpartition("-")[2])
            if not 1 <= first <= last <= len(layout.features):
                raise XbowError(f"{part} is not among the features 1 to {len(layout.features)} that m marks.")
            if (n_listed := n_listed + last - first + 1) > MAX_COLUMNS:
                raise XbowError(f"it lists more features than the limit of {MAX_COLUMNS:,}.")
            columns += layout.features[first - 1 : last]
        groups[number] = tuple(columns)
    unused = set(layout.features).difference(*groups.values())
    return replace(layout.with_role(IGNORED, unused), groups=groups)


def _expand(value: str, allowed: str) -> str:
    letters, n_columns = [], 0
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
