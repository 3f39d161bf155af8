"""Labels: how they are spelled, which are not known, and whether they are classes or numbers."""

from typing import NamedTuple

import polars as pl

from xbow.core.cells import NUMBER, as_text, is_missing
from xbow.core.errors import XbowError, flag, shown

UNKNOWN = "?"
_NA = r"(?i)^(?:na|nan|#?n/a|<na>)$"  # among words, "none" and "-" are usually classes


def as_labels(cells: pl.Series) -> pl.Series:
    """Keep labels as typed, less the zeros after a whole number. An empty one is unknown.

    >>> as_labels(pl.Series(["2.00", "0.50", "v2.0", ""])).to_list()
    ['2', '0.50', 'v2.0', '?']
    """
    return as_text(cells).str.replace(r"^([-+]?[0-9]+)\.0+(?:[eE][-+]?0+)?$", "$1").str.replace("^$", UNKNOWN)


def settled_labels(labels: pl.Series, origin: str) -> pl.Series:
    """Spell equal classes alike, and take NA among numbers for an unknown label. This needs all the labels.

    >>> settled_labels(pl.Series(["1", "NA", "+1", "2"]), "").to_list()
    ['1', '?', '1', '2']
    """
    distinct = known(labels).unique(maintain_order=True)
    is_gap = is_missing(distinct)
    if is_gap.all():
        is_gap = distinct.str.contains(_NA)
    if not _mostly_numbers(distinct.filter(~is_gap)):
        _check_words(distinct, origin)
        return labels
    spelling = distinct
    if not are_numbers(distinct):
        values = pl.DataFrame({"typed": distinct, "value": distinct.cast(pl.Float64, strict=False)})
        is_exact = pl.col("value").abs() < 2**53  # longer ids would be rounded
        spelling = values.select(pl.when(is_exact).then(pl.first("typed").over("value")).otherwise("typed")).to_series()
    spelling = spelling.set(is_gap, UNKNOWN)
    return labels if spelling.equals(distinct) else labels.replace(distinct, spelling)


def _check_words(classes: pl.Series, origin: str) -> None:
    if len(gaps := classes.filter(classes.str.contains(_NA))):
        raise XbowError(
            f"{origin}: {shown(gaps[0])} stands among the classes. If it means that the label is not known, write ? "
            "instead. If it is a class, give it another name. If this is no label, choose another with "
            f"{flag('-label')}."
        )
    lower = classes.str.to_lowercase()
    if len(twice := lower.filter(lower.is_duplicated())):
        first, second = classes.filter(lower == twice[0])[:2]
        raise XbowError(
            f"{origin}: the classes {shown(first)} and {shown(second)} differ only in letter case. If they are one, "
            f"spell them alike. If they are two, rename one. If this is no label, choose another with {flag('-label')}."
        )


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


class LabelColumn(NamedTuple):
    """What is known of one label beside its values."""

    heading: str = ""  # in its source, if it had one
    type: str = "text"  # a key of LABEL_TYPES: what its values were there
    classes: tuple[str, ...] | None = None  # sorted, if it is a training set's and no number

    def with_classes(self, labels: pl.Series) -> "LabelColumn":
        return self._replace(classes=None if are_numbers(labels) else tuple(known(labels).unique().sort()))


LABEL_TYPES = {"text": pl.String, "int": pl.Int64, "float": pl.Float64, "bool": pl.Boolean}


def type_of(dtype: pl.DataType) -> str:
    return "int" if dtype.is_integer() else "float" if dtype.is_float() else "bool" if dtype == pl.Boolean else "text"


def typed(labels: pl.Series, label_type: str) -> pl.Series:
    """Return labels in the type that they were given in, or as text if they do not all have it."""
    values = labels.replace(UNKNOWN, None)
    if label_type == "bool":
        converted = values.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    else:
        converted = values.cast(LABEL_TYPES[label_type], strict=False)
    return converted if label_type != "text" and converted.count() == values.count() else labels.fill_null(UNKNOWN)
