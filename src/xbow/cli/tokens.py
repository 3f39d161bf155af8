"""One strict pass over a command line before click parses it.

click would read the typo -logg as `-l ogg`, take the option after a forgotten value as that value, and cannot give
-i several paths. This pass also cuts the line into streams, merges -props, and accepts the habits of scripts that
were written for openXBOW.
"""

import shlex
from collections import deque
from typing import Any, TypeAlias

import click

from xbow.core.errors import XbowError, nearest, shown
from xbow.core.options import Option, Options, Parameter, PathText, overridden
from xbow.core.settings import SINGLE
from xbow.io.props import read_props

Known: TypeAlias = dict[str, Parameter]  # by flag
Sections: TypeAlias = dict[str, dict[str, list[str]]]  # for each stream, the values of each option by its Python name

BUILT_IN = ("-h", "--help", "--version")
OF_THE_LINE = ("-props", "-quiet")  # no stream has these
MAY_BE_EMPTY = "-stopChar"
TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def read_line(
    arguments: list[str], record: type[Options], options: list[Parameter]
) -> tuple[dict[str, list[str]], list[str]]:
    """Return, for the shared part and for each stream, tokens that click cannot misread. Also return warnings."""
    known = {entry.option.flag: entry for entry in options}
    on_line, warnings = _from_line(arguments, known)
    merged: Sections = {}
    for sections in (*(_from_props(path, known) for path in on_line[SINGLE].get("props", ())), on_line):
        for stream, own in sections.items():
            merged[stream] = overridden(record, merged.get(stream, {}), own)
    by_name = {entry.name: entry.option for entry in options}

    def tokens(name: str, values: list[str]) -> list[str]:
        flag = by_name[name].flag
        return [token for value in values for token in (flag, value)] if by_name[name].many else [flag, *values]

    flat = {stream: [t for name, values in own.items() for t in tokens(name, values)] for stream, own in merged.items()}
    return flat, warnings


def _from_line(arguments: list[str], known: Known) -> tuple[Sections, list[str]]:
    sections: Sections = {SINGLE: {}}
    stream = SINGLE
    warnings = []
    rest = deque(arguments)
    last = None
    values = []
    while rest:
        token = rest.popleft()
        if token in known:
            name, last, _ = known[token]
            values = _take_values(token, rest, known)
            if token == "-stream":
                sections.setdefault(stream := values[0], {})
                continue
            given = sections[SINGLE if token in OF_THE_LINE else stream]
            if token == "-props":  # a recipe and one's own changes add up
                values = [*given.get(name, ()), *values]
            elif last.many and name in given:
                warnings.append(f"{token} is repeated and the last one wins. For several, write {token} a b")
            given[name] = values
        elif token.startswith("-") and token != "-":
            raise click.UsageError(_unknown(token, known))
        elif not token.strip():
            continue
        elif last and last.many:
            values.append(token)
        elif last and not last.values:
            warnings.append(f"ignoring {shown(token)}: {last.flag} is a switch, and is on")
        else:
            place = f"after the value of {last.flag}" if last else "before any option"
            takes_list = last and (last.listed or last.values == "HEADINGS")
            remedy = "Join a list with commas." if takes_list else "Quote a value with spaces; -h lists the options."
            raise click.UsageError(f"Unexpected {shown(token)} {place}. {remedy}")
    return sections, warnings


def _take_values(flag: str, rest: deque[str], known: Known) -> list[str]:
    declared = known[flag].option
    values = [rest.popleft() for _ in range(min(declared.n_values, len(rest)))]
    is_forgotten = any(value in known or (not value and flag != MAY_BE_EMPTY) for value in values)
    if is_forgotten or len(values) < declared.n_values:
        found = f"is followed by {shown(' '.join(values))}" if values else "comes last"
        raise click.UsageError(f"{flag} needs {declared.values}, but it {found}. Give the missing value.")
    return values


def _from_props(path: str, known: Known) -> Sections:
    sections: Sections = {SINGLE: {}}
    stream = SINGLE
    known = {flag: entry for flag, entry in known.items() if flag != "-props"}
    for where, flag, text in read_props(path):
        try:
            if flag not in known:
                raise XbowError(_unknown(flag, known))
            values = _props_values(known[flag], text)
        except ValueError as error:
            raise XbowError(f"{where}: {getattr(error, 'message', error)}") from error
        stream = values[0] if flag == "-stream" and values else stream
        given = sections.setdefault(SINGLE if flag in OF_THE_LINE else stream, {})
        if values is None or flag == "-stream":
            given.pop(known[flag].name, None)
        else:
            given[known[flag].name] = values
    return sections


def _props_values(entry: Parameter, text: str) -> list[str] | None:
    """Return the values of one line, checked while its place is known, or None if it turns the option off."""
    declared = entry.option
    if not declared.values:
        if text.lower() not in TRUTH:
            raise XbowError(f"{declared.flag} takes true or false; found {shown(text)}.")
        return [] if TRUTH[text.lower()] else None
    if not text and declared.flag != MAY_BE_EMPTY:
        return None
    if declared.many:
        return shlex.split(text.replace("\\", "\\\\"))
    values = text.split() if declared.n_values > 1 else [text]
    if len(values) != declared.n_values:
        raise XbowError(f"{declared.flag} takes {declared.values}; found {shown(text)}.")
    try:
        converted = list(map(click_option(entry.name, declared).type, values))
    except click.BadParameter as error:
        raise XbowError(f"Invalid value for {declared.flag}: {error.message}") from error
    declared.check(converted if declared.n_values > 1 else converted[0])
    return values


def _unknown(token: str, known: Known) -> str:
    flags = {flag.lstrip("-"): flag for flag in (*reversed(known), *BUILT_IN[1:])}
    if token == "-b":  # the nearest would be -B, which overwrites the file
        return "This command learns its own codebook, and has no -b. Make bags with `xbow -b`, and give it those."
    meant = flags[nearest(token.lstrip("-").partition("=")[0], flags)]
    return f"Unknown option {shown(token)}. Did you mean {meant!r}? -h lists them all."


class CommaList(click.ParamType):  # type: ignore[type-arg]
    name = "list"

    def __init__(self, item: Any) -> None:
        self.item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[Any, ...]:
        return tuple(self.item.convert(text.strip(), param, ctx) for text in value.split(","))


def click_option(name: str, declared: Option) -> click.Option:
    if not declared.values:
        return click.Option([declared.flag, name], is_flag=True)
    kind = PathText if declared.values == "PATH" else str if declared.kind is object else declared.kind
    item = click.Choice(declared.choices) if declared.choices else click.types.convert_type(kind)
    value = CommaList(item) if declared.listed else item
    return click.Option([declared.flag, name], type=value, nargs=declared.n_values, multiple=declared.many)
