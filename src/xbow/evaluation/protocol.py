"""The two protocols, folds and a test set, for bags and for frames alike."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints
from xbow.core.bags import GIVEN_GROUPS, PREDICTION, has_names
from xbow.core.errors import XbowError, advice, counted, flag, shown
from xbow.core.labels import LabelColumn
from xbow.encoding.predictor import SCORE, decide, prediction_table
from xbow.evaluation.folds import Fold, given_folds, split
from xbow.evaluation.metrics import Figures, chance, evaluate, intervals
from xbow.evaluation.report import Score, confusion_of
from xbow.evaluation.selection import Hyperparameters
from xbow.evaluation.targets import Groups, Label, Targets, chosen_label, groups_of, task_of, to_targets


@dataclass(eq=False)
class Partition:
    """What is known of some bags, whatever their values."""

    origin: str
    index: pl.DataFrame
    label: Label
    groups: Groups
    rows: Ints  # the bags that have a label
    targets: Targets  # of those

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.targets.groups))


class Predicted(NamedTuple):
    table: pl.DataFrame  # the fold if there are any, the prediction and the scores
    choices: list[Hyperparameters]  # of each fold


def training_partition(
    origin: str, index: pl.DataFrame, labels: tuple[LabelColumn, ...], label: object, groups: Any, task: str | None
) -> Partition:
    """`label`, `groups` and `task` are the options, as far as the reading has not applied them."""
    chosen = chosen_label(index, labels, label, origin)
    groups = groups if groups is None or isinstance(groups, str) else GIVEN_GROUPS
    if not chosen.cells.count():
        raise XbowError(
            f"{origin} has no labels. Give them with {flag('-l')} or, if a column holds them, name it with "
            f"{flag('-label')}."
        )
    if (found := groups_of(index, labels, groups, chosen)) is None:
        raise XbowError(
            f"{flag('-groups')}: neither {origin} nor the labels have a column {shown(groups)}. Add it to one of them."
        )
    rows, targets = to_targets(chosen, found, task_of(chosen.cells, task, origin), origin)
    if len(rows) < len(index):
        log.warning(f"leaving out {len(index) - len(rows):,} of {len(index):,} bags of {origin}: they have no label")
    if (targets.labels == targets.labels[0]).all():
        raise XbowError(
            f"Every training bag has the label {shown(targets.labels[0])}. Give bags with different labels."
        )
    return Partition(origin, index, chosen, found, rows, targets)


def scored_partition(
    origin: str, index: pl.DataFrame, labels: tuple[LabelColumn, ...], label: object, train: Partition
) -> Partition:
    """Return the test partition. It may lack the groups, and any or all of the labels."""
    chosen = chosen_label(index, labels, label, origin)
    groups = groups_of(index, labels, train.groups.heading, chosen)
    if groups is None or groups.cells.filter(chosen.cells.is_not_null()).has_nulls():
        groups = groups_of(index, labels, "name", chosen) or train.groups
    _warn_of_shared_names(index["name"], train.index["name"])
    rows, targets = to_targets(chosen, groups, "numbers" if train.targets.are_numbers else "classes", origin)
    if 0 < len(rows) < len(index):
        log.warning(f"{len(index) - len(rows):,} of {len(index):,} bags of {origin} have no label, and are not scored")
    if not targets.are_numbers and len(new := np.setdiff1d(targets.labels, train.targets.labels)):
        if not np.isin(targets.labels, train.targets.labels).any():
            raise XbowError(
                f"{origin} has classes such as {shown(new[0])}, and none of {train.origin}. Spell them alike."
            )
        log.warning(
            f"{train.origin} lacks {len(new)} of the test classes, such as {shown(new[0])}; they count as errors"
        )
    return Partition(origin, index, chosen, groups, rows, targets)


def _warn_of_shared_names(names: pl.Series, trained: pl.Series) -> None:
    is_listed = names.equals(pl.int_range(len(names), eager=True).cast(pl.String))  # a list numbers its bags
    if not is_listed and (n_shared := names.is_in(trained.implode()).sum()):
        log.warning(
            f"{n_shared:,} test bags have a name that training bags have too. Are they the same data? A row of "
            f"{flag('-l')} labels only one of them, so names that are alike need their folders there"
        )


def outer_folds(train: Partition, n_folds: Any, seed: int) -> list[Fold]:
    """`n_folds` may also be a splitter."""
    if hasattr(n_folds, "split"):
        return given_folds(n_folds, train.targets, train.groups.heading)
    if train.n_groups < n_folds:
        raise XbowError(
            f"{advice('-folds', n_folds)} needs as many groups, since the bags of one {train.groups.heading} stay "
            f"together, but there are {train.n_groups}. Give fewer folds, or {flag('-test')}."
        )
    if train.groups.heading == "row":
        log.warning(
            "the bags have no names, so each counts as a recording of its own. If they are windows, the folds share "
            f"recordings and the score is too high: write them with {flag('-writeName')}"
        )
    return split(train.targets, n_folds, seed)


@contextmanager
def quiet_solvers() -> Iterator[None]:
    """scikit-learn warns of small classes and early stops, which a search over folds and C meets as a rule."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
        yield


def measured(
    train: Partition,
    test: Partition | None,
    predicted: Predicted,
    baseline: Predicted | None,
    seed: int,
    codebook_saw: str,
) -> Score:
    """`predicted` has a row for each bag of the test or, with folds, for each labelled training bag."""
    scored = test or _labelled(train)
    score = Score(
        predictions=prediction_table(scored.index, scored.label.cells, predicted.table, train.label.type),
        choices=predicted.choices,
        n_train=len(train.rows),
        n_test=len(scored.rows),
        folds=None if test else len(predicted.choices),
        kept_apart=_apart_from_test(train, test) if test else _apart_in_folds(train, len(predicted.choices)),
        codebook_saw=codebook_saw,
    )
    if not len(scored.rows):
        return score
    truth, guesses = scored.targets.labels, _guesses(predicted, scored)
    classes: dict[str, Any] = {} if scored.targets.are_numbers else confusion_of(truth, guesses)
    return replace(
        score,
        measures=evaluate(truth, guesses),
        intervals=intervals(scored.targets, guesses, seed),
        chance=chance(truth),
        baseline=evaluate(truth, _guesses(baseline, scored)) if baseline else {},
        by_recording=_by_recording(scored, predicted.table[scored.rows]),
        **classes,
    )


def _labelled(train: Partition) -> Partition:
    label = train.label._replace(cells=train.label.cells.gather(train.rows))
    return replace(train, index=train.index[train.rows], label=label, rows=np.arange(len(train.rows)))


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


def _apart_in_folds(train: Partition, n_folds: int) -> str:
    heading = train.groups.heading
    if heading == "row":
        return "nothing but the bags themselves, which have no names"
    how = "one left out at a time" if n_folds == train.n_groups else "each within one fold"
    more = ". If a person has several recordings, give -groups" if heading in ("name", "recording") else ""
    return f"{counted(train.n_groups, 'value')} of {heading}, {how}{more}"


def _apart_from_test(train: Partition, test: Partition) -> str:
    heading = test.groups.heading
    if heading in ("row", "recording") or not has_names(train.index):
        return "the test set, whose bags cannot be compared by name"
    trained = train.groups.cells if heading == train.groups.heading else train.index["name"]
    n_shared = test.groups.cells.unique().is_in(trained.implode()).sum()
    shared = counted(int(n_shared), "value") if n_shared else "no value"
    return f"the test set, which shares {shared} of {heading} with the training set"
