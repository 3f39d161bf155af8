"""Cutting each bag into cells along its time, whether it is a recording, a window or a segment."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.frames import Frames
from xbow.engine.blocks import KeptBlocks
from xbow.engine.corpus import Stream
from xbow.engine.segmenters import Cutter, Ranges, cell_keys, in_order, keys_of
from xbow.kernels.groups import distinct, places_in_groups

SLACK = 1e-4  # of a bag's length


@dataclass(eq=False)
class Edges(Cutter):
    """Cuts the recordings of kept blocks at any times."""

    keys: Ints  # of a recording and a time, sorted

    def stretches(self, block: Frames) -> Ints:
        return self.keys.searchsorted(cell_keys(block.ids[block.recordings], in_order(block.times)), side="right")


def in_cells(stream: Stream, bounds: Floats) -> tuple[KeptBlocks, Edges, Ranges]:
    """Return the frames of each bag's cells, bag after bag. `bounds` has the start and the end of each, from 0 to 1.

    A bag lasts from its first frame to its last. Frames without times count in their order.
    """
    blocks = (
        stream.blocks if stream.has_times else stream.blocks.changed(partial(_numbered, frames_before(stream.blocks)))
    )
    firsts, lasts = _extents(blocks, stream)
    lengths = (lasts - firsts)[:, None, None]
    # A frame on an edge, as one often is, belongs to both cells whatever the rounding.
    widened = np.clip(bounds + np.array([-SLACK, SLACK]), 0, 1)
    times = (firsts[:, None, None] + lengths * widened).astype(np.float32)
    ranges = stream.ranges.take(np.repeat(np.arange(len(firsts)), len(bounds)))
    is_empty = np.isnan(times).reshape(-1, 2)
    keys = cell_keys(
        ranges.recordings[:, None], np.where(is_empty, 0, in_order(times).reshape(-1, 2) + np.array([0, 1]))
    )
    edges = distinct(keys.ravel())
    starts, stops = edges.searchsorted(keys, side="right").T
    return blocks, Edges(edges), replace(ranges, firsts=starts, stops=stops)


def _extents(blocks: KeptBlocks, stream: Stream) -> tuple[Floats, Floats]:
    """Return the times of each bag's first and last frame, or NaN."""
    keys, lows, highs = map(np.concatenate, zip(*blocks.map("timing", partial(_spans, stream.segmenter)), strict=True))
    keys, lows, highs = _merged(keys, lows, highs)
    starts, stops = (keys.searchsorted(own) for own in stream.ranges.bounds())
    has_frames = stops > starts
    return np.append(lows, np.nan)[np.where(has_frames, starts, -1)], np.append(highs, np.nan)[has_frames * stops - 1]


def _spans(segmenter: Cutter, block: Frames) -> tuple[Ints, Floats, Floats]:
    return _merged(keys_of(block, segmenter), block.times, block.times)


def _merged(keys: Ints, lows: Floats, highs: Floats) -> tuple[Ints, Floats, Floats]:
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[starts]], np.minimum.reduceat(lows[order], starts), np.maximum.reduceat(highs[order], starts)


def frames_before(blocks: KeptBlocks) -> list[Ints]:
    """Return for each block how many frames its recordings have had before it."""
    n_seen = np.zeros(len(blocks.index), int)
    n_before = []
    for ids, counts in zip(blocks.ids, blocks.map("counting", _counts), strict=True):
        n_before.append(n_seen[ids])
        n_seen[ids] += counts
    return n_before


def _counts(block: Frames) -> Ints:
    return np.bincount(block.recordings, minlength=len(block.names))


def frame_numbers(block: Frames, n_before: Ints) -> Ints:
    """Count each recording's frames from 0."""
    return n_before[block.recordings] + places_in_groups(block.recordings)


def _numbered(n_before: list[Ints], block: Frames) -> Frames:
    return replace(block, times=frame_numbers(block, n_before[block.number]).astype(np.float32))
