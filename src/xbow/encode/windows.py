"""Time windows. Centres and edges are float32, as in openXBOW, which decides the frames on a boundary.

The edges of all windows cut time into segments, numbered by how many edges lie before them. A window is a range of
segments, so each frame is counted once, however much the windows overlap.
"""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError
from xbow.core.limits import MAX_TIME, MAX_WINDOWS

SLACK = 1e-4  # a centre this far past the last frame still gets its window


@dataclass(frozen=True)
class Windows:
    width: float
    hop: float

    @property
    def decimals(self) -> int:
        """How many decimals a time stamp needs: two, or as many as the hop has."""
        return min(max(2, -int(Decimal(str(self.hop)).normalize().as_tuple().exponent)), 9)

    def check(self, last: float, where: str) -> None:
        if last > MAX_TIME or (last + self.width / 2) / self.hop > MAX_WINDOWS:
            raise XbowError(
                f"{where}: time {last:,.0f} with -t {self.width:g} {self.hop:g} is past the limit of {MAX_TIME:,.0f} "
                f"seconds or {MAX_WINDOWS:,} windows a name. Windows start at 0: if these are clock times, subtract "
                "each recording's start; otherwise use a longer hop."
            )

    def segments(self, times: Floats) -> Ints:
        _, lows, highs = self._edges(float(times.max(initial=0)))
        return lows.searchsorted(times, side="right") + highs.searchsorted(times, side="left")

    def count(self, last_times: Floats) -> Ints:
        """Return the number of windows of names whose frames end at these times."""
        centres, _, _ = self._edges(float(last_times.max()))
        return centres.astype(np.float64).searchsorted(last_times.astype(np.float64) + SLACK)

    def ranges(self, n_windows: int) -> tuple[Ints, Ints]:
        """Return the first segment of each window, and the one after its last."""
        _, lows, highs = self._edges(n_windows * self.hop + self.width / 2)
        own = np.arange(1, n_windows + 1)
        return own + highs.searchsorted(lows[:n_windows]), own + lows.searchsorted(highs[:n_windows], side="right")

    def _edges(self, time: float) -> tuple[Floats, Floats, Floats]:
        """Return centres, lower and upper edges, at least of the windows that open by this time."""
        n_windows = int((time + self.width / 2 + SLACK) / self.hop * (1 + 1e-6)) + 2
        centres = np.float32(self.hop) * np.arange(n_windows, dtype=np.float32)
        half = np.float32(self.width) / np.float32(2)
        return centres, np.maximum(centres - half, 0), centres + half
