"""The steps of one stream: some on its frames, encodings side by side, and some on its bags."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, TypeVar

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints, Mask, Matrix, reshaped, side_by_side, to_dense, to_sparse
from xbow.core.errors import XbowError, flag
from xbow.core.frames import Frames, Units
from xbow.core.intake import Intake
from xbow.core.layout import Layout, Positions
from xbow.core.limits import check_bags
from xbow.core.settings import Settings
from xbow.encoding.pooling import Pool, Summing
from xbow.encoding.pyramid import Pyramid
from xbow.encoding.step import BagStep, Batch, Encoding, FrameStep, NumericEncoding, Part, Step, step_options
from xbow.encoding.terms import Terms
from xbow.encoding.words import WordEncoding
from xbow.engine.cells import in_cells
from xbow.engine.corpus import Stream
from xbow.engine.segmenters import Cutter, Whole

S = TypeVar("S")


@dataclass(eq=False)
class Tally:
    """What the making of bags has to warn of."""

    is_empty: list[Mask] = field(default_factory=list)  # for each batch
    n_zero: Counter[int] = field(default_factory=Counter)  # by each encoding's place, bags with frames and no values
    counts: Sequence[Ints] = ()  # as in Sums

    def add(self, later: "Tally") -> None:
        self.is_empty += later.is_empty
        self.n_zero += later.n_zero


@dataclass(eq=False)
class Pipeline:
    intake: Intake  # how the frames that it was learned from were read
    frame_steps: tuple[FrameStep, ...] = ()
    encodings: tuple[Encoding, ...] = ()
    bag_steps: tuple[BagStep, ...] = ()
    pyramid: Pyramid | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*self.frame_steps, *filter(None, [self.pyramid]), *self.encodings, *self.bag_steps)

    @property
    def n_columns(self) -> int:
        return sum(map(self.width_of, self.encodings))

    def width_of(self, encoding: Encoding) -> int:
        return encoding.n_columns * sum(self._levels(encoding))

    def _levels(self, encoding: Encoding) -> list[int]:
        """Return the number of cells in each level."""
        return self.pyramid.sizes if self.pyramid and encoding.has_cells else [1]

    @property
    def bytes_a_bag(self) -> int:
        n_cells = sum(self.pyramid.sizes) if self.pyramid else 1
        return n_cells * sum(encoding.bytes_a_bag for encoding in self.encodings)

    @property
    def parts(self) -> list[Part]:
        parts = []
        start = 0
        for encoding in self.encodings:
            for n_cells, width in product(self._levels(encoding), encoding.widths):
                parts.append(Part(slice(start, start := start + n_cells * width), encoding))
        return parts

    @property
    def numeric_encodings(self) -> list[NumericEncoding]:
        return [encoding for encoding in self.encodings if isinstance(encoding, NumericEncoding)]

    @property
    def needs_all_frames(self) -> bool:
        return bool(self.pyramid) or self.needs_neighbours

    @property
    def needs_neighbours(self) -> bool:
        return any(encoding.needs_neighbours for encoding in self.encodings)

    @property
    def word_encodings(self) -> list[WordEncoding]:
        return [encoding for encoding in self.encodings if isinstance(encoding, WordEncoding)]

    def step(self, kind: type[S]) -> S | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def for_layout(self, layout: Layout, origin: str) -> "Pipeline":
        """Return a pipeline that was read from a file, for an input with these columns."""
        return replace(self, frame_steps=tuple(step.for_layout(layout, origin) for step in self.frame_steps))

    def prepared(self, stream: Stream) -> Stream:
        """Return a view of the stream after the steps on frames."""
        blocks = stream.blocks
        groups = stream.groups
        for step in self._for(stream.intake).frame_steps:
            blocks = blocks.changed(step.transform)
            groups = step.groups(groups)
        return replace(stream, blocks=blocks, groups=groups)

    def summing(self, intake: Intake, groups: dict[int, Positions], segmenter: Cutter, *, sparse: bool) -> Summing:
        in_picture = self.pyramid if self.pyramid and self.pyramid.along == "picture" else None
        return Summing(self._for(intake).frame_steps, self.encodings, groups, segmenter, sparse, in_picture)

    def _for(self, intake: Intake) -> "Pipeline":
        """openXBOW's files do not say which columns they were learned from, so the input at hand must."""
        if self.intake.has_layout:
            return self
        if self.frame_steps and intake.layout.shares_features:
            raise XbowError(
                "This codebook from openXBOW has input scaling, and its parts share features, which openXBOW scales "
                "twice. Learn it again with xbow."
            )
        return self.for_layout(intake.layout, "the input")

    def transform(self, stream: Stream, cuts: Sequence[slice], tally: Tally, *, sparse: bool) -> Iterator[Batch]:
        """Yield each cut of the stream's bags, and add to the tally."""
        blocks = stream.blocks
        cutter: Cutter = stream.segmenter
        ranges = stream.ranges
        if self.pyramid and self.pyramid.along == "time":
            blocks, cutter, ranges = in_cells(stream, self.pyramid.bounds)
        rows_a_bag = len(ranges) // max(len(stream.ranges), 1)
        summing = self.summing(stream.intake, stream.groups, cutter, sparse=sparse)
        known = [] if stream.is_summed else [encoding.known(self.prepared(stream)) for encoding in self.encodings]
        work = summing.pieces(stream, blocks, len(ranges) * (1 + cutter.needs_times))
        pool = Pool(work, summing.of_stream(stream, blocks, work, known), sum(blocks.sizes))
        batches = pool.batches(*ranges.bounds(), [slice(cut.start * rows_a_bag, cut.stop * rows_a_bag) for cut in cuts])
        stays_sparse = sparse or self.step(Terms) is not None
        for frames, *all_sums in batches:
            n_frames = frames[::rows_a_bag, 0]
            is_empty = n_frames == 0
            tally.is_empty.append(is_empty)
            pieces = []
            for place, (encoding, sums) in enumerate(zip(self.encodings, all_sums, strict=True)):
                values = self._finished(encoding, sums, len(n_frames))
                values = (values if stays_sparse else to_dense(values)).astype(np.float32, copy=False)
                if encoding.why_zero():
                    tally.n_zero[place] += int(np.count_nonzero(~is_empty & ((values != 0).sum(axis=1) == 0)))
                pieces.append(_filled(values, is_empty, encoding.when_empty))
            values = _in_order(side_by_side(pieces))
            for step in self.bag_steps:
                values = step.transform(values, n_frames)
            yield Batch(values, n_frames)
        tally.counts = pool.counts

    def _finished(self, encoding: Encoding, sums: Matrix, n_bags: int) -> Matrix:
        """The sums of a bag's cells are rows for time, and side by side for a picture. The whole bag is first."""
        if (n_cells := sum(self._levels(encoding))) > 1:
            values = encoding.finish(reshaped(sums, n_bags * n_cells, -1))
            return reshaped(values, n_bags, -1)
        return encoding.finish(sums if sums.shape[0] == n_bags else sums[:: sums.shape[0] // n_bags])

    def counts(self, stream: Stream) -> Sequence[Ints]:
        """Return the counts of a tally, without making bags."""
        summing = replace(self.summing(stream.intake, stream.groups, Whole(), sparse=False), encodings=())
        of_blocks = stream.blocks.map("counting", summing)
        return [np.sum(own, axis=0) for own in zip(*(sums.counts for sums in of_blocks), strict=True)]

    def units(self, stream: Stream) -> Iterator[Units]:
        """Yield the nearest words of each block's frames. The bags then need no second search."""
        if not self.word_encodings:
            raise XbowError(
                f"{flag('-oi')} lists the numeric words of each frame, but these bags have none. Leave it out."
            )
        prepared = self.prepared(stream)
        searches = [encoding.search(prepared, range(1, encoding.n_nearest)) for encoding in self.word_encodings]
        for block, *words in zip(stream.blocks.map("listing", _without_words), *searches, strict=True):
            yield block._replace(times=block.times if stream.has_times else None, words=words)

    def report(self, stream: Stream, tally: Tally) -> None:
        is_empty = np.concatenate([np.zeros(0, bool), *tally.is_empty])
        (n_silent, n_early), *of_steps = tally.counts
        for step, own in zip(self.frame_steps, of_steps, strict=True):
            step.warn(own, (self.intake if self.intake.has_layout else stream.intake).layout)
        stream.segmenter.check(is_empty[stream.ranges.is_own] if stream.groups else is_empty[:0], n_early)
        if is_empty.any():
            cause = stream.segmenter.why_empty
            if (stream.ranges.recordings[is_empty] < 0).all():
                cause = "this stream lacks their recordings"
            elif not is_empty[stream.ranges.is_own].any():
                cause = "this stream ends before another"
            elif n_silent:
                cause = f"{flag('-e')} calls {n_silent:,} of {sum(stream.blocks.sizes):,} frames silent"
            log.warning(f"{is_empty.sum():,} of {len(is_empty):,} bags have no frames: {cause}")
        for place, encoding in enumerate(self.encodings):
            if n_bags := tally.n_zero[place]:
                log.warning(f"{n_bags:,} of {len(is_empty):,} bags are all zero: {encoding.why_zero()}")

    def meanings(self) -> pl.Series:
        """Name each column, as in `term GOOD`, `codebook 2/words 3 5` or `word 3/mean of feature 7`."""
        numbers = [encoding.number for encoding in self.numeric_encodings]
        names = []
        for encoding in self.encodings:
            prefix = f"codebook {encoding.number}/" if len(set(numbers)) > 1 and encoding.number else ""
            if isinstance(encoding, NumericEncoding) and numbers.count(encoding.number) > 1:
                prefix += f"{encoding.name}/"
            cells = self.pyramid.titles() if self.pyramid and encoding.has_cells else [""]
            names += [(prefix + cell + encoding.meanings()).alias("meaning") for cell in cells]
        return pl.concat(names)

    def options(self) -> dict[str, Any]:
        """Return the values of the options that it fixes, with a list for those of each codebook."""
        energy = self.intake.energy
        values = {name: getattr(Settings, name) for name in step_options()}
        values |= {
            "pyramid": 1,
            "standardize_by": self.intake.standardize_by,
            "energy": energy and (energy[0] + 1, energy[1]),
        }
        for step in self.steps:
            if not isinstance(step, WordEncoding):
                values |= step.options()
        names: dict[int, list[str]] = {}
        for numeric in self.numeric_encodings:
            names.setdefault(numeric.number, []).append(numeric.name)
        values |= {"encode": ["+".join(own) for own in names.values()]} if names else {}
        of_codebooks = list({encoding.number: encoding.options() for encoding in self.word_encodings}.values())
        for name in of_codebooks[0] if of_codebooks else ():
            if None not in (own := [options[name] for options in of_codebooks]):
                values[name] = own
        return values


def _without_words(block: Frames) -> Units:
    return Units(block.names["name"], block.recordings, block.times, [])


def _filled(values: Matrix, is_empty: Mask, filling: float) -> Matrix:
    if not (filling and is_empty.any()):
        return values
    if isinstance(values, np.ndarray):
        values[is_empty] = filling
        return values
    check_bags(int(is_empty.sum()), values.shape[1], 8)
    row = np.full((1, values.shape[1]), filling, np.float32)
    return values + to_sparse(is_empty[:, None].astype(np.float32)) @ to_sparse(row)


def _in_order(values: Matrix) -> Matrix:
    if not isinstance(values, np.ndarray):
        values.sort_indices()
    return values
