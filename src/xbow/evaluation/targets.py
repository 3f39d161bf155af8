"""What is to be predicted: which label, and whether it is a class or a number."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints, Matrix
from xbow.core.bags import label_columns
from xbow.core.errors import XbowError, advice, flag, nearest, shown, some
from xbow.core.labels import UNKNOWN, LabelColumn, are_numbers, as_measurements
from xbow.schema.choice import is_match, label_number, numbered_label
from xbow.schema.headings import has_outcome, has_person

MOST_CLASSES = 10  # more whole numbers than this may as well be ages or ratings
FEWEST_FOR_A_LEAK = 10  # bags; fewer may equal their labels by chance
OUTER_COLUMNS = 8


class Label(NamedTuple):
    heading: str
    cells: pl.Series  # null where it is not known
    type: str = "text"


@dataclass(eq=False)
class Targets:
    """Of some bags that have a label."""

    labels: np.ndarray  # strings for classes, float64 for numbers
    groups: Ints
    classes: tuple[str, ...] = ()  # sorted; without them, those that occur. Numbers have none

    def __post_init__(self) -> None:
        if not (self.classes or self.are_numbers):
            self.classes = tuple(np.unique(self.labels).tolist())

    @property
    def are_numbers(self) -> bool:
        return self.labels.dtype.kind == "f"

    @cached_property
    def codes(self) -> Ints:
        """Each bag's place among the classes."""
        return np.searchsorted(self.classes, self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> "Targets":
        return Targets(self.labels[rows], self.groups[rows])

    def tested(self, rows: Ints) -> "Targets":
        """Return some bags with all classes, as the columns of their scores have them."""
        return Targets(self.labels[rows], self.groups[rows], self.classes)


def chosen_label(index: pl.DataFrame, labels: tuple[LabelColumn, ...], given: object, origin: str) -> Label:
    """`given` is -label, unless the reading has applied it already."""
    columns = label_columns(index)
    if not columns:
        return Label("", pl.repeat(None, len(index), dtype=pl.String, eager=True))
    labels = labels or (LabelColumn(),) * len(columns)
    headings = [label.heading for label in labels]
    places = list(range(len(columns)))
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
        places = [place for place in places if not has_person(headings[place])] or places
    if len(places) > 1:
        likely = next((place for place in places if has_outcome(headings[place])), places[-1])
        found = some([shown(headings[place]) if headings[place] else f"number {place + 1}" for place in places])
        raise XbowError(
            f"The bags of {origin} have several labels: {found}. Choose one with {flag('-label')}, by heading or "
            f"counting from 1, as in {advice('-label', headings[likely] or likely + 1)}."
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


def to_targets(labels: pl.Series, groups: Ints, task: str, origin: str) -> Targets:
    values = as_measurements(labels, origin).to_numpy() if task == "numbers" else labels.to_numpy().astype(str)
    return Targets(values, groups)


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
