"""The frames of each class, for -supervised."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.bags import UNKNOWN
from xbow.core.errors import XbowError
from xbow.core.frames import Frames, label_columns
from xbow.encode.cells import Cells, audible_rows, join_cells, locate, plan_bags
from xbow.encode.labels import Labels, attach_labels
from xbow.encode.windows import Windows
from xbow.engine.corpus import Corpus


@dataclass(frozen=True)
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


def split_classes(corpus: Corpus, windows: Windows | None, labels: Labels | None) -> list[Members]:
    """Return each class's frames, the classes in order of their first bag."""
    blocks = list(corpus.map("finding classes", partial(_locate, windows)))
    cells, places = join_cells([block_cells for block_cells, _ in blocks])
    # A silent frame is in no bag, and so in no class.
    rows = np.concatenate([np.append(place, len(cells))[own] for place, (_, own) in zip(places, blocks, strict=True)])
    index, starts, stops = plan_bags(cells, windows)
    index = attach_labels(index, labels, windows)
    if len(columns := label_columns(index)) != 1:
        raise XbowError(f"-supervised needs one label for each bag, but there are {len(columns)}. Give it with -l.")
    classes = index[columns[0]].replace(UNKNOWN, None)
    if (classes.cast(pl.Float64, strict=False) % 1 > 0).any() or classes.is_null().all():
        raise XbowError("-supervised needs classes, but the labels are fractions or unknown. Leave it out.")
    order = np.argsort(rows, kind="stable")
    starts, stops = np.searchsorted(rows[order], starts), np.searchsorted(rows[order], stops)
    groups = classes.to_frame("label").with_row_index("bag").drop_nulls().partition_by("label")
    return [Members(group["label"][0], order, starts[group["bag"]], stops[group["bag"]]) for group in groups]


def _locate(windows: Windows | None, block: Frames) -> tuple[Cells, Ints]:
    cells, rows = locate(block, windows)
    return cells, audible_rows(block, cells, rows)
