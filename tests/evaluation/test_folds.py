import numpy as np
import pytest

from xbow.evaluation.folds import split
from xbow.evaluation.targets import Targets

GROUPS = np.arange(60) // 5


@pytest.mark.parametrize("kind", [str, float])
@pytest.mark.parametrize("n_folds", [4, 12])
def test_each_group_is_held_out_once_and_whole(kind, n_folds):
    folds = split(Targets((GROUPS % 2).astype(kind), GROUPS), n_folds, 0)
    assert len(folds) == n_folds
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(60))
    assert not any(set(GROUPS[fold.train]) & set(GROUPS[fold.test]) for fold in folds)
