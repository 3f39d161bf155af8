"""The columns of an index: the table that says, for each name or bag, what is known of it beside its values.

name            Always there; null in a file of bags that has no names.
file            The input's place among the inputs, if there is an output for each.
time            A window's centre.
start, end      A segment's bounds.
label_0, ...    The labels. Null where the labels file has no row, and ? where the label is not known.
meta:HEADING    What a column says of the bag without being a label, such as its speaker.
prediction      The class that a harmonium predicts.
"""

from collections.abc import Sequence

import polars as pl

from xbow.core.labels import UNKNOWN

TIME_COLUMNS = ("time", "start", "end")
PREDICTION = "prediction"


def key_columns(index: pl.DataFrame) -> list[str]:
    """The columns that tell one name's bags from another's."""
    return [column for column in ("file", "name") if column in index.columns]


def time_columns(index: pl.DataFrame) -> list[str]:
    return [column for column in TIME_COLUMNS if column in index.columns]


def label_columns(index: pl.DataFrame) -> list[str]:
    return [column for column in index.columns if column.startswith("label_")]


def metadata_columns(index: pl.DataFrame) -> list[str]:
    return [column for column in index.columns if column.startswith("meta:")]


def metadata_column(heading: str) -> str:
    return f"meta:{heading.strip().lower()}"


def column_headed(index: pl.DataFrame, label_names: Sequence[str], heading: str) -> pl.Series | None:
    """Return the fact or the label with this heading, or the names. What is not known is null."""
    columns = {"meta:name": "name"} | dict(zip(map(metadata_column, label_names), label_columns(index), strict=False))
    column = (columns | {fact: fact for fact in metadata_columns(index)}).get(metadata_column(heading))
    return None if column is None else index[column].replace(UNKNOWN, None)


def label_headings(n_labels: int) -> list[str]:
    """The headings that labels have in the files that xbow writes, and in an input that gives them none."""
    return ["label"] if n_labels == 1 else [f"label_{number}" for number in range(n_labels)]


def has_names(index: pl.DataFrame) -> bool:
    return not index["name"].has_nulls()
