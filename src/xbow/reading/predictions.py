"""Files and tables of predictions, as `score` and `predict` write them, lined up bag by bag."""

import re
import sys
import unicodedata
from collections.abc import Mapping
from typing import Any

import polars as pl

from xbow.core.bags import GIVEN_GROUPS, PREDICTION, TIME_COLUMNS
from xbow.core.cells import NUMBER
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.labels import UNKNOWN, as_labels
from xbow.encoding.predictor import PROBABILITY, SCORE
from xbow.io.readers.table import Request
from xbow.reading.finding import table_input
from xbow.reading.objects import is_data_frame, to_polars
from xbow.reading.options import InputOptions

HEADINGS = {"name", "fold", "label", PREDICTION, GIVEN_GROUPS, *TIME_COLUMNS}  # in any letter case


def read_predictions(given: Any, origin: str) -> pl.DataFrame:
    """Return the times and the probabilities as numbers, and all else as text. A label that is not known is null."""
    if is_data_frame(given):
        table = to_polars(given).select(pl.all().cast(pl.String))
    else:
        stored = table_input([str(given)], InputOptions.of({}), headings=[PREDICTION]).first
        headings = stored.head.headings or ()
        rows = stored.form.parse(list(stored.chunks(sys.maxsize >> 2, True)), Request(values=range(len(headings))))
        table = pl.DataFrame({heading: rows.cells[column].cast(pl.String) for column, heading in enumerate(headings)})
    table = table.rename(
        {own: own.lower() for own in table.columns if own.lower() in HEADINGS.difference(table.columns)}
    )
    if PREDICTION not in table:
        raise XbowError(
            f"{origin} has no column {PREDICTION!r}. Give what {flag('-o')} of xbow score or predict wrote."
        )
    numbers = [column for column in table.columns if column in TIME_COLUMNS or column.startswith(PROBABILITY)]
    labels = [
        as_labels(table[column]).replace(UNKNOWN, None).alias(column)
        for column in ("label", PREDICTION)
        if column in table
    ]
    table = table.with_columns(*labels, pl.col(numbers).str.strip_chars().cast(pl.Float64, strict=False))
    if table[PREDICTION].has_nulls():
        raise XbowError(
            f"{origin} has no prediction for {table[PREDICTION].null_count():,} bags. Predict them with "
            f"{advice('-anyInput')}."
        )
    for column in numbers:
        if table[column].has_nulls() or not table[column].is_finite().all():
            raise XbowError(f"{origin}: the column {shown(column)} has a cell that is no number. Write the file again.")
    return table


def lined_up(tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Return the tables in the first one's order. Refuse those of other bags, labels, folds or groups."""
    (first_origin, first), *others = _spelled_alike(tables).items()
    lined = {first_origin: first}
    for origin, table in others:
        keys = _keys(first)
        both = pl.concat([keys, _keys(table)], how="diagonal")
        own = both[len(first) :].with_row_index("row")
        rows = both[: len(first)].join(own, on=both.columns, how="left", nulls_equal=True, maintain_order="left")["row"]
        if rows.has_nulls() or len(table) != len(first):
            lacking = keys["name"].filter(rows.is_null()).drop_nulls()
            example = f", and lacks one of {shown(lacking[0])}" if len(lacking) else ""
            raise XbowError(
                f"{origin} has other bags than {first_origin}: it has {len(table):,} against {len(first):,}{example}. "
                "Score all systems on the same recordings, windows or segments."
            )
        lined[origin] = table = table[rows]
        labels = _column(first, "label")
        own_labels = _column(table, "label")
        if len(wrong := labels.ne_missing(own_labels).arg_true()):
            raise XbowError(
                f"{origin} has other labels than {first_origin}, such as {shown(own_labels[wrong[0]])} for "
                f"{shown(labels[wrong[0]])}. Score all systems with the same labels."
            )
        if not _parts(table, "fold").equals(_parts(first, "fold")):
            raise XbowError(
                f"{origin} has other folds than {first_origin}, so the systems learned from other bags. Score all with "
                f"the same {flag('-folds')}, {flag('-groups')} and {flag('-seed')}."
            )
    return lined


def _spelled_alike(tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Another program may have saved 01 as 1, or true as True. Spell each class as its first heading does."""
    spellings: dict[str, str] = {}
    for table in tables.values():
        for _, name in _class_columns(table).values():
            spellings.setdefault(_by_value(name), name)
    alike = {}
    for origin, table in tables.items():
        columns = _class_columns(table)
        for cells in table.select(pl.col("^label$|^prediction$")):
            values = {cell: _by_value(cell) for cell in cells.drop_nulls().unique()}
            table = table.with_columns(cells.replace({cell: spellings.get(own, own) for cell, own in values.items()}))
        known = {spellings[_by_value(name)] for _, name in columns.values()}
        if known and (unknown := set(table[PREDICTION]) - known):
            raise XbowError(
                f"{origin} predicts {shown(min(unknown))}, but has no column of scores for it. Write it again."
            )
        if not known and "label" in table:
            _check_spelling(table, origin)
        alike[origin] = table.rename({old: kind + spellings[_by_value(name)] for old, (kind, name) in columns.items()})
    return alike


def _check_spelling(table: pl.DataFrame, origin: str) -> None:
    """A prediction that is a class in another spelling would count as an error."""

    def letters(text: str) -> str:
        return re.sub(r"\W", "", unicodedata.normalize("NFKC", text)).casefold()

    classes = set(table["label"].drop_nulls())
    by_letters = {letters(own): own for own in classes if not re.fullmatch(NUMBER, own)}
    for cell in sorted(set(table[PREDICTION]) - classes):
        if meant := by_letters.get(letters(cell)):
            raise XbowError(f"{origin} predicts {shown(cell)}, and has the label {shown(meant)}. Spell them alike.")


def _class_columns(table: pl.DataFrame) -> dict[str, tuple[str, str]]:
    """Return for each column of scores or probabilities which of those it is, and its class."""
    return {
        own: (kind, own.removeprefix(kind))
        for own in table.columns
        for kind in (SCORE, PROBABILITY)
        if own.startswith(kind)
    }


def _by_value(label: str) -> str:
    if re.fullmatch(NUMBER, label):
        return str(int(label)) if label.lstrip("+-").isdigit() else format(float(label), ".13g")
    return label.lower() if label.lower() in ("true", "false") else label


def groups_in(tables: Mapping[str, pl.DataFrame], heading: str) -> pl.Series | None:
    """Return the column of groups of those tables that have one."""
    found = {origin: table for origin, table in tables.items() if heading in table}
    if len({tuple(_parts(table, heading)) for table in found.values()}) > 1:
        raise XbowError(
            f"{' and '.join(found)} do not agree in their column {heading!r}. Score all systems with the same "
            f"{flag('-groups')}."
        )
    return next((table[heading] for table in found.values()), None)


def _keys(table: pl.DataFrame) -> pl.DataFrame:
    """Bags without names, and those that are alike in name and time, go by their order."""
    times = [pl.col(column).round(6) for column in TIME_COLUMNS if column in table]
    keys = table.select(pl.lit(_column(table, "name")), *times)
    return keys.with_columns(turn=pl.int_range(pl.len()).over(keys.columns))


def _column(table: pl.DataFrame, heading: str) -> pl.Series:
    return table.get_column(heading, default=pl.repeat(None, len(table), dtype=pl.String, eager=True).alias(heading))


def _parts(table: pl.DataFrame, heading: str) -> pl.Series:
    """Return for each bag the first that has its value, so that it does not matter what the values are called."""
    values = _column(table, heading).to_frame("value").with_row_index("row")
    return values.select(pl.col("row").min().over("value")).to_series()
