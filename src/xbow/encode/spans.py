"""The ways to cut a name's frames into bags: not at all, into windows, or into the segments of a labels file.

The edges of all of a name's bags cut its time into stretches, numbered by how many edges lie before them. A bag is a
range of stretches, so each frame is counted once, however much the bags overlap.
"""

from typing import Protocol

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.frames import Frames, Roster
from xbow.core.record import record

STRETCH_BITS = 32
STRETCH_MASK = (1 << STRETCH_BITS) - 1


@record
class Ranges:
    """Which of one stream's frames each bag holds."""

    owners: Ints  # the bag's name, as its row in the stream's roster; -1 if the stream lacks it
    firsts: Ints  # its first stretch
    stops: Ints  # the one after its last
    is_own: Mask  # the stream would have this bag if it were alone

    def take(self, rows: Ints) -> "Ranges":
        return Ranges(self.owners[rows], self.firsts[rows], self.stops[rows], self.is_own[rows])

    def bounds(self) -> tuple[Ints, Ints]:
        """Return each bag's first cell and the one after its last, as keys."""
        return cell_keys(self.owners, self.firsts), cell_keys(self.owners, self.stops)


class Spans(Protocol):
    @property
    def needs_times(self) -> bool: ...

    def stretches(self, block: Frames) -> Ints:
        """Return the stretch of each frame."""

    def plan(self, roster: Roster) -> tuple[pl.DataFrame, Ranges]:
        """Return the index of the bags of these names, and their frames."""

    def are_within(self, index: pl.DataFrame, last_times: Floats) -> Mask:
        """Tell which of these bags there would be if their names' frames ended at these times."""


class Whole:
    """A bag for each name."""

    needs_times = False

    def stretches(self, block: Frames) -> Ints:
        return np.zeros(len(block), np.int64)

    def plan(self, roster: Roster) -> tuple[pl.DataFrame, Ranges]:
        zeros = np.zeros(len(roster), np.int64)
        return roster.names, Ranges(np.arange(len(roster)), zeros, zeros + 1, zeros == 0)

    def are_within(self, index: pl.DataFrame, last_times: Floats) -> Mask:
        return np.ones(len(index), bool)


def cell_keys(owners: Ints, stretches: Ints) -> Ints:
    """Number each pair of a name and a stretch, so that the numbers sort as the pairs do."""
    return owners.astype(np.int64) << STRETCH_BITS | stretches
