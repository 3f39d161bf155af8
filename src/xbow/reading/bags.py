"""Reading bags back, from every format that xbow writes them in, and matching those of two files."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from xbow.core.arrays import Matrix, is_mostly_zero, stacked, to_sparse
from xbow.core.bags import BagBatches, has_names, label_columns, time_columns
from xbow.core.cells import seconds
from xbow.core.errors import XbowError, first_difference, flag, shown
from xbow.core.frames import Frames
from xbow.core.options import as_list
from xbow.engine.labels import Labels, labelled
from xbow.engine.thread_runner import ThreadRunner
from xbow.io.notes import with_notes
from xbow.io.paths import Watch, ending, is_paths
from xbow.io.readers.bag_files import BAG_READERS
from xbow.io.writers.target import FITTED_LABEL
from xbow.reading.finding import table_input
from xbow.reading.labels import read_labels
from xbow.reading.options import InputOptions
from xbow.schema.bags import has_own_headings
from xbow.schema.choice import STEM, label_number
from xbow.schema.schema import Content, Needs

HEAD_BYTES = 1 << 20  # without headings, the more rows there are the more they prove


def read_bag_file(path: str, settings: InputOptions, needs: Needs) -> BagBatches:
    """Return a file's rows in their order. Names are null if it has none."""
    watch = Watch([path])
    if reader := BAG_READERS.get(ending(path)):
        bags = reader(path, settings.encoding)
    else:
        bags = _read_table(path, settings, replace(needs, content=Content.BAGS))
    watch.check()
    return replace(bags, index=labelled(bags.index, None, 0, path))


def _read_table(path: str, settings: InputOptions, needs: Needs) -> BagBatches:
    source = table_input([path], settings, head_bytes=HEAD_BYTES).open(needs, None, ThreadRunner())
    layout = source.schema.layout
    head = source.head
    order = next(iter(layout.positions.values())) if len(layout.groups) == 1 else slice(None)
    indexes, values = zip(*source.blocks.map("reading", partial(_rows, order)), strict=True)
    if not len(index := pl.concat(indexes)):
        raise XbowError(f"No bag of {path} is left. If a column is always empty, leave it out with {flag('-ignore')}.")
    if source.schema.naming == (STEM,) or head.has_added_name:
        index = index.with_columns(name=pl.lit(None, pl.String))
    index = index.with_columns(_times(index[column], path) for column in time_columns(index))
    headings = np.array(head.headings, object)[layout.features][order] if has_own_headings(head) else ()
    bags = BagBatches.of(index, stacked(list(values)), label_columns=source.label_columns, headings=tuple(headings))
    return with_notes(
        replace(bags, is_fitted_to_labels=any(label.heading == FITTED_LABEL for label in source.label_columns)),
        head.notes,
    )


def _rows(order: slice | list[int], block: Frames) -> tuple[pl.DataFrame, Matrix]:
    values = block.features[:, order]
    return block.names[block.recordings], to_sparse(values) if is_mostly_zero(values) else values


def _times(cells: pl.Series, path: str) -> pl.Series:
    times = pl.Series(cells.name, seconds(cells))
    if len(wrong := cells.filter(~times.is_finite())):
        raise XbowError(f"{path}: expected seconds in the column {cells.name}, found {shown(wrong[0])}. Mend the cell.")
    return times


def read_labelled(data: Any, title: str, options: InputOptions, needs: Needs) -> tuple[str, BagBatches]:
    """Return what messages call some bags, and those. A -label that counts is applied later, so the others stay."""
    if isinstance(data, BagBatches):
        return title, data
    if not is_paths(data) or len(paths := as_list(data)) > 1:
        raise XbowError(f"Expected bags, or one file of them, as {title}. For frames, give {flag('-i')} instead.")
    is_heading = options.label is not None and label_number(options.label, None) is None
    options = replace(options, label=options.label if is_heading and needs.takes_labels else None)
    return os.fspath(paths[0]), read_bag_file(os.fspath(paths[0]), options, replace(needs, takes_labels=True))


def with_labels(bags: BagBatches, labels: Labels | None, origin: str) -> BagBatches:
    """Give the bags the metadata of -l and, if it has any, its labels instead of their own."""
    if labels is None:
        return bags
    if labels.has_segments or not (has_names(bags.index) or labels.is_by_place):
        problem = "has segments" if labels.has_segments else f"goes by name, and {origin} has none"
        raise XbowError(f"{flag('-l')} {problem}. Give it to the command that makes the bags.")
    own = bags.with_labels([]) if labels.columns else bags
    index = labelled(own.index, replace(labels, keeps_unlisted=True), hop_of(own.index), origin)
    return replace(own, index=index, label_columns=labels.columns[: len(label_columns(index))] or own.label_columns)


def hop_of(index: pl.DataFrame) -> float:
    """Return the hop of the windows that these bags are, or 0."""
    steps = np.diff(np.unique(index.get_column("time", default=pl.Series([]))))
    return round(float(min(steps)), 6) if len(steps) else 0


def sheet_for(bags: BagBatches, options: InputOptions, needs: Needs) -> Labels | None:
    """Read -l for bags that have been made already."""
    if options.labels is None:
        return None
    hop = hop_of(bags.index)
    names = bags.index["name"].drop_nulls().unique(maintain_order=True)
    return read_labels(options.labels, replace(options, window=(hop, hop)) if hop else options, needs, names)


def with_columns(bags: BagBatches, origin: str, n_columns: int, headings: tuple[str, ...], other: str) -> BagBatches:
    """Give bags the columns that `other` has, matched by their headings if both have some. Refuse another width."""
    if ending(origin) in (".libsvm", ".svm"):
        bags = _widened(bags, n_columns, is_from_zero=headings[:1] == ("0",))
    if bags.n_columns != n_columns:
        raise XbowError(
            f"{origin} has {bags.n_columns:,} columns of values where {other} has {n_columns:,}. Make both with the "
            f"same codebook ({flag('-B')}, then {flag('-b')}) and the same output options."
        )
    if not (headings and bags.headings) or headings == bags.headings:
        return bags
    places = {heading: place for place, heading in enumerate(bags.headings)}
    if len(places) < n_columns or places.keys() != set(headings):
        was, now = first_difference(headings, bags.headings)
        raise XbowError(f"{origin} has the column {shown(now)} where {other} has {shown(was)}. Name them alike.")
    return bags.with_values(bags.values[:, [places[heading] for heading in headings]], headings)


def _widened(bags: BagBatches, n_columns: int, *, is_from_zero: bool) -> BagBatches:
    """LibSVM leaves zeros out, so a file's last columns may not show, nor the first if it counts from 0."""
    values = to_sparse(bags.values)
    shift = int(is_from_zero and not bags.headings)
    shape = (len(bags), max(n_columns, bags.n_columns + shift))
    return bags.with_values(csr_array((values.data, values.indices + shift, values.indptr), shape), ())
