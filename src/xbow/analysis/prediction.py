"""Applying a linear model, which needs no scikit-learn. Scoring and predicting both go through here."""

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Matrix
from xbow.core.index import PREDICTION, time_columns
from xbow.core.model import Predictor
from xbow.kernels.parallel import CACHE_BYTES, slices

SCORE = "score_"  # and the class


def scores(predictor: Predictor, values: Matrix) -> Floats:
    """Return an array of shape (n_bags, n_classes), or with one column for a number."""
    parts = (
        slices(values.shape[0], 8 * values.shape[1], 64 * CACHE_BYTES)
        if isinstance(values, np.ndarray)
        else [slice(None)]
    )
    return np.vstack([values[rows] @ predictor.weights.T for rows in parts]) + predictor.intercepts


def decide(classes: tuple[str, ...], scores: Floats) -> np.ndarray:
    return np.array(classes)[scores.argmax(axis=1)] if classes else scores[:, 0]


def predictions(predictor: Predictor, values: Matrix) -> pl.DataFrame:
    """Return `prediction`, and a score for each class."""
    found = scores(predictor, values)
    of_classes = {SCORE + name: found[:, place].astype(np.float32) for place, name in enumerate(predictor.classes)}
    return pl.DataFrame({PREDICTION: decide(predictor.classes, found), **of_classes})


def prediction_table(index: pl.DataFrame, labels: pl.Series | None, predicted: pl.DataFrame) -> pl.DataFrame:
    """Return the name, the times, the fold if there is one, the label if there is any, and the predictions."""
    known = index.select("name", *time_columns(index)).hstack(predicted.select(pl.col("^fold$")).get_columns())
    known = known if labels is None else known.with_columns(label=labels.fill_null("?"))
    return known.hstack(predicted.drop("fold", strict=False))
