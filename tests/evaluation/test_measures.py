import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from xbow.evaluation.intervals import intervals
from xbow.evaluation.metrics import chance, constant_of, evaluate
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


def test_chance_knows_only_the_training_labels():
    trained, truth = np.array(list("aabc")), np.array(list("abbb"))
    assert chance(truth, constant_of(trained), trained) == pytest.approx({"accuracy": 1 / 4, "uar": 1 / 3})
    assert chance(np.array([1.0, 3.0]), 1.0, np.ones(1)) == pytest.approx({"ccc": 0, "pearson": 0, "rmse": 2**0.5})


def test_the_interval_is_that_of_leaving_out_whole_groups():
    (truth, predicted), groups = NUMBERS, np.arange(50) % 7
    found = intervals(Targets(truth, groups), predicted)
    for name, there, back in (("ccc", np.arctanh, np.tanh), ("pearson", np.arctanh, np.tanh), ("rmse", np.log, np.exp)):
        others = np.array([there(evaluate(truth[groups != n], predicted[groups != n])[name]) for n in range(7)])
        margin = stats.t.ppf(0.985, 6) * np.sqrt(6 / 7 * np.square(others - others.mean()).sum())
        assert found[name] == pytest.approx(back(there(evaluate(truth, predicted)[name]) + np.array([-margin, margin])))


def test_six_of_six_right_is_not_certain():
    truth = np.array(list("ababab"))
    expected = stats.binomtest(6, 6).proportion_ci()
    assert intervals(Targets(truth, np.arange(6)), truth)["uar"] == pytest.approx(tuple(expected))


def test_bags_that_are_right_or_wrong_by_group_count_as_few():
    groups = np.repeat(np.arange(10), 100)
    truth = (np.arange(1000) % 2).astype(str)
    low, high = intervals(Targets(truth, groups), np.where(groups < 7, truth, "other"))["accuracy"]
    assert low < 0.35 < 0.93 < high


def test_four_groups_give_no_interval():
    assert intervals(Targets(CLASSES[0], np.arange(50) % 4), CLASSES[1]) == {}
