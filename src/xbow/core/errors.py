"""The one error that xbow raises for bad input or settings, and the pieces that messages are made of."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

from xbow.core.spelling import in_python

LONGEST_SHOWN = 60


class XbowError(ValueError):
    """Bad input or bad settings. The message says where, what was found and what to do.

    Parameters
    ----------
    message
        The text with the command's flags, which stays in `message`. `str` gives it with Python's parameters.

    Examples
    --------
    >>> import xbow
    >>> xbow.BagOfWords(size=0).fit([[[1.0]]])
    Traceback (most recent call last):
    xbow.core.errors.XbowError: `size` takes a whole number from 1 to 4,194,304; found 0.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        return in_python(self.message)


class DeviceMemoryError(RuntimeError):
    """A GPU is full. It becomes an XbowError only as the run ends, so that no file is blamed and left out for it."""


def shown(content: object, longest: int = LONGEST_SHOWN) -> str:
    """Quote a piece of input for a message, cut to a readable length.

    >>> shown("n/a")
    "'n/a'"
    """
    text = str(content)
    return repr(text if len(text) <= longest else text[: longest - 3] + "...")


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "bag"), counted(1200, "bag")
    ('1 bag', '1,200 bags')
    """
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some(items: Sequence[object], most: int = 6) -> str:
    """
    >>> some([1, 2, 3], most=2)
    '1, 2 and 1 more'
    """
    listed = ", ".join(map(str, items[:most]))
    return f"{listed} and {len(items) - most:,} more" if len(items) > most else listed


def nearest(word: str, known: Iterable[str]) -> str:
    """Return the known word that is most like this one, in any letter case."""
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    return by_lower_case[difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0)[0]]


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
