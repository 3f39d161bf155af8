"""From bags back to frames: what each frame of a kept corpus takes from the bags that hold it."""

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.frames import Frames, Roster
from xbow.core.index import key_columns
from xbow.core.record import record
from xbow.encode.spans import STRETCH_BITS, Ranges, Spans, cell_keys
from xbow.kernels.groups import distinct, spread


class Locator:
    """Finds the cell of a block's frames among those of the whole corpus."""

    def __init__(self, roster: Roster, spans: Spans) -> None:
        self.spans, self.lookup = spans, pl.Enum(_one_key(roster.names))

    def keys(self, block: Frames) -> Ints:
        owners = _one_key(block.names).cast(self.lookup).to_physical().to_numpy()
        return cell_keys(owners[block.owners], self.spans.stretches(block))


@record
class Marks:
    """A number for each frame: that of the last bag that holds it, or else that of its name."""

    locator: Locator
    edges: Ints
    between_edges: Ints  # the mark of the cells before the first edge, between each two, and after the last
    of_names: Ints

    @classmethod
    def of(cls, locator: Locator, ranges: Ranges, marks: Ints, of_names: Ints) -> "Marks":
        """`marks` has a number from 0 for each bag."""
        firsts, stops = ranges.bounds()
        edges = distinct(np.concatenate([firsts, stops]))
        lows, highs = edges.searchsorted(firsts, side="right"), edges.searchsorted(stops, side="right")
        between_edges = np.full(len(edges) + 1, -1)
        between_edges[spread(lows, highs)] = np.repeat(marks, highs - lows)
        return cls(locator, edges, between_edges, of_names)

    def __call__(self, block: Frames) -> Ints:
        keys = self.locator.keys(block)
        marks = self.between_edges[self.edges.searchsorted(keys, side="right")]
        return np.where(marks < 0, self.of_names[keys >> STRETCH_BITS], marks)


def _one_key(names: pl.DataFrame) -> pl.Series:
    return names.select(pl.concat_str(key_columns(names), separator="/")).to_series()
