"""Lining up the names and the labels of several sources, such as streams, or the views of a harmonium."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, shown
from xbow.core.index import label_columns, metadata_columns
from xbow.core.labels import UNKNOWN
from xbow.core.names import match_names


def align_names(sources: Mapping[str, pl.Series]) -> tuple[pl.Series, dict[str, Ints]]:
    """Return all names in order of first appearance, and for each source its place for each of them, or -1.

    Each source is a list of distinct names. They match as those of labels do, and keep their first spelling.
    """
    names, found = pl.Series("name", [], pl.String), {}
    for title, own in sources.items():
        places = match_names(names, own)
        new = np.flatnonzero(~np.isin(np.arange(len(own)), places))
        names, found[title] = pl.concat([names, own.gather(new).alias("name")]), np.concatenate([places, new])
    return names, {
        title: np.pad(places, (0, len(names) - len(places)), constant_values=-1) for title, places in found.items()
    }


def lacking_error(title: str, names: pl.Series, remedy: str) -> XbowError:
    more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return XbowError(f"{title} lacks {shown(names[0])}{more}, which another has. {remedy}")


def merged_remarks(names: pl.Series, indexes: Mapping[str, pl.DataFrame]) -> Sequence[pl.Series]:
    """Take each label and fact from whichever source has it. Sources that contradict each other do not belong together.

    The indexes have a row for each name, with nulls where they lack it.
    """
    merged: dict[str, pl.Series] = {}
    for title, index in indexes.items():
        for column in label_columns(index) + metadata_columns(index):
            own = index[column].replace(UNKNOWN, None)
            earlier = merged.get(column, own)
            if len(wrong := (earlier != own).arg_true()):
                row = wrong[0]
                raise XbowError(
                    f"{title}: {shown(names[row] or row + 1)} has the label {shown(own[row])} here, and "
                    f"{shown(earlier[row])} before. Mend one of them, or give the labels with -l."
                )
            merged[column] = earlier.fill_null(own)
    return [cells.fill_null(UNKNOWN) for cells in merged.values()]
