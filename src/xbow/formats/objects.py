"""Python objects as tables: lists of arrays, of texts or of data frames, and single data frames."""

import sys
from typing import Any

import numpy as np
import polars as pl

from xbow.errors import XbowError
from xbow.formats.arrays import list_table
from xbow.formats.columns import HEADINGS
from xbow.formats.table import Table
from xbow.formats.typed import data_frame_table
from xbow.layout import NAME


def is_data_frame(data: object) -> bool:
    pandas = sys.modules.get("pandas")  # if nobody has imported it, this is none of its objects
    return isinstance(data, pl.DataFrame) or (pandas is not None and isinstance(data, pandas.DataFrame))


def object_tables(data: Any, frame_step: float | None = None) -> list[Table]:
    """Return the tables in `data`. With `frame_step`, arrays get a first column of times."""
    if is_data_frame(data):
        return [data_frame_table(_to_polars(data), "X")]
    if (
        isinstance(data, str)
        or not hasattr(data, "__iter__")
        or (getattr(data, "ndim", 0) == 2 and data.dtype != object)
    ):
        raise XbowError("Expected a table, or a list with an array, table or text for each bag. For one bag, give [X].")
    if not (items := list(data)):
        raise XbowError("The list is empty. It needs an array, table or text for each bag.")
    if all(isinstance(item, str) for item in items):
        texts = pl.DataFrame({"text": pl.Series(items, dtype=pl.String)}).with_row_index("name")
        return [data_frame_table(texts, "X")]
    if all(map(is_data_frame, items)):
        return [data_frame_table(_one_bag(_to_polars(item), place), f"X[{place}]") for place, item in enumerate(items)]
    arrays = [np.asarray(item) for item in items]
    if frame_step:
        arrays = [np.column_stack([np.arange(len(array)) * frame_step, array]) for array in arrays]
    return [list_table(arrays)]


def _one_bag(table: pl.DataFrame, place: int) -> pl.DataFrame:
    """Name all rows after the table's place in the list."""
    column = next((column for column in table.columns if HEADINGS.get(column.lower()) == NAME), None)
    name = pl.lit(str(place)).alias(column or "name")
    return table.with_columns(name) if column else table.select(name, pl.all())


def _to_polars(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.DataFrame):
        return data
    # A named index, such as opensmile's (file, start, end), counts as the first columns.
    data = data.reset_index() if any(data.index.names) else data
    if data.columns.has_duplicates:
        raise XbowError("The table has two columns of one name. Rename one.")
    return pl.DataFrame([_series(str(name), values) for name, values in data.items()])


def _series(name: str, values: Any) -> pl.Series:
    """Convert one pandas column. polars' own from_pandas would need pyarrow."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiubmM":
        return pl.Series(name, values.to_numpy())
    if values.dtype.kind in "fiub":
        return pl.Series(name, values.to_numpy(np.float64, na_value=np.nan))
    codes, distinct = values.factorize()
    return pl.Series(name, [*map(str, distinct), None], pl.String).gather(codes)
