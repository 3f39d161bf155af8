"""Messages are written with the command's flags. Python gets them with its parameters instead."""

import re
import shlex
from dataclasses import Field
from typing import Any

# Every option that has been declared. A field learns its name when its class is made, so it is asked late.
FIELDS: dict[str, Field[Any]] = {}

_ADVICE_OR_FLAG = re.compile(r"`(-[A-Za-z][^`]*)`|(?<![^\s(])(-[A-Za-z][A-Za-z0-9]*)(?![\w/-]|\.\w)")


def in_python(message: str) -> str:
    """Respell each flag, and each piece of a command line in backticks.

    >>> import xbow.core.settings
    >>> in_python("Lower -a, or give `-missing drop -log`.")
    "Lower `assignments`, or give `missing='drop', log=True`."
    """
    return _ADVICE_OR_FLAG.sub(_respell, message)


def advice(flag: str, *values: object) -> str:
    """Return an option with its values, for a message, as a shell would take it.

    >>> advice("-name", "{stem},id")
    "`-name '{stem},id'`"
    """
    return f"`{shlex.join([flag, *map(str, values)])}`"


def _respell(match: re.Match[str]) -> str:
    if match[2]:
        return f"`{FIELDS[match[2]].name}`" if match[2] in FIELDS else match[0]
    try:
        words = shlex.split(match[1])
    except ValueError:  # the backticks were part of the user's own text
        return match[0]
    if words[0] not in FIELDS:
        return match[0]
    values: dict[str, list[str]] = {}
    for word in words:
        if word in FIELDS:
            own = values[FIELDS[word].name] = []
        else:
            own.append(word if re.fullmatch(r"-?\d+(\.\d+)?|[A-Z]+", word) else repr(word))
    return "`" + ", ".join(f"{name}={_literal(own)}" for name, own in values.items()) + "`"


def _literal(values: list[str]) -> str:
    if len(values) > 1:
        return f"({', '.join(values)})"
    return values[0] if values else "True"
