"""-standardizeBy: each group's frames are scaled by that group's own mean and deviation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames
from xbow.core.model import Scaling
from xbow.encode.members import Locator, Marks
from xbow.encode.segments import Segments
from xbow.encode.spans import Ranges, Spans
from xbow.engine.corpus import KeptCorpus
from xbow.kernels.scaling import Summary, combine, pooled, scale, summarise


def scaled_by_group(corpus: KeptCorpus, spans: Spans, ranges: Ranges, groups: pl.Series) -> KeptCorpus:
    """Return a view of the corpus, scaled. `groups` has each bag's group. A name without one is its own."""
    marks = _group_marks(corpus, spans, ranges, groups)
    summaries: dict[int, Summary] = {}
    for block in corpus.map("measuring groups", partial(_summaries, marks)):
        for group, summary in block:
            summaries[group] = pooled([summaries[group], summary]) if group in summaries else summary
    scalings = {group: combine([summary], "standardize") for group, summary in summaries.items()}
    return corpus.changed(partial(_scaled, marks, scalings))


def _group_marks(corpus: KeptCorpus, spans: Spans, ranges: Ranges, groups: pl.Series) -> Marks:
    bags = np.flatnonzero(groups.is_not_null().to_numpy() & (ranges.owners >= 0))
    numbers, owners = groups.gather(bags).rank("dense").to_numpy().astype(np.int64), ranges.owners[bags]
    of_names, locator = len(bags) + 1 + np.arange(len(corpus.roster)), Locator(corpus.roster, spans)
    if isinstance(spans, Segments):  # the speakers of a dialogue take turns
        return Marks.of(locator, ranges.take(bags), numbers, of_names)
    of_names[owners] = numbers
    if len(mixed := np.flatnonzero(of_names[owners] != numbers)):
        name = corpus.roster.names["name"][int(owners[mixed[0]])]
        raise XbowError(f"-standardizeBy: the windows of {shown(name)} are of several groups. Give each name one.")
    return Marks.of(locator, ranges.take(bags[:0]), numbers[:0], of_names)


def _members(groups: Ints) -> Iterator[tuple[int, Ints | slice]]:
    """Yield each group with its frames, as a slice if they follow each other."""
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []:
        yield int(groups[rows[0]]), slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows


def _summaries(marks: Marks, block: Frames) -> list[tuple[int, Summary]]:
    return [(group, summarise(block.features[rows], "standardize")) for group, rows in _members(marks(block))]


def _scaled(marks: Marks, scalings: dict[int, Scaling], block: Frames) -> Frames:
    features: Floats = np.empty_like(block.features)
    for group, rows in _members(marks(block)):
        features[rows] = scale(block.features[rows], scalings[group])
    return replace(block, features=features)
