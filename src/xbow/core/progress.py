"""Long loops report here. Nothing is shown unless the caller sets a display, as the command does on a terminal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Display: TypeAlias = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(steps: Iterable[T], activity: str, total: int | None = None) -> Iterable[T]:
    show = display.get()
    return show(steps, activity, total) if show else steps


def hidden() -> AbstractContextManager[None]:
    """Hide the loops inside one step of a loop that is itself tracked."""
    return setting(display, None)


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Give a context variable a value for the length of a `with` block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
