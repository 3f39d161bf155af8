"""How much each part of the bags should count: each encoding, each level of a pyramid, and so each stream."""

from collections.abc import Sequence

import numpy as np

from xbow.core.arrays import Floats, Matrix
from xbow.encoding.step import Part
from xbow.evaluation.folds import INNER_FOLDS, split
from xbow.evaluation.learner import Scaled
from xbow.evaluation.ridge import agreement, gram_of, held_out_by_gram
from xbow.evaluation.targets import Targets

MOST_BAGS = 1200  # each trial takes time by their cube
COST = 5
STEP = 8  # by which a weight rises or falls
ROUNDS = 3
LEAST_GAIN = 0.03  # of the unexplained variance; less may well be chance


def weighed(values: Matrix, parts: Sequence[Part], targets: Targets, seed: int) -> Scaled:
    """Return the bags with a weight for each part."""
    columns = [part.columns for part in parts]
    return Scaled.of(values, "weigh", columns, _weights(values, parts, targets, seed).tolist())


def _weights(values: Matrix, parts: Sequence[Part], targets: Targets, seed: int) -> Floats:
    """Start from the parts' shares, and change one at a time while ridge regression clearly gains on inner folds."""
    weights = np.array([part.share for part in parts])
    columns = [part.columns for part in parts]
    rows = np.sort(np.random.default_rng(seed).permutation(len(targets))[:MOST_BAGS])
    targets = targets.take(rows)
    folds = split(targets, INNER_FOLDS, seed) if len(parts) > 1 and len(rows) > 1 else []
    if not folds:
        return weights
    scaled = Scaled.of(values[rows] if len(rows) < values.shape[0] else values, "weigh", columns, [1] * len(parts))
    grams = np.array([gram_of(scaled, own) for own in columns])
    tested = targets.tested(np.concatenate([fold.test for fold in folds]))

    def loss(trial: Floats) -> float:
        gram = np.tensordot(trial, grams, 1)
        scores = np.vstack([held_out_by_gram(gram, targets, fold, [COST])[0] for fold in folds])
        return 1 - max(agreement(tested, scores), 0) ** 2

    least = loss(weights)
    for _ in range(ROUNDS):
        trials = [weights * np.where(is_own, factor, 1) for is_own in np.eye(len(parts)) for factor in (STEP, 1 / STEP)]
        trials += [weights * np.where(is_own, 1, 1 / STEP) for is_own in np.eye(len(parts))]
        losses = list(map(loss, trials))
        if min(losses) >= (1 - LEAST_GAIN) * least:
            break
        weights = trials[np.argmin(losses)]
        least = min(losses)
    return weights
