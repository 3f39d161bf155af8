"""What the text in a cell means: a name, a number or a time."""

import numpy as np
import polars as pl

from xbow.core.arrays import Floats

NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
DURATION = r"^(?:(\d+) days?,? ?)?(?:(\d+):(\d\d):(\d\d(?:[.,]\d+)?))?$"
DATE_TIME = r"^(\d{4})[-/](\d\d)[-/](\d\d)[ T](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|UTC|([-+])(\d\d):?(\d\d))?$"
# As people, Weka, R, numpy, spreadsheets, pandas, databases and Praat write a value that is not there.
MISSING = ("", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "undefined", "--undefined--")


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(MISSING)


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
    """Read numbers, durations as pandas writes them, or date-times since 1970, as float64. Anything else is NaN.

    >>> seconds(pl.Series(["1,5", "0 days 00:01:00.25", "soon", "0 days"])).tolist()
    [1.5, 60.25, nan, 0.0]
    >>> seconds(pl.Series(["1970-01-02 00:01", "1970-01-01T01:00:02.5+01:00"])).tolist()
    [86460.0, 2.5]
    """
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    text = cells.cast(pl.String).str.replace(r",(\d+)$", ".$1")
    values = as_numbers(text)
    if values.has_nulls():
        days, hours, minutes, rest = text.str.extract_groups(DURATION).struct.unnest().cast(pl.Float64, strict=False)
        whole_days = days * 86400
        within_day = hours * 3600 + minutes * 60 + rest
        values = values.fill_null((whole_days + within_day).fill_null(whole_days).fill_null(within_day))
    if values.has_nulls():
        values = values.fill_null(_since_1970(text))
    return values.to_numpy().astype(np.float64)


def _since_1970(text: pl.Series) -> pl.Series:
    year, month, day, minute, second, sign, hours, minutes = text.str.extract_groups(DATE_TIME).struct.unnest()
    local = (year + month + day + minute).str.to_datetime("%Y%m%d%H:%M", strict=False).dt.epoch("s")
    zone = 3600 * (sign + hours).cast(pl.Int64) + 60 * (sign + minutes).cast(pl.Int64)
    return local - zone.fill_null(0) + second.str.slice(1).cast(pl.Float64).fill_null(0)


def printable(path: str) -> str:
    """Return a file's name as valid text, whatever bytes it is made of."""
    return path.encode(errors="backslashreplace").decode()
