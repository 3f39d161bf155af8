"""Cutting bags into folds."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold

from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, flag, shown
from xbow.evaluation.targets import Targets

INNER_FOLDS = 5  # of the training bags, on which choices are made
MOST_STRATA = 20


class Fold(NamedTuple):
    train: Ints
    test: Ints
    name: int | str | None = None  # in the column that it comes from


def split(targets: Targets, n_folds: int, seed: int) -> list[Fold]:
    """A group stays whole, and classes or numbers are spread evenly. With no more groups than folds, each is a fold."""
    groups = targets.groups
    labels = _strata(targets, n_folds) if targets.are_numbers else targets.labels
    n_groups = len(np.unique(groups))
    are_grouped = n_groups < len(labels)
    are_stratified = np.unique_counts(labels).counts.max() >= n_folds
    if n_groups == 1:  # neighbouring windows overlap, so cut the one recording into stretches
        folds = KFold(min(n_folds, len(labels))).split(labels)
    elif n_groups <= n_folds:
        folds = LeaveOneGroupOut().split(labels, groups=groups)
    elif are_grouped:
        splitter = StratifiedGroupKFold if are_stratified else GroupKFold
        folds = splitter(n_folds, shuffle=True, random_state=seed).split(labels, labels, groups)
    else:
        splitter = StratifiedKFold if are_stratified else KFold
        folds = splitter(n_folds, shuffle=True, random_state=seed).split(labels, labels)
    return [Fold(train, test) for train, test in folds if len(train) and len(test)]


def _strata(targets: Targets, n_folds: int) -> Ints:
    """Put the groups into classes by their mean, with enough in each for every fold to get one."""
    groups = np.unique_inverse(targets.groups).inverse_indices
    means = np.bincount(groups, targets.labels) / np.bincount(groups)
    n_strata = np.clip(len(means) // n_folds, 1, MOST_STRATA)
    return (np.argsort(np.argsort(means, kind="stable")) * n_strata // len(means))[groups]


def folds_of_column(cells: pl.Series | None, heading: str, origin: str) -> list[Fold]:
    if cells is None or cells.has_nulls() or cells.n_unique() < 2:
        raise XbowError(
            f"{flag('-folds')} takes a number, or a column that gives each labelled bag one of several folds. Neither "
            f"{origin} nor the labels have such a column {shown(heading)}."
        )
    names = cells.cast(pl.Int64, strict=False)
    names = cells if names.has_nulls() else names
    members = {name: (names == name).to_numpy() for name in names.unique().sort()}
    return [Fold(np.flatnonzero(~is_in), np.flatnonzero(is_in), name) for name, is_in in members.items()]


def given_folds(splitter: Any, targets: Targets, heading: str) -> list[Fold]:
    """Return the folds of one of scikit-learn's splitters, if they give an honest score."""
    bags = np.zeros((len(targets), 1))
    groups = None if heading == "name" and len(set(targets.groups)) == len(bags) else targets.groups
    try:
        folds = [
            Fold(np.asarray(train), np.asarray(test)) for train, test in splitter.split(bags, targets.labels, groups)
        ]
    except (ValueError, TypeError) as error:
        raise XbowError(f"{flag('-folds')} cannot split the {len(bags):,} labelled bags: {error}") from error
    n_tests = np.bincount(np.concatenate([fold.test for fold in folds]))
    if len(n_tests) != len(bags) or (n_tests != 1).any():
        raise XbowError(
            f"The splitter of {flag('-folds')} must test each labelled bag once, which {splitter} does not. Give "
            "another."
        )
    if any(np.isin(targets.groups[fold.test], targets.groups[fold.train]).any() for fold in folds):
        raise XbowError(
            f"{splitter} trains and tests on bags of one {heading}, so the score would be too high. Give "
            f"{flag('-folds')} a splitter that keeps groups apart, such as GroupKFold, or give other {flag('-groups')}."
        )
    return folds
