"""Rows that are computed when they are read, so that a changed copy of a large array need not be held."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.record import record


@record
class LazyRows:
    """Stands in for an array of `shape` that is only read by rows. `read` must return a new array."""

    shape: tuple[int, ...]
    read: Callable[[slice | Ints], Floats]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Ints) -> Floats:
        return self.read(rows)


Rows: TypeAlias = Floats | LazyRows


def gathered(rows: Rows, indexes: Ints) -> Floats:
    """Return rows[indexes], for indexes of any shape."""
    if isinstance(rows, np.ndarray) and rows.flags.c_contiguous:  # `take` is faster, but would first copy any other
        return rows.take(indexes, axis=0)
    return rows[indexes.ravel()].reshape(*indexes.shape, rows.shape[1])


def subset(rows: Rows, indexes: Ints) -> LazyRows:
    """Stand in for rows[indexes]."""
    return LazyRows((len(indexes), rows.shape[1]), lambda part: gathered(rows, indexes[part]))


def divided(rows: Rows, divisors: Floats) -> LazyRows:
    """Stand in for rows / divisors."""
    return LazyRows(rows.shape, lambda part: rows[part] / divisors)
