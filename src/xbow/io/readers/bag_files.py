"""The files of bags that are no tables: LibSVM and .npz. Sparse bags stay sparse."""

import json
import zipfile
import zlib

import numpy as np
import polars as pl
from scipy.sparse import csr_array, load_npz

from xbow.core.arrays import Matrix, held_values
from xbow.core.bags import PREDICTION, BagBatches
from xbow.core.cells import NUMBER, as_text
from xbow.core.errors import XbowError, flag, shown
from xbow.core.labels import as_labels
from xbow.core.limits import MAX_COLUMNS
from xbow.io.lines import Lines
from xbow.io.notes import NOTES_KEY, with_notes
from xbow.io.sparse_pairs import parse_pairs, split_words
from xbow.io.writers.arrays import NPZ_KEYS

_DAMAGE = (
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    EOFError,
    OSError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_libsvm(path: str, encoding: str) -> BagBatches:
    """Indexes start at 1, unless one is 0, as scikit-learn writes them. The columns are then headed by them."""
    lines = Lines(path, "Each line of a LibSVM file is a label and then index:value pairs.", encoding=encoding)
    words, numbers = split_words(lines)
    labels = words.list.first()
    if len(wrong := (~labels.str.contains(NUMBER)).arg_true()):
        raise lines.error(f"expected a number as the label, found {shown(labels[wrong[0]])}", numbers[wrong[0]])
    rows, indexes, values = parse_pairs(words.list.slice(1), lines, numbers)
    if len(falls := 1 + np.flatnonzero((np.diff(indexes) <= 0) & (np.diff(rows) == 0))):
        raise lines.error(f"expected indexes that ascend, found {indexes[falls[0]]}", numbers[rows[falls[0]]])
    first_index = min(indexes.min(initial=1), 1)
    n_columns = indexes.max(initial=1) + 1 - first_index
    if first_index == 0 and n_columns > MAX_COLUMNS:
        raise XbowError(f"{path} counts {n_columns:,} columns from 0; the limit is {MAX_COLUMNS:,}. Count from 1.")
    matrix = csr_array((values, (rows, indexes - first_index)), (len(labels), n_columns))
    labels = as_labels(labels.str.strip_prefix("+"))
    is_unlabelled = (labels == "0").all()  # that is how bags without labels are written
    index = _index(len(labels), {} if is_unlabelled else {"label_0": labels})
    return BagBatches.of(index, matrix, headings=() if first_index else tuple(map(str, range(n_columns))))


def read_npz(path: str, encoding: str) -> BagBatches:
    with open(path, "rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file)
            values = _checked(arrays["bags"] if "bags" in arrays else csr_array(load_npz(path)))
            bags = BagBatches.of(_index(values.shape[0], _index_columns(arrays, values.shape[0])), values)
            return with_notes(bags, json.loads(str(arrays[NOTES_KEY])) if NOTES_KEY in arrays else {})
        except (*_DAMAGE, pl.exceptions.PolarsError) as error:
            raise XbowError(
                f"{path} is no .npz file of bags ({error}). Write it again with xbow's {flag('-o')}."
            ) from error


BAG_READERS = {".libsvm": read_libsvm, ".svm": read_libsvm, ".npz": read_npz}


def _index_columns(arrays: np.lib.npyio.NpzFile, n_bags: int) -> dict[str, pl.Series]:
    columns = {}
    for column, key in NPZ_KEYS.items():
        if key in arrays and column in ("name", PREDICTION):
            columns[column] = as_text(pl.Series(arrays[key].astype(str)))
        elif key in arrays:
            columns[column] = pl.Series(arrays[key].astype(np.float64))
    if "labels" in arrays:
        for number, labels in enumerate(arrays["labels"].astype(str).reshape(n_bags, -1).T):
            columns[f"label_{number}"] = as_labels(pl.Series(labels))
    return columns


@np.errstate(over="ignore")
def _checked(values: Matrix) -> Matrix:
    if values.ndim != 2 or 0 in values.shape or values.dtype.kind not in "fiub":
        raise ValueError(f"it holds {values.dtype} of shape {values.shape}")
    if not isinstance(values, np.ndarray):
        values.check_format()
    values = values.astype(np.float32, copy=False)
    if not np.isfinite(held_values(values)).all():
        raise ValueError("a value is not finite")
    return values


def _index(n_bags: int, columns: dict[str, pl.Series]) -> pl.DataFrame:
    if any(len(cells) != n_bags or cells.dtype.is_nested() for cells in columns.values()):
        raise ValueError(f"its names, times or labels do not fit its {n_bags} bags")
    return pl.DataFrame({"name": pl.repeat(None, n_bags, dtype=pl.String, eager=True)} | columns)
