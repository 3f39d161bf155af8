"""Column statistics that add up over blocks, and the scalings made from them."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from xbow.core.arrays import Floats, Matrix, Sparse
from xbow.kernels.parallel import slices

ScalingKind: TypeAlias = Literal["standardize", "normalize"]


class Scaling(NamedTuple):
    """Maps x to (x - shift) / divisor, column by column."""

    kind: ScalingKind
    shifts: Floats
    divisors: Floats

    def take(self, columns: list[int]) -> "Scaling":
        return Scaling(self.kind, self.shifts[columns], self.divisors[columns])

    def spread(self, columns: list[int], n_columns: int) -> "Scaling":
        """Move the entries to these columns of a longer row, which has openXBOW's placeholders elsewhere."""
        shifts = np.full(n_columns, np.inf if self.kind == "normalize" else 0, np.float32)
        divisors = np.ones(n_columns, np.float32)
        shifts[columns] = self.shifts
        divisors[columns] = self.divisors
        return Scaling(self.kind, shifts, divisors)


class Summary(NamedTuple):
    """Of some rows: the means and the summed squared deviations to standardize, the extremes to normalize."""

    n_rows: int
    first: Floats
    second: Floats


def summarise(rows: Matrix, kind: ScalingKind) -> Summary:
    if not isinstance(rows, np.ndarray):
        return _summarise_sparse(rows, kind)
    if kind == "normalize":
        return Summary(len(rows), rows.min(axis=0, initial=np.inf), rows.max(axis=0, initial=-np.inf))
    means = rows.sum(axis=0, dtype=np.float64) / max(len(rows), 1)
    squares = np.zeros_like(means)
    for part in slices(len(rows), 8 * rows.shape[1]):
        deviations = rows[part] - means
        squares += np.einsum("ij,ij->j", deviations, deviations)
    return Summary(len(rows), means, squares)


def _summarise_sparse(rows: Sparse, kind: ScalingKind) -> Summary:
    n_rows, n_columns = rows.shape
    if kind == "normalize":
        return Summary(n_rows, rows.min(axis=0).toarray().ravel(), rows.max(axis=0).toarray().ravel())
    means = np.bincount(rows.indices, rows.data, n_columns) / max(n_rows, 1)
    n_zeros = n_rows - np.bincount(rows.indices, minlength=n_columns)
    squares = np.bincount(rows.indices, (rows.data - means[rows.indices]) ** 2, n_columns)
    return Summary(n_rows, means, squares + n_zeros * means**2)


def column_moments(pieces: Iterable[Matrix]) -> tuple[Floats, Floats]:
    """Return each column's mean and variance. What float32 may have added to a constant counts as no variance."""
    n_rows, means, squares = pooled([summarise(rows, "standardize") for rows in pieces])
    variances = squares / max(n_rows, 1)
    return means, np.where(variances > 1e-14 * means**2, variances, 0)


def pooled(summaries: Sequence[Summary]) -> Summary:
    """Return the means and the summed squared deviations of all the summarised rows."""
    counts = np.array([[summary.n_rows] for summary in summaries])
    means = np.array([own.first for own in summaries])
    squares = np.array([own.second for own in summaries])
    mean = (counts * means).sum(axis=0) / max(counts.sum(), 1)
    return Summary(int(counts.sum()), mean, (squares + counts * np.square(means - mean)).sum(axis=0))


def combine(summaries: Iterable[Summary], kind: ScalingKind) -> Scaling:
    """Return the scaling for all the summarised rows. The variance divides by n - 1; a zero divisor becomes 1."""
    blocks = list(summaries)
    if kind == "normalize":
        shifts = np.min([block.first for block in blocks], axis=0)
        divisors = np.max([block.second for block in blocks], axis=0) - shifts.astype(np.float64)
    else:
        total = pooled(blocks)
        shifts = total.first
        divisors = np.sqrt(total.second / max(total.n_rows - 1, 1))
    divisors = np.minimum(divisors, np.finfo(np.float32).max).astype(np.float32)
    divisors[divisors == 0] = 1
    return Scaling(kind, shifts.astype(np.float32), divisors)


@np.errstate(over="raise")
def scale(rows: Floats, scaling: Scaling | None, out: Floats | None = None) -> Floats:
    if scaling is None:
        return rows
    scaled = np.subtract(rows, scaling.shifts, out=out)
    return np.divide(scaled, scaling.divisors, out=scaled)
