"""Showing what the library logs, and its progress, on standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from xbow.core import progress

DELAY = 0.5  # seconds; shorter work shows no bar


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        wipe = "\r\x1b[K" if progress.display.get() else ""  # a bar may be on this line
        click.echo(f"{wipe}xbow: {'warning: ' * (record.levelno >= logging.WARNING)}{record.getMessage()}", err=True)


def _bar(steps: Iterable[Any], activity: str, total: int | None) -> Iterable[Any]:
    from tqdm import tqdm

    return tqdm(steps, activity, total, leave=False, delay=DELAY, unit=" steps")


@contextmanager
def console(*, quiet: bool) -> Iterator[logging.Logger]:
    log, handler = logging.getLogger("xbow"), _Lines()
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.addHandler(handler)
    token = progress.display.set(_bar if sys.stderr.isatty() and not quiet else None)
    try:
        yield log
    finally:
        progress.display.reset(token)
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
