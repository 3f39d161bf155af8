"""The command line, and the one place where errors become messages and exit codes."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from xbow.cli.commands import COMMANDS
from xbow.core.errors import XbowError

MAIN_JOB = "bag"


class Commands(click.Group):
    """A line that starts with no command's name is the main job's."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return COMMANDS[cmd_name]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args and args[0] in COMMANDS else [MAIN_JOB, *args])


def main(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code: 1 for bad input, 2 for bad usage, 130 if interrupted."""
    commands = Commands(add_help_option=False)
    try:
        with commands.make_context("xbow", list(arguments)) as context:
            commands.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        return _fail(error.format_message(), 2)
    except XbowError as error:
        return _fail(error.message)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError as error:
        return _fail(f"Out of memory. {error}. Use fewer words, a longer hop, -numTrain or part of the input.")
    except KeyboardInterrupt:
        return _fail("Interrupted. No output was changed.", 130)
    return 0


def _fail(message: str, code: int = 1) -> int:
    with suppress(OSError):
        click.echo(f"xbow: error: {message}", err=True)
    return code


def start() -> NoReturn:
    """Run as a process of its own."""
    # Batch systems end jobs with these, and temporary files must go then too.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    # A closed standard stream leaves its number free, and a library's messages would land in the file that gets it.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # xbow brings its own threads, and idle ones slow the start
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    code = 1
    atexit.register(lambda: _leave(code))  # registered first, so it runs after the libraries' own handlers
    sys.exit(code := main(sys.argv[1:]))


def _leave(code: int) -> None:
    """Skip taking numpy and polars apart, which is a twentieth of a short run."""
    with suppress(OSError, AttributeError):  # a closed pipe has been reported already
        sys.stdout.flush()
    os._exit(code)
