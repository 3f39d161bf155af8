"""Weighting bags: log, idf, norm and output scaling. Each step works in place, on dense or sparse values."""

import numpy as np

from xbow.core.arrays import Floats, Matrix, held_values, to_dense
from xbow.core.limits import check_bags
from xbow.core.model import Scaling, ScalingKind
from xbow.kernels.parallel import CACHE_BYTES, for_slices, imap, slices
from xbow.kernels.scaling import Summary, combine, scale, summarise


def log_weight(values: Matrix) -> None:
    """Replace each value by log10(value + 1); zero stays zero.

    >>> log_weight(values := np.float32([[0, 9]])); values.tolist()
    [[0.0, 1.0]]
    """
    flat = held_values(values)

    def weigh(part: slice) -> None:
        flat[part] = np.log10(flat[part] + np.float32(1), dtype=np.float64)

    for_slices(weigh, len(flat), 8, 2 * CACHE_BYTES)


def learn_idf(values: Matrix) -> Floats:
    """Return log10(bags / bags where the column is positive), or 1 for a column that never is."""
    n_positive = np.asarray((values > 0).sum(axis=0))
    return np.where(n_positive, np.log10(values.shape[0] / np.maximum(n_positive, 1)), 1).astype(np.float32)


def idf_weight(values: Matrix, idf: Floats) -> None:
    if isinstance(values, np.ndarray):
        values *= idf
    else:
        values.data *= idf[values.indices]


def normalise(values: Matrix, frame_counts: Floats, norm: int | str) -> None:
    """Divide each bag by its frame count (1), sum (2, l1) or length (3, l2). A zero divisor gives zeros.

    Norms 1, 2 and 3 also multiply by the number of columns, as openXBOW does.
    """
    factor = values.shape[1] if isinstance(norm, int) else 1

    def factors(rows: slice) -> Floats:
        if norm == 1:
            divisors = frame_counts[rows].astype(np.float64)
        else:
            block = values[rows].astype(np.float64)
            divisors = abs(block).sum(axis=1) if norm in (2, "l1") else np.sqrt((block * block).sum(axis=1))
        return np.divide(factor, divisors, out=np.zeros_like(divisors), where=divisors > 0)

    def weigh(rows: slice) -> None:
        values[rows] *= factors(rows)[:, None]

    if isinstance(values, np.ndarray):
        for_slices(weigh, len(values), 8 * values.shape[1])
    else:
        values.data *= np.repeat(factors(slice(None)), np.diff(values.indptr))


def learn_output_scaling(values: Matrix, kind: ScalingKind) -> Scaling:
    n_bags, n_columns = values.shape
    if not isinstance(values, np.ndarray) and kind == "normalize":
        return combine([Summary(n_bags, *(end(axis=0).toarray().ravel() for end in (values.min, values.max)))], kind)
    check_bags(n_bags, n_columns)
    parts = slices(n_bags, 4 * n_columns, max(16 * CACHE_BYTES, 256 * n_columns))
    return combine(imap(lambda rows: summarise(to_dense(values[rows]), kind), parts), kind)


def scale_output(values: Matrix, scaling: Scaling) -> Matrix:
    """Return the scaled values. Sparse ones stay sparse if no column is shifted."""
    if not isinstance(values, np.ndarray) and not scaling.shifts.any():
        values.data /= scaling.divisors[values.indices]
        return values
    check_bags(*values.shape)
    values = to_dense(values)
    return scale(values, scaling, out=values)
