"""-standardizeBy: each group's frames are scaled by that group's own mean and deviation."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, flag, shown
from xbow.core.frames import Frames
from xbow.engine.blocks import KeptBlocks
from xbow.engine.corpus import Stream
from xbow.engine.segmenters import Marks, Segments
from xbow.kernels.groups import members_of
from xbow.kernels.scaling import Scaling, Summary, combine, pooled, scale, summarise


def scaled_by_group(stream: Stream, groups: pl.Series) -> KeptBlocks:
    """Return a view of the blocks, scaled. `groups` has each bag's group. A name without one is its own."""
    marks = _group_marks(stream, groups)
    summaries: dict[int, Summary] = {}
    for block in stream.blocks.map("measuring groups", partial(_summaries, marks)):
        for group, summary in block:
            summaries[group] = pooled([summaries[group], summary]) if group in summaries else summary
    scalings = {group: combine([summary], "standardize") for group, summary in summaries.items()}
    return stream.blocks.changed(partial(_scaled, marks, scalings))


def _group_marks(stream: Stream, groups: pl.Series) -> Marks:
    ranges = stream.ranges
    segmenter = stream.segmenter
    bags = np.flatnonzero(groups.is_not_null().to_numpy() & (ranges.recordings >= 0))
    numbers = groups.gather(bags).rank("dense").to_numpy().astype(np.int64)
    recordings = ranges.recordings[bags]
    of_names = len(bags) + 1 + np.arange(len(stream.blocks.index))
    if isinstance(segmenter, Segments):  # the speakers of a dialogue take turns
        return Marks.of(segmenter, ranges.take(bags), numbers, of_names)
    of_names[recordings] = numbers
    if len(mixed := np.flatnonzero(of_names[recordings] != numbers)):
        name = stream.blocks.index.names["name"][int(recordings[mixed[0]])]
        raise XbowError(
            f"{flag('-standardizeBy')}: the windows of {shown(name)} are of several groups. Give each name one."
        )
    return Marks.of(segmenter, ranges.take(bags[:0]), numbers[:0], of_names)


def _summaries(marks: Marks, block: Frames) -> list[tuple[int, Summary]]:
    return [(group, summarise(block.features[rows], "standardize")) for group, rows in members_of(marks(block))]


def _scaled(marks: Marks, scalings: dict[int, Scaling], block: Frames) -> Frames:
    features: Floats = np.empty_like(block.features)
    for group, rows in members_of(marks(block)):
        features[rows] = scale(block.features[rows], scalings[group])
    return replace(block, features=features)
