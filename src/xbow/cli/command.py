"""Commands built from dataclasses of options, with exact option names and help by topic."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import click

from xbow import __version__
from xbow.cli.console import console
from xbow.cli.tokens import read_tokens
from xbow.core.option import Option, as_list, check_options, option, options_of


@dataclass
class Running:
    """The options of every command."""

    props: tuple[str, ...] = option(
        (), "-props", "Running", "Read options from files of name = value lines. Later files win, and the command "
        "line wins over all.", "FILE", many=True,
    )  # fmt: skip
    threads: int | None = option(
        None, "-threads", "Running", "Threads to use. Without it, one for each core that the process may use.", "N",
        int, low=1, high=1024,
    )  # fmt: skip
    quiet: bool = option(False, "-quiet", "Running", "Print only warnings and errors.")


@dataclass(frozen=True)
class Call:
    """What a command's function gets beside its records."""

    given: Collection[str]  # the names of the options that the user gave
    running: Running


class Command(click.Command):
    """Calls `run` with an instance of each record, and a Call. Its docstring is the description in the help.

    `run` imports the library itself, so that help is instant and -threads is known before polars starts.
    `leading` names an option whose flag may be left out when its value comes first.
    """

    def __init__(
        self,
        run: Callable[..., None],
        records: Sequence[type],
        examples: str,
        without: Collection[str] = (),
        leading: str | None = None,
    ) -> None:
        self.run, self.records, self.examples = run, records, examples
        self.options = {
            name: (declared, default)
            for record in (*records, Running)
            for name, declared, default in options_of(record)
            if name not in without
        }
        parameters: list[click.Parameter] = [_parameter(name, declared) for name, (declared, _) in self.options.items()]
        super().__init__(None, {"help_option_names": ["-h", "--help"]}, params=parameters, help=run.__doc__)
        self.leading = self.options[leading][0] if leading else None
        self.options_metavar = f"{self.leading.values} [OPTIONS]" if self.leading else "[OPTIONS]"
        click.version_option(__version__, message="xbow %(version)s")(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.leading and args and not args[0].startswith("-"):
            args = [self.leading.flag, *args]
        tokens, ctx.obj = read_tokens(args or ["-h"], {name: declared for name, (declared, _) in self.options.items()})
        return super().parse_args(ctx, tokens)

    def invoke(self, ctx: click.Context) -> None:
        given = {
            name: _value(self.options[name][0], raw)
            for name, raw in ctx.params.items()
            if ctx.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        }
        *records, running = (
            record(**{name: given[name] for name, _, _ in options_of(record) if name in given})
            for record in (*self.records, Running)
        )
        for record in (*records, running):
            getattr(type(record), "check", check_options)(record)
        if running.threads:
            os.environ["POLARS_MAX_THREADS"] = str(running.threads)
        with console(quiet=running.quiet) as log:
            for warning in ctx.obj:
                log.warning(warning)
            import numpy  # noqa: F401 - its BLAS must be loaded before it can be limited

            from xbow.kernels.parallel import threads

            with threads(running.threads):
                self.run(*records, Call(given, running))

    def topics(self) -> dict[str, list[tuple[str, Option, str]]]:
        """Return each topic's options: the Python name, the Option, and the default as it would be typed."""
        topics: dict[str, list[tuple[str, Option, str]]] = {}
        for name, (declared, default) in self.options.items():
            typed = "" if default in (None, (), "") or not declared.values else str(default)
            topics.setdefault(declared.topic, []).append((name, declared, typed))
        return dict(sorted(topics.items(), key=lambda item: {"Output": 1, "Running": 2}.get(item[0], 0)))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for topic, options in self.topics().items():
            rows = [(usage(o), o.help + (f" [default: {default}]" if default else "")) for _, o, default in options]
            if topic == "Running":
                rows += [("-h, --help", "Show this help."), ("--version", "Show the version.")]
            with formatter.section(topic):
                formatter.write_dl(rows, col_max=24)
        with formatter.section("Examples"):
            formatter.write("".join(f"  {line.strip()}\n" for line in self.examples.strip().splitlines()))


def usage(declared: Option) -> str:
    return f"{declared.flag} {declared.values}{',...' * declared.listed}{' ...' * declared.many}".strip()


def _parameter(name: str, declared: Option) -> click.Option:
    if not declared.values:
        return click.Option([declared.flag, name], is_flag=True)
    return click.Option([declared.flag, name], nargs=len(declared.values.split()), multiple=declared.many)


def _value(declared: Option, raw: Any) -> Any:
    return declared.parse(as_list(raw)) if declared.values else raw
