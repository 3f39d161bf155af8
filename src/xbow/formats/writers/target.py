"""The interface of writers: where bags go and how, and what writers of rows of text share."""

import shutil
from collections.abc import Callable
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from xbow.core.arrays import Matrix, to_dense
from xbow.core.bags import BagTable, value_headings
from xbow.core.errors import XbowError
from xbow.core.index import PREDICTION, label_columns, time_columns
from xbow.core.labels import LabelKind
from xbow.core.progress import track
from xbow.core.record import record
from xbow.formats.writers.numbers import BATCH_VALUES, dense_rows
from xbow.kernels.parallel import imap, slices

FEWEST_DECIMALS, MOST_DECIMALS = 2, 9
# A file of text has no notes, so this heading says that its values were trained on its labels.
FITTED_LABEL = "training_label"


@record
class Style:
    """How to write bags as text."""

    has_names: bool = False
    has_times: bool = False
    hop: float = 0.0  # time stamps get at least its decimals
    has_header: bool = False
    separator: str = ";"
    relation: str = ""
    classes: tuple[str, ...] = ()  # -arffLabels
    label_kinds: tuple[LabelKind, ...] = ()  # of the training set

    def first_headings(self, bags: BagTable) -> list[str]:
        """The headings up to the last value."""
        times = time_columns(bags.index) if self.has_times else []
        return ["name"] * self.has_names + times + value_headings(bags.n_columns)


@record
class Target:
    path: str
    style: Style
    is_extended: bool = False  # the file has content, which the writer copies before it adds its rows


def last_columns(bags: BagTable) -> list[str]:
    """The index's columns that follow the values. The true label stands first, so that it is not mistaken."""
    return label_columns(bags.index) + [PREDICTION] * (PREDICTION in bags.index)


def last_headings(bags: BagTable, label_headings: list[str]) -> list[str]:
    if PREDICTION not in bags.index:
        return label_headings
    return [FITTED_LABEL, PREDICTION] if bags.is_fitted_to_labels else [*label_headings, PREDICTION]


def write_table_rows(
    file: IO[bytes],
    bags: BagTable,
    style: Style,
    separator: str,
    quote_name: Callable[[pl.Series], pl.Series],
    quote_label: Callable[[pl.Series], pl.Series],
) -> None:
    index, blank = bags.index, pl.repeat("", len(bags), eager=True)
    before, after = quote_name(index["name"]) + separator if style.has_names else blank, blank
    for column in time_columns(index) if style.has_times else []:
        before = before + _time_stamps(index[column], style.hop) + separator
    for column in last_columns(bags):
        after = after + separator + quote_label(index[column])
    write_rows(file, before, bags.values, after, bags.n_columns, lambda rows: dense_rows(to_dense(rows), separator))


def write_rows(
    file: IO[bytes],
    before: pl.Series,
    values: Matrix,
    after: pl.Series,
    row_size: float,
    render: Callable[[Matrix], list[bytes]],
) -> None:
    """Write each row's rendered values between its two texts. `row_size` is about how many values one has."""
    before, after = before.cast(pl.Binary), (after + "\n").cast(pl.Binary)

    def text(rows: slice) -> bytes:
        pieces = zip(before[rows].to_list(), render(values[rows]), after[rows].to_list(), strict=True)
        return b"".join(chain.from_iterable(pieces))

    batches = slices(len(before), row_size, BATCH_VALUES)
    file.writelines(track(imap(text, batches), "writing", len(batches)))


def copy_rows(path: str, file: IO[bytes], start: int = 0) -> None:
    """Copy a file from an offset, ending its last line."""
    with open(path, "rb") as source:
        source.seek(start)
        shutil.copyfileobj(source, file)
        source.seek(-1, 2)
        file.write(b"" if source.read(1) == b"\n" else b"\n")


def other_columns(path: str, found: str, wanted: str) -> XbowError:
    return XbowError(
        f"-append: {path} has {found}, but the new rows have {wanted}. Use the codebook and the output options that "
        "wrote it, or another file."
    )


def _time_stamps(times: pl.Series, hop: float) -> pl.Series:
    values = np.append(times.to_numpy(), hop)
    enough = (n for n in range(FEWEST_DECIMALS, MOST_DECIMALS) if np.allclose(values.round(n), values, 0, 1e-10))
    text = times.to_frame().write_csv(include_header=False, float_precision=next(enough, MOST_DECIMALS))
    return pl.Series(text.split(), dtype=pl.String)
