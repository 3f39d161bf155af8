"""The decorators of xbow's inner values: dataclasses that mypy alone holds frozen.

Python compiles each method of a dataclass when it is imported, which would take a fifth of a short run. So all records
share theirs.
"""

from dataclasses import MISSING, dataclass, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True)
def record(cls: type[T], *, kw_only: bool = False) -> type[T]:
    """Make a dataclass that is compared by identity.

    >>> @record
    ... class Span:
    ...     start: int
    ...     step: int = 1
    >>> vars(Span(5)), Span(5) == Span(start=5)
    ({'start': 5, 'step': 1}, False)
    """
    cls.__init__ = _fill  # type: ignore[method-assign]
    cls.__doc__ = cls.__doc__ or cls.__name__  # or dataclass would work one out
    return dataclass(init=False, eq=False, repr=False, kw_only=kw_only)(cls)


@dataclass_transform(frozen_default=True)
def compared_record(cls: type[T]) -> type[T]:
    """Make a dataclass that is compared by its fields."""
    cls.__eq__, cls.__hash__ = _is_equal, None  # type: ignore[assignment, method-assign]
    return record(cls)


def _fill(self: Any, *values: Any, **named: Any) -> None:
    given = dict(zip(self.__match_args__[: len(values)], values, strict=True), **named)
    for entry in fields(self):
        value = given.pop(entry.name, entry.default)
        if value is MISSING and entry.default_factory is MISSING:
            raise TypeError(f"{type(self).__name__} needs {entry.name}")
        setattr(self, entry.name, entry.default_factory() if value is MISSING else value)  # type: ignore[operator]
    if given:
        raise TypeError(f"{type(self).__name__} has no {', '.join(given)}")


def _is_equal(self: Any, other: object) -> bool:
    names = [entry.name for entry in fields(self) if entry.compare]
    return type(self) is type(other) and all(getattr(self, name) == getattr(other, name) for name in names)
