"""Shares of a corpus: consecutive windows or segments with just their frames, which a worker can finish by itself.

The sums of short windows are larger than their frames. So on a cluster the frames travel, from worker to worker, and
the sums do not.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from xbow.core.arrays import Ints
from xbow.core.frames import Frames
from xbow.core.log import track
from xbow.engine.blocks import KeptBlocks
from xbow.engine.corpus import Stream
from xbow.engine.segmenters import Cutter, Ranges, keys_of
from xbow.kernels.parallel import slices

T = TypeVar("T")
Streams: TypeAlias = Mapping[str, Stream]

NO_ROWS = np.zeros(0, int)


def are_shared(streams: Streams) -> bool:
    return all(stream.blocks.runner.is_remote and stream.segmenter.needs_times for stream in streams.values())


def by_shares(work: Callable[[Streams], T], streams: Streams, n_fewest: int = 1) -> Iterator[T]:
    """Yield the work's result for each share, in the order of the bags. There is about a share for each block."""
    streams = {name: replace(stream, blocks=stream.blocks.copied()) for name, stream in streams.items()}
    spans = {
        name: np.array(list(stream.blocks.map("cutting", partial(_span, stream.segmenter))))
        for name, stream in streams.items()
    }
    first = next(iter(streams.values()))
    n_bags = len(first.ranges)
    cuts = slices(n_bags, max(n_fewest, *map(len, spans.values())), n_bags)
    shares = (
        {name: _share(stream, spans[name], np.arange(cut.start, cut.stop)) for name, stream in streams.items()}
        for cut in cuts
    )
    # What all shares have in common goes to each worker once.
    common = {name: _filled(stream, *_share(stream, spans[name], NO_ROWS)) for name, stream in streams.items()}
    return iter(track(first.blocks.runner.each(partial(_of_share, work, common), shares), "encoding", len(cuts)))


def _span(cutter: Cutter, block: Frames) -> tuple[int, int]:
    """Return the lowest and the highest key of the block's cells."""
    keys = keys_of(block, cutter)
    return (int(keys.min()), int(keys.max())) if len(keys) else (-1, -1)


def _share(stream: Stream, spans: Ints, bags: Ints) -> tuple[Ranges, dict[str, Any]]:
    """Return these bags' ranges, and the fields of the blocks that they reach into."""
    ranges = stream.ranges.take(bags)
    firsts, stops = ranges.bounds()
    order = np.argsort(firsts)
    farthest_stops = np.maximum.accumulate(np.append(-1, stops[order]))
    is_reached = farthest_stops[firsts[order].searchsorted(spans[:, 1], side="right")] > spans[:, 0]
    numbers = np.flatnonzero(is_reached).tolist() or [0] * bool(len(bags))  # empty bags need a block for their width
    fields = {name: getattr(stream.blocks, name) for name in KeptBlocks.BY_BLOCK}
    return ranges, {name: [values[number] for number in numbers] for name, values in fields.items()}


def _filled(stream: Stream, ranges: Ranges, fields: dict[str, Any]) -> Stream:
    return replace(stream, ranges=ranges, blocks=replace(stream.blocks, **fields), searches={})


def _of_share(work: Callable[[Streams], T], common: Streams, share: Mapping[str, tuple[Ranges, dict[str, Any]]]) -> T:
    streams = {name: _filled(stream, *share[name]) for name, stream in common.items()}
    return work({name: stream.subset(np.arange(len(stream.ranges))) for name, stream in streams.items()})
