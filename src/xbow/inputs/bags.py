"""Reading bags back, from every format that xbow writes them in, and matching those of two files."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from xbow.core.arrays import Matrix, is_mostly_zero, stacked, to_sparse
from xbow.core.bags import BagTable
from xbow.core.cells import seconds
from xbow.core.errors import XbowError, first_difference, shown
from xbow.core.frames import Frames
from xbow.core.index import label_columns, time_columns
from xbow.core.labels import settled_labels
from xbow.core.settings import Settings
from xbow.engine.thread_runner import ThreadRunner
from xbow.formats.notes import with_notes
from xbow.formats.paths import Watch, ending
from xbow.formats.readers.bag_files import BAG_READERS
from xbow.formats.writers.target import FITTED_LABEL
from xbow.inputs.finding import file_tables
from xbow.schema.bags import has_own_headings
from xbow.schema.choice import STEM
from xbow.schema.schema import Content, Needs

HEAD_BYTES = 1 << 20  # without headings, the more rows there are the more they prove


def read_bag_file(path: str, settings: Settings, needs: Needs) -> BagTable:
    """Return a file's rows in their order. Names are null if it has none."""
    watch = Watch([path])
    if reader := BAG_READERS.get(ending(path)):
        bags = reader(path, settings.encoding)
    else:
        bags = _read_table(path, settings, replace(needs, content=Content.BAGS))
    watch.check()
    return replace(
        bags, index=bags.index.with_columns(settled_labels(bags.index[c], path) for c in label_columns(bags.index))
    )


def _read_table(path: str, settings: Settings, needs: Needs) -> BagTable:
    source = file_tables([path], settings, head_bytes=HEAD_BYTES).open(settings, needs, None, ThreadRunner())
    layout, head = source.schema.layout, source.head
    order = layout.positions[0] if len(layout.groups) == 1 else slice(None)
    indexes, values = zip(*source.corpus.map("reading", partial(_rows, order)), strict=True)
    if not len(index := pl.concat(indexes)):
        raise XbowError(f"No bag of {path} is left. If a column is always empty, leave it out with -ignore.")
    if source.schema.naming == (STEM,) or head.has_added_name:
        index = index.with_columns(name=pl.lit(None, pl.String))
    index = index.with_columns(_times(index[column], path) for column in time_columns(index))
    headings = np.array(head.headings, object)[layout.features][order] if has_own_headings(head) else ()
    bags = BagTable(index, stacked(list(values)), source.schema.label_names, headings=tuple(headings))
    return with_notes(replace(bags, is_fitted_to_labels=FITTED_LABEL in source.schema.label_names), head.notes)


def _rows(order: slice | list[int], block: Frames) -> tuple[pl.DataFrame, Matrix]:
    values = block.features[:, order]
    return block.names[block.owners], to_sparse(values) if is_mostly_zero(values) else values


def _times(cells: pl.Series, path: str) -> pl.Series:
    times = pl.Series(cells.name, seconds(cells))
    if len(wrong := cells.filter(~times.is_finite())):
        raise XbowError(f"{path}: expected seconds in the column {cells.name}, found {shown(wrong[0])}. Mend the cell.")
    return times


def with_columns(bags: BagTable, origin: str, n_columns: int, headings: tuple[str, ...], other: str) -> BagTable:
    """Give bags the columns that `other` has, matched by their headings if both have some. Refuse another width."""
    if ending(origin) in (".libsvm", ".svm"):
        bags = _widened(bags, n_columns, is_from_zero=headings[:1] == ("0",))
    if bags.n_columns != n_columns:
        raise XbowError(
            f"{origin} has {bags.n_columns:,} columns of values where {other} has {n_columns:,}. Make both with the "
            "same codebook (-B, then -b) and the same output options."
        )
    if not (headings and bags.headings) or headings == bags.headings:
        return bags
    places = {heading: place for place, heading in enumerate(bags.headings)}
    if len(places) < n_columns or places.keys() != set(headings):
        was, now = first_difference(headings, bags.headings)
        raise XbowError(f"{origin} has the column {shown(now)} where {other} has {shown(was)}. Name them alike.")
    return replace(bags, values=bags.values[:, [places[heading] for heading in headings]], headings=headings)


def _widened(bags: BagTable, n_columns: int, *, is_from_zero: bool) -> BagTable:
    """LibSVM leaves zeros out, so a file's last columns may not show, nor the first if it counts from 0."""
    values, shift = to_sparse(bags.values), int(is_from_zero and not bags.headings)
    shape = (len(bags), max(n_columns, bags.n_columns + shift))
    return replace(bags, values=csr_array((values.data, values.indices + shift, values.indptr), shape), headings=())
