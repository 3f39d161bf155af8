"""Options as dataclass fields: one definition gives the flag, its help, its checks and the Python parameter."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from xbow.core.errors import XbowError


@dataclass(frozen=True)
class Option:
    flag: str
    topic: str
    help: str
    values: str = ""  # a placeholder for each value on the command line; a switch has none
    kind: type = str
    choices: Sequence[object] = ()
    low: float = -math.inf
    high: float = math.inf
    listed: bool = False  # takes a comma list
    many: bool = False  # takes all the words that follow it
    required: bool = False

    def parse(self, texts: Sequence[str]) -> Any:
        """Convert the values from the command line. What cannot be converted stays text, for `check` to refuse."""
        items = [text.strip() for text in texts[0].split(",")] if self.listed else texts
        values = tuple(map(self._convert, items))
        return values if self.listed or self.many or len(values) > 1 else values[0]

    def _convert(self, text: str) -> object:
        try:
            return {str(choice): choice for choice in self.choices}.get(text, text) if self.choices else self.kind(text)
        except ValueError:
            return text

    def check(self, value: object) -> None:
        """Refuse a value of the wrong kind or out of range."""
        for item in (as_list(value) or [None]) if self.listed or " " in self.values else [value]:
            if self.choices and item not in self.choices:
                raise XbowError(f"{self.flag} takes one of {', '.join(map(str, self.choices))}; found {item!r}.")
            if self.kind in (int, float) and not self._in_range(item):
                noun = "a whole number" if self.kind is int else "a number"
                low = f" from {self.low:,}" if self.low > -math.inf else ""
                high = f" to {self.high:,}" if self.high < math.inf else ""
                raise XbowError(f"{self.flag} takes {noun}{low}{high}; found {item!r}.")

    def _in_range(self, item: Any) -> bool:
        kind = Integral if self.kind is int else Real
        return isinstance(item, kind) and self.low <= item <= self.high and -1e38 < item < 1e38  # type: ignore[operator]


def option(default: object, *arguments: Any, **keywords: Any) -> Any:
    """Declare a dataclass field that is also an Option."""
    return field(default=default, metadata={"option": Option(*arguments, **keywords)})


def options_of(record: Any) -> Iterator[tuple[str, Option, Any]]:
    """Yield the Python name, the Option and the default of each option of a dataclass."""
    for entry in fields(record):
        if "option" in entry.metadata:
            yield entry.name, entry.metadata["option"], entry.default


def check_options(record: Any) -> None:
    for name, declared, default in options_of(record):
        if (value := getattr(record, name)) is not default:
            declared.check(value)
        elif declared.required:
            raise XbowError(f"{declared.flag} is missing. Give {declared.flag} {declared.values}, or -h for help.")


def as_list(value: Any) -> list[Any]:
    """Return the items of a list, or a single value as a list of one."""
    return list(value) if hasattr(value, "__len__") and not isinstance(value, str) else [value]
