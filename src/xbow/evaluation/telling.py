"""The words and terms that speak most for each class."""

import numpy as np

from xbow.core.arrays import Matrix, to_dense
from xbow.encoding.predictor import Predictor
from xbow.encoding.step import Encoding
from xbow.encoding.terms import Terms
from xbow.encoding.words import WordEncoding
from xbow.evaluation.metrics import one_hot
from xbow.evaluation.targets import Targets
from xbow.model import Model

N_TELLING = 10


def telling_columns(model: Model, predictor: Predictor, values: Matrix, targets: Targets) -> list[list[int]]:
    """Return for each class the columns that add most to its score on its own training bags, against all others.

    That is a column's weight times how much higher its mean is there, so a large weight counts for little if its word
    is rare. For numbers, the two classes are the bags below and above the mean.
    """
    firsts = {encoding: columns for columns, encoding in reversed(model.parts)}  # without cells and subwords
    of_words = [own for encoding, own in firsts.items() if _counts(encoding)]
    if not (of_words and predictor.weights.size):
        return []
    columns = np.r_[tuple(reversed(of_words))]
    weights = predictor.weights[:, columns]
    codes = (targets.labels > targets.labels.mean()).astype(int) if targets.are_numbers else targets.codes
    weights = np.vstack([-weights, weights]) if targets.are_numbers else weights - weights.mean(axis=0)
    means = to_dense(one_hot(codes).T @ values)[:, columns] / np.bincount(codes)[:, None]
    gains = np.maximum(weights, 0) * (means - means.mean(axis=0))
    best = (np.argsort(-own, kind="stable")[: min(N_TELLING, np.count_nonzero(own > 0))] for own in gains)
    return [columns[own].tolist() for own in best]


def _counts(encoding: Encoding) -> bool:
    return isinstance(encoding, Terms) or (isinstance(encoding, WordEncoding) and not encoding.parts)
