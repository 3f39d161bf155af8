"""How well predictions match the truth.

Each metric is a function of sums over the bags, so that its interval can leave out each group by one subtraction. The
tests hold it to the numbers of sklearn.metrics.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack

from xbow.core.arrays import Floats, Ints, Matrix, Sparse

Figures: TypeAlias = dict[str, float]  # the value of each metric of a task


class Scale(Enum):
    """The range of a metric, which shapes its interval."""

    SHARE = auto()  # from 0 to 1
    CORRELATION = auto()  # from -1 to 1
    ERROR = auto()  # from 0


class Metric(NamedTuple):
    title: str
    is_for_numbers: bool
    scale: Scale
    terms: Callable[[np.ndarray, np.ndarray], Matrix]  # from the truth and the predictions, a row for each bag
    from_sums: Callable[[Floats], Floats]  # from sums of those rows, of shape (n_samples, n_terms), a value for each
    format: str = ".3f"


def _hits(truth: np.ndarray, predicted: np.ndarray) -> Sparse:
    """Return for each bag its class, and its hit there."""
    classes = one_hot(np.unique_inverse(truth).inverse_indices)
    return hstack([classes, classes * (truth == predicted)[:, None]], format="csr")


def _accuracy(sums: Floats) -> Floats:
    totals, hits = np.split(sums, 2, axis=1)
    return hits.sum(axis=1) / totals.sum(axis=1)


def _uar(sums: Floats) -> Floats:
    """The mean recall of the classes in the truth."""
    totals, hits = np.split(sums, 2, axis=1)
    return _ratio(hits, totals).sum(axis=1) / np.count_nonzero(totals, axis=1)


def _powers(truth: np.ndarray, predicted: np.ndarray) -> Floats:
    x = truth - truth.mean()
    y = predicted - truth.mean()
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
    return np.sqrt(np.maximum(sums[:, 1], 0) / sums[:, 0])


METRICS = {
    "accuracy": Metric("accuracy", False, Scale.SHARE, _hits, _accuracy, ".1%"),
    "uar": Metric("UAR", False, Scale.SHARE, _hits, _uar, ".1%"),
    "ccc": Metric("CCC", True, Scale.CORRELATION, _powers, _ccc),
    "pearson": Metric("Pearson", True, Scale.CORRELATION, _powers, _pearson),
    "rmse": Metric("RMSE", True, Scale.ERROR, _squared_errors, _rmse, ".4g"),
}


def evaluate(truth: np.ndarray, predicted: np.ndarray) -> Figures:
    """
    >>> evaluate(np.array(["a", "a", "a", "b"]), np.array(["a", "a", "a", "a"]))["uar"]
    0.5
    >>> evaluate(np.array([0.0, 2.0]), np.array([1.0, 3.0]))["rmse"]
    1.0
    """
    metrics = metrics_for(truth)
    sums = {terms: terms(truth, predicted).sum(axis=0)[None] for terms in {own.terms for own in metrics.values()}}
    return {name: float(metric.from_sums(sums[metric.terms])[0]) for name, metric in metrics.items()}


def metrics_for(truth: np.ndarray) -> dict[str, Metric]:
    return {name: metric for name, metric in METRICS.items() if metric.is_for_numbers == (truth.dtype.kind == "f")}


def merit(figures: Figures) -> float:
    """The metric that choices are made by."""
    return figures["uar" if "uar" in figures else "ccc"]


def constant_of(labels: np.ndarray) -> str | float:
    """Return the mean, or the commonest class."""
    if labels.dtype.kind == "f":
        return float(labels.mean())
    classes, counts = np.unique(labels, return_counts=True)
    return str(classes[counts.argmax()])


def chance(truth: np.ndarray, constant: Any, trained: np.ndarray) -> Figures:
    """Return the metrics of the training labels' constant. For UAR, each of their classes is guessed equally often."""
    figures = evaluate(truth, np.broadcast_to(constant, truth.shape))
    if "uar" in figures:
        classes = np.unique(trained)
        figures["uar"] = float(np.isin(np.unique(truth), classes).mean() / len(classes))
    return figures


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom, bottom, 1)


def one_hot(codes: Ints) -> Sparse:
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
