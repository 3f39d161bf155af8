"""What the words are: the frames of an input that lie nearest to each."""

from functools import partial

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.frames import Frames
from xbow.core.layout import Positions
from xbow.encoding.words import WordEncoding
from xbow.engine.cells import frame_numbers, frames_before
from xbow.engine.corpus import Stream
from xbow.kernels.groups import MERGE_ROWS, Pile
from xbow.kernels.nearest import squared_distances


def nearest_frames(stream: Stream, encoding: WordEncoding, n_each: int) -> pl.DataFrame:
    """Return `word`, `name`, `frame`, `time` or `x` and `y` where they are known, and `distance`, nearest first.

    Neighbouring frames are nearly the same, so a word gets one from each picture or second of a recording at most.
    """
    pile = Pile[pl.DataFrame](lambda tables: _nearest(pl.concat(tables), n_each), len, MERGE_ROWS)
    of_block = partial(_of_block, encoding, stream.groups[encoding.number], n_each)
    for table in stream.blocks.map("finding the nearest frames", of_block, frames_before(stream.blocks)):
        pile.add(table)
    unknown = ["time"] * (not stream.has_times) + ["x", "y"] * (not stream.has_places)
    return _nearest(pile.total(), n_each).drop(unknown)


def _of_block(encoding: WordEncoding, positions: Positions, n_each: int, block: Frames, n_before: Ints) -> pl.DataFrame:
    frames = block.features[:, positions]
    words = encoding.nearest(frames, sorted({1, encoding.n_nearest}))[:, :1]
    x, y = np.zeros((2, len(block)), np.float32) if block.places is None else block.places.T
    table = {
        "word": words[:, 0].astype(np.int64),
        "name": block.names["name"].gather(block.recordings),
        "frame": frame_numbers(block, n_before),
        "time": block.times,
        "x": x,
        "y": y,
        "distance": np.sqrt(squared_distances(frames, encoding.codebook.words, words)[:, 0]).astype(np.float32),
    }
    return _nearest(pl.DataFrame(table).filter(block.audible), n_each)


def _nearest(table: pl.DataFrame, n_each: int) -> pl.DataFrame:
    ranked = table.sort("word", "distance", "name", "frame")
    apart = ranked.filter(pl.struct("word", "name", pl.col("time").floor()).is_first_distinct())
    return apart.filter(pl.int_range(pl.len()).over("word") < n_each)


def places_in_words(table: pl.DataFrame) -> list[str]:
    """Say where each frame is."""
    places = []
    for row in table.iter_rows(named=True):
        when = [f"at {row['time']:.2f} s"] if "time" in row else []
        where = [f"at x {row['x']:.0%}, y {row['y']:.0%}"] if "x" in row else []
        places.append(" ".join([repr(row["name"]), *(when + where or [f"frame {row['frame']}"])]))
    return places
