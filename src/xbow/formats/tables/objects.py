"""Python objects as tables: lists of arrays, of texts or of data frames, and single data frames."""

import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.core.layout import NAME
from xbow.formats.tables.arrays import list_table
from xbow.formats.tables.columns import HEADINGS
from xbow.formats.tables.table import Table
from xbow.formats.tables.typed import data_frame_table

EXPECTED = "Expected a table, or a list with an array, table or text for each bag."


def is_data_frame(data: object) -> bool:
    pandas = sys.modules.get("pandas")  # if nobody has imported it, this is none of its objects
    return isinstance(data, pl.DataFrame) or (pandas is not None and isinstance(data, pandas.DataFrame))


def object_tables(data: Any, frame_step: float | None = None) -> list[Table]:
    """Return the tables in `data`. With `frame_step`, arrays get a first column of times."""
    items = [] if is_data_frame(data) else _items(data)
    if all(is_data_frame(item) for item in items):
        if frame_step:
            raise XbowError("frame_step is for arrays. Give a table a column called time, in seconds.")
        tables = [_one_bag(_to_polars(item), place) for place, item in enumerate(items)]
        return tables or [data_frame_table(_to_polars(data), "X")]
    if any(isinstance(item, str) for item in items):
        if others := [place for place, item in enumerate(items) if not isinstance(item, str)]:
            raise XbowError(
                f"X[{others[0]}] is {shown(items[others[0]])} among texts. Make it a text, if an empty one."
            )
        return [data_frame_table(pl.DataFrame({"text": pl.Series(items, dtype=pl.String)}).with_row_index("name"), "X")]
    try:
        arrays = [np.asarray(item) for item in items]
    except ValueError as error:
        raise XbowError(f"{EXPECTED} An item is no array of numbers ({error}).") from error
    table = list_table(arrays)
    if frame_step:  # now they are laid out as a file is for -t
        table = list_table([np.column_stack([np.arange(len(array)) * frame_step, array]) for array in arrays])
        table = replace(table, head=replace(table.head, array=False))
    return [table]


def _items(data: Any) -> list[Any]:
    is_matrix = isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype != object
    if is_matrix or isinstance(data, str | Mapping | Set) or not isinstance(data, Iterable):
        raise XbowError(f"{EXPECTED} For one bag, give [X].")
    if not (items := list(data)):
        raise XbowError(f"{EXPECTED} The list is empty.")
    return items


def _one_bag(data: pl.DataFrame, place: int) -> Table:
    """Name all rows after the table's place in the list."""
    column = next((column for column in data.columns if HEADINGS.get(column.lower()) == NAME), None)
    name = pl.lit(str(place)).alias(column or "name")
    table = data_frame_table(data.with_columns(name) if column else data.select(name, pl.all()), f"X[{place}]")
    return replace(table, head=replace(table.head, added_name=not column))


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
