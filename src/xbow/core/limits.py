"""The stated limits and the budgets of memory. docs/limits.md lists the limits, with their reasons."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from xbow.core.errors import XbowError

BLOCK_BYTES = 8 << 20  # an input is cut into blocks of about this size

MAX_COLUMNS = 1_000_000
MAX_CELL_BYTES = 8 << 20  # of a quoted cell that holds line breaks
MAX_NPZ_NAME = 1000  # characters; numpy gives every name the room of the longest
MAX_WORDS = 1 << 22
MAX_GENERIC_FEATURES = 20
MAX_WINDOWS = 10_000_000  # for one name; float32 cannot number many more
MAX_TIME = 1e8  # three years in seconds: anything later is a clock time
MAX_COMBINATIONS = 1_000_000  # runs of words that start at one frame
MAX_GRAM = 32
MAX_CELLS = 16  # of a level of a pyramid, along one axis

USABLE_MEMORY = 0.8


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    """Refuse to build what cannot fit."""
    if not fits_in_memory(n_bytes):
        raise XbowError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB; this process may use {memory_limit() / 1e9:,.1f} GB of "
            f"memory. {advice}"
        )


def check_bags(n_bags: int, n_columns: int, itemsize: int = 4) -> None:
    advice = "Use fewer words or terms, a longer hop, or part of the input."
    check_memory(n_bags * n_columns * itemsize, f"{n_bags:,} bags of {n_columns:,} columns", advice)


def check_sums(n_stretches: int, n_sums: int, itemsize: int) -> None:
    what = f"The sums of {n_stretches:,} stretches of frames, of {n_sums:,} values each,"
    check_memory(n_stretches * n_sums * itemsize, what, "Use fewer words, or sort the frames by name and time.")


def fits_in_memory(n_bytes: float) -> bool:
    # Windows needs no check: it refuses the allocation itself.
    return sys.platform == "win32" or n_bytes <= USABLE_MEMORY * memory_limit()


@cache
def memory_limit() -> int:
    """The machine's memory in bytes, or the smaller allowance that Docker or SLURM gives this process."""
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([machine, *cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def cgroup_limits(memberships: Path, root: Path) -> Iterator[int]:
    """Yield the limits of the process's control group and those above it. SLURM sets them on the job, not the root."""
    lines = memberships.read_text().splitlines() if memberships.exists() else []
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1, or version 2
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # a container hides the upper folders, and "max" is no limit
                yield int((root / controllers / folder / name).read_text())
