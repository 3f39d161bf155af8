"""Options as dataclass fields: one definition gives the flag, its help, its checks and the Python parameter."""

import inspect
import math
import os
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

from xbow.core.errors import FIELDS, XbowError, advice, as_parameters, flag, nearest

T = TypeVar("T")

LARGEST_NUMBER = 1e38  # values end up as float32
LONGEST_LISTED = 10  # a longer list of values is data, which a record of options must not give away


@dataclass(eq=False)
class Option:
    flag: str
    topic: str
    help: str
    values: str = ""  # a placeholder for each value on the command line; a switch has none
    kind: type = str  # of each value. `object` is a path on the command line, and may be data in Python
    choices: Sequence[object] = ()
    low: float = -math.inf
    high: float = math.inf
    listed: bool = False  # takes a comma list
    many: bool = False  # takes all the words that follow it
    required: bool = False
    rival: str = ""  # the Python name of an option that excludes this one
    step: str = ""  # the class in encoding/ that it asks for

    @property
    def n_values(self) -> int:
        return len(self.values.split())

    @property
    def usage(self) -> str:
        """The flag and its values, as the help shows them."""
        more = ",..." if self.listed else " ..." if self.many else ""
        return f"{self.flag} {self.values}{more}".strip()

    def check(self, value: object) -> None:
        """Refuse a value of the wrong kind or out of range."""
        if self.kind is object:
            return
        has_several = self.listed or self.many or self.n_values > 1
        items = as_list(value) if has_several else [value]
        if (not items and not self.many) or (self.n_values > 1 and len(items) != self.n_values):
            raise XbowError(f"{flag(self.flag)} takes {self.values}; found {value!r}.")
        for item in items:
            if not self._takes(item):
                raise XbowError(f"{flag(self.flag)} takes {self._expected()}; found {item!r}.")

    def _takes(self, item: Any) -> bool:
        if not self.values:
            return not hasattr(item, "__len__") and item in (True, False)
        if self.choices:
            return item in self.choices
        if self.kind is str:
            return isinstance(item, str | os.PathLike)
        if not isinstance(item, Integral if self.kind is int else Real):
            return False
        return self.low <= float(item) <= self.high and abs(float(item)) < LARGEST_NUMBER

    def _expected(self) -> str:
        if not self.values:
            return "True or False"
        if self.choices:
            return f"one of {', '.join(map(str, self.choices))}"
        noun = {str: "text", int: "a whole number", float: "a number"}[self.kind]
        low = f" from {self.low:,}" if self.low > -math.inf else ""
        high = f" to {self.high:,}" if self.high < math.inf else ""
        return noun + low + high


class PathText(str):
    """Text that is known to be a path, as on the command line. In Python, a list of strings may also be texts."""

    def __fspath__(self) -> str:
        return str(self)


class Parameter(NamedTuple):
    """An option as one field of a dataclass."""

    name: str
    option: Option
    default: Any


def option(default: object, *arguments: Any, **keywords: Any) -> Any:
    """Declare a dataclass field that is also an Option."""
    declared = Option(*arguments, **keywords)
    entry = field(default=default, metadata={"option": declared})
    FIELDS.setdefault(declared.flag, entry)  # type: ignore[arg-type]
    return entry


def parameters(options: Any) -> Iterator[Parameter]:
    """Yield the options of a dataclass, or of one of its instances."""
    for entry in fields(options):
        if "option" in entry.metadata and entry.name not in options.unused:
            yield Parameter(entry.name, entry.metadata["option"], entry.default)


@dataclass_transform(eq_default=False, kw_only_default=True)
def with_options(cls: type[T]) -> type[T]:
    """Make a dataclass of options. All share one __init__, since Python would compile a long one for each."""
    return dataclass(init=False, repr=False, eq=False, kw_only=True)(cls)


@with_options
class Options:
    """A set of options. Sets are combined by inheriting from several, and each adds to `check`."""

    unused: ClassVar[frozenset[str]] = frozenset()  # inherited options that have no meaning here
    given = frozenset[str]()  # the options that `of` was given

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)  # the class has the defaults

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.changed().items())})"

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Return the checked options. An unknown name is refused with the nearest one."""
        known = [parameter.name for parameter in parameters(cls)]
        for name in given:
            if name not in known:
                raise XbowError(f"Unknown parameter {name!r}. Did you mean {nearest(name, known)!r}?")
        options = cls(**given)
        options.given = frozenset(given)
        options.check()
        return options

    @classmethod
    def flag(cls, name: str) -> str:
        """Return an option for a message."""
        return next((flag(declared.flag) for own, declared, _ in parameters(cls) if own == name), name)

    def changed(self) -> dict[str, Any]:
        """Return the options that have another value than their default."""
        return {name: getattr(self, name) for name, _, _ in parameters(self) if self.changes(name)}

    def as_given(self) -> dict[str, Any]:
        """Return the options that were given, as JSON can hold them. Data in memory is named by its type."""
        return {name: _plain(value, name == "streams") for name, value in vars(self).items() if name in self.given}

    def check(self) -> None:
        """Refuse values out of range, and options that exclude each other."""
        for name, declared, default in parameters(self):
            if (value := getattr(self, name)) is not default:
                declared.check(value)
            elif declared.required:
                raise XbowError(f"{self.flag(name)} is missing. Give {advice(declared.flag, declared.values)}.")
        for name, other in rivals(self):
            if self.changes(name) and self.changes(other):
                raise XbowError(f"{self.flag(name)} and {self.flag(other)} exclude each other. Give one of them.")

    def changes(self, name: str) -> bool:
        """Tell whether an option has another value than its default."""
        value = getattr(self, name)
        default = getattr(type(self), name)
        return value is not default and (default is None or as_list(value) != as_list(default))


def _plain(value: Any, has_options: bool = False) -> Any:
    if isinstance(value, str | os.PathLike):
        return str(value)
    if value is None or isinstance(value, bool | Real):
        return getattr(value, "item", lambda: value)()  # of numpy
    if isinstance(value, Mapping) and has_options:
        return {name: _plain(own, name not in ("inputs", "labels")) for name, own in value.items()}
    if isinstance(value, list | tuple) and (len(value) <= LONGEST_LISTED or isinstance(value[0], os.PathLike)):
        return list(map(_plain, value))
    return f"<{type(value).__name__}>"


def rivals(options: Any) -> list[tuple[str, str]]:
    """Return the pairs of options that exclude each other."""
    return [(name, declared.rival) for name, declared, _ in parameters(options) if declared.rival]


def names_of(options: Any) -> frozenset[str]:
    return frozenset(parameter.name for parameter in parameters(options))


def overridden(options: Any, defaults: Mapping[str, T], own: Mapping[str, T]) -> dict[str, T]:
    """Return the defaults with the own values on top. An own option also displaces a default that excludes it."""
    pairs = rivals(options)
    displaced = {loser for pair in pairs for winner, loser in (pair, pair[::-1]) if winner in own}
    return {name: value for name, value in defaults.items() if name not in displaced} | dict(own)


def as_typed(options: Any, values: Mapping[str, Any]) -> list[str]:
    """Return the words of a command line that gives these values, in their order."""
    declared = {name: own for name, own, _ in parameters(options)}
    words = []
    for name, value in values.items():
        items = [str(item) for item in as_list(value)]
        if declared[name].values:
            are_apart = declared[name].many or declared[name].n_values > 1
            words += [declared[name].flag, *(items if are_apart else [",".join(items)])]
        elif value:
            words.append(declared[name].flag)
    return words


def as_list(value: Any) -> list[Any]:
    """Return the items of a list, or a single value as a list of one."""
    return list(value) if hasattr(value, "__len__") and not isinstance(value, str) else [value]


def documented(options: Any = None) -> Callable[[T], T]:
    """Put some options, by default the decorated class's own, into its signature and its docstring's line {options}."""

    def complete(target: T) -> T:
        own = inspect.cleandoc(target.__doc__ or "")
        described = {line.partition(" ")[0] for line in own.splitlines()}
        left = [entry for entry in parameters(options or target) if entry.name not in described]
        target.__doc__ = own.replace("{options}", "\n".join(map(_described, left)))
        if inspect.isfunction(target):
            target.__signature__ = _with_options(inspect.signature(target), options)  # type: ignore[attr-defined]
        return target

    return complete


def _with_options(signature: inspect.Signature, options: Any) -> inspect.Signature:
    own = [entry for entry in signature.parameters.values() if entry.kind is not entry.VAR_KEYWORD]
    types = {entry.name: entry.type for entry in fields(options)}
    others = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=types[name])
        for name, _, default in parameters(options)
        if name not in signature.parameters
    ]
    return signature.replace(parameters=[*own, *others])


def _described(parameter: Parameter) -> str:
    name, declared, default = parameter
    in_python = re.sub(r"(?<![^\s(])-[A-Za-z]\w*", lambda match: as_parameters(match[0]), declared.help)
    text = f"{in_python} The command's {declared.usage}."
    return f"{name} : default {default!r}\n{textwrap.indent(text, '    ')}"
