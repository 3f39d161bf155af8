"""One of scikit-learn's estimators in the place of the linear model. It gets the bags as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from xbow.core.arrays import Floats, Matrix
from xbow.core.errors import XbowError, flag
from xbow.encoding.predictor import Predictor
from xbow.encoding.step import Line
from xbow.evaluation.folds import Fold
from xbow.evaluation.learner import Learner, in_all_classes
from xbow.evaluation.targets import Targets

NOT_TEXT = (
    f"A model is one text file, which cannot hold a scikit-learn estimator. Give the Score's `model` to `predict`, or "
    f"give {flag('-classifier')} a name."
)
LEAST_PROBABILITY = 1e-3  # a forest gives exactly 0


@dataclass(eq=False)
class Fitted(Predictor):
    estimator: Any = None  # its classes are places among the predictor's

    def scores(self, values: Matrix) -> Floats:
        if hasattr(self.estimator, "decision_function") and self.classes:
            margins = self.estimator.decision_function(values)
            return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        if hasattr(self.estimator, "predict_proba") and self.classes:
            return np.log(self.estimator.predict_proba(values) + LEAST_PROBABILITY)
        predicted = self.estimator.predict(values).reshape(-1, 1)
        return (predicted == np.arange(len(self.classes)) if self.classes else predicted).astype(np.float64)

    def decisions(self, values: Matrix, scores: Floats) -> np.ndarray:
        """An estimator may decide by more than its scores, as SVC does by votes."""
        return np.array(self.classes)[self.estimator.predict(values)] if self.classes else scores[:, 0]

    def lines(self) -> Iterator[Line]:
        raise XbowError(NOT_TEXT)

    @property
    def title(self) -> str:
        return type(self.estimator).__name__


@dataclass(eq=False)
class Given(Learner):
    values: Matrix
    estimator: Any

    def held_out(self, targets: Targets, fold: Fold, costs: Sequence[float]) -> list[Floats]:
        own = targets.take(fold.train)
        if len(own.classes) == 1:
            return [in_all_classes(np.zeros((len(fold.test), 1)), own.classes, targets)]
        predictor = Given(self.values[fold.train], self.estimator).fit(own, 0)
        return [in_all_classes(predictor.scores(self.values[fold.test]), own.classes, targets)]

    def fit(self, targets: Targets, cost: float) -> Predictor:
        if (is_classifier if targets.are_numbers else is_regressor)(self.estimator):
            task, needed = ("numbers", "regressor") if targets.are_numbers else ("classes", "classifier")
            raise XbowError(
                f"The labels are {task}, so {flag('-classifier')} must be a {needed}; found {self.estimator}."
            )
        fitted = clone(self.estimator).fit(self.values, targets.labels if targets.are_numbers else targets.codes)
        return Fitted(targets.classes, np.zeros((0, 0)), np.zeros(0), estimator=fitted)
