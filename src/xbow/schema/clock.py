"""Which column is the time, and how its cells become seconds."""

from typing import NamedTuple

import numpy as np

from xbow.core.errors import XbowError, advice
from xbow.core.limits import MAX_TIME
from xbow.schema import headings
from xbow.schema.column import Column, Kind

UNITS_A_SECOND = {"s": 1, "ms": 1000}
NEAR_ZERO = 60  # seconds
LATEST_EPOCH = 1e11  # seconds, the year 5138. A larger count is of milliseconds, or of less


class Clock(NamedTuple):
    column: int
    units_a_second: int = 1
    is_absolute: bool = False  # epoch times or date-times, which count from each recording's first frame


def best_clock(clocks: list[Column]) -> Column | None:
    """Prefer the clock that starts near 0, and then the one that is headed as the time."""

    def rank(column: Column) -> tuple[bool, bool]:
        return not abs(column.times[0]) < NEAR_ZERO * units_a_second(column), not headings.is_time(column.heading)

    starts = [column for column in clocks if column.kind is not Kind.WORDS and not headings.is_end(column.heading)]
    return min(starts, key=rank, default=None)


def units_a_second(column: Column, given: str | None = None) -> int:
    """A duration or a date-time has no other unit."""
    if column.kind is Kind.TIMES:
        return 1
    return UNITS_A_SECOND[given or ("ms" if headings.says_milliseconds(column.heading) else "s")]


def clock_of(column: Column, given: str | None, window: float | None, where: str) -> Clock:
    """Refuse whole numbers in no stated unit whose usual step is longer than a window."""
    units = units_a_second(column, given)
    times = np.unique(column.times[np.isfinite(column.times)])
    if len(times) and times[0] / units > MAX_TIME:
        while times[0] / units > LATEST_EPOCH:
            units *= 1000
        return Clock(column.place, units, is_absolute=True)
    is_stated = given or units > 1 or headings.says_seconds(column.heading)
    if window and column.kind is Kind.WHOLE and not is_stated and len(times) > 1:
        usual = np.median(np.diff(times))
        if usual > window:
            raise XbowError(
                f"{where}: the times are whole numbers that step by {usual:g}, which is longer than a window of "
                f"{window:g} seconds. If they are milliseconds, give {advice('-timeUnit', 'ms')}, or else "
                f"{advice('-timeUnit', 's')}."
            )
    return Clock(column.place, units)
