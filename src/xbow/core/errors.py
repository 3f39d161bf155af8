"""The one error that xbow raises for bad input or settings."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any


class XbowError(ValueError):
    """Says where, what was found and what to do."""


def shown(content: object) -> str:
    """Quote a piece of input for a message, cut to a readable length.

    >>> shown("n/a")
    "'n/a'"
    """
    text = str(content)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def first_difference(first: Iterable[str], second: Iterable[str]) -> tuple[str, str]:
    """Return the first pair of headings that differ, of two lists of one length that are not equal."""
    return next(pair for pair in zip(first, second, strict=True) if pair[0] != pair[1])


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise XbowError(
            f'This needs xbow\'s {extra} extra ({error}). In the clone, run: pip install ".[{extra}]"'
        ) from error
