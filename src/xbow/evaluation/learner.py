"""What a learner is: it fits predictors to some training bags, whose columns it scales."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats, Matrix, is_mostly_zero
from xbow.encoding.predictor import Predictor
from xbow.evaluation.folds import Fold
from xbow.evaluation.targets import Targets
from xbow.kernels.scaling import column_moments


class Scaled(NamedTuple):
    """Stands for (values - means) * factors, without a copy."""

    values: Matrix
    means: Floats
    factors: Floats

    @classmethod
    def of(cls, values: Matrix, scaling: str, parts: Sequence[slice] = (), weights: Sequence[float] = ()) -> "Scaled":
        """Make the variances add up to 1, so that one range of C suits every kind of bag.

        Each of the `parts` gets a share of that by its weight. Bags that are mostly zero are not centred, whatever
        format they came in.
        """
        means, variances = column_moments([values])
        varies = variances > 0  # a constant column is left out
        factors = np.zeros_like(variances)
        factors[varies] = variances[varies] ** -0.5 if scaling == "standardize" else 1
        for part, weight in zip(parts, weights, strict=True):
            factors[part] *= np.sqrt(weight / (variances[part].sum() or 1))
        factors /= np.sqrt(variances @ factors**2) or 1
        return cls(values, np.zeros_like(means) if is_mostly_zero(values) else means, factors)

    def predictor(self, targets: Targets, weights: Floats, intercepts: Floats) -> Predictor:
        """Return the predictor for the values as they were, from one for the scaled ones."""
        weights = weights * self.factors
        return Predictor(targets.classes, weights, intercepts - weights @ self.means)


class Learner(ABC):
    """It has no labels, so whatever it prepares serves every fold."""

    @abstractmethod
    def held_out(self, targets: Targets, fold: Fold, costs: Sequence[float]) -> list[Floats]:
        """Return for each cost C the scores of the fold's test bags, with a column for each class of the targets."""

    @abstractmethod
    def fit(self, targets: Targets, cost: float) -> Predictor:
        """Return the predictor of all bags."""


def in_all_classes(scores: Floats, classes: Sequence[str], targets: Targets) -> Floats:
    """Give the classes that a fold did not learn the lowest score."""
    if len(classes) == len(targets.classes):
        return scores
    filled = np.full((len(scores), len(targets.classes)), scores.min(initial=0) - 1)
    filled[:, np.isin(targets.classes, classes)] = scores
    return filled
