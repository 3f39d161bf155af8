"""95% intervals by the jackknife over groups, with Student's t. benchmarks/intervals.py simulates how often they hold.

A percentile bootstrap is far too narrow with few groups.
"""

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from xbow.core.arrays import Floats, to_dense
from xbow.evaluation.metrics import Scale, metrics_for, one_hot
from xbow.evaluation.targets import Targets
from xbow.kernels.parallel import CACHE_BYTES, slices

FEWEST_GROUPS = 5
UPPER = 0.975
UPPER_FOR_NUMBERS = 0.985  # their errors are skewed, and those of folds depend on each other
NEARLY_ONE = 1 - 1e-9


def intervals(targets: Targets, predicted: np.ndarray) -> dict[str, tuple[float, float]]:
    groups = one_hot(np.unique_inverse(targets.groups).inverse_indices)
    if groups.shape[1] < FEWEST_GROUPS:
        return {}
    found = {}
    for name, metric in metrics_for(targets.labels).items():
        sums = groups.T @ metric.terms(targets.labels, predicted)
        total = np.asarray(sums.sum(axis=0)).reshape(1, -1)
        parts = slices(sums.shape[0], 8 * sums.shape[1], 64 * CACHE_BYTES)
        without_each = np.concatenate([metric.from_sums(total - to_dense(sums[part])) for part in parts])
        value = float(metric.from_sums(total)[0])
        if metric.scale is Scale.SHARE:
            low, high = _of_share(value, without_each, _balanced_size(targets.labels))
        elif metric.scale is Scale.CORRELATION:
            low, high = np.tanh(
                _ends(*(np.arctanh(np.clip(own, -NEARLY_ONE, NEARLY_ONE)) for own in (value, without_each)))
            )
        else:
            low, high = np.exp(_ends(*(np.log(np.maximum(own, 1e-300)) for own in (value, without_each))).clip(max=700))
        found[name] = float(low), float(high)
    return found


def _variance(without_each: Floats) -> float:
    return float((len(without_each) - 1) * without_each.var())


def _ends(value: Floats, without_each: Floats) -> Floats:
    margin = stdtrit(len(without_each) - 1, UPPER_FOR_NUMBERS) * np.sqrt(_variance(without_each))
    return np.array([value - margin, value + margin])


def _of_share(share: float, without_each: Floats, most: float) -> tuple[float, float]:
    """Clopper and Pearson's interval for the effective number of bags (Korn and Graubard, 1998)."""
    n_groups = len(without_each)
    variance = _variance(without_each)
    if share in (0, 1):  # nothing shows how much a group's bags are alike
        size = min(n_groups, most)
    else:
        size = min(
            share * (1 - share) / max(variance, 1e-300) * (ndtri(UPPER) / stdtrit(n_groups - 1, UPPER)) ** 2, most
        )
    right = share * size
    wrong = (1 - share) * size
    low = betaincinv(right, wrong + 1, 1 - UPPER) if right else 0
    return low, betaincinv(right + 1, wrong, UPPER) if wrong else 1


def _balanced_size(truth: np.ndarray) -> float:
    """Return the number of bags in even classes that would say as much as these."""
    counts = np.unique_counts(truth).counts
    return float(len(counts) ** 2 / (1 / counts).sum())
