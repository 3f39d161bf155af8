"""Bags, and their index: the table that says, for each recording or bag, what is known of it beside its values.

name            Always there; null in a file of bags that has no names.
file            The input's place among the inputs, if there is an output for each.
time            A window's centre.
start, end      A segment's bounds.
label_0, ...    The labels. Null where the labels file has no row, and ? where the label is not known.
meta:HEADING    What a column says of the bag without being a label, such as its speaker.
prediction      The class that a harmonium predicts.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
import polars as pl

from xbow.core.arrays import Matrix, stacked, to_dense
from xbow.core.labels import UNKNOWN, LabelColumn
from xbow.core.limits import check_bags

TIME_COLUMNS = ("time", "start", "end")
PREDICTION = "prediction"
GIVEN_GROUPS = "group"  # the heading of groups that are given as values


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


def column_headed(index: pl.DataFrame, labels: Sequence[LabelColumn], heading: str) -> pl.Series | None:
    """Return the metadata or the label with this heading, or the names. What is not known is null."""
    columns = {metadata_column(label.heading): own for label, own in zip(labels, label_columns(index), strict=False)}
    columns |= {own: own for own in metadata_columns(index)}
    column = ({"meta:name": "name"} | columns).get(metadata_column(heading))
    return None if column is None else index[column].replace(UNKNOWN, None)


def label_headings(n_labels: int) -> list[str]:
    """The headings that labels have in the files that xbow writes, and in an input that gives them none."""
    return ["label"] if n_labels == 1 else [f"label_{number}" for number in range(n_labels)]


def has_names(index: pl.DataFrame) -> bool:
    return not index["name"].has_nulls()


@dataclass(eq=False, repr=False)
class BagBatches:
    """Bags as all of xbow passes them on. `xbow.Bags` adds what users call."""

    index: pl.DataFrame  # a row a bag
    n_columns: int
    batches: Iterable[Matrix]  # of float32 values, in order. If they are made as they are drawn, they can be drawn once
    label_columns: tuple[LabelColumn, ...] = ()  # empty if nothing is known of them
    meanings: pl.Series = field(default_factory=lambda: pl.Series([], dtype=pl.String))  # of each column, if known
    fingerprint: str = ""  # of the model that made them, if known
    headings: tuple[str, ...] = ()  # of the values, if they are from a table that does not call them W(0), W(1)...
    is_fitted_to_labels: bool = False  # the values were trained on these very labels

    @classmethod
    def of(cls, index: pl.DataFrame, values: Matrix, **about: Any) -> Self:
        return cls(index, values.shape[1], [values], **about)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def shape_in_words(self) -> str:
        return f"{len(self):,} bags of {self.n_columns:,} columns"

    @property
    def values(self) -> Matrix:
        """All values, of shape (n_bags, n_columns), which are then held."""
        values = collected(self.batches, len(self))
        self.batches = [values]
        return values

    def with_values(self, values: Matrix, headings: tuple[str, ...]) -> Self:
        return replace(self, n_columns=values.shape[1], batches=[values], headings=headings)

    def with_labels(self, columns: list[str]) -> Self:
        """Keep these label columns only."""
        own = label_columns(self.index)
        labels = [self.label_columns[own.index(column)] for column in columns] if self.label_columns else []
        return replace(self, index=self.index.drop(set(own) - set(columns)), label_columns=tuple(labels))

    def with_rows(self) -> Iterator[tuple[slice, Matrix]]:
        """Yield each batch with its rows of the index."""
        start = 0
        for values in self.batches:
            yield slice(start, start + values.shape[0]), values
            start += values.shape[0]

    def split(self, sizes: Sequence[int]) -> Iterator[Self]:
        """Yield consecutive parts. The batches of each must be drawn before the next part is."""
        source = iter(self.batches)
        left_over = list[Matrix]()

        def batches(n_wanted: int) -> Iterator[Matrix]:
            while n_wanted:
                values = left_over.pop() if left_over else next(source)
                if values.shape[0] > n_wanted:
                    left_over.append(values[n_wanted:])
                yield values[:n_wanted]
                n_wanted -= min(n_wanted, values.shape[0])

        for stop, size in zip(accumulate(sizes), sizes, strict=True):
            yield replace(self, index=self.index[stop - size : stop], batches=batches(size))
        deque(source, maxlen=0)  # their maker has warnings to give at the end


def collected(batches: Iterable[Matrix], n_bags: int) -> Matrix:
    """Return all batches as one matrix. Dense ones are not held twice."""
    rest = iter(batches)
    first = next(rest)
    if first.shape[0] == n_bags or not isinstance(first, np.ndarray):
        others = list(rest)
        return stacked([first, *others]) if others else first
    check_bags(n_bags, first.shape[1])
    values = np.empty((n_bags, first.shape[1]), np.float32)
    start = 0
    for batch in chain([first], rest):
        values[start : start + batch.shape[0]] = to_dense(batch)
        start += batch.shape[0]
    return values


def value_headings(n_columns: int) -> list[str]:
    return [f"W({column})" for column in range(n_columns)]
