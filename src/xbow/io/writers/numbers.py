"""Writing numbers as text, each in the shortest form that reads back the same."""

import io
from itertools import pairwise

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Matrix
from xbow.kernels.parallel import imap, slices

BATCH_VALUES = 1 << 18  # that one thread writes at a time


def dense_rows(values: Floats | Ints, separator: str) -> list[bytes]:
    """Return each row's values with the separator between them.

    >>> dense_rows(np.float32([[12, 0.1]]), ";")
    [b'12.0;0.1']
    """
    # One long column is written faster than many short ones, and at the same speed for any width.
    mark = separator if len(separator.encode()) == 1 else "\n"
    rows = _cut(pl.Series(values.ravel()).to_frame(), mark, np.arange(len(values) + 1) * values.shape[1], 1)
    return rows if mark == separator else [row.replace(b"\n", separator.encode()) for row in rows]


def ragged_rows(values: Ints, offsets: Ints) -> list[bytes]:
    """Return the values between each two offsets, with spaces between them.

    >>> ragged_rows(np.array([7, 8, 9]), np.array([0, 2, 2, 3]))
    [b'7 8', b'', b'9']
    """
    return [row.rstrip() for row in _cut(pl.Series(values).to_frame(), " ", offsets, 0)]


def sparse_rows(values: Matrix) -> list[bytes]:
    """Return `index:value ` for each row's values that are not zero, with indexes from 1.

    >>> sparse_rows(np.float32([[0, 2], [0, 0]]))
    [b'2:2.0 ', b'']
    """
    if isinstance(values, np.ndarray):
        places = np.flatnonzero(values.ravel() != 0)
        offsets = places.searchsorted(np.arange(len(values) + 1) * values.shape[1])
        columns = places % values.shape[1]
        numbers = values.ravel()[places]
    else:
        values.eliminate_zeros()
        offsets = values.indptr
        columns = values.indices
        numbers = values.data
    return _cut(pl.DataFrame({"index": columns + 1, "value": numbers}), " ", offsets, 0)


def _cut(entries: pl.DataFrame, mark: str, offsets: Ints, n_dropped: int) -> list[bytes]:
    """Write the entries, each followed by the mark, and cut the text before the entries at `offsets`."""
    buffer = io.BytesIO()
    entries.write_csv(buffer, include_header=False, separator=":", line_terminator=mark, batch_size=1 << 16)
    text = buffer.getvalue()
    marks = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(mark))
    cuts = np.where(offsets > 0, marks[offsets - 1] + 1, 0) if len(marks) else np.zeros_like(offsets)
    return [text[start : stop - n_dropped] for start, stop in pairwise(cuts.tolist())]


def matrix_text(values: Floats | Ints) -> bytes:
    """Return a line of numbers for each row, separated by semicolons."""
    parts = (values[rows] for rows in slices(len(values), values.shape[1], BATCH_VALUES))
    return b"".join(imap(lambda part: b"\n".join([*dense_rows(part, ";"), b""]), parts))
