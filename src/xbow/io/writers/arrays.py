"""Bags as .npz."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import IO, Any

import numpy as np
import polars as pl

from xbow.core.arrays import Matrix, stacked
from xbow.core.bags import PREDICTION, BagBatches, label_columns
from xbow.core.errors import XbowError, shown
from xbow.core.limits import MAX_NPZ_NAME
from xbow.io.notes import NOTES_KEY, notes_of
from xbow.io.staging import check_room
from xbow.io.writers.target import AddBags, Target

NPZ_KEYS = {"name": "names", "time": "times", "start": "starts", "end": "ends", PREDICTION: "predictions"}


@contextmanager
def write_npz(file: IO[bytes], bags: BagBatches, target: Target) -> Iterator[AddBags]:
    """Dense values go under `bags`. Sparse ones take the keys that scipy.sparse.load_npz reads."""
    index = bags.index
    arrays: dict[str, Any] = {key: _array(index[column], target) for column, key in NPZ_KEYS.items() if column in index}
    if labels := label_columns(index):
        arrays["labels"] = np.column_stack([_array(index[column], target) for column in labels])
    arrays[NOTES_KEY] = json.dumps(notes_of(bags))
    sparse: list[Matrix] = []
    with zipfile.ZipFile(file, "w") as archive:
        with ExitStack() as stack:

            @cache
            def dense() -> IO[bytes]:
                check_room(target.path, 4 * len(bags) * bags.n_columns, bags.shape_in_words)
                member = stack.enter_context(archive.open("bags.npy", "w", force_zip64=True))
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(bags), bags.n_columns)}
                np.lib.format.write_array_header_1_0(member, header)
                return member

            def add(rows: slice, values: Matrix) -> None:
                if isinstance(values, np.ndarray):
                    dense().write(values.astype("<f4", order="C", copy=False).data)
                else:
                    sparse.append(values)

            yield add
            if not sparse:
                dense()
        if sparse:
            whole = stacked(sparse)
            arrays |= {key: getattr(whole, key) for key in ("data", "indices", "indptr", "shape")} | {"format": b"csr"}
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _array(cells: pl.Series, target: Target) -> np.ndarray:
    if cells.dtype != pl.String:
        return cells.to_numpy()
    if len(long := cells.filter(cells.str.len_chars() > MAX_NPZ_NAME)):
        raise XbowError(
            f"{target.path}: {shown(long[0])} has {len(long[0]):,} characters, and the limit for a name or a label in "
            f".npz is {MAX_NPZ_NAME:,}. Shorten it, or write Parquet."
        )
    return cells.to_numpy().astype(str)
