"""Writing a stream of data frames, such as frames, units or predictions, as one Parquet or CSV file."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, TypeAlias

import polars as pl

from xbow.core import limits
from xbow.core.errors import XbowError
from xbow.io.paths import STANDARD
from xbow.io.staging import Staging
from xbow.io.writers.csv import quoted_if_needed
from xbow.io.writers.parquet import parquet_writer

Add: TypeAlias = Callable[[pl.DataFrame], None]

UNIT_SEPARATOR = "\x1f"


def table_format(path: str) -> str:
    kind = ".csv" if path == STANDARD else os.path.splitext(path)[1].lower()
    if kind not in (".parquet", ".csv"):
        raise XbowError(f"{path}: unknown format for this table. End the name in .parquet or .csv.")
    return kind


@contextmanager
def table_writer(
    staging: Staging, path: str, notes: Mapping[str, Any] | None = None, separator: str = ";"
) -> Iterator[Add]:
    """Yield the function that adds rows. It must be called at least once, if with no rows."""
    is_csv = table_format(path) == ".csv"
    with (
        staging.open(path) as file,
        _csv_writer(file, separator) if is_csv else parquet_writer(file, notes or {}) as write,
    ):
        pending: list[pl.DataFrame] = []

        def flush() -> None:
            write(pl.concat(pending).rechunk())
            pending.clear()

        def add(rows: pl.DataFrame) -> None:
            pending.append(rows)  # each write has a fixed cost
            if sum(part.estimated_size() for part in pending) > limits.BLOCK_BYTES:
                flush()

        yield add
        if pending:
            flush()


@contextmanager
def _csv_writer(file: IO[bytes], separator: str) -> Iterator[Add]:
    quote = partial(quoted_if_needed, separator)
    n_written = 0

    def write(rows: pl.DataFrame) -> None:
        nonlocal n_written
        if not n_written:
            file.write(f"{separator.join(quote(pl.Series(rows.columns)))}\n".encode())
        guarded = rows.with_columns(quote(cells) for cells in rows if cells.dtype == pl.String)
        mark = separator if len(separator) == 1 else UNIT_SEPARATOR  # polars takes one character
        text = guarded.write_csv(separator=mark, include_header=False, quote_style="never")
        file.write(text.replace(mark, separator).encode())
        n_written += 1

    yield write
