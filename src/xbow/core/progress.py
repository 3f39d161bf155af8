"""Long loops report here. Nothing is shown unless the caller sets a display, as the command does on a terminal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

display: ContextVar[Callable[[Iterable[Any], str, int | None], Iterable[Any]] | None] = ContextVar(
    "display", default=None
)


def track(steps: Iterable[T], activity: str, total: int | None = None) -> Iterable[T]:
    show = display.get()
    return show(steps, activity, total) if show else steps


@contextmanager
def hidden() -> Iterator[None]:
    """Hide the loops inside one step of a loop that is itself tracked."""
    token = display.set(None)
    try:
        yield
    finally:
        display.reset(token)
