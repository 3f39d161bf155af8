"""A block of input rows, and the list of the names in it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask


@dataclass(eq=False)
class RecordingIndex:
    """The recordings of some frames, in order of first appearance."""

    origin: str  # the input, for messages
    names: pl.DataFrame  # as in Frames
    first_times: Floats  # (n_names,): the time of each one's first frame
    last_times: Floats  # that of its last, or 0

    def __len__(self) -> int:
        return len(self.names)


@dataclass(eq=False)
class Frames:
    """Consecutive frames of the input. A block may start and end anywhere, also within a name."""

    origin: str  # the file, for messages
    names: pl.DataFrame  # the distinct rows of: name, file (if outputs are by file), the labels and the metadata
    recordings: Ints  # (n_frames,): each frame's row in names
    features: Floats  # (n_frames, n_features), float32, as read
    times: Floats  # (n_frames,), float32; 0 where they are not needed
    audible: Mask  # (n_frames,): False for the frames that -e calls silent
    texts: pl.DataFrame  # the cells of each text column
    places: Floats | None = None  # (n_frames, 2): where in its picture each frame is, as x and y from 0 to 1
    ids: Ints = field(default_factory=lambda: np.zeros(0, int))  # once it is kept, each name's row among all recordings
    number: int = 0  # once it is kept, its place among the blocks

    def __len__(self) -> int:
        return len(self.recordings)

    def index(self) -> RecordingIndex:
        first_times, last_times = np.zeros((2, len(self.names)), np.float32)
        if self.times.any():
            np.maximum.at(last_times, self.recordings, self.times)
            first_times[:] = last_times
            np.minimum.at(first_times, self.recordings, self.times)
        return RecordingIndex(self.origin, self.names, first_times, last_times)

    def joined_texts(self) -> pl.Series:
        """Return each frame's text columns as one text."""
        return self.texts.select(pl.concat_str(pl.all(), separator=" ")).to_series()

    def take(self, kept: Mask) -> Self:
        """Return some of the frames. All names stay, so that the bags keep their places."""
        if kept.all():
            return self
        return replace(
            self,
            recordings=self.recordings[kept],
            features=self.features[kept],
            times=self.times[kept],
            audible=self.audible[kept],
            texts=self.texts.filter(kept) if self.texts.width else self.texts,
            places=None if self.places is None else self.places[kept],
        )

    def __sizeof__(self) -> int:
        """About what the block holds in memory. Threads and Dask both spill by it."""
        arrays = (self.recordings, self.features, self.times, self.audible)
        return int(sum(array.nbytes for array in arrays) + self.names.estimated_size() + self.texts.estimated_size())


class Tokens(NamedTuple):
    """The terms of a block's text, in one flat list."""

    terms: pl.Series
    frames: Ints  # the frame that each term stands in


@dataclass(eq=False)
class TokenisedFrames(Frames):
    """Frames whose text has been replaced by its terms."""

    terms: Tokens = field(kw_only=True)

    @classmethod
    def of(cls, block: Frames, terms: Tokens) -> Self:
        return cls(**vars(replace(block, texts=pl.DataFrame())), terms=terms)

    def take(self, kept: Mask) -> Self:
        is_kept = kept[self.terms.frames]
        new_places = np.cumsum(kept) - 1
        terms = Tokens(self.terms.terms.filter(is_kept), new_places[self.terms.frames[is_kept]])
        return replace(super().take(kept), terms=terms)

    def __sizeof__(self) -> int:
        return super().__sizeof__() + 32 * len(self.terms.terms)


class Units(NamedTuple):
    """The nearest words of a block's frames."""

    names: pl.Series
    recordings: Ints  # (n_frames,): each frame's place in names
    times: Floats | None  # None if the input has none
    words: list[Ints]  # for each codebook: (n_frames, n_nearest), nearest first
