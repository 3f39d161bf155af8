"""From predictions to their score."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from xbow.core.bags import GIVEN_GROUPS, PREDICTION, has_names
from xbow.encoding.predictor import SCORE, decide, prediction_table
from xbow.evaluation import details
from xbow.evaluation.intervals import intervals
from xbow.evaluation.metrics import Figures, chance, evaluate
from xbow.evaluation.protocol import Partition
from xbow.evaluation.report import Score
from xbow.evaluation.selection import Hyperparameters


class Predicted(NamedTuple):
    table: pl.DataFrame  # a row for each bag: the fold if there are any, the prediction and the scores
    choices: list[Hyperparameters]  # of each fold
    constant: Any  # what the training labels alone would predict: one value, or one for each bag


def measured(
    scored: Partition,
    predicted: Predicted,
    baseline: Predicted | None,
    trained: np.ndarray,
    label_type: str,
    positive: str | None,
) -> Score:
    """`trained` are the training labels."""
    table = prediction_table(scored.index, scored.label.cells, predicted.table, label_type).hstack(_groups(scored))
    score = Score(predictions=table, choices=predicted.choices, n_train=len(trained), n_test=len(scored.rows))
    if not len(scored.rows):
        return score
    truth = scored.targets.labels
    guesses = _guesses(predicted, scored)
    own = predicted.table[scored.rows]
    more = (
        details.of_numbers(truth, guesses)
        if scored.targets.are_numbers
        else details.of_classes(truth, guesses, own, positive)
    )
    return replace(
        score,
        measures=evaluate(truth, guesses),
        intervals=intervals(scored.targets, guesses),
        chance=chance(truth, predicted.constant, trained),
        baseline=evaluate(truth, _guesses(baseline, scored)) if baseline else {},
        by_recording=_by_recording(scored, own),
        by_fold=_by_fold(truth, guesses, own["fold"]) if "fold" in own else [],
        **more,
    )


def _groups(scored: Partition) -> list[pl.Series]:
    """Return the column that lets `compare` respect the groups, unless they are just the recordings."""
    heading, numbers, links = scored.groups
    if heading not in scored.columns and not links:
        return []
    names = scored.columns.get(heading, scored.index["name"].gather(scored.rows))
    firsts = np.unique(numbers, return_index=True)[1]
    of_groups = names.gather(firsts).fill_null(pl.Series(firsts).cast(pl.String))
    column = pl.repeat(None, len(scored.index), dtype=pl.String, eager=True).alias(GIVEN_GROUPS)
    return [column.scatter(scored.rows, of_groups.gather(np.unique_inverse(numbers).inverse_indices))]


def _by_fold(truth: np.ndarray, guesses: np.ndarray, folds: pl.Series) -> list[dict[str, Any]]:
    members = {name: (folds == name).to_numpy() for name in folds.unique().sort()}
    return [
        {"fold": name, "n_test": int(own.sum())} | evaluate(truth[own], guesses[own]) for name, own in members.items()
    ]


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
