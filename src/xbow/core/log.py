"""Notices and warnings, which go to the logger `xbow`."""

import logging
from contextlib import AbstractContextManager
from contextvars import ContextVar

from xbow.core.progress import setting
from xbow.core.spelling import in_python

LOGGER = logging.getLogger("xbow")

_subject: ContextVar[str] = ContextVar("subject", default="")
_said: ContextVar[set[str] | None] = ContextVar("said", default=None)
_is_muted: ContextVar[bool] = ContextVar("is_muted", default=False)


def info(message: str) -> None:
    _say(logging.INFO, message)


def warning(message: str) -> None:
    _say(logging.WARNING, message)


def once_each() -> AbstractContextManager[None]:
    """Say each message once, although each point of a grid, or the baseline, comes by it again."""
    return setting(_said, set())


def about(subject: str) -> AbstractContextManager[None]:
    """Start each message with what it is about, such as a stream."""
    return setting(_subject, f"{subject}: " if subject else "")


def muted() -> AbstractContextManager[None]:
    """Say nothing, in work that repeats what has been reported."""
    return setting(_is_muted, True)


def _say(level: int, message: str) -> None:
    message, said = _subject.get() + message, _said.get()
    if _is_muted.get() or message in (said or ()):
        return
    if said is not None:
        said.add(message)
    LOGGER.log(level, in_python(message), extra={"with_flags": message})
