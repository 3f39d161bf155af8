"""Scaling the features of frames, and the columns of bags, to mean 0 and deviation 1 or to the range 0 to 1."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

import numpy as np

from xbow.core import log
from xbow.core.arrays import Floats, Ints, Matrix, to_dense
from xbow.core.errors import XbowError
from xbow.core.frames import Frames
from xbow.core.layout import Layout
from xbow.core.limits import check_bags
from xbow.core.settings import Settings
from xbow.encoding.step import BagStep, FrameStep, Line, Step, Training
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines
from xbow.kernels.scaling import Scaling, ScalingKind, Summary, column_moments, combine, scale, summarise

SAMPLED_EVERY = 16  # frames, to be compared with the scaling
# The scaled values beyond which a frame is far outside the frames that the scaling was learned from.
USUAL_RANGE = {"standardize": (-6, 6), "normalize": (-1, 2)}
_RESULTS = {"standardize": "to mean 0 and deviation 1", "normalize": "to the range 0 to 1"}


@dataclass(eq=False)
class _Scaled(Step):
    scaling: Scaling
    version = 1

    @property
    def _keyword(self) -> str:
        return self.keywords[self.scaling.kind == "normalize"]

    def lines(self) -> Iterator[Line]:
        yield self._keyword
        yield np.stack([self.scaling.shifts, self.scaling.divisors])

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        has_placeholders = keyword == "normalizeInput"
        shifts = lines.matrix(1, None, "shifts", infinite=has_placeholders)[0]
        divisors = lines.matrix(1, len(shifts), "divisors", infinite=has_placeholders)[0]
        kind: ScalingKind = "normalize" if keyword.startswith("normalize") else "standardize"
        return cls(Scaling(kind, shifts, np.where(divisors == 0, 1, divisors)))


@dataclass(eq=False)
class InputScaling(_Scaled, FrameStep):
    """As in openXBOW's files, it has an entry for each column of the input, with placeholders beside the features."""

    keywords = ("standardizeInput", "normalizeInput")
    columns: tuple[int, ...] = ()  # those of the features

    @classmethod
    def fit(cls, stream: Stream, settings: Settings) -> Self:
        kind: ScalingKind = "standardize" if settings.standardize_input else "normalize"
        of_features = combine(stream.blocks.map("measuring", partial(_summary, kind)), kind)
        layout = stream.intake.layout
        return cls(of_features.spread(layout.features, len(layout.roles)), tuple(layout.features))

    def transform(self, block: Frames) -> Frames:
        return replace(block, features=scale(block.features, self._of_features))

    def for_layout(self, layout: Layout, origin: str) -> Self:
        """Find the features' entries. A file of openXBOW's may be for an input whose columns stood elsewhere."""
        shifts = self.scaling.shifts
        features = layout.features
        is_placeholder = np.isinf(shifts)
        if self.scaling.kind == "standardize":
            is_placeholder = (shifts == 0) & (self.scaling.divisors == 1)
        real = np.flatnonzero(~is_placeholder).tolist()
        if len(real) == len(features):
            return replace(self, columns=tuple(real))
        is_long_enough = max(features, default=0) < len(shifts)
        if is_long_enough and np.isfinite(shifts[features]).all() and set(real) <= set(features):
            return replace(self, columns=tuple(features))
        raise XbowError(
            f"The codebook scales {len(real)} of {len(shifts)} columns, which cannot be matched to the "
            f"{len(features)} features of {origin} ({layout}). Lay the columns out as in the training file."
        )

    def count_odd(self, transformed: Frames) -> Ints:
        """Count some of the frames, and for each feature those that lie far outside the scaling."""
        sampled = transformed.features[::SAMPLED_EVERY][transformed.audible[::SAMPLED_EVERY]]
        low, high = USUAL_RANGE[self.scaling.kind]
        return np.append(len(sampled), np.count_nonzero((sampled < low) | (sampled > high), axis=0))

    def warn(self, counts: Ints, layout: Layout) -> None:
        """Frames in another unit, or in other columns, still have a nearest word. They show by leaving the scaling."""
        n_sampled = counts[0]
        n_far = counts[1:]
        if len(far := np.flatnonzero(2 * n_far > n_sampled)):
            log.warning(
                f"most frames lie far outside the codebook's scaling in {len(far):,} of {len(n_far):,} features, "
                f"such as {layout.describe(layout.features[far[0]])}. Were they extracted as the training frames were?"
            )

    def sentences(self) -> Iterator[str]:
        yield f"Features are scaled {_RESULTS[self.scaling.kind]} (-{self._keyword})."

    def options(self) -> dict[str, Any]:
        return {f"{self.scaling.kind}_input": True}

    @cached_property
    def _of_features(self) -> Scaling:
        return self.scaling.take(list(self.columns))


def _summary(kind: ScalingKind, block: Frames) -> Summary:
    return summarise(block.features, kind)


class _ScaledBags(_Scaled, BagStep):
    def transform(self, values: Matrix, n_frames: Floats) -> Matrix:
        """Sparse values stay sparse if no column is shifted."""
        if not isinstance(values, np.ndarray) and not self.scaling.shifts.any():
            values.data /= self.scaling.divisors[values.indices]
            return values
        check_bags(*values.shape)
        values = to_dense(values)
        return scale(values, self.scaling, out=values)

    @property
    def n_columns(self) -> int:
        return len(self.scaling.shifts)


class OutputScaling(_ScaledBags):
    keywords = ("standardizeOutput", "normalizeOutput")

    @classmethod
    def fit(cls, bags: Training, settings: Settings) -> Self:
        kind: ScalingKind = "standardize" if settings.standardize_output else "normalize"
        return cls(combine((summarise(values, kind) for values, _ in bags.batches), kind))

    def sentences(self) -> Iterator[str]:
        yield f"Columns are scaled {_RESULTS[self.scaling.kind]} (-{self._keyword})."

    def options(self) -> dict[str, Any]:
        return {f"{self.scaling.kind}_output": True}


class Balance(_ScaledBags):
    """Makes the variances of each part add up to its share. Columns in their features' units are made equal first.

    Bags with text are not centred, and so stay sparse. Of the others, one without frames becomes the mean.
    """

    keywords = ("xbowBalance",)
    version = 3

    @classmethod
    def fit(cls, bags: Training, settings: Settings) -> Self:
        with_frames = (
            values if n_frames.all() else values[np.flatnonzero(n_frames)] for values, n_frames in bags.batches
        )
        means, variances = column_moments(with_frames)
        divisors = np.ones(len(means))
        for encoding, of_encoding in groupby(bags.parts, attrgetter("encoding")):
            parts = list(of_encoding)
            columns = slice(parts[0].columns.start, parts[-1].columns.stop)
            units = encoding.units(means[columns], variances[columns])
            divisors[columns] = np.where(units, units, 1)
            for part in parts:
                total = (variances[part.columns] / divisors[part.columns] ** 2).sum()
                divisors[part.columns] *= np.sqrt(total / part.share) or 1
        divisors = divisors.astype(np.float32)
        has_text = not all(part.encoding.number for part in bags.parts)
        return cls(Scaling("standardize", (0 * means if has_text else means).astype(np.float32), divisors))

    def transform(self, values: Matrix, n_frames: Floats) -> Matrix:
        values = super().transform(values, n_frames)
        if isinstance(values, np.ndarray):
            values[n_frames == 0] = 0
        elif not n_frames.all():
            values.data[np.repeat(n_frames == 0, np.diff(values.indptr))] = 0
        return values

    def sentences(self) -> Iterator[str]:
        yield "Each encoding, and each level of a pyramid, is scaled to the same variance (-balance)."

    def options(self) -> dict[str, Any]:
        return {"balance": True}
