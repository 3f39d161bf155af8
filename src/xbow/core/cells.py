"""What the text in a cell means: a name, a number or a time."""

import numpy as np
import polars as pl

from xbow.core.arrays import Floats

NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
DURATION = r"^(?:(\d+) days?,? ?)?(?:(\d+):(\d\d):(\d\d(?:[.,]\d+)?))?$"


def as_text(cells: pl.Series) -> pl.Series:
    """Return strings in NFC. Normalising is slow, and ASCII needs none."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    cells = cells.cast(pl.String).fill_null("")
    beyond_ascii = (cells.str.len_bytes() != cells.str.len_chars()).arg_true()
    if beyond_ascii.is_empty():
        return cells
    return cells.clone().scatter(beyond_ascii, cells.gather(beyond_ascii).str.normalize("NFC"))


def as_numbers(cells: pl.Series, dtype: type[pl.DataType] = pl.Float64) -> pl.Series:
    """Return the cells as numbers, null where one is none."""
    is_numeric = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    return (cells if is_numeric else cells.cast(pl.String, strict=False)).cast(dtype, strict=False)


def seconds(cells: pl.Series) -> Floats:
    """Read numbers, or durations as pandas writes them, as float64. What is neither becomes NaN.

    >>> seconds(pl.Series(["1,5", "0 days 00:01:00.25", "soon", "0 days"])).tolist()
    [1.5, 60.25, nan, 0.0]
    """
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    text = cells.cast(pl.String).str.replace(r",(\d+)$", ".$1")
    values = as_numbers(text)
    if values.has_nulls():
        days, hours, minutes, rest = text.str.extract_groups(DURATION).struct.unnest().cast(pl.Float64, strict=False)
        whole_days, within_day = days * 86400, hours * 3600 + minutes * 60 + rest
        values = values.fill_null((whole_days + within_day).fill_null(whole_days).fill_null(within_day))
    return values.to_numpy().astype(np.float64)


def printable(path: str) -> str:
    """Return a file's name as valid text, whatever bytes it is made of."""
    return path.encode(errors="backslashreplace").decode()
