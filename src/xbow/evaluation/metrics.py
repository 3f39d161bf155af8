"""How well predictions match the truth.

Each metric is a function of sums over the bags. A bootstrap then only weights the groups' sums, where a thousand calls
of sklearn.metrics would take longer than the scoring. The tests hold the two to the same numbers.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack

from xbow.core.arrays import Floats, Ints, Matrix, Sparse
from xbow.evaluation.targets import Targets
from xbow.kernels.parallel import CACHE_BYTES, slices

Figures: TypeAlias = dict[str, float]  # the value of each metric of a task

RESAMPLES = 1000


class Metric(NamedTuple):
    title: str
    is_for_numbers: bool
    terms: Callable[[np.ndarray, np.ndarray], Matrix]  # from the truth and the predictions, a row for each bag
    from_sums: Callable[[Floats], Floats]  # from sums of those rows, of shape (n_samples, n_terms), a value for each
    format: str = ".3f"


def _hits(truth: np.ndarray, predicted: np.ndarray) -> Sparse:
    """Return for each bag its class, and its hit there."""
    classes = _one_hot(np.unique_inverse(truth).inverse_indices)
    return hstack([classes, classes * (truth == predicted)[:, None]], format="csr")


def _accuracy(sums: Floats) -> Floats:
    totals, hits = np.split(sums, 2, axis=1)
    return hits.sum(axis=1) / totals.sum(axis=1)


def _uar(sums: Floats) -> Floats:
    """The mean recall of the classes in the truth."""
    totals, hits = np.split(sums, 2, axis=1)
    return _ratio(hits, totals).sum(axis=1) / np.count_nonzero(totals, axis=1)


def _powers(truth: np.ndarray, predicted: np.ndarray) -> Floats:
    x, y = truth - truth.mean(), predicted - truth.mean()
    return np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y])


def _moments(sums: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the difference of the means, both variances, and the covariance. With a constant, that counts as 0."""
    x, y, xx, yy, xy = (sums[:, 1:] / sums[:, :1]).T
    x_variance = np.where(xx - x**2 > 1e-12 * xx, xx - x**2, 0)
    y_variance = np.where(yy - y**2 > 1e-12 * yy, yy - y**2, 0)
    return x - y, x_variance, y_variance, np.where(x_variance * y_variance, xy - x * y, 0)


def _ccc(sums: Floats) -> Floats:
    """Lin's concordance: 2 cov / (var + var + (mean - mean)²)."""
    bias, x_variance, y_variance, covariance = _moments(sums)
    return _ratio(2 * covariance, x_variance + y_variance + np.square(bias))


def _pearson(sums: Floats) -> Floats:
    _, x_variance, y_variance, covariance = _moments(sums)
    return _ratio(covariance, np.sqrt(x_variance * y_variance))


def _squared_errors(truth: np.ndarray, predicted: np.ndarray) -> Floats:
    return np.column_stack([np.ones(len(truth)), np.square(truth - predicted)])


def _rmse(sums: Floats) -> Floats:
    return np.sqrt(sums[:, 1] / sums[:, 0])


METRICS = {
    "accuracy": Metric("accuracy", False, _hits, _accuracy, ".1%"),
    "uar": Metric("UAR", False, _hits, _uar, ".1%"),
    "ccc": Metric("CCC", True, _powers, _ccc),
    "pearson": Metric("Pearson", True, _powers, _pearson),
    "rmse": Metric("RMSE", True, _squared_errors, _rmse, ".4g"),
}


def evaluate(truth: np.ndarray, predicted: np.ndarray) -> Figures:
    """
    >>> evaluate(np.array(["a", "a", "a", "b"]), np.array(["a", "a", "a", "a"]))["uar"]
    0.5
    >>> evaluate(np.array([0.0, 2.0]), np.array([1.0, 3.0]))["rmse"]
    1.0
    """
    values = _weighted(truth, predicted, np.ones((1, len(truth))), np.arange(len(truth)))
    return {name: float(own[0]) for name, own in values.items()}


def merit(figures: Figures) -> float:
    """The metric that choices are made by."""
    return figures["uar" if "uar" in figures else "ccc"]


def chance(truth: np.ndarray) -> Figures:
    """Return the metrics of the best constant prediction."""
    if truth.dtype.kind == "f":
        return evaluate(truth, np.full_like(truth, truth.mean()))
    classes, counts = np.unique_counts(truth)
    return evaluate(truth, np.full_like(truth, classes[counts.argmax()]))


def intervals(targets: Targets, predicted: np.ndarray, seed: int) -> dict[str, tuple[float, float]]:
    """Return 95% intervals by a percentile bootstrap, which draws whole groups. One group gives none."""
    groups = np.unique_inverse(targets.groups).inverse_indices
    if (n_groups := int(groups.max()) + 1) < 2:
        return {}
    rng, batches = np.random.default_rng(seed), []
    for part in slices(RESAMPLES, 8 * n_groups, 64 * CACHE_BYTES):
        draws = (rng.integers(n_groups, size=n_groups) for _ in range(part.start, part.stop))
        weights = np.array([np.bincount(drawn, minlength=n_groups) for drawn in draws], np.float64)
        batches.append(_weighted(targets.labels, predicted, weights, groups))
    ends = {name: np.percentile(np.concatenate([own[name] for own in batches]), [2.5, 97.5]) for name in batches[0]}
    return {name: (float(low), float(high)) for name, (low, high) in ends.items()}


def _weighted(truth: np.ndarray, predicted: np.ndarray, weights: Floats, groups: Ints) -> dict[str, Floats]:
    """Return each metric of the task for each row of weights, which have the shape (n_samples, n_groups)."""
    metrics = {name: metric for name, metric in METRICS.items() if metric.is_for_numbers == (truth.dtype.kind == "f")}
    kinds = {metric.terms for metric in metrics.values()}
    sums = {terms: weights @ (_one_hot(groups).T @ terms(truth, predicted)) for terms in kinds}
    return {name: metric.from_sums(sums[metric.terms]) for name, metric in metrics.items()}


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom, bottom, 1)


def _one_hot(codes: Ints) -> Sparse:
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
