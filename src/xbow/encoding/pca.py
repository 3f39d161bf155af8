"""Principal component analysis of frames."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from xbow.codebooks.sampling import small_sample
from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, flag
from xbow.core.frames import Frames
from xbow.core.layout import Layout, Positions, width_of
from xbow.core.limits import MAX_COLUMNS, check_memory
from xbow.core.settings import Settings
from xbow.encoding.step import FrameStep, Line
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines

NEGLIGIBLE = 1e-9  # of the first axis's variance: an axis with less holds only rounding errors


class Projection(NamedTuple):
    centre: Floats  # (n_features,)
    axes: Floats  # (n_axes, n_features)

    @classmethod
    def fit(cls, frames: Floats, n_axes: int) -> "Projection":
        """Return the axes of most variance, at unit length: fewer than asked for if the frames span no more."""
        check_memory(
            32 * frames.shape[1] ** 2, "Finding the principal axes", f"Take fewer features with {flag('-use')}."
        )
        centre = frames.mean(axis=0, dtype=np.float64)
        centred = frames - centre
        squares, vectors = np.linalg.eigh(centred.T @ centred)
        n_axes = int(np.clip(np.count_nonzero(squares > NEGLIGIBLE * squares[-1]), 1, n_axes))
        axes = vectors.T[::-1][:n_axes]
        signs = np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1))  # else arbitrary
        return cls(centre.astype(np.float32), (axes * signs).astype(np.float32))

    def __call__(self, frames: Floats) -> Floats:
        return (frames - self.centre) @ self.axes.T

    def lines(self) -> Iterator[Line]:
        yield from (f"axes;{len(self.axes)}", self.centre[None], self.axes)

    @classmethod
    def read(cls, lines: Lines) -> "Projection":
        n_axes = lines.whole(";".join(lines.values("axes")), "the number of axes", 1, MAX_COLUMNS)
        [centre] = lines.matrix(1, None, "the centre")
        return cls(centre, lines.matrix(n_axes, len(centre), "axes"))


@dataclass(eq=False)
class Pca(FrameStep):
    """Replaces each codebook's features by their coordinates on their principal axes."""

    projections: list[Projection]
    positions: dict[int, Positions]  # of each codebook's features before this step
    keywords = ("xbowPca",)

    @classmethod
    def fit(cls, stream: Stream, settings: Settings) -> Self:
        samples = (small_sample(stream.blocks, positions) for positions in stream.groups.values())
        return cls([Projection.fit(frames, settings.pca) for frames in samples], stream.groups)

    def transform(self, block: Frames) -> Frames:
        pairs = zip(self.projections, self.positions.values(), strict=True)
        parts = [project(block.features[:, positions]) for project, positions in pairs]
        return replace(block, features=np.hstack(parts, dtype=np.float32))

    def groups(self, before: dict[int, Positions]) -> dict[int, Positions]:
        ends = np.cumsum([0, *(len(own.axes) for own in self.projections)]).tolist()
        return {
            number: slice(*ends[place : place + 2]) for place, number in zip(range(len(ends) - 1), before, strict=False)
        }

    def for_layout(self, layout: Layout, origin: str) -> Self:
        if [len(own.centre) for own in self.projections] != list(map(width_of, layout.positions.values())):
            raise XbowError(f"The principal axes in {origin} do not fit its layout, {layout}.")
        return replace(self, positions=layout.positions)

    def lines(self) -> Iterator[Line]:
        yield f"xbowPca;{len(self.projections)}"
        for projection in self.projections:
            yield from projection.lines()

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        n_codebooks = lines.whole(";".join(values), "the number of codebooks", 1, MAX_COLUMNS)
        return cls([Projection.read(lines) for _ in range(n_codebooks)], {})

    def sentences(self) -> Iterator[str]:
        yield f"Features are projected on their first {self.options()['pca']:,} principal axes (-pca)."

    def options(self) -> dict[str, Any]:
        return {"pca": max(len(own.axes) for own in self.projections)}
