"""How well predictions match the truth."""

from dataclasses import dataclass

import numpy as np

from xbow.core.arrays import Floats, Ints


@dataclass(frozen=True)
class ClassScores:
    accuracy: float
    uar: float  # unweighted average recall, over the classes that occur in the truth
    classes: list[str]
    confusion: list[list[int]]  # a row for each true class, a column for each predicted one

    @property
    def merit(self) -> float:
        return self.uar


@dataclass(frozen=True)
class NumberScores:
    ccc: float
    pearson: float
    rmse: float

    @property
    def merit(self) -> float:
        return self.ccc


Scores = ClassScores | NumberScores


def measure(truth: np.ndarray, predicted: np.ndarray) -> Scores:
    return measure_numbers(truth, predicted) if truth.dtype.kind == "f" else measure_classes(truth, predicted)


def measure_classes(truth: np.ndarray, predicted: np.ndarray) -> ClassScores:
    """
    >>> measure_classes(np.array(["a", "a", "a", "b"]), np.array(["a", "a", "a", "a"]))
    ClassScores(accuracy=0.75, uar=0.5, classes=['a', 'b'], confusion=[[3, 0], [1, 0]])
    """
    classes, codes = np.unique(np.stack([truth, predicted]), return_inverse=True)
    confusion: Ints = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, tuple(codes), 1)
    hits, totals = confusion.diagonal(), confusion.sum(axis=1)
    uar = np.mean(hits[totals > 0] / totals[totals > 0])
    return ClassScores(float(hits.sum() / len(truth)), float(uar), classes.tolist(), confusion.tolist())


def measure_numbers(truth: Floats, predicted: Floats) -> NumberScores:
    """Lin's concordance is 2 cov / (var + var + (mean - mean)²). A correlation with a constant counts as 0.

    >>> measure_numbers(np.array([0.0, 2.0]), np.array([1.0, 3.0]))
    NumberScores(ccc=0.6666666666666666, pearson=1.0, rmse=1.0)
    """
    covariance = np.mean((truth - truth.mean()) * (predicted - predicted.mean()))
    spread = truth.var() + predicted.var() + (truth.mean() - predicted.mean()) ** 2
    ccc, pearson = 2 * covariance / (spread or 1), covariance / (truth.std() * predicted.std() or 1)
    return NumberScores(float(ccc), float(pearson), float(np.sqrt(np.mean((truth - predicted) ** 2))))
