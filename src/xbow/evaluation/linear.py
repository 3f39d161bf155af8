"""The linear model that scores bags: an SVM for classes, ridge regression for numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.sparsefuncs import mean_variance_axis

from xbow.core.arrays import Floats, Ints, Matrix, Sparse, is_mostly_zero, to_dense
from xbow.encoding.predictor import Predictor
from xbow.evaluation.targets import Targets
from xbow.kernels import svm
from xbow.kernels.parallel import slices

MOST_AXES = 3000  # finding them takes time by the cube
MODEL_BYTES = 32 << 20  # of a table with a value for each bag and each of the models that are solved together


class Design:
    """Training bags as the solvers see them: scaled and, where that pays, on their principal axes. It has no labels."""

    def __init__(self, values: Matrix, scaling: str) -> None:
        scaled, self.means, self.factors = _scaled(values, scaling)
        self.rows: Matrix = scaled
        self.to_columns: list[Floats] = []  # their product turns weights on the rows into weights on the columns
        if isinstance(scaled, np.ndarray) and min(scaled.shape) <= MOST_AXES:
            self.rows, self.to_columns = _on_axes(scaled)

    def fit(self, targets: Targets, cost: float) -> Predictor:
        """Return the model of all rows. Its weights are for the values as they were, with the scaling worked in."""
        [model] = fit(self.rows, targets, [cost])
        weights = reduce(np.matmul, self.to_columns, model.weights) * self.factors
        return replace(model, weights=weights, intercepts=model.intercepts - weights @ self.means)


def fit(rows: Matrix, targets: Targets, costs: Sequence[float]) -> list[Predictor]:
    """Return a model for each cost C, from some rows of a Design."""
    classes, codes = ((), targets.labels) if targets.are_numbers else np.unique(targets.labels, return_inverse=True)
    if (codes == codes[0]).all():
        solutions = [np.append(np.zeros(rows.shape[1]), codes[0])[None]] * len(costs)
    else:
        solutions = LEARNERS["numbers" if targets.are_numbers else "classes"](rows, codes, costs)
    if len(classes) == 2:  # one model serves both
        solutions = [np.vstack([-own, own]) for own in solutions]
    return [Predictor(tuple(map(str, classes)), own[:, :-1], own[:, -1]) for own in solutions]


def _ridges(rows: Matrix, labels: Floats, costs: Sequence[float]) -> list[Floats]:
    return [_solution(Ridge(1 / (2 * cost)).fit(rows, labels)) for cost in costs]


def _svms(rows: Matrix, codes: Ints, costs: Sequence[float]) -> list[Floats]:
    if isinstance(rows, np.ndarray):
        return _dense_svms(rows, codes, costs)
    # The primal solver draws no random numbers, while the dual one shares its generator among threads.
    machines = (LinearSVC(C=cost, dual=False, class_weight="balanced", tol=1e-3) for cost in costs)
    return [_solution(machine.fit(rows, codes)) for machine in machines]


# For each task: from the rows, their labels and the costs, an array for each cost as _solution returns it.
LEARNERS: dict[str, Callable[..., list[Floats]]] = {"classes": _svms, "numbers": _ridges}


def _solution(fitted: Ridge | LinearSVC) -> Floats:
    """Return a row of weights for each model, with the intercept last."""
    return np.column_stack([np.atleast_2d(fitted.coef_), fitted.intercept_])


def _dense_svms(rows: Floats, codes: Ints, costs: Sequence[float]) -> list[Floats]:
    """Solve LinearSVC's problems: each class against the rest, or the second of two, with balanced weights."""
    counts = np.bincount(codes)
    balance = (len(codes) / len(counts) / counts)[codes, None]
    classes = [1] if len(counts) == 2 else range(len(counts))
    own_costs = np.repeat(costs, len(classes))
    own_classes = np.tile(classes, len(costs))
    with_ones = np.column_stack([rows, np.ones(len(rows))])
    solved = []
    for models in slices(len(own_costs), 8 * len(rows), MODEL_BYTES):
        is_own = codes[:, None] == own_classes[models]
        weights = np.where(is_own | (len(counts) == 2), balance, 1) * own_costs[models]
        solved.append(svm.solve(with_ones, np.where(is_own, 1.0, -1.0), weights).T)
    return np.split(np.vstack(solved), len(costs))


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


def _on_axes(values: Floats) -> tuple[Floats, list[Floats]]:
    """Return the rows' coordinates on all their principal axes, and the factors of those axes.

    They give the same model. Wide bags have fewer such columns, and the solver needs fewer steps on any.
    """
    is_wide = values.shape[0] < values.shape[1]
    squares, axes = np.linalg.eigh(values @ values.T if is_wide else values.T @ values)
    kept = squares >= 1e-10 * squares[-1]
    axes = axes[:, kept]
    lengths = np.sqrt(squares[kept].clip(1e-300))
    return (axes * lengths, [(axes / lengths).T, values]) if is_wide else (values @ axes, [axes.T])
