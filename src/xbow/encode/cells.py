"""Cells: what frames are added up in. A cell is a name or, with windows, a segment of a name's time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames, key_columns, label_columns
from xbow.core.limits import check_bags, check_memory
from xbow.encode.windows import Windows
from xbow.kernels.groups import factorise, spread

SEGMENT_BITS = 32
SEGMENT_MASK = (1 << SEGMENT_BITS) - 1


@dataclass(frozen=True)
class Cells:
    origin: str
    names: pl.DataFrame  # as in Frames
    last_times: Floats  # (n_names,), zero without windows
    keys: Ints  # (n_cells,), ascending: a row of names in the high bits, a segment in the low ones

    def __len__(self) -> int:
        return len(self.keys)


def locate(block: Frames, windows: Windows | None) -> tuple[Cells, Ints]:
    """Return a block's cells, and the cell of each frame."""
    if windows is None:
        owners = np.arange(len(block.names))
        return Cells(block.origin, block.names, np.zeros(len(owners), np.float32), owners << SEGMENT_BITS), block.owners
    assert block.times is not None
    last_times = _last_times(block, windows)
    keys, rows = _distinct(block.owners.astype(np.int64) << SEGMENT_BITS | windows.segments(block.times))
    return Cells(block.origin, block.names, last_times, keys), rows


def audible_rows(block: Frames, cells: Cells, rows: Ints) -> Ints:
    """Move the silent frames to the row after the last cell, which is in no bag."""
    return rows if block.audible is None else np.where(block.audible, rows, len(cells))


def check_windows(windows: Windows, n_columns: int, block: Frames) -> Frames:
    """Pass a block on, unless its windows alone are past a limit. Learning should not come before that refusal."""
    check_bags(int(_last_times(block, windows).sum(dtype=np.float64) / windows.hop), n_columns)
    return block


def _last_times(block: Frames, windows: Windows) -> Floats:
    assert block.times is not None
    last_times = np.zeros(len(block.names), np.float32)
    np.maximum.at(last_times, block.owners, block.times)
    if len(block):
        latest = int(last_times.argmax())
        windows.check(float(last_times[latest]), f"{block.origin}, name {shown(block.names['name'][latest])}")
    return last_times


def join_cells(blocks: list[Cells]) -> tuple[Cells, list[Ints]]:
    """Return the cells of all the blocks, and for each block the places of its own cells among them."""
    names, owners = factorise(pl.concat([block.names for block in blocks]))
    last_times = np.zeros(len(names), np.float32)
    np.maximum.at(last_times, owners, np.concatenate([block.last_times for block in blocks]))
    offsets = np.repeat(np.cumsum([0] + [len(block.names) for block in blocks[:-1]]), [len(b) for b in blocks])
    old = np.concatenate([block.keys for block in blocks])
    keys, places = _distinct(owners[offsets + (old >> SEGMENT_BITS)] << SEGMENT_BITS | old & SEGMENT_MASK)
    origin = blocks[0].origin + ("" if blocks[0].origin == blocks[-1].origin else " and the other inputs")
    return Cells(origin, names, last_times, keys), np.split(places, np.cumsum([len(block) for block in blocks[:-1]]))


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    steps = np.diff(keys, prepend=-1)
    if (steps < 0).any():
        return np.unique(keys, return_inverse=True)
    return keys[steps > 0], np.cumsum(steps > 0) - 1  # frames mostly come in order


def plan_bags(cells: Cells, windows: Windows | None) -> tuple[pl.DataFrame, Ints, Ints]:
    """Return the bags' index, and each bag's cells as a range: start, stop."""
    names = cells.names
    if label_columns(names) and len(factorise(names.select(key_columns(names)))[0]) < len(names):
        raise _two_labels(cells)
    if windows is None:
        return names, np.arange(len(names)), np.arange(1, len(names) + 1)
    counts = windows.count(cells.last_times)
    check_memory(100 * counts.sum(), f"{cells.origin}: {counts.sum():,} windows", "Use a longer hop.")
    owners, numbers = np.repeat(np.arange(len(names)), counts), spread(np.zeros_like(counts), counts)
    starts, stops = (
        cells.keys.searchsorted(owners << SEGMENT_BITS | segments[numbers]) for segments in windows.ranges(counts.max())
    )
    return names[owners].with_columns(time=pl.Series(np.round(numbers * windows.hop, 9))), starts, stops


def _two_labels(cells: Cells) -> XbowError:
    twice = cells.names.filter(pl.struct(key_columns(cells.names)).is_duplicated())
    name = twice["name"][0]
    first, second = (";".join(row) for row in twice.filter(name=name).select(label_columns(twice)).rows()[:2])
    return XbowError(
        f"{cells.origin}: the frames of {shown(name)} have two labels, {shown(first)} and {shown(second)}. "
        "Give each bag its own name in a name column, or give each name one label with -l."
    )
