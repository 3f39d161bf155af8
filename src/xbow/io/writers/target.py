"""The interface of writers: where bags go and how, and what writers of rows of text share."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import IO, TypeAlias

import numpy as np
import polars as pl

from xbow.core.arrays import Matrix, to_dense
from xbow.core.bags import PREDICTION, BagBatches, label_columns, time_columns, value_headings
from xbow.core.errors import XbowError, flag
from xbow.core.labels import LabelColumn
from xbow.io.writers.numbers import BATCH_VALUES, dense_rows
from xbow.kernels.parallel import imap, slices

# A writer is a context manager of a file, the bags and a Target. It yields this, which takes each batch with its rows.
AddBags: TypeAlias = Callable[[slice, Matrix], None]

FEWEST_DECIMALS, MOST_DECIMALS = 2, 9
# A file of text has no notes, so this heading says that its values were trained on its labels.
FITTED_LABEL = "training_label"


@dataclass(eq=False)
class Style:
    """How to write bags as text."""

    has_names: bool = False
    has_times: bool = False
    hop: float = 0.0  # time stamps get at least its decimals
    has_header: bool = False
    separator: str = ";"
    relation: str = ""
    classes: tuple[str, ...] = ()  # -arffLabels
    label_kinds: tuple[LabelColumn, ...] = ()  # of the training set

    def first_headings(self, bags: BagBatches) -> list[str]:
        """The headings up to the last value."""
        times = time_columns(bags.index) if self.has_times else []
        return ["name"] * self.has_names + times + value_headings(bags.n_columns)


@dataclass(eq=False)
class Target:
    path: str
    style: Style
    is_extended: bool = False  # the file has content, which the writer copies before it adds its rows


def last_columns(index: pl.DataFrame) -> list[str]:
    """The index's columns that follow the values. The true label stands first, so that it is not mistaken."""
    return label_columns(index) + [PREDICTION] * (PREDICTION in index)


def last_headings(bags: BagBatches, label_headings: list[str]) -> list[str]:
    if PREDICTION not in bags.index:
        return label_headings
    return [FITTED_LABEL, PREDICTION] if bags.is_fitted_to_labels else [*label_headings, PREDICTION]


def row_writer(
    file: IO[bytes],
    index: pl.DataFrame,
    style: Style,
    separator: str,
    quote_name: Callable[[pl.Series], pl.Series],
    quote_label: Callable[[pl.Series], pl.Series],
) -> AddBags:
    """Return what writes each batch as rows of names, times, values and labels."""
    decimals = {column: _decimals(index[column], style.hop) for column in time_columns(index) if style.has_times}

    def add(rows: slice, values: Matrix) -> None:
        own = index[rows]
        before = after = pl.repeat("", len(own), eager=True)
        if style.has_names:
            before = quote_name(own["name"]) + separator
        for column, n_decimals in decimals.items():
            stamps = own.select(column).write_csv(include_header=False, float_precision=n_decimals)
            before = before + pl.Series(stamps.split(), dtype=pl.String) + separator
        for column in last_columns(index):
            after = after + separator + quote_label(own[column])
        write_rows(file, before, values, after, values.shape[1], lambda part: dense_rows(to_dense(part), separator))

    return add


def write_rows(
    file: IO[bytes],
    before: pl.Series,
    values: Matrix,
    after: pl.Series,
    row_size: float,
    render: Callable[[Matrix], list[bytes]],
) -> None:
    """Write each row's rendered values between its two texts. `row_size` is about how many values one has."""
    before = before.cast(pl.Binary)
    after = (after + "\n").cast(pl.Binary)

    def text(rows: slice) -> bytes:
        pieces = zip(before[rows].to_list(), render(values[rows]), after[rows].to_list(), strict=True)
        return b"".join(chain.from_iterable(pieces))

    file.writelines(imap(text, slices(len(before), row_size, BATCH_VALUES)))


def copy_rows(path: str, file: IO[bytes], start: int = 0) -> None:
    """Copy a file from an offset, ending its last line."""
    with open(path, "rb") as source:
        source.seek(start)
        shutil.copyfileobj(source, file)
        source.seek(-1, 2)
        file.write(b"" if source.read(1) == b"\n" else b"\n")


def other_columns(path: str, found: str, wanted: str) -> XbowError:
    return XbowError(
        f"{flag('-append')}: {path} has {found}, but the new rows have {wanted}. Use the codebook and the output "
        "options that wrote it, or another file."
    )


def _decimals(times: pl.Series, hop: float) -> int:
    values = np.append(times.to_numpy(), hop)
    enough = (n for n in range(FEWEST_DECIMALS, MOST_DECIMALS) if np.allclose(values.round(n), values, 0, 1e-10))
    return next(enough, MOST_DECIMALS)
