"""Lining up several files of bags as views of the same samples."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from xbow.core.arrays import Ints, Matrix, to_dense
from xbow.core.bags import UNKNOWN, Bags
from xbow.core.errors import XbowError, shown
from xbow.core.frames import label_columns
from xbow.core.limits import check_bags
from xbow.harmonium.model import Views

log = logging.getLogger(__name__)


def join_views(bags: Sequence[Bags], paths: Sequence[str], n_binary: int) -> tuple[pl.DataFrame, Views]:
    """Return the samples' index and values in the order of the first view with names. Binary views come first."""
    named = [place for place, part in enumerate(bags) if not part.index["name"].has_nulls()]
    first = named[0] if named else 0
    orders = {place: _match(bags[first].index, bags[place].index, paths[first], paths[place]) for place in named[1:]}
    for place, (part, path) in enumerate(zip(bags, paths, strict=True)):
        if place not in named and place != first:
            if len(part) != len(bags[first]) or any(order is not None for order in orders.values()):
                raise XbowError(
                    f"{path} has no names, so its {len(part):,} bags need the number and order that all other views "
                    f"have ({len(bags[first]):,} in {paths[first]}). Write every view with -writeName."
                )
            log.warning(f"{path} has no names; matching its bags by their order")
    bags = [part if (order := orders.get(place)) is None else part.take(order) for place, part in enumerate(bags)]
    index = bags[first].index.drop(label_columns(bags[first].index)).with_columns(_labels(bags, paths))
    values = [part.values for part in bags]
    for part, path in zip(values[:n_binary], paths, strict=False):
        if part.min() < 0:
            raise XbowError(f"{path} has negative values, so it holds no counts. Give it with -real, not -binary.")
    views = side_by_side(values[:n_binary], values[n_binary:], len(index))
    return index, replace(views, headings=tuple(part.headings for part in bags))


def side_by_side(binary: Sequence[Matrix], real: Sequence[Matrix], n_samples: int) -> Views:
    binary_widths, real_widths = (tuple(part.shape[1] for part in parts if part.shape[1]) for parts in (binary, real))
    check_bags(n_samples, sum(real_widths))
    none = np.empty((n_samples, 0), np.float32)
    joined = hstack([csr_array(part) for part in (none, *binary)], "csr")
    return Views(joined, np.hstack([none, *map(to_dense, real)]), binary_widths, real_widths)


def _match(wanted: pl.DataFrame, own: pl.DataFrame, first: str, path: str) -> Ints | None:
    """Return the rows of `own` in the wanted order, or None if they are in it."""
    keys = ["name", "time"] if "time" in wanted and "time" in own else ["name"]
    if wanted[keys].equals(own[keys]):
        return None
    for table, other, has, lacks in ((wanted, own, first, path), (own, wanted, path, first)):
        if len(alone := table.join(other, on=keys, how="anti", maintain_order="left")):
            raise XbowError(
                f"{has} has {_bag(alone[keys])}, which {lacks} lacks ({len(alone):,} such bags). Give views of the "
                "same samples, with the names spelled alike."
            )
        if len(twice := table[keys].filter(table[keys].is_duplicated())):
            raise XbowError(
                f"{has} has {_bag(twice)} twice, so it cannot be matched with {lacks}. Write windows with "
                "-writeTimeStamp, and give other bags a name each."
            )
    return wanted[keys].join(own[keys].with_row_index("row"), on=keys, maintain_order="left")["row"].to_numpy()


def _bag(keys: pl.DataFrame) -> str:
    return shown(keys["name"][0]) + (f" at {keys['time'][0]:g} s" if "time" in keys else "")


def _labels(bags: Sequence[Bags], paths: Sequence[str]) -> list[pl.Series]:
    """Take each label from whichever view has it. Views that contradict each other are not of the same samples."""
    labels: dict[str, pl.Series] = {}
    for part, path in zip(bags, paths, strict=True):
        for column in label_columns(part.index):
            own = part.index[column].replace(UNKNOWN, None)
            known = labels.get(column, own)
            if len(wrong := (known != own).arg_true()):
                row = wrong[0]
                raise XbowError(
                    f"{path}: the bag {shown(part.index['name'][row] or row + 1)} has the label {shown(own[row])}, "
                    f"and {shown(known[row])} in an earlier view. Mend one of them, or give the labels with -l."
                )
            labels[column] = known.fill_null(own)
    return list(labels.values())
