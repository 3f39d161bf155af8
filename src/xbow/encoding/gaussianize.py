"""Making each feature normal, so that neither its unit nor its outliers decide the words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from xbow.codebooks.sampling import small_sample
from xbow.core.arrays import Floats
from xbow.core.frames import Frames
from xbow.core.limits import MAX_COLUMNS
from xbow.core.settings import Settings
from xbow.encoding.step import FrameStep, Line
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines
from xbow.kernels.parallel import slices

SHARES = np.linspace(0.005, 0.995, 64)  # of the frames that lie below each quantile


@dataclass(eq=False)
class Gaussianize(FrameStep):
    """Maps a feature's quantiles to the normal distribution's, with straight lines between them and constant ends."""

    quantiles: Floats  # (n_features, n_quantiles)
    values: Floats  # what each becomes, standardised over the frames
    keywords = ("xbowGaussianize",)

    @classmethod
    def fit(cls, stream: Stream, settings: Settings) -> Self:
        features = np.sort(small_sample(stream.blocks, slice(0, len(stream.intake.layout.features))).T)
        quantiles = features[:, np.rint(SHARES * (features.shape[1] - 1)).astype(int)]
        normal = [NormalDist().inv_cdf(share) for share in SHARES]
        values = np.zeros_like(quantiles)
        for feature, own, own_values in zip(features, quantiles, values, strict=True):
            ties = np.unique_inverse(own).inverse_indices
            if ties.any():  # a constant feature becomes 0
                shared = (np.bincount(ties, normal) / np.bincount(ties))[ties]
                mapped = np.interp(feature, own, shared)
                own_values[:] = (shared - mapped.mean()) / mapped.std()
        return cls(quantiles, values)

    def transform(self, block: Frames) -> Frames:
        features = _transposed(block.features)
        rises = np.diff(self.values, append=self.values[:, -1:])
        runs = np.diff(self.quantiles, append=self.quantiles[:, -1:])
        for feature, quantiles, values, rise, run in zip(
            features, self.quantiles, self.values, rises, runs, strict=True
        ):
            _interpolate(feature, quantiles, values, rise, np.where(run, run, 1))
        return replace(block, features=features.T)

    @property
    def n_features(self) -> int:
        return len(self.quantiles)

    def lines(self) -> Iterator[Line]:
        yield from (f"xbowGaussianize;{self.n_features}", self.quantiles, self.values)

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        n_features = lines.whole(";".join(values), "the number of features", 1, MAX_COLUMNS)
        quantiles = lines.matrix(n_features, len(SHARES), "quantiles")
        if (quantiles[:, 1:] < quantiles[:, :-1]).any():
            raise lines.error("the quantiles of a feature must not fall")
        return cls(quantiles, lines.matrix(n_features, len(SHARES), "values"))

    def sentences(self) -> Iterator[str]:
        yield "Each feature is made normal by its quantiles (-gaussianizeInput)."

    def options(self) -> dict[str, Any]:
        return {"gaussianize_input": True}


def _interpolate(feature: Floats, quantiles: Floats, values: Floats, rises: Floats, runs: Floats) -> None:
    """Do in place what np.interp does. Comparing with every quantile is three times as fast as its search."""
    np.clip(feature, quantiles[0], quantiles[-1], out=feature)
    for part in slices(len(feature), len(quantiles)):
        own = feature[part]
        below = (own >= quantiles[1:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8).astype(np.intp)
        own -= quantiles.take(below)
        own /= runs.take(below)
        own *= rises.take(below)
        own += values.take(below)


def _transposed(frames: Floats) -> Floats:
    """Copy in pieces that stay in the cache, which is several times as fast."""
    features = np.empty(frames.shape[::-1], np.float32)
    for part in slices(len(frames), 8 * frames.shape[1]):
        features[:, part] = frames[part].T
    return features
