"""The linear model that scores bags: an SVM for classes, ridge regression for numbers."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.sparsefuncs import mean_variance_axis

from xbow.analysis.targets import Samples
from xbow.core.arrays import Floats, Matrix, is_dense, is_mostly_zero, to_dense


def predict(train: Samples, values: Matrix, scaling: str, costs: Sequence[float]) -> list[np.ndarray]:
    """Learn from `train` with each cost C, and return what each model predicts for the values."""
    if (train.labels == train.labels[0]).all():
        return [np.repeat(train.labels[:1], values.shape[0])] * len(costs)
    known, unknown = _scale(train.values, values, scaling)
    if is_dense(known) and known.shape[0] < known.shape[1]:
        known, unknown = _in_span(known, unknown)
    # The primal solver draws no random numbers. The dual one shares its generator among threads.
    models = (
        Ridge(1 / (2 * cost)) if train.numeric else LinearSVC(C=cost, dual=False, class_weight="balanced", tol=1e-3)
        for cost in costs
    )
    return [model.fit(known, train.labels).predict(unknown) for model in models]


def _scale(known: Matrix, unknown: Matrix, scaling: str) -> tuple[Matrix, Matrix]:
    """Scale both by the first, whose variances then add up to 1: one range of C suits every kind of bag.

    What the bags hold decides whether they are centred, and not the format that they came in.
    """
    sparse = is_mostly_zero(known)
    known, unknown = ((_as_sparse(part) if sparse else to_dense(part)).astype(np.float64) for part in (known, unknown))
    means, variances = mean_variance_axis(known, 0) if sparse else (known.mean(axis=0), known.var(axis=0))
    varies = variances > 1e-14 * means**2  # a constant column is left out
    factors = np.zeros_like(variances)
    factors[varies] = variances[varies] ** -0.5 if scaling == "standardize" else 1
    factors /= np.sqrt(variances @ factors**2) or 1
    for part in (known, unknown):
        if sparse:
            part.data *= factors[part.indices]
        else:
            part -= means
            part *= factors
    return known, unknown


def _as_sparse(values: Matrix) -> Matrix:
    values = csr_array(values)  # LIBLINEAR takes 32-bit indexes only
    return csr_array((values.data, values.indices.astype(np.int32), values.indptr.astype(np.int32)), values.shape)


def _in_span(known: Floats, unknown: Floats) -> tuple[Floats, Floats]:
    """The weights lie in the span of the known rows, so coordinates there give the same model with fewer columns."""
    squares, axes = np.linalg.eigh(known @ known.T)
    kept = squares >= 1e-10 * squares[-1]
    lengths = np.sqrt(squares[kept].clip(1e-300))
    return axes[:, kept] * lengths, unknown @ known.T @ (axes[:, kept] / lengths)
