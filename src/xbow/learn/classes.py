"""The frames of each class, for -supervised."""

from functools import partial

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.errors import XbowError
from xbow.core.frames import Frames
from xbow.core.index import label_columns
from xbow.core.labels import UNKNOWN, are_numbers
from xbow.core.record import record
from xbow.encode.members import Locator
from xbow.encode.spans import Ranges, Spans
from xbow.engine.corpus import KeptCorpus


@record
class Members:
    """The frames order[start:stop] of some bags, bag after bag. Windows overlap, so they are never listed."""

    label: str
    order: Ints
    starts: Ints
    stops: Ints

    def __len__(self) -> int:
        return int((self.stops - self.starts).sum())

    def take(self, places: Ints) -> Ints:
        ends = np.cumsum(self.stops - self.starts)
        bags = ends.searchsorted(places, side="right")
        return self.order[self.stops[bags] - ends[bags] + places]


def classes_of(index: pl.DataFrame) -> pl.Series:
    """Return each bag's class, null where it is not known."""
    if len(columns := label_columns(index)) != 1:
        raise XbowError(
            f"-supervised needs one label for each bag, but there are {len(columns)}. Give it with -l or -label."
        )
    classes = index[columns[0]].replace(UNKNOWN, None)
    if classes.is_null().all() or are_numbers(classes):
        raise XbowError("-supervised needs classes, but the labels are numbers or unknown. Leave it out.")
    return classes


def split_classes(corpus: KeptCorpus, spans: Spans, ranges: Ranges, classes: pl.Series) -> list[Members]:
    """Return each class's frames, the classes in order of their first bag."""
    keys = np.concatenate(list(corpus.map("finding classes", partial(_audible_keys, Locator(corpus.roster, spans)))))
    order = np.argsort(keys, kind="stable")
    starts, stops = (np.searchsorted(keys[order], bounds) for bounds in ranges.bounds())
    groups = classes.to_frame("label").with_row_index("bag").drop_nulls().partition_by("label")
    return [Members(group["label"][0], order, starts[group["bag"]], stops[group["bag"]]) for group in groups]


def _audible_keys(locator: Locator, block: Frames) -> Ints:
    """A silent frame is in no bag, and so in no class."""
    return np.where(block.audible, locator.keys(block), np.iinfo(np.int64).max)
