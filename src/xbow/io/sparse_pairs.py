"""Lists of index:value, as LibSVM and the original harmonium program write sparse rows."""

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import shown
from xbow.io.lines import Lines

MAX_INDEX = 100_000_000


def split_words(lines: Lines) -> tuple[pl.Series, Ints]:
    """Return the list of words in each line that has any, and the numbers of those lines. # starts a comment."""
    words = pl.Series(lines.lines, dtype=pl.String).str.replace("#.*", "").str.extract_all(r"\S+")
    used = np.flatnonzero(words.list.len().to_numpy())
    if not len(used):
        raise lines.error("the file is empty")
    return words.gather(used), used + 1


def parse_pairs(lists: pl.Series, lines: Lines, numbers: Ints) -> tuple[Ints, Ints, Floats]:
    """Return the row, the index and the value of each pair in the lists, which stand in the lines `numbers`."""
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), lists.list.len().to_numpy())
    pairs = lists.explode().drop_nulls()
    left, right = pairs.str.splitn(":", 2).struct.unnest()
    indexes = left.cast(pl.Int32, strict=False).fill_null(-1).to_numpy()
    values = right.cast(pl.Float32, strict=False).to_numpy(writable=True)
    if len(wrong := np.flatnonzero((indexes < 0) | (indexes > MAX_INDEX) | ~np.isfinite(values))):
        problem = f"expected index:value, with an index up to {MAX_INDEX:,} and a finite value"
        raise lines.error(f"{problem}, found {shown(pairs[int(wrong[0])])}", numbers[rows[wrong[0]]])
    return rows, indexes, values
