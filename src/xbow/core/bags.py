"""The output rows."""

from dataclasses import field, replace
from typing import Self

import polars as pl

from xbow.core.arrays import Ints, Matrix
from xbow.core.index import label_columns
from xbow.core.record import record


@record
class BagTable:
    """Bags as all of xbow passes them on. `xbow.Bags` adds what users call."""

    index: pl.DataFrame  # a row a bag; core/index.py has the columns
    values: Matrix  # (n_bags, n_columns), float32
    label_names: tuple[str, ...] = ()  # the heading that each label had in its source, if it had one
    meanings: pl.Series = field(default_factory=lambda: pl.Series([], dtype=pl.String))  # of each column, if known
    headings: tuple[str, ...] = ()  # of the values, if they are from a table that does not call them W(0), W(1)...
    fingerprint: str = ""  # of the model that made them, if known
    is_fitted_to_labels: bool = False  # the values were trained on these very labels

    def __len__(self) -> int:
        return len(self.index)

    @property
    def n_columns(self) -> int:
        return self.values.shape[1]

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, index=self.index[rows], values=self.values[rows])

    def with_labels(self, columns: list[str]) -> Self:
        """Keep these label columns only."""
        own = label_columns(self.index)
        names = [self.label_names[own.index(column)] for column in columns] if self.label_names else []
        return replace(self, index=self.index.drop(set(own) - set(columns)), label_names=tuple(names))


def value_headings(n_columns: int) -> list[str]:
    return [f"W({column})" for column in range(n_columns)]
