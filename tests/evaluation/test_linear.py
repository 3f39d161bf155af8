import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.svm import LinearSVC

from xbow.evaluation.folds import Fold
from xbow.evaluation.learner import Scaled
from xbow.evaluation.linear import SOLVERS
from xbow.evaluation.selection import Candidate, Search, _learner, fit_best
from xbow.evaluation.targets import Targets


def scored(values, labels, others, cost, classifier=None):
    targets = Targets(labels, np.arange(len(labels)))
    search = Search(classifier or ("ridge" if targets.are_numbers else "svm"), ["standardize"], [cost], 0)
    return fit_best([Candidate(values, others)], targets, search)[1].scores(others)


def svm_scores(rows, classes, costs):
    return [rows @ own[:, :-1].T + own[:, -1] for own in SOLVERS["svm"][0](rows, classes, costs)]


@pytest.mark.parametrize("n_columns", [4, 100])
@pytest.mark.parametrize(
    "classifier, theirs",
    [
        ("ridge", RidgeClassifier(0.25, class_weight="balanced")),
        ("logistic", LogisticRegression(C=2, class_weight="balanced", tol=1e-8)),
    ],
)
def test_other_classifiers_are_scikit_learns_on_uneven_classes(n_columns, classifier, theirs):
    classes = np.minimum(np.arange(30) % 5, 2)
    values, others = np.random.default_rng(0).normal(5, size=(2, 30, n_columns)) + 2 * np.eye(3, n_columns)[classes]
    known, unknown = ((part - values.mean(0)) / values.std(0) / n_columns**0.5 for part in (values, others))
    expected = theirs.fit(known, classes).decision_function(unknown)
    assert_allclose(scored(values, classes.astype(str), others, 2, classifier), expected, atol=1e-3)


@pytest.mark.parametrize("n_columns, share", [(4, 1), (100, 1), (100, 0.05), (25, 0.05)])
@pytest.mark.parametrize("classifier", ["ridge", "svm", "nbsvm"])
def test_held_out_scores_are_those_of_a_model_of_the_other_bags(n_columns, share, classifier):
    rng = np.random.default_rng(0)
    values = rng.random((40, n_columns)) * (rng.random((40, n_columns)) < share)
    targets = Targets(np.array(list("abca") * 10), np.arange(40))
    learner = _learner(Candidate(values, values), targets, Search(classifier, [], [], 0), "none")
    [held_out] = learner.held_out(targets, Fold(np.arange(30), np.arange(30, 40)), [3])
    changed = Targets(np.array(list("abca") * 7 + list("ab" + "c" * 10)), np.arange(40))
    assert_array_equal(learner.held_out(changed, Fold(np.arange(30), np.arange(30, 40)), [3])[0], held_out)
    if classifier == "ridge":
        rows = values * Scaled.of(values, "none").factors
        theirs = RidgeClassifier(1 / 6, class_weight="balanced").fit(rows[:30], targets.labels[:30])
        assert_allclose(held_out, theirs.decision_function(rows[30:]), atol=1e-6)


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
    rows = (rng.normal(size=(90, 12)) + np.eye(12)[classes]) / 4
    assert_allclose(*(svm_scores(own, classes, [0.01, 1, 100]) for own in (rows, csr_array(rows))), atol=0.02)


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_sparse_and_dense_bags_score_alike(share):
    rng = np.random.default_rng(0)
    values, numbers = np.float32(rng.random((40, 60)) < share), rng.random(40)
    assert_allclose(*(scored(own, numbers, values, 1) for own in (values, csr_array(values))), atol=1e-9)


@pytest.mark.parametrize("cost", [0.01, 100, 1000, 100_000])
def test_the_svms_of_many_classes_are_solved_to_the_end(cost):
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 40
    rows = (rng.normal(size=(40, 30))[classes] / 2 + rng.normal(size=(200, 30))) / 6
    [ours] = svm_scores(rows, classes, [cost])
    theirs = LinearSVC(C=cost, dual=True, tol=1e-6, max_iter=10**6, random_state=0).fit(rows, classes)
    expected = theirs.decision_function(rows)
    assert_allclose(ours, expected, atol=0.02 * expected.std())
