"""Whether two systems differ, by a paired permutation test that swaps their predictions group by group."""

from collections.abc import Sequence

import numpy as np

from xbow.core.arrays import Floats, to_dense
from xbow.evaluation.metrics import Metric, one_hot
from xbow.evaluation.targets import Targets
from xbow.kernels.parallel import CACHE_BYTES, slices

N_DRAWS = 9999  # with no more ways to swap than this, all are tried


def p_value(metric: Metric, targets: Targets, first: np.ndarray, second: np.ndarray) -> float:
    """Return the share of swaps that give at least the difference that was found, in either direction."""
    groups = one_hot(np.unique_inverse(targets.groups).inverse_indices).T
    sums, others = (groups @ metric.terms(targets.labels, predicted) for predicted in (first, second))
    totals, other_totals = (np.asarray(own.sum(axis=0)).reshape(1, -1) for own in (sums, others))
    changes = others - sums
    changes = changes[np.flatnonzero(abs(changes).sum(axis=1))]  # swapping the other groups does nothing

    def differences(are_swapped: np.ndarray) -> Floats:
        moved = to_dense(are_swapped @ changes)
        return np.abs(metric.from_sums(totals + moved) - metric.from_sums(other_totals - moved))

    n_groups = changes.shape[0]
    least = differences(np.zeros((1, n_groups)))[0] * (1 - 1e-9) - 1e-12  # rounding must not break a tie
    if 2**n_groups <= N_DRAWS:
        return float(np.mean(differences(np.arange(2**n_groups)[:, None] >> np.arange(n_groups) & 1) >= least))
    rng = np.random.default_rng(0)
    parts = slices(N_DRAWS, 8 * sum(changes.shape), 32 * CACHE_BYTES)
    draws = (rng.integers(0, 2, (part.stop - part.start, n_groups), np.int8).astype(np.float64) for part in parts)
    return (1 + sum(int(np.count_nonzero(differences(own) >= least)) for own in draws)) / (1 + N_DRAWS)


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct for the number of tests (Holm, 1979).

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()
