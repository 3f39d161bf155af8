"""Bags as users get them, and the way to write them."""

import os
from typing import Any

import polars as pl

from xbow.core.arrays import Floats, to_dense
from xbow.core.bags import BagTable, value_headings
from xbow.core.errors import XbowError
from xbow.core.index import has_names, label_columns, label_headings, time_columns
from xbow.core.labels import UNKNOWN, LabelKind, as_labels
from xbow.core.option import as_list, documented
from xbow.core.record import record
from xbow.formats.staging import Staging, check_outputs
from xbow.formats.writers.parquet import as_data_frame
from xbow.formats.writers.registry import write_bags
from xbow.formats.writers.target import Style
from xbow.tasks.job import working
from xbow.tasks.options import PathLike, WritingOptions


@record
class Bags(BagTable):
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

    @classmethod
    def of(cls, table: BagTable) -> "Bags":
        return cls(**vars(table))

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
        headings = self.label_names if all(self.label_names) and self.label_names else label_headings(len(columns))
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
        return as_data_frame(self)

    def to_pandas(self) -> Any:
        """Return the same table for pandas."""
        import pandas

        headings, table = value_headings(self.n_columns), as_data_frame(self)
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
            write_bags(
                staging, [path], to_write(self, writing), style_of(writing, "X", has_times=self.times is not None)
            )

    def __repr__(self) -> str:
        return f"<Bags: {len(self):,} by {self.n_columns:,}>"


def style_of(
    writing: WritingOptions, relation: str, *, has_times: bool, hop: float = 0.0, kinds: tuple[LabelKind, ...] = ()
) -> Style:
    if writing.write_time and not has_times:
        raise XbowError(
            "-writeTimeStamp writes the times of windows or segments. Give `-t WIDTH HOP`, or leave it out."
        )
    classes = as_labels(pl.Series(as_list(writing.arff_labels), dtype=pl.String)).unique(maintain_order=True)
    return Style(
        has_names=writing.write_name,
        has_times=writing.write_time,
        hop=hop,
        has_header=writing.csv_header,
        separator=writing.separator,
        relation=relation,
        classes=() if writing.no_labels else tuple(classes),
        label_kinds=kinds,
    )


def to_write(bags: BagTable, writing: WritingOptions) -> BagTable:
    return bags.with_labels([]) if writing.no_labels else bags
