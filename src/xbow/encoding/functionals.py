"""The plainest encoding, and every score's baseline: the mean and the deviation of each feature."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Matrix
from xbow.core.errors import counted
from xbow.core.frames import Frames
from xbow.core.layout import width_of
from xbow.core.limits import MAX_COLUMNS
from xbow.core.settings import Recipe
from xbow.encoding.step import Line, NumericEncoding
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines
from xbow.kernels.groups import LazyRows, sum_groups
from xbow.kernels.posteriors import powers, split_sums

LEAST_UNIT = 0.1  # of a feature's deviation within a bag: the error of a mean of 100 frames


@dataclass(eq=False)
class Functionals(NumericEncoding):
    """All means, then all deviations. They are of the frames as they came, with their scale and their outliers."""

    width: int
    number: int = 1
    name = "functionals"
    keywords = ("xbowFunctionals",)
    takes_raw_frames = True

    @classmethod
    def fit(cls, stream: Stream, number: int, recipe: Recipe | None = None) -> Self:
        return cls(width_of(stream.groups[number]), number)

    @property
    def n_features(self) -> int:
        return self.width

    @property
    def n_columns(self) -> int:
        return 2 * self.width

    @property
    def widths(self) -> list[int]:
        return [self.width, self.width]

    def add_up(self, block: Frames, rows: Ints, n_rows: int, known: None, *, sparse: bool) -> Matrix:
        origin = np.zeros(self.width)
        terms = LazyRows((len(block), 1 + self.n_columns), lambda part: powers(block.features[part], origin))
        return sum_groups(terms, rows, n_rows + 1)[:-1]

    def finish(self, sums: Matrix) -> Matrix:
        _, means, squares = split_sums(sums / np.maximum(sums[:, :1], 1))
        variances = squares - np.square(means)
        return np.hstack([means, np.sqrt(np.where(variances > 1e-14 * squares, variances, 0))])  # less is rounding

    def units(self, means: Floats, variances: Floats) -> Floats:
        """The mean of a delta is nearly 0 in any whole recording, but not in a part of it. It must not be blown up."""
        within_bags = np.tile(means[self.width :], 2)
        return np.sqrt(variances + np.square(LEAST_UNIT * within_bags))

    def meanings(self) -> pl.Series:
        return pl.Series([f"{part} of feature {n}" for part in ("mean", "deviation") for n in range(self.width)])

    def lines(self) -> Iterator[Line]:
        yield f"xbowFunctionals;{self.width}"

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        return cls(lines.whole(";".join(values), "the number of features", 1, MAX_COLUMNS))

    def sentences(self) -> Iterator[str]:
        yield f"The mean and the deviation of {counted(self.width, 'feature')}, before any step on frames."

    def options(self) -> dict[str, Any]:
        return {}
