"""Cells: what frames are added up in. A cell is one stretch of one name's time."""

import numpy as np

from xbow.core.arrays import Ints
from xbow.core.frames import Frames, Roster
from xbow.core.record import record
from xbow.encode.spans import STRETCH_BITS, STRETCH_MASK, Ranges, Spans, cell_keys
from xbow.kernels.groups import join_rosters


@record
class Cells:
    roster: Roster
    keys: Ints  # (n_cells,), ascending

    def __len__(self) -> int:
        return len(self.keys)

    def of_bags(self, ranges: Ranges) -> tuple[Ints, Ints]:
        """Return each bag's first cell, and the one after its last."""
        firsts, stops = ranges.bounds()
        return self.keys.searchsorted(firsts), self.keys.searchsorted(stops)


def locate(block: Frames, spans: Spans) -> tuple[Cells, Ints]:
    """Return a block's cells, and the cell of each frame."""
    if not spans.needs_times:
        return Cells(block.roster(), np.arange(len(block.names)) << STRETCH_BITS), block.owners
    keys, rows = _distinct(cell_keys(block.owners, spans.stretches(block)))
    return Cells(block.roster(), keys), rows


def join_cells(blocks: list[Cells]) -> tuple[Cells, list[Ints]]:
    """Return the cells of all the blocks, and for each block the places of its own cells among them."""
    roster, owners = join_rosters([block.roster for block in blocks])
    n_cells, n_names = [len(block) for block in blocks], [len(block.roster) for block in blocks]
    first_names = np.repeat(np.cumsum(n_names) - n_names, n_cells)
    old = np.concatenate([block.keys for block in blocks])
    keys, places = _distinct(cell_keys(owners[first_names + (old >> STRETCH_BITS)], old & STRETCH_MASK))
    return Cells(roster, keys), np.split(places, np.cumsum(n_cells[:-1]))


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    steps = np.diff(keys, prepend=-1)
    if (steps < 0).any():
        return np.unique(keys, return_inverse=True)
    return keys[steps > 0], np.cumsum(steps > 0) - 1  # frames mostly come in order
