"""The steps of one stream: some on its frames, encodings side by side, and some on its bags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Floats, Ints, Mask, Matrix, side_by_side, to_dense, to_sparse
from xbow.core.errors import XbowError, flag
from xbow.core.frames import Frames, Units
from xbow.core.intake import Intake
from xbow.core.layout import Layout, Positions
from xbow.core.limits import check_bags
from xbow.core.settings import Settings
from xbow.encoding.pooling import Pool, Summing
from xbow.encoding.step import BagStep, Encoding, FrameStep, Step, step_options
from xbow.encoding.terms import Terms
from xbow.encoding.words import WordEncoding
from xbow.engine.corpus import Stream
from xbow.engine.segmenters import Segmenter

S = TypeVar("S")


@dataclass(eq=False)
class Pipeline:
    intake: Intake  # how the frames that it was learned from were read
    frame_steps: tuple[FrameStep, ...] = ()
    encodings: tuple[Encoding, ...] = ()
    bag_steps: tuple[BagStep, ...] = ()

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*self.frame_steps, *self.encodings, *self.bag_steps)

    @property
    def n_columns(self) -> int:
        return sum(encoding.n_columns for encoding in self.encodings)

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

    def summing(self, intake: Intake, groups: dict[int, Positions], segmenter: Segmenter, *, sparse: bool) -> Summing:
        steps = self._for(intake).frame_steps
        for step in steps:
            groups = step.groups(groups)
        return Summing(steps, self.encodings, groups, segmenter, sparse)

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

    def encode(self, stream: Stream, cuts: Sequence[slice], *, sparse: bool) -> Iterator[tuple[Matrix, Floats]]:
        """Yield each cut of the stream's bags before the steps on bags, with their numbers of frames."""
        summing = self.summing(stream.intake, stream.groups, stream.segmenter, sparse=sparse)
        known = [] if stream.is_summed else [encoding.known(self.prepared(stream)) for encoding in self.encodings]
        pool = Pool(stream, summing.of_stream(stream, known))
        is_empty = np.zeros(len(stream.ranges), bool)
        n_zero = dict.fromkeys(self.encodings, 0)
        for cut, (frames, *all_sums) in zip(cuts, pool.batches(*stream.ranges.bounds(), cuts), strict=True):
            n_frames = frames[:, 0]
            pieces = []
            is_empty[cut] = n_frames == 0
            for encoding, sums in zip(self.encodings, all_sums, strict=True):
                values = encoding.finish(sums).astype(np.float32, copy=False)
                if encoding.why_zero():
                    n_zero[encoding] += int(np.count_nonzero(~is_empty[cut] & ((values != 0).sum(axis=1) == 0)))
                stays_sparse = sparse or self.step(Terms) is not None
                pieces.append(_filled(values if stays_sparse else to_dense(values), is_empty[cut], encoding.when_empty))
            yield _in_order(side_by_side(pieces)), n_frames
        self._report(stream, pool.counts, is_empty, n_zero)

    def transform(self, stream: Stream, cuts: Sequence[slice], *, sparse: bool) -> Iterator[Matrix]:
        """Yield each cut of the stream's bags."""
        for values, n_frames in self.encode(stream, cuts, sparse=sparse):
            for step in self.bag_steps:
                values = step.transform(values, n_frames)
            yield values

    def units(self, stream: Stream) -> Iterator[Units]:
        """Yield the nearest words of each block's frames. The bags then need no second search."""
        if not self.word_encodings:
            raise XbowError(
                f"{flag('-oi')} lists the numeric words of each frame, but this input is text alone. Leave it out."
            )
        prepared = self.prepared(stream)
        searches = [encoding.search(prepared, range(1, encoding.n_nearest)) for encoding in self.word_encodings]
        for block, *words in zip(stream.blocks.map("listing", _without_words), *searches, strict=True):
            yield block._replace(times=block.times if stream.has_times else None, words=words)

    def _report(self, stream: Stream, counts: Sequence[Ints], is_empty: Mask, n_zero: dict[Encoding, int]) -> None:
        (n_silent, n_early), *of_steps = counts
        for step, own in zip(self.frame_steps, of_steps, strict=True):
            step.warn(own, (self.intake if self.intake.has_layout else stream.intake).layout)
        stream.segmenter.check(is_empty[stream.ranges.is_own] if stream.groups else is_empty[:0], n_early)
        if is_empty.any():
            cause = stream.segmenter.why_empty
            if not is_empty[stream.ranges.is_own].any():
                cause = "this stream ends before another"
            elif n_silent:
                cause = f"{flag('-e')} calls {n_silent:,} of {sum(stream.blocks.sizes):,} frames silent"
            log.warning(f"{is_empty.sum():,} of {len(is_empty):,} bags have no frames: {cause}")
        for encoding, n_bags in n_zero.items():
            if n_bags:
                log.warning(f"{n_bags:,} of {len(is_empty):,} bags are all zero: {encoding.why_zero()}")

    def meanings(self) -> pl.Series:
        """Name each column, as in `term GOOD`, `codebook 2/words 3 5` or `word 3/mean of feature 7`."""
        numbers = [encoding.number for encoding in self.word_encodings]
        names = []
        for encoding in self.encodings:
            prefix = f"codebook {encoding.number}/" if len(set(numbers)) > 1 and encoding.number else ""
            if isinstance(encoding, WordEncoding) and numbers.count(encoding.number) > 1:
                prefix += f"{encoding.name}/"
            names.append((prefix + encoding.meanings()).alias("meaning"))
        return pl.concat(names)

    def options(self) -> dict[str, Any]:
        """Return the values of the options that it fixes, with a list for those of each codebook."""
        energy = self.intake.energy
        values = {name: getattr(Settings, name) for name in step_options()}
        values |= {"standardize_by": self.intake.standardize_by, "energy": energy and (energy[0] + 1, energy[1])}
        for step in self.steps:
            if not isinstance(step, WordEncoding):
                values |= step.options()
        of_codebooks = [encoding.options() for encoding in self.word_encodings]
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
