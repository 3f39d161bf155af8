"""How well predictions match the truth.

Each measure is a ratio of sums over the bags. A bootstrap then only weights the groups' sums, where a thousand calls of
sklearn.metrics would take longer than the scoring. The tests hold the two to the same numbers.
"""

from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack

from xbow.analysis.targets import Targets
from xbow.core.arrays import Floats, Ints, Matrix, Sparse
from xbow.kernels.parallel import CACHE_BYTES, slices

Measures: TypeAlias = dict[str, float]  # accuracy and uar; or ccc, pearson and rmse

RESAMPLES = 1000


def measure(truth: np.ndarray, predicted: np.ndarray) -> Measures:
    """UAR is the mean recall of the classes in the truth. Lin's concordance is 2 cov / (var + var + (mean - mean)²).

    >>> measure(np.array(["a", "a", "a", "b"]), np.array(["a", "a", "a", "a"]))
    {'accuracy': 0.75, 'uar': 0.5}
    >>> measure(np.array([0.0, 2.0]), np.array([1.0, 3.0]))
    {'ccc': 0.6666666666666666, 'pearson': 1.0, 'rmse': 1.0}
    """
    sums = np.ones((1, len(truth))) @ _terms(truth, predicted)
    return {name: float(values[0]) for name, values in _from_sums(sums, truth).items()}


def merit(measures: Measures) -> float:
    """The measure that choices are made by."""
    return measures["uar" if "uar" in measures else "ccc"]


def chance(truth: np.ndarray) -> Measures:
    """Return the measures of the best constant prediction."""
    if truth.dtype.kind == "f":
        return measure(truth, np.full_like(truth, truth.mean()))
    classes, counts = np.unique_counts(truth)
    return measure(truth, np.full_like(truth, classes[counts.argmax()]))


def intervals(targets: Targets, predicted: np.ndarray, seed: int) -> dict[str, tuple[float, float]]:
    """Return 95% intervals by a percentile bootstrap, which draws whole groups. One group gives none."""
    groups = np.unique_inverse(targets.groups).inverse_indices
    if (n_groups := int(groups.max()) + 1) < 2:
        return {}
    of_groups, rng = _one_hot(groups).T @ _terms(targets.labels, predicted), np.random.default_rng(seed)
    sums = []
    for part in slices(RESAMPLES, 8 * n_groups, 64 * CACHE_BYTES):
        draws = (rng.integers(n_groups, size=n_groups) for _ in range(part.start, part.stop))
        sums.append(np.array([np.bincount(drawn, minlength=n_groups) for drawn in draws], np.float64) @ of_groups)
    ends = {
        name: np.percentile(values, [2.5, 97.5]) for name, values in _from_sums(np.vstack(sums), targets.labels).items()
    }
    return {name: (float(low), float(high)) for name, (low, high) in ends.items()}


def _terms(truth: np.ndarray, predicted: np.ndarray) -> Matrix:
    """Return a row for each bag: its class and its hit there, or the moments of the two numbers."""
    if truth.dtype.kind != "f":
        classes = _one_hot(np.unique_inverse(truth).inverse_indices)
        return hstack([classes, classes * (truth == predicted)[:, None]], format="csr")
    x, y = truth - truth.mean(), predicted - truth.mean()
    return np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y, np.square(x - y)])


def _from_sums(sums: Floats, truth: np.ndarray) -> dict[str, Floats]:
    """Return each measure for each row of summed terms."""
    if truth.dtype.kind != "f":
        totals, hits = np.split(sums, 2, axis=1)
        recalls = _ratio(hits, totals).sum(axis=1)
        return {"accuracy": hits.sum(axis=1) / totals.sum(axis=1), "uar": recalls / np.count_nonzero(totals, axis=1)}
    x, y, xx, yy, xy, errors = (sums[:, 1:] / sums[:, :1]).T
    x_variance, y_variance = (
        np.where(own - mean**2 > 1e-12 * own, own - mean**2, 0) for own, mean in ((xx, x), (yy, y))
    )
    covariance = np.where(x_variance * y_variance, xy - x * y, 0)  # a correlation with a constant counts as 0
    return {
        "ccc": _ratio(2 * covariance, x_variance + y_variance + np.square(x - y)),
        "pearson": _ratio(covariance, np.sqrt(x_variance * y_variance)),
        "rmse": np.sqrt(errors),
    }


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom, bottom, 1)


def _one_hot(codes: Ints) -> Sparse:
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
