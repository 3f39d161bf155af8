"""Bags as Parquet."""

import json
from collections.abc import Mapping
from typing import IO, Any

import polars as pl

from xbow.core.arrays import to_dense
from xbow.core.bags import BagTable, value_headings
from xbow.core.index import PREDICTION, label_columns, label_headings, time_columns
from xbow.core.limits import check_bags
from xbow.formats.notes import NOTES_KEY, notes_of
from xbow.formats.writers.target import Target


def write_parquet(file: IO[bytes], bags: BagTable, target: Target) -> None:
    sink_parquet(file, as_data_frame(bags).lazy(), notes_of(bags))


def as_data_frame(bags: BagTable) -> pl.DataFrame:
    """Return the name, the times, W(0), W(1)... and the labels."""
    check_bags(len(bags), bags.n_columns, 8)
    index, labels = bags.index, label_columns(bags.index)
    values = pl.DataFrame(to_dense(bags.values), value_headings(bags.n_columns), orient="row")
    after = [index[column].alias(name) for column, name in zip(labels, label_headings(len(labels)), strict=True)]
    predictions = [index[PREDICTION]] if PREDICTION in index else []
    return index.select("name", *time_columns(index)).hstack(values).hstack(after + predictions)


def sink_parquet(file: IO[bytes], table: pl.LazyFrame, notes: Mapping[str, Any], group_rows: int | None = None) -> None:
    try:
        table.sink_parquet(file, row_group_size=group_rows, metadata={NOTES_KEY: json.dumps(notes)} if notes else None)
    except pl.exceptions.ComputeError as error:  # how polars reports a full disk
        raise OSError(str(error)) from error
