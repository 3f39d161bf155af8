"""Whether two systems differ, by a paired permutation test that swaps their predictions group by group."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from xbow.core.arrays import Floats, to_dense
from xbow.evaluation.metrics import Metric, one_hot
from xbow.evaluation.targets import Targets
from xbow.kernels.parallel import CACHE_BYTES, slices

N_DRAWS = 9999  # with no more ways to swap than this, all are tried
MOST_FREEDOM = 9  # under folds, the difference of weak systems has long tails however many groups there are


def p_value(metric: Metric, targets: Targets, first: np.ndarray, second: np.ndarray, n_folds: int = 1) -> float:
    """Return the share of swaps that give at least the difference that was found, in either direction."""
    differences = _swapped_differences(metric, targets, first, second)
    least = differences[0] * (1 - 1e-9) - 1e-12  # rounding must not break a tie
    p = float(np.mean(differences >= least))
    n_groups = len(np.unique(targets.groups))
    return max(p, _corrected_t_test(differences, n_groups, n_folds)) if n_folds > 1 and p < 1 else p


def _corrected_t_test(differences: Floats, n_groups: int, n_folds: int) -> float:
    """Each fold's bags train the other folds, so they are not independent (Nadeau and Bengio, 2003).

    A paired t follows from the size of the difference beside those of the swaps.
    """
    ratio = differences[0] ** 2 / np.mean(differences**2)
    t_squared = (n_groups - 1) * ratio / max(n_groups - ratio, 1e-9)
    inflation = 1 + n_folds / (n_folds - 1)
    return float(2 * stdtr(min(n_groups - 1, MOST_FREEDOM), -np.sqrt(t_squared / inflation)))


def _swapped_differences(metric: Metric, targets: Targets, first: np.ndarray, second: np.ndarray) -> Floats:
    """Return the size of the difference as it is, and then after each swap."""
    groups = one_hot(np.unique_inverse(targets.groups).inverse_indices).T
    sums, others = (groups @ metric.terms(targets.labels, predicted) for predicted in (first, second))
    totals, other_totals = (np.asarray(own.sum(axis=0)).reshape(1, -1) for own in (sums, others))
    changes = others - sums
    changes = changes[np.flatnonzero(abs(changes).sum(axis=1))]  # swapping the other groups does nothing

    def differences(are_swapped: np.ndarray) -> Floats:
        moved = to_dense(are_swapped @ changes)
        return np.abs(metric.from_sums(totals + moved) - metric.from_sums(other_totals - moved))

    n_groups = changes.shape[0]
    if 2**n_groups <= N_DRAWS:
        return differences(np.arange(2**n_groups)[:, None] >> np.arange(n_groups) & 1)
    rng = np.random.default_rng(0)
    parts = slices(N_DRAWS, 8 * sum(changes.shape), 32 * CACHE_BYTES)
    draws = (rng.integers(0, 2, (part.stop - part.start, n_groups), np.int8).astype(np.float64) for part in parts)
    return np.concatenate([differences(np.zeros((1, n_groups))), *map(differences, draws)])


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct for the number of tests (Holm, 1979).

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()
