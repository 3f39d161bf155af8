"""Late fusion: the mean of several systems' predictions for the same bags."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import softmax

from xbow.core.arrays import Floats
from xbow.core.bags import PREDICTION
from xbow.encoding.predictor import PROBABILITY, SCORE, by_class
from xbow.kernels.groups import members_of


def fused_numbers(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.DataFrame({PREDICTION: np.mean([own[PREDICTION].to_numpy() for own in tables], axis=0)})


def fused_classes(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Average the probabilities, and decide as the systems do: as if all classes were equally common."""
    columns = {column for own in tables for column in own.columns if column.startswith(PROBABILITY)}
    classes = sorted(column.removeprefix(PROBABILITY) for column in columns)
    probabilities = [np.nan_to_num(_values(own, PROBABILITY, classes)) for own in tables]
    balanced = sum(_balanced(own, values, classes) for own, values in zip(tables, probabilities, strict=True))
    predicted = pl.Series(PREDICTION, np.take(classes, np.argmax(balanced, axis=1)))
    return pl.DataFrame([predicted, *by_class(PROBABILITY, classes, np.mean(probabilities, axis=0))])


def _values(table: pl.DataFrame, prefix: str, classes: Sequence[str]) -> Floats:
    """Return a column for each class, with NaN for one that the system does not know."""
    unknown = pl.repeat(None, len(table), eager=True)
    columns = (table.get_column(prefix + name, default=unknown).cast(pl.Float64, strict=False) for name in classes)
    return np.column_stack([column.to_numpy() for column in columns])


def _balanced(table: pl.DataFrame, probabilities: Floats, classes: Sequence[str]) -> Floats:
    """Take out each fold's offsets for the classes' shares. They are what log(probability) has beyond slope · score."""
    scores = _values(table, SCORE, classes)
    balanced = probabilities.copy()
    folds = table["fold"].rank("dense").fill_null(0).to_numpy() if "fold" in table else np.zeros(len(table), int)
    for _, rows in members_of(folds):
        is_known = np.isfinite(scores[rows]).all(axis=0)
        own_scores = scores[rows][:, is_known]
        own = probabilities[rows][:, is_known]
        is_exact = (own > 1e-30).all(axis=1)  # float32 has rounded the others
        if is_known.any() and is_exact.sum() > 1:
            x, y = (_centred(values[is_exact]) for values in (own_scores, np.log(np.maximum(own, 1e-30))))
            slope = float(np.vdot(x, y) / (np.vdot(x, x) or 1))
            balanced[np.ix_(np.arange(len(table))[rows], is_known)] = softmax(max(slope, 1e-9) * own_scores, axis=1)
    return balanced


def _centred(values: Floats) -> Floats:
    values = values - values.mean(axis=0)
    return values - values.mean(axis=1, keepdims=True)
