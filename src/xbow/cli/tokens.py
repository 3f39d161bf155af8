"""One strict pass over a command line before click parses it.

click would read the typo -logg as `-l ogg`, take the option after a forgotten value as that value, and cannot give
-i several paths. This pass also merges -props and accepts the habits of scripts written for openXBOW.
"""

import difflib
import shlex
from collections import deque

import click

from xbow.core.errors import XbowError, shown
from xbow.core.option import Option
from xbow.core.settings import RIVALS
from xbow.formats.props import read_props

BUILT_IN = ("-h", "--help", "--version")
TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def read_tokens(arguments: list[str], options: dict[str, Option]) -> tuple[list[str], list[str]]:
    """Return tokens that click cannot misread, and warnings."""
    known = {declared.flag: declared for declared in options.values()}
    if asked := [argument for argument in arguments if argument in BUILT_IN]:
        return asked[:1], []
    given, warnings = _from_line(arguments, known)
    for path in reversed(given.get("-props", ())):
        from_file = _from_props(path, known)
        for rivals in RIVALS:
            flags = [options[name].flag for name in rivals if name in options]
            if given.keys() & flags:
                from_file = {flag: values for flag, values in from_file.items() if flag not in flags}
        given = from_file | given
    tokens = []
    for flag, values in given.items():
        tokens += [token for value in values for token in (flag, value)] if known[flag].many else [flag, *values]
    return tokens, warnings


def _from_line(arguments: list[str], known: dict[str, Option]) -> tuple[dict[str, list[str]], list[str]]:
    given: dict[str, list[str]] = {}
    warnings, rest, last = [], deque(arguments), None
    while rest:
        token = rest.popleft()
        if token in known:
            last = known[token]
            n_values = len(last.values.split())
            values = [rest.popleft() for _ in range(min(n_values, len(rest)))]
            if len(values) < n_values or any(
                value in known or (not value and token != "-stopChar") for value in values
            ):
                found = f"is followed by {shown(' '.join(values))}" if values else "comes last"
                raise click.UsageError(f"{token} needs {last.values}, but it {found}. Give the missing value.")
            if token == "-props":  # a recipe and one's own changes add up
                values = [*given.get(token, ()), *values]
            elif last.many and token in given:
                warnings.append(f"{token} is repeated and the last one wins. For several, write {token} a b")
            given[token] = values
        elif token.startswith("-") and token != "-":
            raise click.UsageError(_unknown(token, known))
        elif not token.strip():
            continue
        elif last and last.many:
            given[last.flag].append(token)
        elif last and not last.values:
            warnings.append(f"ignoring {shown(token)}: {last.flag} is a switch, and is on")
        else:
            place = f"after the value of {last.flag}" if last else "before any option"
            raise click.UsageError(f"Unexpected {shown(token)} {place}. Join a list with commas; see -h for the rest.")
    return given, warnings


def _from_props(path: str, known: dict[str, Option]) -> dict[str, list[str]]:
    given: dict[str, list[str]] = {}
    for where, flag, text in read_props(path):
        try:
            if flag not in known or flag == "-props":
                raise XbowError(_unknown(flag, {name: o for name, o in known.items() if name != "-props"}))
            if (values := _props_values(known[flag], text)) is None:
                given.pop(flag, None)
            else:
                given[flag] = values
        except ValueError as error:
            raise XbowError(f"{where}: {error}") from error
    return given


def _props_values(declared: Option, text: str) -> list[str] | None:
    """Return the values of one line, checked while its place is known, or None if it turns the option off."""
    if not declared.values:
        if text.lower() not in TRUTH:
            raise XbowError(f"{declared.flag} takes true or false; found {shown(text)}.")
        return [] if TRUTH[text.lower()] else None
    if not text and declared.flag != "-stopChar":
        return None
    if declared.many:
        return shlex.split(text.replace("\\", "\\\\"))
    values = text.split() if " " in declared.values else [text]
    if len(values) != len(declared.values.split()):
        raise XbowError(f"{declared.flag} takes {declared.values}; found {shown(text)}.")
    declared.check(declared.parse(values))
    return values


def _unknown(token: str, known: dict[str, Option]) -> str:
    flags = {flag.lower().lstrip("-"): flag for flag in (*reversed(known), *BUILT_IN[1:])}
    nearest = difflib.get_close_matches(token.lower().lstrip("-").partition("=")[0], flags, 1, 0)[0]
    return f"Unknown option {shown(token)}. Did you mean {flags[nearest]!r}? -h lists them all."
