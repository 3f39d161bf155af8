"""The decorators of xbow's inner values: dataclasses that mypy alone holds frozen.

Python compiles each method of a dataclass when it is imported, which would take a fifth of a short run. So all records
share theirs.
"""

from dataclasses import MISSING, Field, dataclass, fields
from functools import cache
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
    """Make a dataclass that is compared and shown by its fields."""
    cls.__eq__, cls.__hash__, cls.__repr__ = _is_equal, None, _shown  # type: ignore[assignment, method-assign]
    return record(cls)


def _fill(self: Any, *values: Any, **named: Any) -> None:
    own, declared = vars(self), _fields_of(self.__class__)
    own.update(zip(self.__match_args__[: len(values)], values, strict=True), **named)
    for name in declared.keys() ^ own.keys():
        entry = declared.get(name)
        if entry is None or entry.default is entry.default_factory is MISSING:
            raise TypeError(f"{type(self).__name__} {'needs' if entry else 'has no'} {name}")
        own[name] = entry.default if entry.default_factory is MISSING else entry.default_factory()


@cache
def _fields_of(cls: type) -> dict[str, Field[Any]]:
    return {entry.name: entry for entry in fields(cls)}


def _is_equal(self: Any, other: object) -> bool:
    names = [entry.name for entry in fields(self) if entry.compare]
    return type(self) is type(other) and all(getattr(self, name) == getattr(other, name) for name in names)


def _shown(self: Any) -> str:
    values = (f"{entry.name}={getattr(self, entry.name)!r}" for entry in fields(self))
    return f"{type(self).__name__}({', '.join(values)})"
