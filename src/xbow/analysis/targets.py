"""What is to be predicted: which label, of which bags, and whether it is a class or a number."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from xbow.core.arrays import Ints, Matrix
from xbow.core.bags import UNKNOWN, Bags
from xbow.core.errors import XbowError, shown
from xbow.core.frames import label_columns

log = logging.getLogger(__name__)

MOST_CLASSES = 20  # more whole numbers than this may as well be ages or ratings


@dataclass(frozen=True)
class Samples:
    """Bags that have a label."""

    values: Matrix  # (n_bags, n_columns)
    labels: np.ndarray  # strings for classes, float64 for numbers
    groups: Ints  # the windows of one recording share a number

    @property
    def numeric(self) -> bool:
        return self.labels.dtype.kind == "f"

    def take(self, rows: Ints) -> "Samples":
        return Samples(self.values[rows], self.labels[rows], self.groups[rows])


def chosen_label(index: pl.DataFrame, number: int | None, origin: str) -> pl.Series:
    """Return each bag's label, null where it is not known. `number` counts from 1, and is needed among several."""
    columns = label_columns(index)
    if not columns:
        return pl.repeat(None, len(index), dtype=pl.String, eager=True)
    if (number or len(columns)) > (len(columns) if number else 1):
        found = ", ".join(map(shown, index[columns].row(0)))
        raise XbowError(f"The first bag of {origin} has the labels {found}. Choose one with -label, counting from 1.")
    return index[columns[(number or 1) - 1]].replace(UNKNOWN, None)


def as_floats(labels: pl.Series) -> pl.Series:
    """Return the labels as numbers, null where one is none."""
    numbers = labels.cast(pl.Float64, strict=False)
    return numbers.set(~(numbers.abs() < 1e38).fill_null(False), None)


def guess_task(labels: pl.Series, origin: str) -> str:
    """Words and a few whole numbers are classes, and fractions are numbers. Anything else is the user's to say."""
    distinct = labels.drop_nulls().unique(maintain_order=True)
    numbers = as_floats(distinct).drop_nulls()
    fractions, few = (numbers % 1 != 0).any(), len(numbers) <= MOST_CLASSES
    if few and not fractions:
        if len(numbers) == len(distinct) > 2:
            log.info(f"scoring {len(numbers)} whole numbers as classes; if they are ratings, give -task numbers")
        return "classes"
    if fractions:
        return "numbers"
    raise XbowError(
        f"The labels of {origin} are {len(numbers):,} different whole numbers, which may be classes or measurements. "
        "Give -task classes or -task numbers."
    )


def to_samples(bags: Bags, labels: pl.Series, task: str, origin: str) -> Samples:
    known = labels.is_not_null().arg_true().to_numpy()
    if not len(known):
        raise XbowError(
            f"{origin} has no labels. Give them with -l or, if a column of a table holds them, mark it c in "
            f"-attributes, as in {'n' * (not bags.index['name'].has_nulls())}{'t' * ('time' in bags.index)}"
            f"1[{bags.values.shape[1] - 1}]c."
        )
    if len(known) < len(bags):
        log.warning(f"leaving out {len(bags) - len(known):,} of {len(bags):,} bags of {origin}: they have no label")
        bags, labels = bags.take(known), labels.gather(known)
    numbers = as_floats(labels)
    if task == "numbers" and numbers.has_nulls():
        raise XbowError(
            f"{origin}: expected a number as each label, found {shown(labels.filter(numbers.is_null())[0])}. Write ? "
            "for a label that is not known, or give -task classes."
        )
    targets = numbers.to_numpy() if task == "numbers" else labels.to_numpy().astype(str)
    return Samples(bags.values, targets, _groups(bags.index))


def check_not_leaked(values: Matrix, labels: pl.Series, origin: str) -> None:
    """Refuse a column that is the labels over again, as when a file's own were read as values beside those of -l."""
    numbers = as_floats(labels).cast(pl.Float32).to_numpy()
    rows = np.flatnonzero(~np.isnan(numbers))
    if len(rows) < 10 or len(np.unique(numbers[rows])) < 2:
        return
    columns = range(values.shape[1])
    for column in sorted({*columns[:1], *columns[-8:]}):  # labels stand at the ends
        if not (values[rows, column] - numbers[rows]).any():
            raise XbowError(f"{origin}: column {column + 1} of the values is the label. Mark it c or r in -attributes.")


def _groups(index: pl.DataFrame) -> Ints:
    if not index["name"].has_nulls():
        return index["name"].rank("dense").to_numpy()
    if "time" in index:  # without names, a recording starts where time starts again
        return np.cumsum(np.diff(index["time"].to_numpy(), prepend=np.inf) <= 0)
    return np.arange(len(index))
