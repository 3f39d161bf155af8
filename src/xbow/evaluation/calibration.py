"""From scores to probabilities, by temperature scaling (Guo et al., ICML 2017) on held-out bags."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from xbow.core.arrays import Floats, Ints
from xbow.encoding.predictor import Calibration


def calibration_of(scores: Floats, codes: Ints, counts: Ints) -> Calibration:
    """`codes` are the true classes of the scores' rows, and `counts` the training bags of each class.

    Training weights the classes equally. A power of their counts gives back as much of their shares as that took away.
    """
    n_bags, n_classes = scores.shape
    spread = scores.std(axis=1).mean() if n_bags else 0
    log_counts = np.log(np.maximum(counts, 1))
    terms = scores / (spread or 1)
    doubt = 1 / (n_bags + 2)  # as in Platt scaling, so that bags which are all right do not give certainty
    goals = np.full(scores.shape, doubt / max(n_classes - 1, 1))
    goals[np.arange(n_bags), codes] = 1 - doubt

    def loss(factors: Floats) -> tuple[float, Floats]:
        logs = log_softmax(factors[0] * terms + factors[1] * log_counts, axis=1)
        errors = np.exp(logs) - goals
        return -np.vdot(goals, logs) / n_bags, np.array(
            [np.vdot(errors, terms), errors.sum(axis=0) @ log_counts]
        ) / n_bags

    slope, power = minimize(loss, [1, 1], jac=True, bounds=[(1e-3, None), (0, 2)]).x if spread else (0, 1)
    return Calibration(float(slope / (spread or 1)), (power * (log_counts - log_counts.max())).tolist())
