"""Bags as users get them: their way into files, and out of them."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from xbow.api.options import PathLike, WritingOptions
from xbow.api.running import working
from xbow.core.arrays import Floats, to_dense
from xbow.core.bags import (
    BagBatches,
    has_names,
    label_columns,
    label_headings,
    metadata_columns,
    time_columns,
    value_headings,
)
from xbow.core.errors import XbowError, advice, flag
from xbow.core.labels import UNKNOWN, as_labels
from xbow.core.options import as_list, documented
from xbow.core.settings import ColumnOptions
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.parquet import as_data_frame
from xbow.io.writers.registry import write_bags
from xbow.io.writers.target import Style
from xbow.model import Model
from xbow.reading.options import InputOptions
from xbow.schema.schema import Needs


@dataclass(eq=False, repr=False)
class Bags(BagBatches):
    """Bags with what is known of them, as `bag` and `read_bags` return them.

    Attributes
    ----------
    values
        A float32 array of shape (n_bags, n_columns), or a scipy CSR array if there is text.
    fingerprint
        A digest of the model that made them, or "" if that is not known. Bags compare only if it is the same.

    Examples
    --------
    >>> import xbow
    >>> bags = xbow.bag(["good good", "bad"], labels=["yes", "no"])
    >>> bags.names, bags.columns, bags.labels
    (['0', '1'], ['term BAD', 'term GOOD'], {'label': ['yes', 'no']})
    >>> bags.to_polars().row(0)
    ('0', 0.0, 2.0, 'yes')
    """

    fitted: Model | None = None

    @classmethod
    def held(cls, bags: BagBatches, model: Model | None = None) -> "Bags":
        fields: dict[str, Any] = {"batches": [bags.values], "fitted": model}
        return cls(**vars(bags) | fields)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(to_dense(self.values), dtype, copy=copy)

    @property
    def model(self) -> Model:
        """The model that made them, to save or to apply to other frames."""
        if self.fitted is None:
            raise XbowError("Only the bags of xbow.bag and xbow.sweep have their model. Give its file instead.")
        return self.fitted

    @property
    def names(self) -> list[str] | None:
        """Each bag's name, or None if they are from a file without names."""
        return self.index["name"].to_list() if has_names(self.index) else None

    @property
    def times(self) -> Floats | None:
        """In seconds: the windows' centres, of shape (n_bags,), or the segments' starts and ends, (n_bags, 2)."""
        columns = time_columns(self.index)
        times = self.index[columns].to_numpy().copy()
        return None if not columns else times[:, 0] if len(columns) == 1 else times

    @property
    def labels(self) -> dict[str, list[str | None]]:
        """For each label's heading, each bag's label as it was typed, or None where it is not known."""
        columns = label_columns(self.index)
        headings = [label.heading for label in self.label_columns]
        headings = headings if headings and all(headings) else label_headings(len(columns))
        return {
            heading: self.index[c].replace(UNKNOWN, None).to_list()
            for heading, c in zip(headings, columns, strict=True)
        }

    @property
    def columns(self) -> list[str]:
        """What each column counts, such as `audio/word 12` or `term GOOD`, or its heading if that is not known."""
        return self.meanings.to_list() or list(self.headings) or value_headings(self.n_columns)

    def to_polars(self) -> pl.DataFrame:
        """Return the table that a Parquet file gets: name, times, W(0), W(1)... and labels."""
        return as_data_frame(self.index, self.values)

    def to_pandas(self) -> Any:
        """Return the same table for pandas."""
        import pandas

        headings = value_headings(self.n_columns)
        table = as_data_frame(self.index, self.values)
        values = pandas.DataFrame(to_dense(self.values), columns=headings, copy=True)
        others = pandas.DataFrame(table.drop(headings).to_dict(as_series=False))
        return pandas.concat([others, values], axis=1)[table.columns]

    @documented(WritingOptions)
    def save(self, path: PathLike, **options: Any) -> None:
        """Write the bags. Unless told otherwise, ARFF and CSV get the names, the times and the headings.

        Parameters
        ----------
        path
            A file that ends in .arff, .csv, .libsvm, .parquet or .npz.
        {options}
        """
        complete = {
            "write_name": has_names(self.index),
            "write_time": bool(time_columns(self.index)),
            "csv_header": True,
        }
        writing = WritingOptions.of(complete | options)
        check_outputs([path := os.fspath(path)])
        with working(None), Staging() as staging:
            style = replace(style_of(writing, has_times=self.times is not None), relation="X")
            write_bags(staging, [path], to_write(self, writing), style)

    def __repr__(self) -> str:
        return f"<Bags: {len(self):,} by {self.n_columns:,}>"


@documented(ColumnOptions)
def read_bags(path: PathLike, **options: Any) -> Bags:
    """Read a file of bags in any format that xbow writes, or any table with a row for each bag.

    Parameters
    ----------
    path
        The file.
    {options}

    Examples
    --------
    >>> import xbow
    >>> xbow.bag("examples/test.csv", size=8, output="bags.parquet")
    <Bags: 6 by 8>
    >>> xbow.read_bags("bags.parquet").columns[:2]
    ['word 0', 'word 1']
    """
    from xbow.reading.bags import read_bag_file  # it imports scipy, which is slow

    ColumnOptions.of(options)
    with working(None):
        return Bags.held(read_bag_file(os.fspath(path), InputOptions.of(options), Needs()))


def style_of(writing: WritingOptions, *, has_times: bool, hop: float = 0.0) -> Style:
    if writing.write_time and not has_times:
        raise XbowError(
            f"{flag('-writeTimeStamp')} writes the times of windows or segments. Give {advice('-t', 'WIDTH', 'HOP')}, "
            "or leave it out."
        )
    classes = as_labels(pl.Series(as_list(writing.arff_labels), dtype=pl.String)).unique(maintain_order=True)
    return Style(
        has_names=writing.write_name,
        has_times=writing.write_time,
        hop=hop,
        has_header=writing.csv_header,
        separator=writing.separator,
        classes=() if writing.no_labels else tuple(classes),
    )


def to_write(bags: BagBatches, writing: WritingOptions) -> BagBatches:
    if not writing.no_labels:
        return bags
    return replace(bags, index=bags.index.drop(metadata_columns(bags.index))).with_labels([])
