import numpy as np
import pytest
from sklearn import metrics

from xbow.evaluation.metrics import RESAMPLES, chance, evaluate, intervals
from xbow.evaluation.targets import Targets

RNG = np.random.default_rng(0)
CLASSES = RNG.choice(["a", "b", "c"], (2, 50), p=[0.6, 0.3, 0.1])
NUMBERS = RNG.normal(size=(2, 50)).cumsum(axis=0) + np.array([[1e6], [1e6 + 1]])


def test_measures_equal_the_textbook_ones():
    found = evaluate(*CLASSES)
    assert found["accuracy"] == metrics.accuracy_score(*CLASSES)
    assert found["uar"] == pytest.approx(metrics.balanced_accuracy_score(*CLASSES))
    (x, y), r = NUMBERS, np.corrcoef(NUMBERS)[0, 1]
    ccc = 2 * r * x.std() * y.std() / (x.var() + y.var() + (x - y).mean() ** 2)
    assert evaluate(x, y) == pytest.approx({"ccc": ccc, "pearson": r, "rmse": metrics.root_mean_squared_error(x, y)})
    assert evaluate(x, np.zeros(50))["pearson"] == 0


def test_chance_is_the_best_constant():
    assert chance(np.array(["a", "b", "b", "b"])) == {"accuracy": 0.75, "uar": 0.5}
    assert chance(np.array([1.0, 3.0])) == {"ccc": 0, "pearson": 0, "rmse": 1}


@pytest.mark.parametrize(("truth", "predicted"), [CLASSES, NUMBERS])
def test_the_interval_is_that_of_drawing_whole_groups(truth, predicted):
    groups, rng = np.arange(50) % 7, np.random.default_rng(3)
    draws = [
        np.concatenate([np.flatnonzero(groups == own) for own in rng.integers(7, size=7)]) for _ in range(RESAMPLES)
    ]
    plain = [evaluate(truth[rows], predicted[rows]) for rows in draws]
    for name, ends in intervals(Targets(truth, groups), predicted, 3).items():
        assert ends == pytest.approx(np.percentile([found[name] for found in plain], [2.5, 97.5]))


def test_one_group_gives_no_interval():
    assert intervals(Targets(CLASSES[0], np.zeros(50, int)), CLASSES[1], 0) == {}
