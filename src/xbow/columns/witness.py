"""All that has been seen of an input's columns: its first rows, and whatever later rows have added."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from xbow.columns.choice import ROW, Naming
from xbow.columns.column import Column, columns_of
from xbow.columns.evidence import Evidence, Observed, observe
from xbow.formats.readers.sample import Sample
from xbow.formats.readers.table import Table
from xbow.kernels.groups import factorise


class Witness:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.first: dict[Naming, list[Column]] = {}  # the first rows, under each naming that has been tried
        self.current: dict[Naming, list[Column]] = {}
        self.later: dict[int, Column] = {}
        self.later_in_bags: dict[Naming, dict[int, Column]] = {}

    @cached_property
    def sample(self) -> Sample:
        return self.table.sample()

    @cached_property
    def _observed(self) -> Observed:
        return observe(self.sample, np.zeros(len(self.sample), int))

    def columns(self, naming: Naming = (ROW,)) -> list[Column]:
        """Return every column. What it does within bags is known from later rows only if they were named this way."""
        if naming not in self.first:
            self.first[naming] = self._first_columns(naming)
        in_bags = self.later_in_bags.get(naming, {})
        if naming not in self.current:
            self.current[naming] = [in_bags.get(column.place) or self._updated(column) for column in self.first[naming]]
        return self.current[naming]

    def add(self, evidence: Evidence, naming: Naming) -> bool:
        """Take the evidence of the input's rows from the first on, unless it is known. Tell whether it was news."""
        n_rows, in_bags = evidence.stretch.n_rows, self.later_in_bags.get(naming, {})
        n_known = min(in_bags[column].n_rows if column in in_bags else len(self.sample) for column in evidence.columns)
        if n_rows <= n_known:
            return False
        columns = columns_of(evidence, self.table.head)
        self.current.clear()
        self.later |= columns
        self.later_in_bags[naming] = in_bags | columns
        return True

    def _updated(self, column: Column) -> Column:
        later = self.later.get(column.place)
        return replace(later, moves=column.moves, n_steps=column.n_steps) if later else column

    def _first_columns(self, naming: Naming) -> list[Column]:
        sample = self.sample
        names = pl.DataFrame({str(part): sample.cells(part) for part in naming if isinstance(part, int)})
        bags = None if ROW in naming else factorise(names)[1] if names.width else np.zeros(len(sample), int)
        return list(columns_of(self._observed.in_bags(bags), self.table.head).values())
