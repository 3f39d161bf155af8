"""Showing what the library logs, and its progress, on standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from xbow.core import log

DELAY = 0.5  # seconds; shorter work shows no bar


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        wipe = "\r\x1b[K" if log.display.get() else ""  # a bar may be on this line
        kind = "warning: " if record.levelno >= logging.WARNING else ""
        with suppress(OSError):  # the work goes on if nobody listens
            click.echo(f"{wipe}xbow: {kind}{vars(record)['with_flags']}", err=True)


def _bar(steps: Iterable[Any], activity: str, total: int | None) -> Iterable[Any]:
    from tqdm import tqdm

    return tqdm(steps, activity, total, leave=False, delay=DELAY, unit=" steps")


@contextmanager
def console(*, quiet: bool) -> Iterator[None]:
    handler = _Lines()
    has_bars = not quiet and sys.stderr is not None and sys.stderr.isatty()
    log.LOGGER.setLevel(logging.WARNING if quiet else logging.INFO)
    log.LOGGER.addHandler(handler)
    try:
        with log.setting(log.display, _bar if has_bars else None):
            yield
    finally:
        log.LOGGER.removeHandler(handler)
        log.LOGGER.setLevel(logging.NOTSET)
