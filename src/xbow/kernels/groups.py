"""Rows by group and by range, and rows that are computed only when they are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask, Matrix, Sparse
from xbow.core.frames import RecordingIndex
from xbow.kernels.parallel import CACHE_BYTES, for_slices, imap, slices


@dataclass(eq=False)
class LazyRows:
    """Stands in for an array of `shape` that is only read by rows. `read` must return a new array."""

    shape: tuple[int, ...]
    read: Callable[[slice | Ints], Floats]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Ints) -> Floats:
        return self.read(rows)


RowSource: TypeAlias = Floats | LazyRows


def gathered(rows: RowSource, indexes: Ints) -> Floats:
    """Return rows[indexes], for indexes of any shape."""
    if isinstance(rows, np.ndarray) and rows.flags.c_contiguous:  # `take` is faster, but would first copy any other
        return rows.take(indexes, axis=0)
    return rows[indexes.ravel()].reshape(*indexes.shape, rows.shape[1])


def subset(rows: RowSource, indexes: Ints) -> LazyRows:
    """Stand in for rows[indexes]."""
    return LazyRows((len(indexes), rows.shape[1]), lambda part: gathered(rows, indexes[part]))


def divided(rows: RowSource, divisors: Floats) -> LazyRows:
    """Stand in for rows / divisors."""
    return LazyRows(rows.shape, lambda part: rows[part] / divisors)


TILES_A_GROUP = 3  # a group's last tile is half empty on average, so this wastes a sixth


class Tiles:
    """Each tile has `size` rows of one group. `groups` has each tile's group, in ascending order.

    >>> Tiles(np.array([1, 0, 1, 1]), n_groups=2, least=2, most=2).rows(slice(None))[0].tolist()
    [[1, 1], [0, 2], [3, 3]]
    """

    def __init__(self, groups: Ints, n_groups: int, *, least: int, most: int) -> None:
        self.size = max(least, min(len(groups) // (TILES_A_GROUP * n_groups), most))
        self.order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")  # short types sort faster
        counts = np.bincount(groups, minlength=n_groups)
        n_tiles = -(-counts // self.size)
        self.groups = np.repeat(np.arange(n_groups), n_tiles)
        self.stops = np.cumsum(counts)[self.groups]
        n_earlier = np.arange(len(self.groups)) - self.groups.searchsorted(self.groups)
        self.starts = self.stops - counts[self.groups] + self.size * n_earlier

    def __len__(self) -> int:
        return len(self.groups)

    def rows(self, tiles: slice) -> tuple[Ints, Mask]:
        """Return the row numbers (n_tiles, size), and which of them only repeat a group's last row to fill its tile."""
        places = self.starts[tiles, None] + np.arange(self.size)
        lasts = self.stops[tiles, None] - 1
        return self.order[np.minimum(places, lasts)], places > lasts


T = TypeVar("T")

RANGES_AT_ONCE = 32
MERGE_ROWS = 2_000_000
OTHER_INPUTS = " and the other inputs"
WIDE_ROW, LARGE_GROUP = 32, 6  # with fewer columns, or fewer rows in the average group, tiles do not pay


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


def distinct(values: Ints) -> Ints:
    """Return what np.unique does, which is many times slower where most values differ.

    >>> distinct(np.array([3, 1, 3])).tolist()
    [1, 3]
    """
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0]


def sum_groups(rows: RowSource, groups: Ints, n_groups: int) -> Floats:
    """Return the float64 sum of each group's rows, of shape (n_groups, n_columns)."""
    n_rows, n_columns = rows.shape
    sums = np.zeros((n_groups, n_columns))

    def scatter(values: Floats, owners: Ints) -> None:
        places = owners[:, None] * n_columns + np.arange(n_columns)
        np.add.at(sums.ravel(), places.ravel(), values.astype(np.float64, copy=False).ravel())

    # Scattering is slow and keeps to one thread, so rows are first added up in tiles where there is enough to add.
    if n_columns < WIDE_ROW or n_rows < LARGE_GROUP * n_groups or n_rows * n_columns < CACHE_BYTES / 4:
        for part in slices(n_rows, 16 * n_columns, 2 * CACHE_BYTES):
            scatter(rows[part], groups[part])
        return sums

    tiles = Tiles(groups, n_groups, least=LARGE_GROUP, most=128)

    def add(part: slice) -> Floats:
        members, is_filler = tiles.rows(part)
        values = gathered(rows, members)
        values[is_filler] = 0
        return values.sum(axis=1, dtype=np.float64)

    parts = slices(len(tiles), 4 * tiles.size * n_columns, 4 * CACHE_BYTES)
    for part, totals in zip(parts, imap(add, parts), strict=True):
        scatter(totals, tiles.groups[part])
    return sums


def members_of(groups: Ints) -> Iterator[tuple[int, Ints | slice]]:
    """Yield each group with its rows, as a slice if they follow each other."""
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []:
        yield int(groups[rows[0]]), slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows


def spread(starts: Ints, stops: Ints) -> Ints:
    """Join the ranges start:stop.

    >>> spread(np.array([0, 5]), np.array([2, 8])).tolist()
    [0, 1, 5, 6, 7]
    """
    lengths = stops - starts
    return np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def run_starts(cells: pl.Series) -> Mask:
    """Tell for each cell whether it differs from the one before it.

    >>> run_starts(pl.Series(["a", "a", "b"])).tolist()
    [True, False, True]
    """
    starts = np.ones(len(cells), bool)
    starts[1:] = cells[1:].ne_missing(cells[:-1]).to_numpy()
    return starts


def places_in_groups(groups: Ints) -> Ints:
    """Return how many earlier rows each row's group has.

    >>> places_in_groups(np.array([0, 1, 0, 0])).tolist()
    [0, 0, 1, 2]
    """
    sizes = np.bincount(groups)
    places = np.empty(len(groups), np.int64)
    places[np.argsort(groups, kind="stable")] = spread(np.zeros_like(sizes), sizes)
    return places


def join_indexes(indexes: Sequence[RecordingIndex]) -> tuple[RecordingIndex, Ints]:
    """Return one index for all, and the place in it of each of their names, index after index."""
    if len(indexes) == 1:
        return indexes[0], np.arange(len(indexes[0]))
    names, places = factorise(pl.concat([index.names for index in indexes]))
    last_times = np.zeros(len(names), np.float32)
    np.maximum.at(last_times, places, np.concatenate([index.last_times for index in indexes]))
    first_times = np.full(len(names), np.inf, np.float32)
    np.minimum.at(first_times, places, np.concatenate([index.first_times for index in indexes]))
    origin = indexes[0].origin.removesuffix(OTHER_INPUTS)
    return RecordingIndex(
        origin if indexes[-1].origin == origin else origin + OTHER_INPUTS, names, first_times, last_times
    ), places


class Pile(Generic[T]):
    """Collects partial results and merges them now and then, so that memory follows the result and not the input."""

    def __init__(self, merge: Callable[[list[T]], T], size: Callable[[T], int], least_merged: int) -> None:
        self.merge = merge
        self.size = size
        self.least_merged = least_merged
        self.items: list[T] = []
        self.merged_size = self.new_size = 0

    def add(self, item: T) -> None:
        self.items.append(item)
        self.new_size += self.size(item)
        if self.new_size > max(self.least_merged, self.merged_size):
            self.total()

    def total(self) -> T:
        """Merge all that has been added, which is at least one item."""
        if len(self.items) > 1:
            self.items = [self.merge(self.items)]
        self.merged_size = self.size(self.items[0])
        self.new_size = 0
        return self.items[0]


def add_counts(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Add up tables of `key` and `count`, in memory that grows with the distinct keys only."""
    pile = Pile[pl.DataFrame](lambda pending: pl.concat(pending).group_by("key").sum(), len, MERGE_ROWS)
    for table in tables:
        pile.add(table)
    return pile.total()


def sum_ranges(rows: Matrix, starts: Ints, stops: Ints) -> Matrix:
    """Return the sum of rows[start:stop] for each range, as a new matrix. Ranges may overlap or be empty.

    Differences of running totals would lose small weights beside large ones, and idf asks which sums are positive.
    Instead, neighbouring ranges share the sum of the rows that they all hold, and one product adds their edges.
    """
    if not isinstance(rows, np.ndarray):
        return _sum_sparse_ranges(rows, starts, stops)
    sums = np.zeros((len(starts), rows.shape[1]), rows.dtype)
    filled = np.flatnonzero(stops > starts)
    if (stops - starts).max(initial=0) <= 1:
        sums[filled] = rows[starts[filled]]
        return sums
    order = filled[np.argsort(starts[filled], kind="stable")]

    def add(part: slice) -> None:
        for offset in range(part.start, part.stop, RANGES_AT_ONCE):
            batch = order[offset : min(offset + RANGES_AT_ONCE, part.stop)]
            first = starts[batch]
            last = stops[batch]
            core = slice(first[-1], max(first[-1], last.min()))
            edges = np.concatenate([np.arange(first[0], core.start), np.arange(core.stop, last.max())])
            inside = (first[:, None] <= edges) & (edges < last[:, None])
            sums[batch] = inside.astype(rows.dtype) @ rows[edges] + rows[core].sum(axis=0)

    for_slices(add, len(order), rows.shape[1] * rows.itemsize)
    return sums


def _sum_sparse_ranges(rows: Sparse, starts: Ints, stops: Ints) -> Sparse:
    from scipy.sparse import csr_array

    members = spread(starts, stops)
    offsets = np.concatenate([[0], np.cumsum(stops - starts)])
    return csr_array((np.ones(len(members), rows.dtype), members, offsets), (len(starts), rows.shape[0])) @ rows
