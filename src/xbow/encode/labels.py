"""Giving bags the labels of a labels file."""

from dataclasses import dataclass

import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.core.frames import label_columns
from xbow.encode.windows import SLACK, Windows


@dataclass(frozen=True)
class Labels:
    origin: str
    table: pl.DataFrame  # line, name, time (for windows), label_0, label_1...
    optional: bool = False  # an input that matches no row stays without labels


def attach_labels(index: pl.DataFrame, labels: Labels | None, windows: Windows | None) -> pl.DataFrame:
    """Add the label columns to the bags' index. A bag without a label gets null."""
    if labels is None:
        return index
    table, keys = labels.table, ["name"]
    if windows:
        # Times that were once float32 drift from their centres, the more the later they are.
        number, time = (pl.col("time") / windows.hop).round(), pl.col("time")
        allowed = pl.min_horizontal(SLACK + 3e-7 * time, windows.hop / 4)
        table = table.filter((time - number * windows.hop).abs() <= allowed)
        table = table.with_columns(window=number.cast(pl.Int64, strict=False)).drop("time")
        index, keys = index.with_columns(window=number.cast(pl.Int64)), ["name", "window"]
    columns = label_columns(table)
    table = table.join(index, on=keys, how="semi", maintain_order="left").unique(
        [*keys, *columns], keep="first", maintain_order=True
    )
    if table.is_empty() and labels.optional:
        return index.drop("window", strict=False)
    if table.is_empty():
        raise _no_match(labels, index, windows)
    if len(twice := table.filter(pl.struct(keys).is_duplicated()).sort(*keys, "line")):
        first, second = twice["line"][:2]
        raise XbowError(
            f"{labels.origin}, lines {first} and {second}: two labels for {shown(twice['name'][0])}. "
            + ("Keep one of them." if windows else "Keep one of them or, if the second column is a time, add -t.")
        )
    return index.join(table.drop("line"), on=keys, how="left", maintain_order="left").drop("window", strict=False)


def _no_match(labels: Labels, index: pl.DataFrame, windows: Windows | None) -> XbowError:
    named = labels.table.join(index, on="name", how="semi", maintain_order="left")
    if windows and len(named):
        return XbowError(
            f"{labels.origin}: no time is a window's centre, such as {named['time'][-1]} on line {named['line'][-1]}. "
            f"The centres are 0, {windows.hop:g}, {2 * windows.hop:g}... Give -t the labels' hop, or shift the times."
        )
    return XbowError(
        f"{labels.origin}: no row matches a name of the input. Its last name is {shown(labels.table['name'][-1])}, "
        f"and the input's is {shown(index['name'][-1])}. Spell them alike."
    )
