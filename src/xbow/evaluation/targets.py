"""What is to be predicted: which label, whether it is a class or a number, and which bags belong together."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints, Matrix
from xbow.core.bags import column_headed, has_names, label_columns, metadata_columns
from xbow.core.errors import XbowError, advice, flag, nearest, shown, some
from xbow.core.labels import UNKNOWN, LabelColumn, are_numbers, as_measurements
from xbow.schema.choice import is_match, label_number, numbered_label
from xbow.schema.headings import is_person

MOST_CLASSES = 20  # more whole numbers than this may as well be ages or ratings
FEWEST_FOR_A_LEAK = 10  # bags; fewer may equal their labels by chance
OUTER_COLUMNS = 8


class Label(NamedTuple):
    heading: str
    cells: pl.Series  # null where it is not known
    type: str = "text"


class Groups(NamedTuple):
    heading: str  # what they are, for the report
    cells: pl.Series


@dataclass(eq=False)
class Targets:
    """Of some bags that have a label."""

    labels: np.ndarray  # strings for classes, float64 for numbers
    groups: Ints

    @property
    def are_numbers(self) -> bool:
        return self.labels.dtype.kind == "f"

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> "Targets":
        return Targets(self.labels[rows], self.groups[rows])


def chosen_label(index: pl.DataFrame, labels: tuple[LabelColumn, ...], given: object, origin: str) -> Label:
    """`given` is -label, unless the reading has applied it already."""
    columns = label_columns(index)
    if not columns:
        return Label("", pl.repeat(None, len(index), dtype=pl.String, eager=True))
    labels = labels or (LabelColumn(),) * len(columns)
    headings, places = [label.heading for label in labels], list(range(len(columns)))
    if given is not None and (number := label_number(given, headings)) is not None:
        places = [numbered_label(places, number, origin)]
    elif given is not None and any(headings):
        places = [place for place in places if is_match(str(given), headings[place])]
        if not places:
            raise XbowError(
                f"{flag('-label')}: {origin} has no label {shown(given)}. Did you mean "
                f"{nearest(str(given), headings)!r}?"
            )
    else:
        places = [place for place in places if not is_person(headings[place])] or places
    if len(places) > 1:
        found = some([shown(headings[place]) if headings[place] else f"number {place + 1}" for place in places])
        raise XbowError(
            f"The bags of {origin} have several labels: {found}. Choose one with {flag('-label')}, by heading or "
            "counting from 1."
        )
    [place] = places
    return Label(headings[place], index[columns[place]].replace(UNKNOWN, None), labels[place].type)


def task_of(labels: pl.Series, given: str | None, origin: str) -> str:
    """Return `classes` or `numbers`. Many different whole numbers are the user's to tell."""
    if given or are_numbers(labels):
        return given or "numbers"
    distinct = labels.drop_nulls().unique()
    n_numbers = distinct.cast(pl.Float64, strict=False).count()
    if n_numbers > MOST_CLASSES:
        raise XbowError(
            f"The labels of {origin} are {n_numbers:,} different whole numbers, which may be classes or measurements. "
            f"Give {advice('-task', 'classes')} or {advice('-task', 'numbers')}."
        )
    if n_numbers == len(distinct) > 2:
        log.info(
            f"scoring {n_numbers} whole numbers as classes; if they are ratings, give {advice('-task', 'numbers')}"
        )
    return "classes"


def groups_of(index: pl.DataFrame, labels: tuple[LabelColumn, ...], given: str | None, label: Label) -> Groups | None:
    """Return the column that was asked for, or None if it is not there. Unasked, speakers or else the recordings."""
    headings = [column.removeprefix("meta:") for column in metadata_columns(index)] + [own.heading for own in labels]
    people = [own for own in headings if is_person(own) and own.lower() != label.heading.lower()]
    heading = given or next(iter(people), "name")
    if heading == "name" and not has_names(index):
        return _unnamed_groups(index)
    cells = column_headed(index, labels, heading)
    return None if cells is None else Groups(heading, cells)


def _unnamed_groups(index: pl.DataFrame) -> Groups:
    if "time" not in index:
        return Groups("row", pl.Series(np.arange(len(index))))
    starts_again = np.diff(index["time"].to_numpy(), prepend=np.inf) <= 0
    return Groups("recording", pl.Series(np.cumsum(starts_again)))


def to_targets(label: Label, groups: Groups, task: str, origin: str) -> tuple[Ints, Targets]:
    """Return the bags that have a label, and their targets."""
    rows = label.cells.is_not_null().arg_true().to_numpy()
    labels, cells = label.cells.gather(rows), groups.cells.gather(rows)
    if cells.has_nulls():
        raise XbowError(
            f"{origin}: {cells.null_count():,} labelled bags have no {groups.heading}, so they cannot be kept apart "
            f"from the others. Fill it in, or give {advice('-groups', 'name')}."
        )
    values = as_measurements(labels, origin).to_numpy() if task == "numbers" else labels.to_numpy().astype(str)
    numbers = cells.cast(pl.Int64, strict=False)  # a splitter then sees them in the order that scikit-learn would
    cells = numbers if numbers.n_unique() == cells.n_unique() and not numbers.has_nulls() else cells
    return rows, Targets(values, cells.rank("dense").to_numpy().astype(np.int64) - 1)


def check_not_leaked(values: Matrix, labels: pl.Series, origin: str) -> None:
    """Refuse a column that is the labels over again, as when a file's own were read as values beside those of -l."""
    numbers = labels.cast(pl.Float32, strict=False).to_numpy()
    rows = np.flatnonzero(np.isfinite(numbers))
    if len(rows) < FEWEST_FOR_A_LEAK or len(np.unique(numbers[rows])) < 2:
        return
    columns = range(values.shape[1])
    for column in sorted({*columns[:1], *columns[-OUTER_COLUMNS:]}):  # labels stand at the ends
        if not (values[rows, column] - numbers[rows]).any():
            raise XbowError(
                f"{origin}: column {column + 1} of the values is the label. Mark it c or r in {flag('-attributes')}."
            )
