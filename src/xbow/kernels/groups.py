"""Grouping rows and adding them up."""

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Matrix, is_dense
from xbow.kernels.parallel import CACHE_BYTES, for_slices, slices

RANGES_AT_ONCE = 32


def factorise(table: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """Return the distinct rows in order of first appearance, and each row's place among them.

    >>> factorise(pl.DataFrame({"name": ["b", "a", "b"]}))[1].tolist()
    [0, 1, 0]
    """
    # Distinct hashes prove distinct rows, and sorting them is far faster than grouping.
    hashes = np.sort(table.hash_rows().to_numpy())
    if (hashes[1:] != hashes[:-1]).all():
        return table, np.arange(len(table))
    firsts = table.with_row_index("row").select(pl.col("row").min().over(table.columns)).to_series().to_numpy()
    is_first = firsts == np.arange(len(table))
    return table.filter(is_first), (np.cumsum(is_first) - 1)[firsts]


def sum_groups(rows: Floats, groups: Ints, n_groups: int) -> Floats:
    """Return the float64 sum of each group's rows, of shape (n_groups, n_columns)."""
    n_columns = rows.shape[1]
    sums = np.zeros(n_groups * n_columns)
    for part in slices(len(rows), 16 * n_columns, 8 * CACHE_BYTES):
        places = groups[part, None] * n_columns + np.arange(n_columns)
        np.add.at(sums, places.ravel(), rows[part].astype(np.float64).ravel())
    return sums.reshape(n_groups, n_columns)


def spread(starts: Ints, stops: Ints) -> Ints:
    """Join the ranges start:stop.

    >>> spread(np.array([0, 5]), np.array([2, 8])).tolist()
    [0, 1, 5, 6, 7]
    """
    lengths = stops - starts
    return np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def sum_ranges(rows: Matrix, starts: Ints, stops: Ints) -> Matrix:
    """Return the sum of rows[start:stop] for each range. Starts and stops ascend, and ranges may overlap.

    Differences of running totals would lose small weights beside large ones, and idf asks which sums are positive.
    Instead, neighbouring ranges share the sum of the rows that they all hold, and one product adds their edges.
    """
    if not is_dense(rows):
        from scipy.sparse import csr_array

        members = spread(starts, stops)
        offsets = np.concatenate([[0], np.cumsum(stops - starts)])
        return csr_array((np.ones(len(members), rows.dtype), members, offsets), (len(starts), rows.shape[0])) @ rows
    sums = np.empty((len(starts), rows.shape[1]), rows.dtype)

    def add(ranges: slice) -> None:
        for start in range(ranges.start, ranges.stop, RANGES_AT_ONCE):
            batch = slice(start, min(start + RANGES_AT_ONCE, ranges.stop))
            first, last = starts[batch], stops[batch]
            core = slice(first[-1], max(first[-1], last[0]))
            edges = np.concatenate([np.arange(first[0], core.start), np.arange(core.stop, last[-1])])
            inside = (first[:, None] <= edges) & (edges < last[:, None])
            np.add(inside.astype(rows.dtype) @ rows[edges], rows[core].sum(axis=0), out=sums[batch])

    for_slices(add, len(starts), rows.shape[1] * rows.itemsize)
    return sums
