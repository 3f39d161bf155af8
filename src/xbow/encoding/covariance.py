"""Second-order pooling in the log-Euclidean metric (Carreira et al., ECCV 2012). It needs no words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from xbow.codebooks.sampling import small_sample
from xbow.core.arrays import Floats, Ints, Matrix
from xbow.core.errors import counted
from xbow.core.frames import Frames
from xbow.core.limits import check_sums
from xbow.core.settings import Recipe
from xbow.encoding.pca import Projection
from xbow.encoding.step import Line, NumericEncoding
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines
from xbow.kernels.groups import members_of
from xbow.kernels.parallel import for_slices

RIDGE = 0.2  # added to each eigenvalue, since a short bag has few that are not zero


@dataclass(eq=False)
class Covariance(NumericEncoding):
    """With z a frame's coordinates followed by 1: the upper triangle of the logarithm of mean(z zᵀ) + RIDGE.

    Entries off the diagonal are multiplied by √2, so that distances between bags are those between their matrices.
    """

    projection: Projection
    number: int = 1
    name = "covariance"
    keywords = ("xbowCovariance",)

    @classmethod
    def fit(cls, stream: Stream, number: int, recipe: Recipe) -> Self:
        """Whiten halfway, so that weak axes count, but less than strong ones."""
        frames = small_sample(stream.blocks, stream.groups[number])
        projection = Projection.fit(frames, recipe.axes)
        deviations = projection(frames).std(axis=0, dtype=np.float64)
        divisors = np.sqrt(deviations * deviations.mean())
        axes = projection.axes / np.where(divisors, divisors, 1)[:, None]
        return cls(projection._replace(axes=axes.astype(np.float32)), number)

    @cached_property
    def upper(self) -> tuple[Ints, ...]:
        return np.triu_indices(len(self.projection.axes) + 1)

    @property
    def n_features(self) -> int:
        return len(self.projection.centre)

    @property
    def n_columns(self) -> int:
        return len(self.upper[0])

    def add_up(self, block: Frames, rows: Ints, n_rows: int, known: None, *, sparse: bool) -> Matrix:
        check_sums(n_rows, self.n_columns, 8)
        sums = np.zeros((n_rows + 1, self.n_columns))
        terms = np.column_stack([self.projection(block.features), np.ones(len(block))])
        places = self.upper[0] * terms.shape[1] + self.upper[1]
        for row, members in members_of(rows):
            own = terms[members]
            sums[row] = (own.T @ own).take(places)
        return sums[:-1]

    def finish(self, sums: Matrix) -> Matrix:
        values = np.empty(sums.shape, np.float32)
        rows, columns = self.upper
        side = rows[-1] + 1

        def finish(part: slice) -> None:
            moments = np.zeros((part.stop - part.start, side, side))
            moments[:, rows, columns] = sums[part] / np.maximum(sums[part, -1:], 1)  # the last sum counts the frames
            values[part] = _logarithm(moments)[:, rows, columns] * np.where(rows == columns, 1, np.sqrt(2))

        for_slices(finish, len(values), 8 * side * side)
        return values

    def meanings(self) -> pl.Series:
        names = pl.Series([*(f"axis {axis}" for axis in range(len(self.projection.axes))), "1"])
        return names.gather(self.upper[0]) + " by " + names.gather(self.upper[1])

    def lines(self) -> Iterator[Line]:
        yield from (self.keywords[0], *self.projection.lines())

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        return cls(Projection.read(lines))

    def sentences(self) -> Iterator[str]:
        yield f"The logarithm of the second moments of {counted(self.n_features, 'feature')}."
        yield f"They are taken along the first {len(self.projection.axes):,} principal axes (-axes)."

    def options(self) -> dict[str, Any]:
        return {"axes": len(self.projection.axes)}


def _logarithm(upper_triangles: Floats) -> Floats:
    eigenvalues, vectors = np.linalg.eigh(upper_triangles, UPLO="U")
    return (vectors * np.log(np.maximum(eigenvalues, 0) + RIDGE)[:, None]) @ vectors.mT
