"""From predictions to their score."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from xbow.core.bags import PREDICTION, has_names
from xbow.encoding.predictor import SCORE, decide, prediction_table
from xbow.evaluation.intervals import intervals
from xbow.evaluation.metrics import Figures, chance, evaluate
from xbow.evaluation.protocol import Partition
from xbow.evaluation.report import Score, confusion_of
from xbow.evaluation.selection import Hyperparameters


class Predicted(NamedTuple):
    table: pl.DataFrame  # a row for each bag: the fold if there are any, the prediction and the scores
    choices: list[Hyperparameters]  # of each fold
    constant: Any  # what the training labels alone would predict: one value, or one for each bag


def measured(
    scored: Partition, predicted: Predicted, baseline: Predicted | None, trained: np.ndarray, label_type: str
) -> Score:
    """`trained` are the training labels."""
    table = prediction_table(scored.index, scored.label.cells, predicted.table, label_type)
    score = Score(predictions=table, choices=predicted.choices, n_train=len(trained), n_test=len(scored.rows))
    if not len(scored.rows):
        return score
    truth = scored.targets.labels
    guesses = _guesses(predicted, scored)
    classes: dict[str, Any] = {} if scored.targets.are_numbers else confusion_of(truth, guesses)
    return replace(
        score,
        measures=evaluate(truth, guesses),
        intervals=intervals(scored.targets, guesses),
        chance=chance(truth, predicted.constant, trained),
        baseline=evaluate(truth, _guesses(baseline, scored)) if baseline else {},
        by_recording=_by_recording(scored, predicted.table[scored.rows]),
        **classes,
    )


def _guesses(predicted: Predicted, scored: Partition) -> np.ndarray:
    guesses = predicted.table[PREDICTION].gather(scored.rows).to_numpy()
    return guesses if scored.targets.are_numbers else guesses.astype(str)


def _by_recording(scored: Partition, table: pl.DataFrame) -> Figures:
    """Where each recording has one label for its several windows, predict it by their mean scores."""
    if not has_names(scored.index):
        return {}
    bags = table.with_columns(name=scored.index["name"].gather(scored.rows), truth=scored.targets.labels)
    n_names = bags["name"].n_unique()
    if n_names == len(bags) or bags.select("name", "truth").n_unique() > n_names:
        return {}
    columns = [column for column in table.columns if column.startswith(SCORE)]
    means = bags.group_by("name", maintain_order=True).agg(
        pl.col("truth").first(), *(pl.nth(bags.get_column_index(c)).mean() for c in columns or [PREDICTION])
    )
    classes = tuple(column.removeprefix(SCORE) for column in columns)
    guesses = decide(classes, means.drop("name", "truth").fill_null(-np.inf).to_numpy())
    return evaluate(means["truth"].to_numpy().astype(scored.targets.labels.dtype), guesses)
