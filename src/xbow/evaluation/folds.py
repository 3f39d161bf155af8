"""Cutting bags into folds."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold

from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, flag
from xbow.evaluation.targets import Targets


class Fold(NamedTuple):
    train: Ints
    test: Ints


def split(targets: Targets, n_folds: int, seed: int) -> list[Fold]:
    """A group stays whole, and classes are spread evenly. With no more groups than folds, each is a fold."""
    labels, groups = targets.labels, targets.groups
    n_groups = len(np.unique(groups))
    are_grouped = n_groups < len(labels)
    are_stratified = not targets.are_numbers and np.unique_counts(labels).counts.max() >= n_folds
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


def given_folds(splitter: Any, targets: Targets, heading: str) -> list[Fold]:
    """Return the folds of one of scikit-learn's splitters, if they give an honest score."""
    bags = np.zeros((len(targets), 1))
    groups = None if heading == "name" and len(set(targets.groups)) == len(bags) else targets.groups
    try:
        folds = [Fold(*map(np.asarray, fold)) for fold in splitter.split(bags, targets.labels, groups)]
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
