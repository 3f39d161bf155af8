"""Commands built from records of options, with exact option names and help by topic."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import click

from xbow import __version__
from xbow.cli.console import console
from xbow.cli.tokens import BUILT_IN, click_option, read_line
from xbow.core import log
from xbow.core.errors import XbowError
from xbow.core.options import Options, Parameter, as_list, option, parameters, with_options
from xbow.core.settings import SINGLE

OUTPUTS = ("output", "save_to", "units_to", "svm_json", "json", "table")
TOPICS = (
    "Files",
    "Columns",
    "Input",
    "Extraction",
    "Words",
    "Text",
    "Bags",
    "Grid",
    "Model",
    "Training",
    "Output",
    "Running",
)


@with_options
class LineOptions(Options):
    """The options that every command has, and no function."""

    # fmt: off
    props: tuple[str, ...] = option(
        (), "-props", "Running", "Read options from files of name = value lines. Later files win, and the command "
        "line wins over all.", "FILE", many=True)
    quiet: bool = option(False, "-quiet", "Running", "Print only warnings and errors.")
    # fmt: on


class Command(click.Command):
    """Calls `run` with the options that were given, by their Python names. Its docstring is the help.

    `run` imports the library itself, so that the help is instant and -threads is known before polars starts.
    `needed` are options that only Python may leave out. `leading` is a flag that may be left out at the start.
    """

    def __init__(
        self, run: Callable[..., None], record: type[Options], examples: str, needed: str = "", leading: str = ""
    ) -> None:
        self.record = record
        self.examples = examples
        self.needed = needed
        self.leading = leading
        self.options = [*parameters(record), *parameters(LineOptions)]
        super().__init__(None, {"help_option_names": ["-h", "--help"]}, run, help=run.__doc__)
        click.version_option(__version__, message="xbow %(version)s")(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if asked := [argument for argument in args or ["-h"] if argument in BUILT_IN]:
            return super().parse_args(ctx, asked[:1])
        args = [self.leading, *args] if self.leading and not args[0].startswith("-") else args
        sections, ctx.obj = read_line(args, self.record, self.options)
        streams = {stream: self._parse(tokens) for stream, tokens in sections.items()}
        ctx.params = streams.pop(SINGLE) | ({"streams": streams} if streams else {})
        return []

    def _parse(self, tokens: list[str]) -> dict[str, Any]:
        """click gets only the options that are on the line: it would work through each of the others too."""
        params: list[click.Parameter] = [click_option(name, own) for name, own, _ in self.options if own.flag in tokens]
        context = click.Command(None, params=params, add_help_option=False).make_context(None, tokens)
        given = click.core.ParameterSource.COMMANDLINE
        return {name: value for name, value in context.params.items() if context.get_parameter_source(name) == given}

    def invoke(self, ctx: click.Context) -> None:
        own = LineOptions.of({name: ctx.params.pop(name) for name in ("props", "quiet") if name in ctx.params})
        options = self.record.of(ctx.params)
        if self.needed and self.needed not in options.given:
            raise XbowError(f"{options.flag(self.needed)} is missing. Give it, or -h for help.")
        _check_props_stay(own.props, vars(options))
        if threads := getattr(options, "threads", None):
            os.environ["POLARS_MAX_THREADS"] = str(threads)
        with console(quiet=own.quiet):
            for warning in ctx.obj:
                log.warning(warning)
            super().invoke(ctx)

    def topics(self) -> dict[str, list[Parameter]]:
        grouped = {topic: [entry for entry in self.options if entry.option.topic == topic] for topic in TOPICS}
        return {topic: entries for topic, entries in grouped.items() if entries}

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(
            ctx.command_path.removesuffix(" bag"), "[FILE] [OPTIONS]" if self.leading else "[OPTIONS]"
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for topic, entries in self.topics().items():
            rows = [(entry.option.usage, _with_default(entry)) for entry in entries]
            if topic == "Running":
                rows += [("-h, --help", "Show this help."), ("--version", "Show the version.")]
            with formatter.section(topic):
                formatter.write_dl(rows, col_max=24)
        with formatter.section("Examples"):
            formatter.write("".join(f"  {line.strip()}\n" for line in self.examples.strip().splitlines()))


def uses_standard_output(options: Mapping[str, Any]) -> bool:
    """A report then goes to standard error, so that the file stays whole."""
    return any(own.get(name) == "-" for own in (options, *options.get("streams", {}).values()) for name in OUTPUTS)


def typed_default(entry: Parameter) -> str:
    """Return the default as it would be typed, or nothing."""
    has_default = entry.option.values and entry.default is not None
    return ",".join(map(str, as_list(entry.default))) if has_default else ""


def _with_default(entry: Parameter) -> str:
    return f"{entry.option.help} [default: {typed}]" if (typed := typed_default(entry)) else entry.option.help


def _check_props_stay(props: tuple[str, ...], options: Mapping[str, Any]) -> None:
    """The functions keep outputs from overwriting inputs, but know nothing of -props."""
    for name in OUTPUTS:
        for path in as_list(options.get(name) or ()):
            if os.path.exists(path) and any(os.path.samefile(path, other) for other in props):
                raise XbowError(f"The output {path} is also a file of -props. Give it a path of its own.")
