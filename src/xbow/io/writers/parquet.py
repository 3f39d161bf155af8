"""Bags as Parquet."""

import json
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl

from xbow.core import limits
from xbow.core.arrays import Matrix, to_dense
from xbow.core.bags import PREDICTION, BagBatches, label_columns, label_headings, time_columns, value_headings
from xbow.core.limits import check_bags
from xbow.io.notes import NOTES_KEY, notes_of
from xbow.io.writers.target import AddBags, Target

FEWEST_ROWS = 1000  # of a group, which has a fixed cost for each column
ROWS_A_ROOT = 18  # polars holds that cost to the end, and a few groups. Their sum is least at this times sqrt(n_rows)


@contextmanager
def write_parquet(file: IO[bytes], bags: BagBatches, target: Target) -> Iterator[AddBags]:
    with parquet_writer(file, notes_of(bags), ROWS_A_ROOT * math.isqrt(len(bags))) as write:
        yield lambda rows, values: write(as_data_frame(bags.index[rows], values))
        if not len(bags):
            write(as_data_frame(bags.index, np.zeros((0, bags.n_columns), np.float32)))


def as_data_frame(index: pl.DataFrame, values: Matrix) -> pl.DataFrame:
    """Return the name, the times, W(0), W(1)... and the labels."""
    check_bags(values.shape[0], values.shape[1], 8)
    labels = label_columns(index)
    table = pl.DataFrame(to_dense(values), value_headings(values.shape[1]), orient="row")
    after = [index[column].alias(name) for column, name in zip(labels, label_headings(len(labels)), strict=True)]
    predictions = [index[PREDICTION]] if PREDICTION in index else []
    return index.select("name", *time_columns(index)).hstack(table).hstack(after + predictions)


@contextmanager
def parquet_writer(
    file: IO[bytes], notes: Mapping[str, Any], fewest_rows: int = 0
) -> Iterator[Callable[[pl.DataFrame], None]]:
    """polars cannot add to a Parquet file, but it can stream one from other files. They go beside the output."""
    with tempfile.TemporaryDirectory(prefix=".xbow-", dir=os.path.dirname(file.name) or ".") as folder:
        parts: list[pl.LazyFrame] = []

        def write(rows: pl.DataFrame) -> None:
            if parts:  # the first stays in memory, since it is often the only one
                rows.write_ipc(path := os.path.join(folder, f"{len(parts)}.arrow"))
            parts.append(pl.scan_ipc(path, glob=False) if parts else rows.lazy())

        yield write
        table = pl.concat(parts)
        rows_a_block = limits.BLOCK_BYTES // (4 * len(table.collect_schema()))  # readers of frames unpack no more
        group_rows = max(rows_a_block, fewest_rows, FEWEST_ROWS)
        metadata = {NOTES_KEY: json.dumps(notes)} if notes else None
        try:
            table.sink_parquet(file, row_group_size=group_rows, metadata=metadata)
        except pl.exceptions.ComputeError as error:  # how polars reports a full disk
            raise OSError(str(error)) from error
