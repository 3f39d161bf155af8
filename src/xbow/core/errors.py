"""The one error that xbow raises for bad input or settings, and the pieces that messages are made of."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import Field
from importlib import import_module
from typing import Any

LONGEST_SHOWN = 60


class XbowError(ValueError):
    """Bad input or bad settings. The message says where, what was found and what to do.

    Parameters
    ----------
    message
        The text. The attribute `message` names options by the command's flags, and `str` by Python's parameters.

    Examples
    --------
    >>> import xbow
    >>> xbow.BagOfWords(size=0).fit([[[1.0]]])
    Traceback (most recent call last):
    xbow.core.errors.XbowError: `size` takes a whole number from 1 to 4,194,304; found 0.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.marked = message  # for use within another message
        self.message = for_command(message)

    def __str__(self) -> str:
        return for_python(self.marked)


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


# Every option that has been declared. A field learns its name when its class is made, so it is asked late.
FIELDS: dict[str, Field[Any]] = {}

_MARK = "\ufdd0"  # around each option in a message. Unicode keeps it for such use within a program, and out of texts


def flag(name: str) -> str:
    """Return an option for a message, which then names it as its reader would: by this flag or by its parameter.

    >>> import xbow.core.settings
    >>> message = f"Lower {flag('-a')} for the column -log, or give {advice('-missing', 'drop', '-log')}."
    >>> for_command(message)
    'Lower -a for the column -log, or give `-missing drop -log`.'
    >>> for_python(message)
    "Lower `assignments` for the column -log, or give `missing='drop', log=True`."
    """
    return f"{_MARK}{name}{_MARK}"


def advice(name: str, *values: object) -> str:
    """Return an option with its values, for a message. The command shows it as a shell would take it."""
    return flag(f"`{shlex.join([name, *(str(value).replace(_MARK, '') for value in values)])}`")


def for_command(message: str) -> str:
    return message.replace(_MARK, "")


def for_python(message: str) -> str:
    pieces = message.split(_MARK)
    pieces[1::2] = map(as_parameters, pieces[1::2])
    return "".join(pieces)


def as_parameters(options: str) -> str:
    """Spell a flag, a command, or a piece of one in backticks as Python takes it. Anything else stays."""
    if options in FIELDS:
        return f"`{FIELDS[options].name}`"
    if options.startswith("xbow "):
        _, command, line = options.split(" ", 2)
        return f"xbow.{command}({as_parameters(f'`{line}`')[1:-1]})"
    if options.removeprefix("`").partition(" ")[0].removesuffix("`") not in FIELDS:
        return options
    values: dict[str, list[str]] = {}
    for word in shlex.split(options[1:-1]):
        if word in FIELDS:
            own = values[FIELDS[word].name] = []
        else:
            own.append(word if re.fullmatch(r"-?\d+(\.\d+)?|[A-Z]+", word) else repr(word))
    return "`" + ", ".join(f"{name}={_literal(own)}" for name, own in values.items()) + "`"


def _literal(values: list[str]) -> str:
    if len(values) > 1:
        return f"({', '.join(values)})"
    return values[0] if values else "True"
