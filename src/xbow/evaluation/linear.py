"""Linear models that are solved on the scaled bags themselves: SVMs, logistic regression, and ridge on many texts."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.svm import LinearSVC, LinearSVR

from xbow.core.arrays import Floats, Ints, Matrix, Sparse, is_mostly_zero, to_dense
from xbow.encoding.predictor import Predictor
from xbow.evaluation.folds import Fold
from xbow.evaluation.learner import Learner, Scaled, in_all_classes
from xbow.evaluation.metrics import one_hot
from xbow.evaluation.ridge import gram_of
from xbow.evaluation.targets import Targets
from xbow.kernels import svm
from xbow.kernels.parallel import slices

MOST_AXES = 3000  # finding them takes time by the cube
MODEL_BYTES = 32 << 20  # of a table with a value for each bag and each of the models that are solved together
TUBE = 0.1  # of the labels' deviation: smaller errors cost an SVM nothing
PRIOR_COUNT = 3  # of each term, shared among the classes
LEAST_FACTOR = 0.25  # of the mean one, so that no term vanishes

# From rows, their labels and the costs, an array for each cost as _solution returns it.
Solver: TypeAlias = Callable[[Matrix, Any, Sequence[float]], list[Floats]]


class Design(Learner):
    """Holds the scaled bags, on their principal axes where that pays."""

    def __init__(self, bags: Scaled, solver: Solver) -> None:
        is_sparse = solver is _nbsvms or is_mostly_zero(bags.values)  # naive Bayes asks which values are zero
        self.bags = bags._replace(means=0 * bags.means) if is_sparse else bags
        self.solver = solver
        self.rows: Matrix
        self.to_columns: list[Floats] = []  # their product turns weights on the rows into weights on the columns
        if is_sparse:
            self.rows = _with_short_indexes(bags.values).astype(np.float64)
            self.rows.data *= bags.factors[self.rows.indices]
        else:
            self.rows, self.to_columns = _on_axes(bags)

    def held_out(self, targets: Targets, fold: Fold, costs: Sequence[float]) -> list[Floats]:
        own = targets.take(fold.train)
        tested = self.rows[fold.test]
        solutions = self._solve(self.rows[fold.train], own, costs)
        return [in_all_classes(tested @ model[:, :-1].T + model[:, -1], own.classes, targets) for model in solutions]

    def fit(self, targets: Targets, cost: float) -> Predictor:
        [model] = self._solve(self.rows, targets, [cost])
        return self.bags.predictor(targets, reduce(np.matmul, self.to_columns, model[:, :-1]), model[:, -1])

    def _solve(self, rows: Matrix, targets: Targets, costs: Sequence[float]) -> list[Floats]:
        labels = targets.labels if targets.are_numbers else targets.codes
        if (labels == labels[0]).all():
            return [np.append(np.zeros(rows.shape[1]), labels[0])[None]] * len(costs)
        solutions = self.solver(rows, labels, costs)
        return [np.vstack([-own, own]) for own in solutions] if len(targets.classes) == 2 else solutions


def _ridges(rows: Matrix, labels: Floats, costs: Sequence[float]) -> list[Floats]:
    return [_solution(Ridge(1 / (2 * cost)).fit(rows, labels)) for cost in costs]


def _class_ridges(rows: Matrix, codes: Ints, costs: Sequence[float]) -> list[Floats]:
    return [_solution(RidgeClassifier(1 / (2 * cost), class_weight="balanced").fit(rows, codes)) for cost in costs]


def _logistic(rows: Matrix, codes: Ints, costs: Sequence[float]) -> list[Floats]:
    models = (LogisticRegression(C=cost, class_weight="balanced", solver="newton-cg", tol=1e-6) for cost in costs)
    return [_solution(model.fit(rows.astype(np.float64), codes)) for model in models]


def _svrs(rows: Matrix, labels: Floats, costs: Sequence[float]) -> list[Floats]:
    """LIBLINEAR penalises the intercept, so it gets the labels less their mean."""
    tube = TUBE * labels.std()
    machines = (LinearSVR(C=cost, epsilon=tube, loss="squared_epsilon_insensitive", dual=False) for cost in costs)
    mean = np.append(np.zeros(rows.shape[1]), labels.mean())
    return [_solution(machine.fit(rows, labels - labels.mean())) + mean for machine in machines]


def _svms(rows: Matrix, codes: Ints, costs: Sequence[float]) -> list[Floats]:
    if isinstance(rows, np.ndarray):
        return _dense_svms(rows, codes, costs)
    # The primal solver draws no random numbers, while the dual one shares its generator among threads.
    machines = (LinearSVC(C=cost, dual=False, class_weight="balanced", tol=1e-3) for cost in costs)
    return [_solution(machine.fit(rows, codes)) for machine in machines]


def _nbsvms(rows: Matrix, codes: Ints, costs: Sequence[float]) -> list[Floats]:
    """Stretch each column by how much its naive Bayes odds differ among the classes (Wang and Manning, ACL 2012)."""
    counts = to_dense(one_hot(codes).T @ (rows > 0))
    shares = (counts.sum(axis=1, keepdims=True) + 1) / (counts.sum() + len(counts))
    factors = np.log(counts / shares + PRIOR_COUNT).std(axis=0)
    factors += LEAST_FACTOR * factors.mean()
    factors /= np.sqrt((rows * rows).mean(axis=0) @ factors**2) or 1
    return [solution * np.append(factors, 1) for solution in _svms(_with_short_indexes(rows * factors), codes, costs)]


# For each classifier, the solver for classes and that for numbers.
SOLVERS: dict[str, tuple[Solver, ...]] = {
    "svm": (_svms, _svrs),
    "ridge": (_class_ridges, _ridges),
    "nbsvm": (_nbsvms,),
    "logistic": (_logistic,),
}


def _solution(fitted: Any) -> Floats:
    """Return a row of weights for each model, with the intercept last."""
    return np.column_stack([np.atleast_2d(fitted.coef_), fitted.intercept_])


def _dense_svms(rows: Floats, codes: Ints, costs: Sequence[float]) -> list[Floats]:
    """Solve LinearSVC's problems: each class against the rest, or the second of two, with balanced weights."""
    counts = np.bincount(codes)
    balance = (len(codes) / len(counts) / counts)[codes, None]
    classes = [1] if len(counts) == 2 else range(len(counts))
    own_costs = np.repeat(costs, len(classes))
    own_classes = np.tile(classes, len(costs))
    with_ones = np.column_stack([rows, np.ones(len(rows), rows.dtype)])
    solved = []
    for models in slices(len(own_costs), 8 * len(rows), MODEL_BYTES // 4):
        is_own = codes[:, None] == own_classes[models]
        weights = np.where(is_own | (len(counts) == 2), balance, 1) * own_costs[models]
        solved.append(svm.solve(with_ones, np.where(is_own, 1.0, -1.0), weights).T)
    return np.split(np.vstack(solved), len(costs))


def _with_short_indexes(values: Matrix) -> Sparse:
    """LIBLINEAR takes 32-bit indexes only."""
    sparse = csr_array(values)
    return csr_array((sparse.data, sparse.indices.astype(np.int32), sparse.indptr.astype(np.int32)), sparse.shape)


def _on_axes(bags: Scaled) -> tuple[Floats, list[Floats]]:
    """Return the scaled bags on all their principal axes, unless those are too many, and the factors of the axes.

    They give the same model. Wide bags have fewer such columns, and the solver needs fewer steps on any.
    """
    n_bags, n_columns = bags.values.shape
    parts = slices(n_bags, 8 * n_columns, MODEL_BYTES)
    rows = np.empty((n_bags, n_columns), np.float32)
    for part in parts:
        rows[part] = (to_dense(bags.values[part]) - bags.means) * bags.factors
    if min(n_bags, n_columns) > MOST_AXES:
        return rows, []
    is_wide = n_bags < n_columns
    pieces = (rows[part].astype(np.float64) for part in parts)
    squares, axes = np.linalg.eigh(gram_of(bags) if is_wide else sum(piece.T @ piece for piece in pieces))
    kept = squares >= 1e-10 * squares[-1]
    axes = axes[:, kept]
    if is_wide:
        lengths = np.sqrt(squares[kept].clip(1e-300))
        return (axes * lengths).astype(np.float32), [(axes / lengths).T, rows]
    for part in parts:
        rows[part, : axes.shape[1]] = rows[part] @ axes
    return rows[:, : axes.shape[1]], [axes.T]
