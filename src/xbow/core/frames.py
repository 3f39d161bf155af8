"""A block of input rows, and the list of the names in it."""

from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.record import record


@record
class Roster:
    """The names of some frames, in order of first appearance."""

    origin: str  # the input, for messages
    names: pl.DataFrame  # as in Frames
    last_times: Floats  # (n_names,): the time of each one's last frame, or 0

    def __len__(self) -> int:
        return len(self.names)


@record
class Frames:
    """Consecutive frames of the input. A block may start and end anywhere, also within a name."""

    origin: str  # the file, for messages
    names: pl.DataFrame  # the distinct rows of: name, file (if outputs are by file), the labels and the facts
    owners: Ints  # (n_frames,): each frame's row in names
    features: Floats  # (n_frames, n_features), float32, as read
    times: Floats  # (n_frames,), float32; 0 where they are not needed
    audible: Mask  # (n_frames,): False for the frames that -e calls silent
    texts: pl.DataFrame  # the cells of each text column

    def __len__(self) -> int:
        return len(self.owners)

    def roster(self) -> Roster:
        last_times = np.zeros(len(self.names), np.float32)
        if self.times.any():
            np.maximum.at(last_times, self.owners, self.times)
        return Roster(self.origin, self.names, last_times)

    def joined_texts(self) -> pl.Series:
        """Return each frame's text columns as one text."""
        return self.texts.select(pl.concat_str(pl.all(), separator=" ")).to_series()

    def take(self, kept: Mask) -> Self:
        """Return some of the frames. All names stay, so that the bags keep their places."""
        if kept.all():
            return self
        return replace(
            self,
            owners=self.owners[kept],
            features=self.features[kept],
            times=self.times[kept],
            audible=self.audible[kept],
            texts=self.texts.filter(kept) if self.texts.width else self.texts,
        )

    def __sizeof__(self) -> int:
        """About what the block holds in memory. Threads and Dask both spill by it."""
        arrays = (self.owners, self.features, self.times, self.audible)
        return int(sum(array.nbytes for array in arrays) + self.names.estimated_size() + self.texts.estimated_size())


@record
class Terms:
    """The terms of a block's text, in one flat list."""

    terms: pl.Series
    frames: Ints  # the frame that each term stands in


@record
class TokenisedFrames(Frames):
    """Frames whose text has been replaced by its terms."""

    terms: Terms

    @classmethod
    def of(cls, block: Frames, terms: Terms) -> Self:
        return cls(**vars(replace(block, texts=pl.DataFrame())), terms=terms)

    def take(self, kept: Mask) -> Self:
        is_kept, new_places = kept[self.terms.frames], np.cumsum(kept) - 1
        terms = Terms(self.terms.terms.filter(is_kept), new_places[self.terms.frames[is_kept]])
        return replace(super().take(kept), terms=terms)

    def __sizeof__(self) -> int:
        return super().__sizeof__() + 32 * len(self.terms.terms)


@record
class Units:
    """The nearest words of a block's frames."""

    names: pl.Series
    owners: Ints  # (n_frames,): each frame's place in names
    times: Floats | None  # None if the input has none
    words: list[Ints]  # for each codebook: (n_frames, n_nearest), nearest first
