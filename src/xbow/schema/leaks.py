"""The columns of an input that would give its labels away."""

import numpy as np
import polars as pl

from xbow.core.bags import label_columns
from xbow.core.cells import as_numbers
from xbow.core.errors import flag
from xbow.core.layout import FEATURE, LABEL
from xbow.core.names import match_names
from xbow.schema.choice import is_match
from xbow.schema.column import Column
from xbow.schema.rules import Role, Rules
from xbow.schema.schema import Needs

FEWEST_EQUAL = 4  # rows; fewer may equal their labels by chance
TIME_SLACK = 1e-3  # seconds by which a frame may precede the label that it belongs to


def leaks_of(rules: Rules, names: pl.Series, time: Column | None, needs: Needs) -> dict[int, str]:
    """Return each column that the label sheet or the groups use, or whose values equal a label, with the reason."""
    if rules.choice.groups:
        return {}
    roles = {place: finding.role for place, finding in rules.findings.items()}
    numbers = [place for place, role in roles.items() if role in (Role.FEATURE, Role.DOUBTFUL)]
    numbers += rules.choice.columns(FEATURE)
    texts = [place for place, role in roles.items() if role is Role.TEXT]

    def headed(places: list[int], headings: tuple[str, ...]) -> list[int]:
        plain = {heading.strip().lower() for heading in headings}
        return [place for place in places if rules.columns[place].heading.strip().lower() in plain]

    listed = headed(numbers, needs.sheet_headings)
    if len(listed) == len(numbers):  # the sheet is this very table, with its features
        listed = []
    leaks = dict.fromkeys(listed + headed(numbers + texts, needs.sheet_labels), f"a column of {flag('-l')}")
    for wanted in needs.metadata:
        leaks |= {place: "a group" for place in numbers + texts if is_match(wanted, rules.columns[place].heading)}

    own = [*rules.choice.columns(LABEL), *(place for place, role in roles.items() if role is Role.LABEL)]
    labels = [rules.columns[place].numbers for place in own]
    if needs.sheet is not None:
        labels += _labels_of_rows(needs.sheet, names, time)
    for values in labels:
        known = np.flatnonzero(np.isfinite(values))
        if len(known) >= FEWEST_EQUAL and np.ptp(values[known]):
            table = np.array([rules.columns[place].numbers[known] for place in numbers]).reshape(-1, len(known))
            are_equal = np.isclose(table, values[known], atol=1e-6).all(axis=1)
            leaks |= {numbers[row]: "equal to the label" for row in np.flatnonzero(are_equal)}
    return leaks


def _labels_of_rows(sheet: pl.DataFrame, names: pl.Series, time: Column | None) -> list[np.ndarray]:
    """Return each label as numbers for the first rows. One with a time goes to the first frame from then on."""
    listed = sheet["name"].unique(maintain_order=True)
    own = names.unique(maintain_order=True)
    places = pl.Series(match_names(own, listed)).replace(-1, None)
    frames = pl.DataFrame({"name": names.replace_strict(own, listed.gather(places))}).with_row_index("frame")
    key = next((column for column in ("time", "start") if column in sheet), None)
    if key and time:
        frames = frames.with_columns(pl.Series(key, time.times + TIME_SLACK)).drop_nans().drop_nulls().sort(key)
        sheet = sheet.join(frames, on="name", how="semi").sort(key)
        pairs = sheet.join_asof(frames, on=key, by="name", strategy="forward", check_sortedness=False)
        pairs = pairs.drop_nulls("frame").unique("frame", keep="last")
    else:
        pairs = frames.join(sheet.unique("name", keep="none"), on="name")
    labels = [np.full(len(names), np.nan) for _ in label_columns(sheet)]
    for values, column in zip(labels, label_columns(sheet), strict=True):
        values[pairs["frame"].to_numpy()] = as_numbers(pairs[column]).to_numpy()
    return labels
