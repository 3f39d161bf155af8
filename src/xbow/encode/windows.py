"""Time windows. Centres and edges are float32, as in openXBOW, which decides the frames on a boundary."""

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames, Roster
from xbow.core.limits import MAX_TIME, MAX_WINDOWS, check_memory
from xbow.core.record import record
from xbow.encode.spans import Ranges
from xbow.kernels.groups import spread

SLACK = 1e-4  # a centre this far past the last frame still gets its window
INDEX_BYTES = 100  # for each window


@record
class Windows:
    width: float
    hop: float
    needs_times = True

    def stretches(self, block: Frames) -> Ints:
        latest = float(block.times.max(initial=0))
        if self._is_too_late(latest):
            self._check(block.roster())
        _, lows, highs = self._edges(latest)
        return lows.searchsorted(block.times, side="right") + highs.searchsorted(block.times, side="left")

    def plan(self, roster: Roster) -> tuple[pl.DataFrame, Ranges]:
        self._check(roster)
        counts = self._count(roster.last_times)
        check_memory(INDEX_BYTES * counts.sum(), f"{roster.origin}: {counts.sum():,} windows", "Use a longer hop.")
        owners, numbers = np.repeat(np.arange(len(roster)), counts), spread(np.zeros_like(counts), counts)
        firsts, stops = self._ranges(int(counts.max()))
        index = roster.names[owners].with_columns(time=pl.Series(np.round(numbers * self.hop, 9)))
        return index, Ranges(owners, firsts[numbers], stops[numbers], owners >= 0)

    def are_within(self, index: pl.DataFrame, last_times: Floats) -> Mask:
        return np.rint(index["time"].to_numpy() / self.hop) < self._count(last_times)

    def _is_too_late(self, time: float) -> bool:
        return time > MAX_TIME or (time + self.width / 2) / self.hop > MAX_WINDOWS

    def _check(self, roster: Roster) -> None:
        latest = int(roster.last_times.argmax()) if len(roster) else None
        if latest is not None and self._is_too_late(time := float(roster.last_times[latest])):
            raise XbowError(
                f"{roster.origin}, name {shown(roster.names['name'][latest])}: time {time:,.0f} with "
                f"`-t {self.width:g} {self.hop:g}` is past the limit of {MAX_TIME:,.0f} seconds or {MAX_WINDOWS:,} "
                "windows a name. Windows start at 0: if these are clock times, subtract each recording's start; "
                "otherwise use a longer hop."
            )

    def _count(self, last_times: Floats) -> Ints:
        """Return the number of windows of names whose frames end at these times."""
        centres, _, _ = self._edges(float(last_times.max()))
        return centres.astype(np.float64).searchsorted(last_times.astype(np.float64) + SLACK)

    def _ranges(self, n_windows: int) -> tuple[Ints, Ints]:
        """Return the first stretch of each window, and the one after its last."""
        _, lows, highs = self._edges(n_windows * self.hop + self.width / 2)
        own_edges = np.arange(1, n_windows + 1)
        firsts = own_edges + highs.searchsorted(lows[:n_windows])
        return firsts, own_edges + lows.searchsorted(highs[:n_windows], side="right")

    def _edges(self, time: float) -> tuple[Floats, Floats, Floats]:
        """Return centres, lower and upper edges, at least of the windows that open by this time."""
        n_windows = int((time + self.width / 2 + SLACK) / self.hop * (1 + 1e-6)) + 2
        centres = np.float32(self.hop) * np.arange(n_windows, dtype=np.float32)
        half = np.float32(self.width) / np.float32(2)
        return centres, np.maximum(centres - half, 0), centres + half
