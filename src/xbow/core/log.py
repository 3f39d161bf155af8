"""Notices and warnings, which go to the logger `xbow`, and the progress of long loops."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from xbow.core.errors import XbowError, for_command, for_python

T = TypeVar("T")
Display: TypeAlias = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
Message: TypeAlias = tuple[int, str]  # with its level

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


LOGGER = logging.getLogger("xbow")

_subject: ContextVar[str] = ContextVar("subject", default="")
_said: ContextVar[set[str] | None] = ContextVar("said", default=None)
_record: ContextVar[list[Message] | None] = ContextVar("record", default=None)
_is_muted: ContextVar[bool] = ContextVar("is_muted", default=False)


def info(message: str) -> None:
    _say(logging.INFO, message)


def warning(message: str) -> None:
    _say(logging.WARNING, message)


def once_each() -> AbstractContextManager[None]:
    """Say each message once, although each point of a grid, or the baseline, comes by it again."""
    return setting(_said, set())


@contextmanager
def about(stream: str) -> Iterator[None]:
    """Start each message and each error with the name of the stream that it is about, if that has one."""
    try:
        with setting(_subject, f"{stream}: " if stream else _subject.get()):
            yield
    except XbowError as error:
        if not stream:
            raise
        raise XbowError(f"{stream}: {error.marked}") from error


def muted() -> AbstractContextManager[None]:
    """Say nothing, in work that repeats what has been reported."""
    return setting(_is_muted, True)


def recorded(work: Callable[[Any], T], job: Any) -> tuple[T, list[Message]]:
    """Return the result of some work, and what it would have said."""
    messages: list[Message] = []
    with setting(_record, messages):
        return work(job), messages


def replay(messages: Iterable[Message]) -> None:
    for level, message in messages:
        _say(level, message)


def _say(level: int, message: str) -> None:
    message = _subject.get() + message
    said = _said.get()
    if _is_muted.get() or message in (said or ()):
        return
    if (record := _record.get()) is not None:
        record.append((level, message))
        return
    if said is not None:
        said.add(message)
    LOGGER.log(level, for_python(message), extra={"with_flags": for_command(message)})
