"""The corpus: the frames of all streams, and the bags that they are to make."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from xbow.core.arrays import Ints, Mask
from xbow.core.frames import Frames
from xbow.core.intake import Intake
from xbow.core.labels import LabelColumn
from xbow.core.layout import Positions
from xbow.engine.blocks import KeptBlocks
from xbow.engine.segmenters import Marks, Ranges, Segmenter


@dataclass(eq=False)
class Stream:
    """One modality's frames, and which of them each bag holds."""

    blocks: KeptBlocks
    intake: Intake  # how they were read
    groups: dict[int, Positions]  # for each numeric codebook's number, its columns of the frames' features
    segmenter: Segmenter
    ranges: Ranges
    has_times: bool = False
    is_summed: bool = False  # its blocks were added up as they were read, and their frames are gone
    searches: dict[Any, Any] = field(default_factory=dict)  # the nearest words of these very frames, once found

    @cached_property
    def has_places(self) -> bool:
        """Whether its frames know where in their pictures they lie."""
        of_pictures = (self.intake.extraction or {}).get("medium") == "image"
        return of_pictures and all(self.blocks.map("looking", _has_places))

    def subset(self, bags: Ints, without: Ints | None = None) -> "Stream":
        """Return these bags, and no frame but theirs. A frame that is also in one of the bags `without` goes too."""
        marked = bags if without is None else np.concatenate([bags, without])
        is_wanted = np.arange(len(marked)) < len(bags)
        outside = np.zeros(len(self.blocks.index), int)
        marks = Marks.of(self.segmenter, self.ranges.take(marked), is_wanted.astype(int), outside)
        blocks = self.blocks.filtered(partial(_is_marked, marks))
        return replace(self, blocks=blocks, ranges=self.ranges.take(bags), searches={})


@dataclass(eq=False)
class Corpus:
    origin: str  # what messages call it
    streams: dict[str, Stream]  # in the order of their columns
    index: pl.DataFrame  # a row for each bag; core/bags.py has the columns
    is_listed: Mask  # the other bags lack a label, and only take part in learning the weighting
    labels: tuple[LabelColumn, ...] = ()

    def take(self, bags: Ints) -> "Corpus":
        """Return these bags, in this order. All frames stay."""
        streams = {name: replace(stream, ranges=stream.ranges.take(bags)) for name, stream in self.streams.items()}
        return replace(self, streams=streams, index=self.index[bags], is_listed=self.is_listed[bags])

    def listed(self) -> "Corpus":
        return self if self.is_listed.all() else self.take(np.flatnonzero(self.is_listed))

    def subset(self, bags: Ints, without: Ints | None = None) -> "Corpus":
        streams = {name: stream.subset(bags, without) for name, stream in self.streams.items()}
        return replace(self, streams=streams, index=self.index[bags], is_listed=self.is_listed[bags])

    def joined(self, other: "Corpus") -> "Corpus":
        """Return these bags and then those of a corpus that has been read in the same way."""
        streams = {}
        for name, stream in self.streams.items():
            ours = stream.ranges
            theirs = other.streams[name].ranges
            later = np.where(theirs.recordings < 0, -1, theirs.recordings + len(stream.blocks.index))
            pairs = zip(vars(ours).values(), vars(replace(theirs, recordings=later)).values(), strict=True)
            blocks = stream.blocks.joined(other.streams[name].blocks)
            streams[name] = replace(stream, blocks=blocks, ranges=Ranges(*map(np.concatenate, pairs)), searches={})
        index = pl.concat([self.index, other.index], how="diagonal")
        return replace(self, streams=streams, index=index, is_listed=np.concatenate([self.is_listed, other.is_listed]))

    def copied(self) -> "Corpus":
        """Return the same corpus, ready to be walked often."""
        streams = {name: replace(stream, blocks=stream.blocks.copied()) for name, stream in self.streams.items()}
        return replace(self, streams=streams)


def _is_marked(marks: Marks, block: Frames) -> Mask:
    return marks(block) > 0


def _has_places(block: Frames) -> bool:
    return block.places is not None or not len(block)
