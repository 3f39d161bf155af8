import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from xbow.evaluation.linear import Design, fit
from xbow.evaluation.targets import Targets


def scored(values, labels, others, cost):
    predictor = Design(values, "standardize").fit(Targets(labels, np.arange(len(labels))), cost)
    return predictor.scores(others)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_columns", [4, 100])
def test_the_model_is_scikit_learns_on_scaled_bags(n_columns, n_classes):
    classes = np.arange(30) % n_classes
    values, others = np.random.default_rng(0).normal(5, size=(2, 30, n_columns)) + 2 * np.eye(3, n_columns)[classes]
    known, unknown = ((part - values.mean(0)) / values.std(0) / n_columns**0.5 for part in (values, others))
    theirs = (
        LinearSVC(C=2, dual=False, class_weight="balanced", tol=1e-8).fit(known, classes).decision_function(unknown)
    )
    expected = np.column_stack([-theirs, theirs]) if n_classes == 2 else theirs
    assert_allclose(scored(values, classes.astype(str), others, 2), expected, atol=0.01)
    assert_allclose(scored(values, classes * 1.0, others, 2)[:, 0], Ridge(0.25).fit(known, classes).predict(unknown))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_dense_and_sparse_rows_give_one_model_for_uneven_classes(n_classes):
    rng = np.random.default_rng(0)
    classes = np.minimum(rng.geometric(0.4, 90) - 1, n_classes - 1)
    rows, targets = (rng.normal(size=(90, 12)) + np.eye(12)[classes]) / 4, Targets(classes.astype(str), np.arange(90))
    for ours, theirs in zip(*(fit(own, targets, [0.01, 1, 100]) for own in (rows, csr_array(rows))), strict=True):
        assert_allclose(ours.scores(rows), theirs.scores(rows), atol=0.02)


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_sparse_and_dense_bags_score_alike(share):
    rng = np.random.default_rng(0)
    values, numbers = np.float32(rng.random((40, 60)) < share), rng.random(40)
    assert_array_equal(*(scored(own, numbers, values, 1) for own in (values, csr_array(values))))


@pytest.mark.parametrize("cost", [0.01, 100, 1000, 100_000])
def test_the_svms_of_many_classes_are_solved_to_the_end(cost):
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 40
    rows = (rng.normal(size=(40, 30))[classes] / 2 + rng.normal(size=(200, 30))) / 6
    [ours] = fit(rows, Targets(classes.astype(str), np.arange(200)), [cost])
    theirs = LinearSVC(C=cost, dual=True, tol=1e-6, max_iter=10**6, random_state=0).fit(rows, classes.astype(str))
    expected = theirs.decision_function(rows)
    assert_allclose(ours.scores(rows), expected, atol=0.02 * expected.std())
