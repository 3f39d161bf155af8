"""Weighting bags: log, idf and norm. Each works in place, on dense or sparse values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from xbow.core.arrays import Floats, Matrix, held_values
from xbow.core.settings import NORMS, Settings
from xbow.encoding.step import BagStep, Line, Training
from xbow.io.lines import Lines
from xbow.kernels.parallel import CACHE_BYTES, for_slices

LOGS = np.log10(np.arange(1.0, 257)).astype(np.float32)


class Log(BagStep):
    """Replaces each value by log10(value + 1), so zero stays zero.

    >>> Log().transform(np.float32([[0, 9]]), np.ones(1)).tolist()
    [[0.0, 1.0]]
    """

    keywords = ("log",)
    version = 1
    learns = False

    @classmethod
    def fit(cls, bags: Training, settings: Settings) -> Self:
        return cls()

    def transform(self, values: Matrix, n_frames: Floats) -> Matrix:
        flat = held_values(values)

        def weigh(part: slice) -> None:
            counts = flat[part].clip(0, len(LOGS) - 1).astype(np.uint8)
            are_small_counts = (counts == flat[part]).all()  # as in most windows
            flat[part] = (
                LOGS.take(counts) if are_small_counts else np.log10(flat[part] + np.float32(1), dtype=np.float64)
            )

        for_slices(weigh, len(flat), 8, 2 * CACHE_BYTES)
        return values

    def lines(self) -> Iterator[Line]:
        yield "log"

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        return cls()

    def sentences(self) -> Iterator[str]:
        yield "Each value x becomes log10(x + 1) (-log)."

    def options(self) -> dict[str, Any]:
        return {"log": True}


@dataclass(eq=False)
class Idf(BagStep):
    """Multiplies each column by log10(bags / bags where it is positive), or by 1 if it never is."""

    factors: Floats
    keywords = ("idf",)
    version = 1

    @classmethod
    def fit(cls, bags: Training, settings: Settings) -> Self:
        n_bags = 0
        n_positive: Any = 0
        for values, _ in bags.batches:
            n_bags += values.shape[0]
            n_positive += np.asarray((values > 0).sum(axis=0))
        return cls(np.where(n_positive, np.log10(n_bags / np.maximum(n_positive, 1)), 1).astype(np.float32))

    def transform(self, values: Matrix, n_frames: Floats) -> Matrix:
        if isinstance(values, np.ndarray):
            values *= self.factors
        else:
            values.data *= self.factors[values.indices]
        return values

    @property
    def n_columns(self) -> int:
        return len(self.factors)

    def lines(self) -> Iterator[Line]:
        yield "idf"
        yield self.factors[None]

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        return cls(lines.matrix(1, None, "idf")[0])

    def sentences(self) -> Iterator[str]:
        yield "Each column is weighted by its inverse document frequency (-idf)."

    def options(self) -> dict[str, Any]:
        return {"idf": True}


_NORMED = {
    1: "divided by its number of frames and multiplied by the number of columns",
    2: "divided by its sum and multiplied by the number of columns",
    3: "divided by its length and multiplied by the number of columns",
    "l1": "scaled to unit sum",
    "l2": "scaled to unit length",
}


@dataclass(eq=False)
class Norm(BagStep):
    """Divides each bag by its number of frames (1), its sum (2, l1) or its length (3, l2). A zero divisor gives zeros.

    Norms 1, 2 and 3 also multiply by the number of columns, as openXBOW does.
    """

    kind: int | str
    keywords = ("xbow;norm",)
    version = 1
    learns = False

    @classmethod
    def is_wanted(cls, settings: Settings) -> bool:
        return True  # the file also says that there is none

    @classmethod
    def fit(cls, bags: Training, settings: Settings) -> Self:
        return cls(settings.norm)

    def transform(self, values: Matrix, n_frames: Floats) -> Matrix:
        def weigh(rows: slice) -> None:
            values[rows] *= self._factors(values[rows], n_frames[rows])[:, None]

        if not self.kind:
            return values
        if isinstance(values, np.ndarray):
            for_slices(weigh, len(values), 8 * values.shape[1])
        else:
            values.data *= np.repeat(self._factors(values, n_frames), np.diff(values.indptr))
        return values

    def _factors(self, values: Matrix, n_frames: Floats) -> Floats:
        if self.kind == 1:
            divisors = n_frames.astype(np.float64)
        elif self.kind in (2, "l1"):
            divisors = abs(values.astype(np.float64)).sum(axis=1)
        else:
            divisors = np.sqrt((values.astype(np.float64) ** 2).sum(axis=1))
        factor = values.shape[1] if isinstance(self.kind, int) else 1
        return np.divide(factor, divisors, out=np.zeros_like(divisors), where=divisors > 0)

    def lines(self) -> Iterator[Line]:
        yield f"xbow;norm;{self.kind}"

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        kinds = {str(kind): kind for kind in NORMS}
        if ";".join(values) not in kinds:
            raise lines.unexpected("a valid value for norm")
        return cls(kinds[values[0]])

    def sentences(self) -> Iterator[str]:
        if self.kind:
            yield f"Each bag is {_NORMED[self.kind]} (-norm {self.kind})."

    def options(self) -> dict[str, Any]:
        return {"norm": self.kind}
