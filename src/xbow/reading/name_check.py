"""One name in two files is one bag only where a table of several names was cut between them."""

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, advice, shown
from xbow.kernels.groups import Pile

LEAST_MERGED = 1_000_000


def name_spans(names: pl.Series, recordings: Ints, files: Ints) -> pl.DataFrame:
    """Return each run of one name in one file, with its first and its last row."""
    starts = np.flatnonzero(np.diff(recordings, prepend=-1) | np.diff(files, prepend=-1))
    lasts = np.append(starts[1:], len(recordings))[: len(starts)] - 1
    return pl.DataFrame(
        {
            "file": files[starts],
            "name": names[recordings[starts]],
            "first": starts,
            "last": lasts,
            "n_rows": lasts + 1 - starts,
        }
    )


class NameCheck:
    def __init__(self) -> None:
        self.spans = Pile[pl.DataFrame](_merged, len, LEAST_MERGED)
        self.n_rows = 0

    def add(self, spans: pl.DataFrame) -> None:
        self.spans.add(spans.with_columns(pl.col("first", "last") + self.n_rows))
        self.n_rows += 1 + int(spans["last"].to_numpy().max(initial=-1))

    def in_several_runs(self) -> pl.Series:
        """Return the names whose rows are not adjacent within a file."""
        if not self.spans.items:
            return pl.Series([])
        return _merged(self.spans.items).filter(pl.col("last") - pl.col("first") >= pl.col("n_rows"))["name"]

    def clash(self) -> tuple[str, int, int] | None:
        """Return a name that two files have without being parts of one table, and those files."""
        if not self.spans.items:
            return None
        spans = _merged(self.spans.items)
        spans = spans.with_columns(n_names=pl.len().over("file")).filter(pl.col("name").is_duplicated())
        # A cut shows by a name that runs on from the last row of one file to the first of the next.
        runs_on = pl.col("first") == pl.col("last").shift().over("name") + 1
        is_cut = runs_on & (pl.col("n_names").max().over("name") > 1)
        tables = pl.col("file") - pl.lit(spans.filter(is_cut)["file"].sort()).search_sorted(
            pl.col("file"), side="right"
        )
        spans = spans.with_columns(table=tables, before=pl.col("file").shift().over("name"))
        clashes = spans.filter(pl.col("table") != pl.col("table").shift().over("name"))
        return clashes.select("name", "before", "file").row(0) if len(clashes) else None


def two_files_error(name: str, first: str, second: str, heading: str) -> XbowError:
    return XbowError(
        f"The name {shown(name)} is in both {first} and {second}. If those are two bags, give "
        f"{advice('-name', '{stem},' + heading)}, or {advice('-name', '{stem}')} for a bag of each file. If they are "
        f"one, give {advice('-name', heading)}."
    )


def _merged(spans: list[pl.DataFrame]) -> pl.DataFrame:
    return (
        pl.concat(spans)
        .group_by("file", "name", maintain_order=True)
        .agg(pl.col("first").min(), pl.col("last").max(), pl.col("n_rows").sum())
    )
