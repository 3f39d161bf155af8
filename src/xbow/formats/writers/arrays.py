"""Bags as .npz."""

import json
from typing import IO, Any

import numpy as np
import polars as pl

from xbow.core.bags import BagTable
from xbow.core.errors import XbowError, shown
from xbow.core.index import PREDICTION, label_columns
from xbow.core.limits import MAX_NPZ_NAME
from xbow.formats.notes import NOTES_KEY, notes_of
from xbow.formats.writers.target import Target

NPZ_KEYS = {"name": "names", "time": "times", "start": "starts", "end": "ends", PREDICTION: "predictions"}


def write_npz(file: IO[bytes], bags: BagTable, target: Target) -> None:
    """Dense values go under `bags`. Sparse ones take the keys that scipy.sparse.load_npz reads."""
    index, values = bags.index, bags.values
    arrays: dict[str, Any] = {key: _array(index[column], target) for column, key in NPZ_KEYS.items() if column in index}
    if labels := label_columns(index):
        arrays["labels"] = np.column_stack([_array(index[column], target) for column in labels])
    if isinstance(values, np.ndarray):
        arrays["bags"] = values
    else:
        arrays |= {key: getattr(values, key) for key in ("data", "indices", "indptr", "shape")} | {"format": b"csr"}
    arrays[NOTES_KEY] = json.dumps(notes_of(bags))
    np.savez(file, **arrays)


def _array(cells: pl.Series, target: Target) -> np.ndarray:
    if cells.dtype != pl.String:
        return cells.to_numpy()
    if len(long := cells.filter(cells.str.len_chars() > MAX_NPZ_NAME)):
        raise XbowError(
            f"{target.path}: {shown(long[0])} has {len(long[0]):,} characters, and the limit for a name or a label in "
            f".npz is {MAX_NPZ_NAME:,}. Shorten it, or write Parquet."
        )
    return cells.to_numpy().astype(str)
