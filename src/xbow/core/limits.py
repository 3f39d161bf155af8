"""The stated limits. docs/limits.md lists them, with their reasons."""

import os
import sys

from xbow.core.errors import XbowError

MAX_COLUMNS = 1_000_000
MAX_CELL_BYTES = 8 << 20  # of a quoted cell that holds line breaks
MAX_WORDS = 1 << 22
MAX_GENERIC_FEATURES = 20
MAX_WINDOWS = 10_000_000  # for one name; float32 cannot number many more
MAX_TIME = 1e8  # three years in seconds: anything later is a clock time
MAX_COMBINATIONS = 1_000_000  # runs of words that start at one frame
MAX_GRAM = 32


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    """Refuse to build what cannot fit. Windows needs no check: it refuses the allocation itself."""
    if sys.platform != "win32":
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if n_bytes > 0.8 * memory:
            raise XbowError(
                f"{what} would take {n_bytes / 1e9:,.0f} GB; this machine has {memory / 1e9:,.0f} GB of memory. "
                f"{advice}"
            )


def check_bags(n_bags: int, n_columns: int, itemsize: int = 4) -> None:
    advice = "Use fewer words or terms, a longer hop, or part of the input."
    check_memory(n_bags * n_columns * itemsize, f"{n_bags:,} bags of {n_columns:,} columns", advice)
