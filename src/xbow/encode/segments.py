"""Segments: a bag for each row of a labels file, from the frames with start <= time < end."""

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames, Roster
from xbow.core.names import bare_names
from xbow.encode.labels import Labels, for_names
from xbow.encode.spans import Ranges, cell_keys
from xbow.kernels.groups import distinct


class Segments:
    """Frames are cut before it is known which row is whose, so all names that could match share their edges."""

    needs_times = True

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        names = bare_names(labels.table["name"])
        self.lookup = pl.Enum(names.unique(maintain_order=True))
        self.edges = distinct(np.concatenate([self._keys(names, labels.table[bound]) for bound in ("start", "end")]))

    def stretches(self, block: Frames) -> Ints:
        places = self._places(bare_names(block.names["name"]))[block.owners]
        stretches = self.edges.searchsorted(cell_keys(places, _in_order(block.times)), side="right")
        return np.where(places < 0, 0, stretches)

    def plan(self, roster: Roster) -> tuple[pl.DataFrame, Ranges]:
        names = roster.names.select("name", *(["file"] if "file" in roster.names else [])).with_row_index("owner")
        rows = for_names(self.labels, names["name"]).join(names, on="name", maintain_order="left")
        if len(left := names["name"].filter(~names["owner"].is_in(rows["owner"].implode()))):
            log.warning(
                f"leaving out {len(left):,} of {len(names):,} recordings, such as {shown(left[0])}: the labels file "
                "has no segment of them"
            )
        owners, bare = rows["owner"].to_numpy().astype(np.int64), bare_names(rows["name"])
        firsts, stops = (
            self.edges.searchsorted(self._keys(bare, rows[bound]), side="right") for bound in ("start", "end")
        )
        last_times = pl.Series(roster.last_times[owners]).cast(pl.String).cast(pl.Float64)
        rows = rows.with_columns(end=rows["end"].fill_null(last_times)).drop("row", "owner")
        others = roster.names.drop(rows.columns, strict=False)
        return rows.hstack(others[owners]) if others.width else rows, Ranges(owners, firsts, stops, owners >= 0)

    def are_within(self, index: pl.DataFrame, last_times: Floats) -> Mask:
        return np.ones(len(index), bool)

    def check_filled(self, is_empty: Mask) -> None:
        if 2 * is_empty.sum() > len(is_empty):
            raise XbowError(
                f"{self.labels.origin}: {is_empty.sum():,} of {len(is_empty):,} segments hold no frame. If its rows "
                "label whole recordings, give `-labelTimes none`. If not, check -labelTimes and -labelTimeUnit."
            )

    def _places(self, bare: pl.Series) -> Ints:
        return bare.cast(self.lookup, strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

    def _keys(self, bare: pl.Series, times: pl.Series) -> Ints:
        """A segment without an end goes on for ever."""
        return cell_keys(self._places(bare), _in_order(times.fill_null(np.inf).cast(pl.Float32).to_numpy()))


def _in_order(times: Floats) -> Ints:
    """Return whole numbers of 32 bits that sort as the float32 times do."""
    bits = (times + np.float32(0)).view(np.int32).astype(np.int64)  # adding 0 turns -0.0 into 0.0
    return np.where(bits < 0, ~bits, bits + (1 << 31))
