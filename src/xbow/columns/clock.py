"""Which column is the time, and what its unit is."""

import numpy as np

from xbow.columns import hints
from xbow.columns.column import Column, Kind
from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.core.spelling import advice

UNITS_A_SECOND = {"s": 1, "ms": 1000}


def best_clock(clocks: list[Column]) -> Column | None:
    """Among the columns that rise, take the one that is headed as a time, or else the first with fractions."""
    starts = [column for column in clocks if not hints.suggests_end(column.heading)]
    for is_likely in (
        lambda column: hints.is_time(column.heading),
        lambda column: hints.suggests_time(column.heading),
        lambda column: column.kind is not Kind.WHOLE,
    ):
        if likely := list(filter(is_likely, starts)):
            return likely[0]
    return None


def may_be_openxbows_time(second: Column) -> bool:
    """Without a header or a clock, openXBOW's place for the time counts: the column after the name."""
    return second.is_numeric and second.lowest >= 0


def units_a_second(heading: str, given: str | None) -> int:
    return UNITS_A_SECOND[given or ("ms" if hints.says_milliseconds(heading) else "s")]


def check_seconds(times: Floats, width: float, where: str) -> None:
    """Refuse whole-number times whose usual step is longer than a window."""
    distinct = np.unique(times[np.isfinite(times)])
    if len(distinct) > 1 and not (distinct % 1).any() and (usual := np.median(np.diff(distinct))) > width:
        raise XbowError(
            f"{where}: the times are whole numbers that step by {usual:g}, which is longer than a window of {width:g} "
            f"seconds. If they are milliseconds, give {advice('-timeUnit', 'ms')}, or else {advice('-timeUnit', 's')}."
        )
