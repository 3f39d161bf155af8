"""Labels: how they are spelled, which are not known, and whether they are classes or numbers."""

import polars as pl

from xbow.core.cells import NUMBER, as_text
from xbow.core.errors import XbowError, shown
from xbow.core.record import record

UNKNOWN = "?"
_GAPS = ["na", "nan", "n/a", "#n/a", "<na>"]  # as R, numpy, spreadsheets and pandas write them


def as_labels(cells: pl.Series) -> pl.Series:
    """Keep labels as typed, less a final .0 on a number. An empty one is unknown.

    >>> as_labels(pl.Series(["2.0", "0.50", "v2.0", ""])).to_list()
    ['2', '0.50', 'v2.0', '?']
    """
    return as_text(cells).str.replace(r"^([-+]?[0-9]+)\.0$", "$1").str.replace("^$", UNKNOWN)


def with_gaps_unknown(labels: pl.Series) -> pl.Series:
    """Take NA among numbers for an unknown label. Among words it may be a class, so this needs all the labels.

    >>> with_gaps_unknown(pl.Series(["1", "NA"])).to_list(), with_gaps_unknown(pl.Series(["EU", "NA"])).to_list()
    (['1', '?'], ['EU', 'NA'])
    """
    distinct = known(labels).unique()
    is_gap = distinct.str.to_lowercase().is_in(_GAPS)
    if not is_gap.any() or not _mostly_numbers(distinct.filter(~is_gap)):
        return labels
    return labels.replace(distinct.filter(is_gap), UNKNOWN)


def known(labels: pl.Series) -> pl.Series:
    return labels.filter(labels != UNKNOWN)


def are_numbers(labels: pl.Series) -> bool:
    """The one rule for what labels are: numbers if any has a fraction, and otherwise classes.

    One stray word does not turn numbers into classes. `as_measurements` refuses it.

    >>> are_numbers(pl.Series(["0.5", "1.5", "?"])), are_numbers(pl.Series(["1", "20"]))
    (True, False)
    """
    distinct = known(labels).unique()
    numbers = distinct.filter(distinct.str.contains(NUMBER)).cast(pl.Float64)
    return _mostly_numbers(distinct) and bool((numbers % 1 != 0).any())


def as_measurements(labels: pl.Series, origin: str) -> pl.Series:
    """Return labels that are numbers as float64, null where they are not known."""
    numbers = labels.cast(pl.Float64, strict=False)
    is_wrong = (labels != UNKNOWN) & ~(numbers.abs() < 1e38).fill_null(False)
    if is_wrong.any():
        raise XbowError(
            f"{origin}: expected a number as each label, found {shown(labels.filter(is_wrong)[0])}. Write ? for a "
            "label that is not known."
        )
    return numbers


def _mostly_numbers(distinct: pl.Series) -> bool:
    return bool(2 * distinct.str.contains(NUMBER).sum() >= len(distinct))


@record
class LabelKind:
    """What one label of a training set was, so that other partitions can declare the same."""

    heading: str
    classes: tuple[str, ...] | None  # sorted; None for numbers

    @classmethod
    def of(cls, heading: str, labels: pl.Series) -> "LabelKind":
        return cls(heading, None if are_numbers(labels) else tuple(known(labels).unique().sort()))
