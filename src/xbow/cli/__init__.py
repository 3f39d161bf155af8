"""The command line, and the one place where errors become messages and exit codes."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from xbow.cli.command import Command
from xbow.core.errors import XbowError

# Each lives in the module of its name, which is imported only when it is asked for.
SUBCOMMANDS = ("sweep", "extract", "score", "inspect", "embed", "harmonium")


def find_command(name: str | None) -> Command:
    return import_module(f"xbow.cli.{name or 'main_job'}").command


def main(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code: 1 for bad input, 2 for bad usage, 130 if interrupted."""
    name = arguments[0] if arguments and arguments[0] in SUBCOMMANDS else None
    try:
        command = find_command(name)
        with command.make_context(f"xbow {name or ''}".strip(), list(arguments[bool(name) :])) as context:
            command.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        return _fail(error.format_message(), 2)
    except XbowError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError as error:
        return _fail(f"Out of memory. {error}. Use fewer words, a longer hop, -numTrain or part of the input.")
    except FloatingPointError:
        return _fail(
            "A scaled value is too large for float32. Check the input for outliers and the codebook's scaling."
        )
    except KeyboardInterrupt:
        return _fail("Interrupted. No output was changed.", 130)
    return 0


def _fail(message: str, code: int = 1) -> int:
    click.echo(f"xbow: error: {message}", err=True)
    return code


def start() -> NoReturn:
    """Run as a process of its own."""
    # Batch systems end jobs with these, and temporary files must go then too.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # xbow brings its own threads, and idle ones slow the start
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    code = 1
    atexit.register(lambda: _leave(code))  # registered first, so it runs after the libraries' own handlers
    sys.exit(code := main(sys.argv[1:]))


def _leave(code: int) -> None:
    """Skip taking numpy and polars apart, which is a twentieth of a short run."""
    with suppress(OSError):  # a closed pipe has been reported already
        sys.stdout.flush()
    os._exit(code)
