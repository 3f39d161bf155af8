"""The linear model that scores bags: an SVM for classes, ridge regression for numbers."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.sparsefuncs import mean_variance_axis

from xbow.analysis.targets import Targets
from xbow.core.arrays import Floats, Matrix, Sparse, is_mostly_zero, to_dense
from xbow.core.model import Predictor


def fit(values: Matrix, targets: Targets, scaling: str, costs: Sequence[float]) -> list[Predictor]:
    """Return a model for each cost C. Its weights are for the values as they are, with the scaling worked in."""
    classes, codes = ((), targets.labels) if targets.are_numbers else np.unique(targets.labels, return_inverse=True)
    names = tuple(map(str, classes))
    if (codes == codes[0]).all():
        return [Predictor("", names, np.zeros((1, values.shape[1])), codes[:1].astype(np.float64))] * len(costs)
    scaled, means, factors = _scaled(values, scaling)
    is_wide = isinstance(scaled, np.ndarray) and scaled.shape[0] < scaled.shape[1]
    known, to_rows = _in_span(scaled) if is_wide else (scaled, None)
    predictors = []
    for cost in costs:
        weights, intercepts = _solve(known, codes, cost, are_numbers=targets.are_numbers)
        weights = (weights if to_rows is None else weights @ to_rows @ scaled) * factors
        predictors.append(Predictor("", names, weights, intercepts - weights @ means))
    return predictors


def _solve(values: Matrix, labels: np.ndarray, cost: float, *, are_numbers: bool) -> tuple[Floats, Floats]:
    """Return the weights and the intercepts, with a row for each class."""
    if are_numbers:
        ridge = Ridge(1 / (2 * cost)).fit(values, labels)
        return ridge.coef_[None], np.array([ridge.intercept_])
    # The primal solver draws no random numbers. The dual one shares its generator among threads.
    svm = LinearSVC(C=cost, dual=False, class_weight="balanced", tol=1e-3).fit(values, labels)
    if len(svm.classes_) == 2:  # scikit-learn keeps the second's row only
        return np.vstack([-svm.coef_, svm.coef_]), np.concatenate([-svm.intercept_, svm.intercept_])
    return svm.coef_, svm.intercept_


def _scaled(values: Matrix, scaling: str) -> tuple[Matrix, Floats, Floats]:
    """Return (values - means) * factors, the means and the factors.

    The variances then add up to 1, so that one range of C suits every kind of bag. What the bags hold decides whether
    they are centred, and not the format that they came in.
    """
    is_sparse = is_mostly_zero(values)
    scaled = (_with_short_indexes(values) if is_sparse else to_dense(values)).astype(np.float64)
    means, variances = mean_variance_axis(scaled, 0) if is_sparse else (scaled.mean(axis=0), scaled.var(axis=0))
    varies = variances > 1e-14 * means**2  # a constant column is left out
    factors = np.zeros_like(variances)
    factors[varies] = variances[varies] ** -0.5 if scaling == "standardize" else 1
    factors /= np.sqrt(variances @ factors**2) or 1
    if not isinstance(scaled, np.ndarray):
        scaled.data *= factors[scaled.indices]
        return scaled, np.zeros_like(means), factors
    scaled -= means
    scaled *= factors
    return scaled, means, factors


def _with_short_indexes(values: Matrix) -> Sparse:
    """LIBLINEAR takes 32-bit indexes only."""
    sparse = csr_array(values)
    return csr_array((sparse.data, sparse.indices.astype(np.int32), sparse.indptr.astype(np.int32)), sparse.shape)


def _in_span(values: Floats) -> tuple[Floats, Floats]:
    """The weights lie in the span of the rows, so coordinates there give the same model with fewer columns.

    Return the rows' coordinates, and the matrix that turns weights on those into a weighting of the rows.
    """
    squares, axes = np.linalg.eigh(values @ values.T)
    kept = squares >= 1e-10 * squares[-1]
    lengths = np.sqrt(squares[kept].clip(1e-300))
    return axes[:, kept] * lengths, (axes[:, kept] / lengths).T
