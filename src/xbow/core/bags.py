"""The output rows."""

from dataclasses import dataclass, replace

import polars as pl

from xbow.core.arrays import Ints, Matrix
from xbow.core.frames import label_columns

UNKNOWN = "?"  # the label of a bag whose class is not known


@dataclass(frozen=True)
class Bags:
    index: pl.DataFrame  # a row a bag: name, and where they apply file, time, label_0, label_1...
    values: Matrix  # (n_bags, n_columns), float32
    n_frames: int = 0  # how many frames were read
    words: list[Ints] | None = None  # if asked for: each codebook's nearest words, (n_frames, n_nearest)
    headings: tuple[str, ...] = ()  # of the values, if they were read from a table that names them

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: Ints | slice) -> "Bags":
        return replace(self, index=self.index[rows], values=self.values[rows])

    def labelled(self) -> "Bags":
        """Leave out the bags that the labels file does not list."""
        labels = label_columns(self.index)
        if not labels or not self.index[labels[0]].has_nulls():
            return self
        return self.take(self.index[labels[0]].is_not_null().arg_true().to_numpy())


def column_names(n_columns: int) -> list[str]:
    return [f"W({column})" for column in range(n_columns)]
