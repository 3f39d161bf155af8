"""Python objects as tables: lists of arrays, of texts or of data frames, and single data frames."""

import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, import_extra, shown
from xbow.io.readers.arrays import list_table
from xbow.io.readers.table import Table
from xbow.io.readers.typed import data_frame_table
from xbow.schema import headings

EXPECTED = "Expected a table, or a list with an array, table, text, file or (samples, rate) for each bag."


def is_data_frame(data: object) -> bool:
    pandas = sys.modules.get("pandas")  # if nobody has imported it, this is none of its objects
    return isinstance(data, pl.DataFrame) or (pandas is not None and isinstance(data, pandas.DataFrame))


def pandas_index(data: object) -> Any:
    """Return the index of a pandas table or series, or that of the first stream that has one, or else None."""
    if isinstance(data, Mapping):
        return next((index for index in map(pandas_index, data.values()) if index is not None), None)
    pandas = sys.modules.get("pandas")
    return data.index if pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series) else None


def items_of(data: Any) -> list[Any]:
    """Return the items of what has one for each bag."""
    is_matrix = isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype != object
    if is_matrix or isinstance(data, str | Mapping | Set) or not isinstance(data, Iterable):
        raise XbowError(f"{EXPECTED} For one bag, give [X].")
    if not (items := list(data)):
        raise XbowError(f"{EXPECTED} The list is empty.")
    return items


def as_streams(data: Any) -> Any:
    """Turn a list with a mapping of streams for each bag, which scikit-learn can split, into a mapping of lists.

    An array or a series of paths or texts becomes a list too.
    """
    if getattr(data, "ndim", None) == 1 or isinstance(data, pl.Series):
        data = list(data)
    if not (isinstance(data, list | tuple) and data and isinstance(data[0], Mapping)):
        return data
    if others := [
        place for place, item in enumerate(data) if not isinstance(item, Mapping) or set(item) != set(data[0])
    ]:
        raise XbowError(f"X[{others[0]}] has other streams than X[0]. Give each bag the same.")
    return {stream: [item[stream] for item in data] for stream in data[0]}


def are_sounds(data: Any) -> bool:
    """Tell whether the items of a list are recordings, each as its samples and their rate."""
    first = data[0] if isinstance(data, list | tuple) and data else None
    return isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], Real) and np.ndim(first[0]) > 0


def write_sound(item: Any, path: str, place: int) -> str:
    """Channels may come first, as in librosa, or last. Whole numbers are scaled by the range of their type."""
    samples = np.asarray(item[0]) if are_sounds([item]) else np.zeros((0, 0, 0))
    if (
        samples.ndim > 2
        or samples.dtype not in (np.int16, np.int32, np.float32, np.float64)
        or item[1] % 1
        or item[1] < 1
    ):
        raise XbowError(f"X[{place}]: expected (samples, rate), with floats, int16 or int32 and a whole rate in Hz.")
    scale = 2 ** (8 * samples.itemsize - 1) if samples.dtype.kind == "i" else 1
    by_channel = samples.T if samples.ndim == 2 and samples.shape[0] < samples.shape[1] else samples
    import_extra("soundfile", "audio").write(path, (by_channel / scale).astype(np.float32), int(item[1]), "FLOAT")
    return path


def list_tables(items: list[Any]) -> list[Table]:
    """Return tables in which each item's frames are named by its place in the list."""
    if all(map(is_data_frame, items)):
        return [_one_bag(to_polars(item), place) for place, item in enumerate(items)]
    if any(isinstance(item, str) for item in items):
        if others := [place for place, item in enumerate(items) if not isinstance(item, str)]:
            raise XbowError(
                f"X[{others[0]}] is {shown(items[others[0]])} among texts. Make it a text, if an empty one."
            )
        texts = pl.DataFrame({"text": pl.Series(items, dtype=pl.String)})
        table = data_frame_table(texts.with_row_index("name"), "X")
        return [replace(table, head=replace(table.head, own_name=0, has_added_name=True))]
    try:
        arrays = list(map(_array, items))
    except (ValueError, TypeError, RuntimeError) as error:
        raise XbowError(f"{EXPECTED} An item is no array of numbers ({error}).") from error
    return [list_table(arrays)]


def to_polars(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.DataFrame):
        return data
    # A named index, such as opensmile's (file, start, end), counts as the first columns.
    data = data.reset_index() if any(data.index.names) else data
    if data.columns.has_duplicates:
        raise XbowError("The table has two columns of one name. Rename one.")
    return pl.DataFrame([_series(str(name), values) for name, values in data.items()])


def _array(item: Any) -> np.ndarray:
    if np.ma.is_masked(item):  # a masked value is a missing one
        return item.astype(np.float64).filled(np.nan)
    return np.asarray(item)


def _one_bag(data: pl.DataFrame, place: int) -> Table:
    """Name all rows after the table's place in the list."""
    column = next((column for column in data.columns if headings.is_name(column)), None)
    name = pl.lit(str(place)).alias(column or "name")
    table = data_frame_table(data.with_columns(name) if column else data.select(name, pl.all()), f"X[{place}]")
    own_name = data.columns.index(column) if column else 0
    return replace(table, head=replace(table.head, own_name=own_name, has_added_name=not column))


def _series(name: str, values: Any) -> pl.Series:
    """Convert one pandas column. polars' own from_pandas would need pyarrow."""
    kind = values.dtype.kind
    if kind in "mM":
        plain = values.dt.tz_convert(None) if getattr(values.dtype, "tz", None) else values
        return pl.Series(name, plain.to_numpy().astype(f"{kind}8[{'ns' if kind == 'm' else 'us'}]"))
    if kind in "fiub" and isinstance(values.dtype, np.dtype):
        return pl.Series(name, values.to_numpy())
    if kind in "fiub":  # pandas' own types have gaps. Whole numbers must not pass through floats, which round ids
        filled = pl.Series(name, values.to_numpy(values.dtype.numpy_dtype, na_value=0))
        return filled.scatter(np.flatnonzero(values.isna()), None)
    codes, distinct = values.factorize()
    return pl.Series(name, [*map(str, distinct), None], pl.String).gather(codes)
