"""Some rows of a table in one form for all formats, so that the content of its columns can be judged."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from xbow.core.arrays import Floats
from xbow.core.cells import as_numbers
from xbow.core.record import record


@record
class Sample:
    columns: list[int]  # the table's columns that it has
    numbers: Floats  # (n_rows, len(columns)), float64, NaN where a cell is no number
    strings: dict[int, pl.Series]  # the cells of the first column and of those with words, if they are strings
    written: pl.Series | None = None  # of a CSV file: all cells as they are written, row after row

    def __len__(self) -> int:
        return len(self.numbers)

    @classmethod
    def of_cells(cls, cells: pl.Series, n_columns: int) -> "Sample":
        """Take the strings of whole rows, row after row. This costs little for each column of a wide table."""
        numbers = as_numbers(cells.str.replace(",", ".", literal=True))
        has_words = numbers.is_null().to_numpy().reshape(-1, n_columns).any(axis=0)
        wanted = sorted({0, *np.flatnonzero(has_words).tolist()})
        strings = {column: cells.gather_every(n_columns, column) for column in wanted}
        return cls(list(range(n_columns)), numbers.to_numpy().reshape(-1, n_columns), strings)

    @classmethod
    def of_columns(cls, columns: Mapping[int, pl.Series], n_rows: int) -> "Sample":
        numbers, strings = np.empty((n_rows, len(columns))), {}
        for place, (column, cells) in enumerate(columns.items()):
            parsed = as_numbers(cells)
            numbers[:, place] = parsed.to_numpy()
            if cells.dtype == pl.String and (parsed.has_nulls() or column == 0):
                strings[column] = cells.fill_null("")
        return cls(list(columns), numbers, strings)

    def take(self, columns: list[int]) -> "Sample":
        places = np.searchsorted(self.columns, columns)
        strings = {column: self.strings[column] for column in columns if column in self.strings}
        return Sample(columns, self.numbers[:, places], strings)

    def cells(self, column: int) -> pl.Series:
        """Return a column as strings if it has words, and otherwise as numbers."""
        return self.strings.get(column, pl.Series(self.numbers[:, self.columns.index(column)]))
