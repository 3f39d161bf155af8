"""Scoring bags with a linear model whose scaling and C are chosen on the training bags alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from xbow.analysis.linear import predict
from xbow.analysis.measures import Scores, measure
from xbow.analysis.targets import Samples
from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, shown
from xbow.core.progress import hidden, track
from xbow.kernels.parallel import imap

INNER_FOLDS = 5
ENOUGH_HELD_OUT = 2000  # once a choice rests on this many bags, the other inner folds are spared


@dataclass(frozen=True)
class Choice:
    scaling: str
    C: float


@dataclass(frozen=True)
class Search:
    """What to choose from. The first wins a tie."""

    scalings: Sequence[str]
    costs: Sequence[float]
    seed: int


@dataclass(frozen=True)
class Result:
    scores: Scores
    n_train: int
    n_test: int
    choices: list[Choice]  # one for each fold


def score_partition(train: Samples, test: Samples, search: Search) -> Result:
    _check_learnable(train)
    choice, predicted = _choose_and_predict(train, test, search)
    return Result(measure(test.labels, predicted), len(train.labels), len(test.labels), [choice])


def score_folds(samples: Samples, n_folds: int, search: Search) -> Result:
    """Predict each fold from the others, choosing anew each time, and measure all predictions together."""
    _check_learnable(samples)
    if (n_groups := len(np.unique(samples.groups))) < n_folds:
        raise XbowError(
            f"-folds {n_folds} needs as many names, since the bags of one name stay together, but there are "
            f"{n_groups}. Give fewer folds, or -test."
        )
    folds = split(samples, n_folds, search.seed)

    def run(fold: tuple[Ints, Ints]) -> tuple[Choice, np.ndarray]:
        with hidden():
            return _choose_and_predict(samples.take(fold[0]), samples.take(fold[1]), search)

    choices, predicted = zip(*track(imap(run, folds), "scoring", len(folds)), strict=True)
    truth = np.concatenate([samples.labels[held] for _, held in folds])
    return Result(measure(truth, np.concatenate(predicted)), len(truth), len(truth), list(choices))


def split(samples: Samples, n_folds: int, seed: int) -> list[tuple[Ints, Ints]]:
    """Return each fold's rows to learn from and to hold out. Classes are spread evenly, and a group stays whole."""
    labels, groups = samples.labels, samples.groups
    n_groups = len(np.unique(groups))
    if n_groups == 1:  # neighbouring windows overlap, so cut the one recording into stretches
        return list(KFold(min(n_folds, len(labels))).split(labels))
    n_folds, grouped = min(n_folds, n_groups), n_groups < len(labels)
    stratified = not samples.numeric and np.unique_counts(labels).counts.max() >= n_folds
    kinds = (StratifiedKFold, StratifiedGroupKFold) if stratified else (KFold, GroupKFold)
    folds = kinds[grouped](n_folds, shuffle=True, random_state=seed).split(labels, labels, groups if grouped else None)
    return [(kept, held) for kept, held in folds if len(kept) and len(held)]


def _check_learnable(train: Samples) -> None:
    if (train.labels == train.labels[0]).all():
        raise XbowError(f"Every training bag has the label {shown(train.labels[0])}. Give bags with different labels.")


def _choose_and_predict(train: Samples, test: Samples, search: Search) -> tuple[Choice, np.ndarray]:
    choice = _choose(train, search)
    return choice, predict(train, test.values, choice.scaling, [choice.C])[0]


def _choose(train: Samples, search: Search) -> Choice:
    choices = [Choice(*pair) for pair in product(search.scalings, search.costs)]
    if len(choices) == 1 or len(train.labels) == 1:
        return choices[0]
    folds = split(train, INNER_FOLDS, search.seed)
    folds = folds[: 1 + np.cumsum([len(held) for _, held in folds]).searchsorted(ENOUGH_HELD_OUT)]

    def run(job: tuple[tuple[Ints, Ints], str]) -> list[np.ndarray]:
        (kept, held), scaling = job
        return predict(train.take(kept), train.values[held], scaling, search.costs)

    jobs = list(product(folds, search.scalings))
    runs = [predicted for job in track(imap(run, jobs), "choosing C", len(jobs)) for predicted in job]
    truth = np.concatenate([train.labels[held] for _, held in folds])
    merits = [measure(truth, np.concatenate(runs[place :: len(choices)])).merit for place in range(len(choices))]
    return choices[int(np.argmax(merits))]
