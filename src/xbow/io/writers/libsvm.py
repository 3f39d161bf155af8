"""Bags as LibSVM."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import polars as pl

from xbow.core.arrays import Matrix
from xbow.core.bags import BagBatches, label_columns
from xbow.core.cells import NUMBER
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.labels import known
from xbow.io.source import HEAD_BYTES, PlainSource
from xbow.io.writers.numbers import sparse_rows
from xbow.io.writers.target import AddBags, Target, copy_rows, other_columns, write_rows


@contextmanager
def write_libsvm(file: IO[bytes], bags: BagBatches, target: Target) -> Iterator[AddBags]:
    check_libsvm_labels(bags.index, target.path)
    columns = label_columns(bags.index)
    is_labelled = columns and len(known(bags.index[columns[0]]))
    labels = bags.index[columns[0]] if is_labelled else pl.repeat("0", len(bags), eager=True)  # as for a test set
    if target.is_extended:
        _check_columns(target.path, bags.n_columns)
        copy_rows(target.path, file)

    def add(rows: slice, values: Matrix) -> None:
        n_bags, n_columns = values.shape
        row_size = n_columns / 2 if isinstance(values, np.ndarray) else 4 + values.nnz / n_bags
        write_rows(file, labels[rows] + " ", values, pl.repeat("", n_bags, eager=True), row_size, sparse_rows)

    yield add


def check_libsvm_labels(index: pl.DataFrame, path: str) -> None:
    """LibSVM takes the first label. It must be a number, and there is no mark for one that is not known."""
    for column in label_columns(index)[:1]:
        labels = known(index[column])
        if len(words := labels.filter(~labels.str.contains(NUMBER))):
            raise XbowError(
                f"{path}: LibSVM labels must be numbers, but one is {shown(words[0])}. Number the classes, give "
                f"{advice('-noLabels')}, or write ARFF or CSV."
            )
        if 0 < len(labels) < len(index):
            raise XbowError(
                f"{path}: {len(index) - len(labels):,} of {len(index):,} bags have the unknown label ?, which LibSVM "
                f"would take for class 0. To leave them out, give {flag('-l')} a file that lists only the others. To "
                f"keep them, give {advice('-noLabels')}, or write ARFF or CSV."
            )


def _check_columns(path: str, n_columns: int) -> None:
    """The format does not state its width, so only an index beyond ours can tell."""
    for line in PlainSource(path).head(HEAD_BYTES).splitlines():
        if not re.fullmatch(rb"\s*(\S+(\s+\d+:\S+)*)?\s*", line):
            raise other_columns(path, f"the row {shown(line.decode(errors='replace'))}", "the form of LibSVM")
        if (indexes := re.findall(rb"\s(\d{1,18}):", line)) and int(indexes[-1]) > n_columns:
            raise other_columns(path, f"at least {int(indexes[-1])} columns", str(n_columns))
