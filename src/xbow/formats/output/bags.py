"""Which bags go to which file, in which format."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import IO, Any, TypeAlias

import numpy as np
import polars as pl

from xbow.core.arrays import Ints, is_dense, to_dense
from xbow.core.bags import UNKNOWN, Bags, column_names
from xbow.core.errors import XbowError
from xbow.core.frames import label_columns
from xbow.core.limits import check_bags
from xbow.formats.output.arff import write_arff
from xbow.formats.output.numbers import matrix_text
from xbow.formats.output.text import NUMBER, Style, check_libsvm_labels, write_csv, write_libsvm
from xbow.formats.staging import STANDARD, Staging
from xbow.kernels.parallel import slices

Writer: TypeAlias = Callable[[IO[bytes], Bags, Style, str, str | None], None]


def write_parquet(file: IO[bytes], bags: Bags, *_: object) -> None:
    check_bags(len(bags), bags.values.shape[1], 8)
    index, labels = bags.index.drop("file", strict=False), label_columns(bags.index)
    values = pl.DataFrame(to_dense(bags.values), column_names(bags.values.shape[1]), orient="row")
    table = index.drop(labels).hstack(values).hstack([index[label] for label in labels])
    sink_parquet(file, table.rename({labels[0]: "label"} if len(labels) == 1 else {}).lazy())


def sink_parquet(file: IO[bytes], table: pl.LazyFrame, group_rows: int | None = None) -> None:
    try:
        table.sink_parquet(file, row_group_size=group_rows)
    except pl.exceptions.ComputeError as error:  # how polars reports a full disk
        raise OSError(str(error)) from error


def write_npz(file: IO[bytes], bags: Bags, *_: object) -> None:
    """Dense values go under `bags`. Sparse ones take the keys that scipy.sparse.load_npz reads."""
    index, values = bags.index, bags.values
    arrays: dict[str, Any] = {"names": index["name"].to_numpy().astype(str)}
    if "time" in index:
        arrays["times"] = index["time"].to_numpy()
    if labels := label_columns(index):
        arrays["labels"] = index[labels].to_numpy().astype(str)
    if is_dense(values):
        arrays["bags"] = values
    else:
        arrays |= {key: getattr(values, key) for key in ("data", "indices", "indptr", "shape")} | {"format": b"csr"}
    np.savez(file, **arrays)


WRITERS: dict[str, Writer] = {
    ".arff": write_arff,
    ".csv": write_csv,
    ".libsvm": write_libsvm,
    ".parquet": write_parquet,
    ".npz": write_npz,
}


def writer_for(path: str, *, append: bool = False) -> Writer:
    writer = write_csv if path == STANDARD else WRITERS.get(os.path.splitext(path)[1].lower())
    if writer is None:
        raise XbowError(f"{path}: unknown output format. End the name in {', '.join(WRITERS)}.")
    if append and writer in (write_parquet, write_npz):
        raise XbowError(f"-append cannot add rows to {path}. Write ARFF, CSV or LibSVM, or give -i all the inputs.")
    return writer


def write_bags(staging: Staging, paths: Sequence[str], bags: Bags, style: Style, *, append: bool = False) -> None:
    for path, labels in zip(paths, labels_by_file(paths, label_columns(bags.index)), strict=True):
        writer = writer_for(path)
        index = bags.index.drop(set(label_columns(bags.index)) - set(labels))
        if writer is write_arff and style.classes and not labels:
            index = index.with_columns(label_0=pl.lit(UNKNOWN))
        with staging.open(path, appending=append) as file:
            old = path if append and os.path.isfile(path) and os.path.getsize(path) else None
            writer(file, replace(bags, index=index), style, path, old)


def check_labels(paths: Sequence[str], table: pl.DataFrame) -> None:
    """Refuse at once a labels file that the outputs cannot take. Its first row may be a header."""
    for path, labels in zip(paths, labels_by_file(paths, label_columns(table)), strict=True):
        if writer_for(path) is write_libsvm and len(table) > 1:
            cells = table[labels[0]][1:].replace(UNKNOWN, "0")
            if not cells.str.contains(NUMBER).any():
                check_libsvm_labels(cells, path)


def labels_by_file(paths: Sequence[str], labels: list[str]) -> list[list[str]]:
    """With several outputs and several labels, each CSV or LibSVM file gets one label."""
    flat = [place for place, path in enumerate(paths) if writer_for(path) in (write_csv, write_libsvm)]
    chosen = [labels] * len(paths)
    if len(paths) > 1 and len(labels) > 1:
        if len(flat) > len(labels):
            raise XbowError(
                f"-o has {len(flat)} CSV or LibSVM files for {len(labels)} labels. Give one for each label."
            )
        for rank, place in enumerate(flat):
            chosen[place] = [labels[place if flat[-1] < len(labels) else rank]]  # openXBOW counts every file
    return chosen


def write_indexes(file: IO[bytes], words: list[Ints]) -> None:
    """Write a line for each frame: its words, codebook after codebook."""
    for rows in slices(len(words[0]), sum(part.shape[1] for part in words)):
        file.write(matrix_text(np.hstack([part[rows] for part in words])))
