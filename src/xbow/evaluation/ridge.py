"""Ridge regression with the penalty 1 / 2C, on numbers or on +1 and -1 for each class, with the classes weighted.

One factorisation serves all classes. It is of the bags' products with each other, or of the columns' if they are fewer.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from xbow.core.arrays import Floats, Ints, Matrix, is_mostly_zero, to_dense, to_sparse
from xbow.core.limits import check_memory
from xbow.encoding.predictor import Predictor
from xbow.evaluation.folds import Fold
from xbow.evaluation.learner import Learner, Scaled
from xbow.evaluation.targets import Targets
from xbow.kernels.parallel import imap, slices

PIECE_BYTES = 32 << 20  # of the bags, in float64


class Ridge(Learner):
    def __init__(self, bags: Scaled) -> None:
        self.bags = bags
        n_bags, n_columns = bags.values.shape
        side = min(n_bags, n_columns)
        check_memory(
            32 * side**2, f"Ridge regression on {n_bags:,} bags of {n_columns:,} columns", "Use fewer of either."
        )
        self.gram = gram_of(bags) if n_bags <= n_columns else None

    def held_out(self, targets: Targets, fold: Fold, costs: Sequence[float]) -> list[Floats]:
        if self.gram is not None:
            return held_out_by_gram(self.gram, targets, fold, costs)
        solutions = self._by_columns(targets, fold.train, costs)
        pieces = [self._rows(fold.test[part]) @ np.hstack(solutions) for part in self._pieces(fold.test)]
        return np.hsplit(np.vstack(pieces), len(costs))

    def fit(self, targets: Targets, cost: float) -> Predictor:
        everything = np.arange(len(targets))
        if self.gram is None:
            [solution] = self._by_columns(targets, everything, [cost])
            return self.bags.predictor(targets, solution[:-1].T, solution[-1])
        shares, intercepts = _by_bags(self.gram.copy(), *_goals(targets, everything), cost)
        values = self.bags.values
        weights = sum(shares[part].T @ values[part] for part in self._pieces(everything))
        return self.bags.predictor(targets, weights * self.bags.factors, intercepts)  # the shares add up to 0

    def _by_columns(self, targets: Targets, rows: Ints, costs: Sequence[float]) -> list[Floats]:
        """Return for each cost a column of weights for each score, with the intercept last."""
        goals, weights = _goals(targets, rows)
        roots = np.sqrt(weights)[:, None]
        side = self.bags.values.shape[1] + 1
        products = np.zeros((side, side))
        aims = np.zeros((side, goals.shape[1]))
        for part in self._pieces(rows):
            weighted = self._rows(rows[part])
            weighted *= roots[part]
            products += weighted.T @ weighted
            aims += weighted.T @ (goals[part] * roots[part])
        is_penalised = np.arange(side) < side - 1
        return [_solved(products.copy(), is_penalised / (2 * cost), aims) for cost in costs]

    def _pieces(self, rows: Ints) -> list[slice]:
        values = self.bags.values
        return slices(len(rows), 8 * values.size / values.shape[0], PIECE_BYTES)

    def _rows(self, rows: Ints) -> Floats:
        """Return scaled bags, each followed by a 1."""
        values, means, factors = self.bags
        scaled = np.ones((len(rows), len(means) + 1))
        np.subtract(to_dense(values[rows]), means, out=scaled[:, :-1])
        scaled[:, :-1] *= factors
        return scaled


def gram_of(bags: Scaled, columns: slice | None = None) -> Floats:
    """Return the product of each two scaled bags, over some or all of their columns."""
    values, means, factors = bags
    columns = columns or slice(0, values.shape[1])
    by_column: Matrix = values if isinstance(values, np.ndarray) else values.tocsc()

    def product(part: slice) -> Floats:
        part = slice(columns.start + part.start, columns.start + part.stop)
        piece = by_column[:, part]
        if not means[part].any() and is_mostly_zero(piece):
            scaled = to_sparse(piece) * factors[part]
            return (scaled @ scaled.T).toarray()
        scaled = to_dense(piece) - means[part]
        scaled *= factors[part]
        return scaled @ scaled.T

    n_bags = values.shape[0]
    gram = np.zeros((n_bags, n_bags))
    for piece in imap(product, slices(columns.stop - columns.start, 8 * n_bags, max(PIECE_BYTES, gram.nbytes // 2))):
        gram += piece
    return gram


def held_out_by_gram(gram: Floats, targets: Targets, fold: Fold, costs: Sequence[float]) -> list[Floats]:
    goals, weights = _goals(targets, fold.train)
    with_train = gram.take(fold.train, axis=1)
    solutions = (_by_bags(with_train[fold.train], goals, weights, cost) for cost in costs)
    return [with_train[fold.test] @ shares + intercepts for shares, intercepts in solutions]


def agreement(targets: Targets, scores: Floats) -> float:
    """Return the correlation of scores with their goals. Unlike UAR, it is steady on few bags, and has no ties."""
    goals, weights = _goals(targets, np.arange(len(targets)))
    roots = np.sqrt(weights)[:, None]
    goals, scores = ((own - np.average(own, axis=0, weights=weights)) * roots for own in (goals, scores))
    return float(np.vdot(goals, scores) / (np.linalg.norm(goals) * np.linalg.norm(scores) or 1))


def _goals(targets: Targets, rows: Ints) -> tuple[Floats, Floats]:
    """Return what the scores of some bags should be, and the weights of those bags."""
    if targets.are_numbers:
        return targets.labels[rows, None], np.ones(len(rows))
    codes = targets.codes[rows]
    counts = np.bincount(codes)
    goals = np.where(codes[:, None] == np.arange(len(targets.classes)), 1.0, -1.0)
    return goals, len(rows) / np.count_nonzero(counts) / counts[codes]


def _by_bags(gram: Floats, goals: Floats, weights: Floats, cost: float) -> tuple[Floats, Floats]:
    """Return each bag's share in the weights, and the intercepts, which have no penalty. The Gram matrix is used up."""
    solved = _solved(gram, 1 / (2 * cost * weights), np.column_stack([goals, np.ones(len(goals))]))
    intercepts = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    return solved[:, :-1] - solved[:, -1:] * intercepts, intercepts


def _solved(products: Floats, penalties: Floats, aims: Floats) -> Floats:
    products[np.diag_indices_from(products)] += penalties
    factor = cho_factor(products.T, lower=True, overwrite_a=True, check_finite=False)  # LAPACK takes .T without a copy
    return cho_solve(factor, aims, check_finite=False)
