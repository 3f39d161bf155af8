"""The table of writers, and which bags go to which file."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import IO, NamedTuple

import polars as pl

from xbow.core.bags import BagBatches, label_columns
from xbow.core.errors import XbowError, flag
from xbow.io.paths import STANDARD
from xbow.io.readers.arff import read_arff_header
from xbow.io.source import PlainSource
from xbow.io.staging import Staging, check_room
from xbow.io.writers.arff import write_arff
from xbow.io.writers.arrays import write_npz
from xbow.io.writers.csv import write_csv
from xbow.io.writers.libsvm import check_libsvm_labels, write_libsvm
from xbow.io.writers.parquet import write_parquet
from xbow.io.writers.target import AddBags, Style, Target


class Writer(NamedTuple):
    write: Callable[[IO[bytes], BagBatches, Target], AbstractContextManager[AddBags]]
    can_append: bool = False
    shares_labels: bool = False  # among several files, it gets one of several labels
    leaves_out_zeros: bool = False
    has_notes: bool = False  # it keeps the metadata
    bytes_a_value: int = 0  # at least
    check_labels: Callable[[pl.DataFrame, str], None] = lambda index, path: None  # before the long work


WRITERS = {
    ".arff": Writer(write_arff, can_append=True, bytes_a_value=2),
    ".csv": Writer(write_csv, can_append=True, shares_labels=True, bytes_a_value=2),
    ".libsvm": Writer(write_libsvm, True, shares_labels=True, leaves_out_zeros=True, check_labels=check_libsvm_labels),
    ".parquet": Writer(write_parquet, has_notes=True),
    ".npz": Writer(write_npz, has_notes=True),
}


def writer_for(path: str, *, append: bool = False) -> Writer:
    writer = WRITERS.get(".csv" if path == STANDARD else os.path.splitext(path)[1].lower())
    if writer is None:
        raise XbowError(f"{path}: unknown output format. End the name in {', '.join(WRITERS)}.")
    if append and not writer.can_append:
        raise XbowError(
            f"{flag('-append')} cannot add rows to {path}. Write ARFF, CSV or LibSVM, or give {flag('-i')} all the "
            "inputs."
        )
    return writer


def write_bags(staging: Staging, paths: Sequence[str], bags: BagBatches, style: Style, *, append: bool = False) -> None:
    """Give each batch to all files, so that it is made once and need not be held."""
    with ExitStack() as stack:
        adders = []
        for path, labels in zip(paths, _labels_by_file(paths, label_columns(bags.index)), strict=True):
            check_room(path, len(bags) * bags.n_columns * writer_for(path).bytes_a_value, bags.shape_in_words)
            file = stack.enter_context(staging.open(path))
            target = Target(path, style, is_extended=append and _has_content(path))
            adders.append(stack.enter_context(writer_for(path).write(file, bags.with_labels(labels), target)))
        for rows, values in bags.with_rows():
            for add in adders:
                add(rows, values)


def check_labels(paths: Sequence[str], index: pl.DataFrame) -> None:
    """Refuse labels that the outputs cannot take."""
    for path, labels in zip(paths, _labels_by_file(paths, label_columns(index)), strict=True):
        writer_for(path).check_labels(index.select(labels), path)


def has_rows(path: str) -> bool:
    if not _has_content(path):
        return False
    source = PlainSource(path)
    if writer_for(path).write is write_arff:
        return bool(read_arff_header(source).rows.strip())
    return any(line.strip() and b"W(0)" not in line for line in source.head(1).splitlines())


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _labels_by_file(paths: Sequence[str], labels: list[str]) -> list[list[str]]:
    """With several outputs and several labels, each CSV or LibSVM file gets one label."""
    chosen = [labels] * len(paths)
    if len(paths) < 2 or len(labels) < 2:
        return chosen
    sharing = [place for place, path in enumerate(paths) if writer_for(path).shares_labels]
    if len(sharing) > len(labels):
        raise XbowError(
            f"{flag('-o')} has {len(sharing)} CSV or LibSVM files for {len(labels)} labels. Give one for each label."
        )
    counts_every_file = max(sharing, default=0) < len(labels)  # as openXBOW does, where that leaves each a label
    for rank, place in enumerate(sharing):
        chosen[place] = [labels[place if counts_every_file else rank]]
    return chosen
