"""Lining up several files of bags as views of the same samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints, Matrix, side_by_side, to_dense, to_sparse
from xbow.core.bags import BagBatches, has_names, time_columns
from xbow.core.errors import XbowError, flag, shown
from xbow.core.limits import check_bags
from xbow.engine.plan import align_names, lacking_error, merged_metadata
from xbow.harmonium.model import Views

SAME_SAMPLES = "Give views of the same samples, with the names spelled alike."


def join_views(bags: Sequence[BagBatches], paths: Sequence[str], n_binary: int) -> tuple[pl.DataFrame, Views]:
    """Return the samples' index and values in the order of the first view with names. Binary views come first."""
    named = {path: own.index for path, own in zip(paths, bags, strict=True) if has_names(own.index)}
    orders = _orders(named)
    lead = next(iter(named), paths[0])
    first = bags[paths.index(lead)].index
    for path, own in zip(paths, bags, strict=True):
        if path not in named and path != lead:
            if len(own) != len(first) or orders:
                raise XbowError(
                    f"{path} has no names, so its {len(own):,} bags need the number and order that all other views "
                    f"have ({len(first):,} in {lead}). Write every view with {flag('-writeName')}."
                )
            log.warning(f"{path} has no names; matching its bags by their order")
    bags = [_ordered(own, orders[path]) if path in orders else own for path, own in zip(paths, bags, strict=True)]
    metadata = merged_metadata(first["name"], {path: own.index for path, own in zip(paths, bags, strict=True)})
    index = first.select("name", *time_columns(first)).hstack(list(metadata))
    values = [own.values for own in bags]
    for counts, path in zip(values[:n_binary], paths, strict=False):
        if counts.min() < 0:
            raise XbowError(
                f"{path} has negative values, so it holds no counts. Give it with {flag('-real')}, not "
                f"{flag('-binary')}."
            )
    views = as_views(values[:n_binary], values[n_binary:], len(index))
    return index, replace(views, headings=tuple(own.headings for own in bags))


def _ordered(bags: BagBatches, rows: Ints) -> BagBatches:
    return replace(bags, index=bags.index[rows], batches=[bags.values[rows]])


def as_views(binary: Sequence[Matrix], real: Sequence[Matrix], n_samples: int) -> Views:
    binary_widths, real_widths = (tuple(part.shape[1] for part in parts if part.shape[1]) for parts in (binary, real))
    check_bags(n_samples, sum(real_widths))
    none = np.empty((n_samples, 0), np.float32)
    return Views(
        side_by_side([to_sparse(none), *binary]), np.hstack([none, *map(to_dense, real)]), binary_widths, real_widths
    )


def _orders(indexes: Mapping[str, pl.DataFrame]) -> dict[str, Ints]:
    """Return the rows in the first view's order, for each view that has another. Names match as those of streams do."""
    distinct = {path: index["name"].unique(maintain_order=True) for path, index in indexes.items()}
    names, places = align_names(distinct)
    times = [column for column in ("time", "start", "end") if all(column in index for index in indexes.values())]
    keys = {}
    for path, index in indexes.items():
        if (places[path] < 0).any():
            raise lacking_error(path, names.filter(places[path] < 0), SAME_SAMPLES)
        spelled = index["name"].replace_strict(distinct[path].gather(places[path]), names)
        keys[path] = index.select(spelled, *(pl.col(column).cast(pl.Float32) for column in times))
    first = next(iter(keys), "")
    return {path: _order(keys[first], own, first, path) for path, own in keys.items() if not own.equals(keys[first])}


def _order(wanted: pl.DataFrame, own: pl.DataFrame, first: str, path: str) -> Ints:
    for table, other, has, lacks in ((wanted, own, first, path), (own, wanted, path, first)):
        if len(twice := table.filter(table.is_duplicated())):
            raise XbowError(
                f"{has} has {_bag(twice)} twice, so it cannot be matched with {lacks}. Write windows with "
                f"{flag('-writeTimeStamp')}, and give other bags a name each."
            )
        if len(alone := table.join(other, on=table.columns, how="anti", maintain_order="left")):
            raise XbowError(
                f"{has} has {_bag(alone)}, which {lacks} lacks ({len(alone):,} such bags). Make the views from inputs "
                f"of one length, or give both the same labels with {flag('-l')}."
            )
    return wanted.join(own.with_row_index("row"), on=own.columns, maintain_order="left")["row"].to_numpy()


def _bag(keys: pl.DataFrame) -> str:
    name, *times = keys.row(0)
    return shown(name) + (f" at {times[0]:g} s" if times else "")
