"""Cutting bags into folds."""

from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold

from xbow.analysis.targets import Targets
from xbow.core.arrays import Ints


class Fold(NamedTuple):
    kept: Ints  # the rows to learn from
    held: Ints  # those to predict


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
    return [Fold(kept, held) for kept, held in folds if len(kept) and len(held)]
