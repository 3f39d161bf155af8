from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp
from sklearn.utils.estimator_checks import check_estimator
from support import FIXTURES

from xbow import Harmonium, XbowError
from xbow.harmonium.gradient import Moments, gradient, hinge_slopes, keep_proper, reconstruct
from xbow.harmonium.model import Weights
from xbow.harmonium.options import TrainingOptions
from xbow.harmonium.training import fit_classifier

SHAPES = [(3,), (2,), (2,), (3, 2), (2, 2)]
# Every binary input with a fine grid of real ones: sums over it are the model's integrals.
STATES = np.array(list(product([0, 1], [0, 1], [0, 1], *[np.linspace(-14, 14, 57)] * 2)))


def tiny(seed=0):
    rng = np.random.default_rng(seed)
    return Weights(*(rng.normal(0, 0.2, shape) for shape in SHAPES))


def log_density(weights, x, z):
    """Unnormalised, with the hidden units integrated out."""
    own = x @ weights.alpha + z @ weights.beta - np.square(z / np.exp(weights.log_sigma)).sum(axis=1) / 2
    return own + np.square(x @ weights.w + z @ weights.u).sum(axis=1) / 2


def hinges(hidden, classes, classifier, margin):
    return [
        max(margin * (y != true) + (row - classifier[true]) @ v for y, row in enumerate(classifier)) if true >= 0 else 0
        for v, true in zip(hidden, classes, strict=True)
    ]


def two_views(seed, n_samples=120):
    """Each view tells half of the class, and what varies most in the real one tells nothing."""
    rng, classes = np.random.default_rng(seed), np.arange(n_samples) % 4
    binary = rng.random((n_samples, 10)) < np.where(np.arange(10) % 2 == classes[:, None] % 2, 0.9, 0.1)
    real = np.repeat(rng.normal(size=(n_samples, 2)), 6, axis=1) + rng.normal(0, 0.3, (n_samples, 12))
    return np.column_stack([3 * binary, real, classes // 2 + rng.normal(0, 0.1, n_samples)]), classes


@pytest.mark.parametrize("c2", [0, 3])
def test_the_gradient_matches_finite_differences_with_exact_expectations(c2):
    rng, weights = np.random.default_rng(1), tiny()
    x, z, classifier = rng.integers(0, 2, (8, 3)), rng.normal(size=(8, 2)), rng.normal(0, 3, (3, 2))
    classes, all_x, all_z = np.array([0, 1, 2, 0, 1, 2, 0, -1]), STATES[:, :3], STATES[:, 3:]

    def objective():
        likelihood = log_density(weights, x, z).mean() - logsumexp(log_density(weights, all_x, all_z))
        return -likelihood + c2 * np.mean(hinges(x @ weights.w + z @ weights.u, classes, classifier, 0.5))

    logs, all_h = log_density(weights, all_x, all_z), weights.hidden(all_x, all_z)
    p = np.exp(logs - logsumexp(logs))
    exact = Moments(p @ all_x, p @ all_z, p @ all_z**2, (p * all_x.T) @ all_h, (p * all_z.T) @ all_h)
    hidden = weights.hidden(x, z)
    slopes = c2 * hinge_slopes(hidden, classes, classifier, 0.5)
    for part, found in zip(weights, gradient(weights, csr_array(x), z, hidden, slopes, exact), strict=True):
        for place in np.ndindex(part.shape):
            part[place] += 1e-6
            above = objective()
            part[place] -= 2e-6
            assert found[place] == pytest.approx((above - objective()) / 2e-6, abs=1e-6)
            part[place] += 1e-6


@pytest.mark.parametrize(("limit", "tolerance", "n_steps"), [(1, 0, 1), (4, 0, 4), (4, 100, 1)])
def test_reconstruction_equals_mean_field_sample_by_sample(limit, tolerance, n_steps):
    weights, hidden, found = tiny(), np.random.default_rng(1).normal(size=(5, 2)), []
    variances = np.exp(weights.log_sigma) ** 2
    for h in hidden:
        for _ in range(n_steps):
            x, z = expit(weights.alpha + weights.w @ h), variances * (weights.beta + weights.u @ h)
            h = weights.w.T @ x + weights.u.T @ z
        found.append((x, z, z**2 + variances, np.outer(x, h), np.outer(z, h)))
    for fast, slow in zip(reconstruct(weights, hidden, limit, tolerance), zip(*found, strict=True), strict=True):
        assert_allclose(fast, np.mean(slow, axis=0))


def test_only_couplings_that_would_diverge_are_capped():
    weights = tiny()._replace(log_sigma=np.log([2.0, 1.0]), u=np.diag([3.0, 0.5]))
    keep_proper(weights)
    assert_allclose(weights.u, np.diag([0.495, 0.5]))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_svm_step_minimises_the_objective(n_classes):
    classes = np.arange(30) % n_classes
    hidden = np.random.default_rng(0).normal(size=(30, 2)) + np.eye(3, 2)[classes]

    def objective(flat):
        return 0.5 / 2 * flat @ flat + 4 * np.mean(hinges(hidden, classes, flat.reshape(-1, 2), 2))

    found = fit_classifier(hidden, classes, TrainingOptions(c1=0.5, c2=4, margin=2)).ravel().astype(float)
    assert objective(found) < 1.01 * minimize(objective, found, method="Nelder-Mead").fun


def test_the_margin_finds_what_likelihood_alone_passes_over():
    def accuracy(**options):
        return Harmonium(n_binary=10, units=3, **options).fit(*two_views(0)).score(*two_views(1))

    assert accuracy() > 0.95
    assert accuracy(c2=0) < 0.8


def test_a_weak_signal_is_found_beside_many_correlated_inputs():
    rng, classes = np.random.default_rng(0), np.arange(600) % 5
    real = rng.normal(size=(600, 5)) @ rng.normal(size=(5, 160)) + rng.normal(size=(600, 160))
    real += 0.4 * rng.normal(size=(5, 160))[classes]
    assert Harmonium(units=5).fit(real[:400], classes[:400]).score(real[400:], classes[400:]) > 0.9


def test_without_the_margin_labels_do_not_shape_the_units():
    values, classes = two_views(0)
    labelled, unlabelled = (Harmonium(n_binary=10, c2=0, rounds=2).fit(values, y) for y in (classes, None))
    assert_array_equal(labelled.transform(values), unlabelled.transform(values))
    with pytest.raises(XbowError, match="without labels"):
        unlabelled.predict(values)


@pytest.mark.parametrize("n_binary", [0, 10, 24])
def test_sparse_input_and_a_saved_model_give_the_same_numbers(n_binary, tmp_path):
    values, classes = two_views(0)
    values = np.column_stack([values, np.full(120, 7)])  # a constant does no harm
    dense, sparse = (Harmonium(n_binary=n_binary, rounds=2).fit(v, classes) for v in (values, csr_array(values)))
    sparse.save(tmp_path / "model")
    loaded = Harmonium.load(tmp_path / "model")
    assert_array_equal(loaded.transform(values), dense.transform(values))
    assert_array_equal(loaded.predict(values), dense.predict(values))


def test_a_pipeline_of_format_version_1_still_opens():
    model = Harmonium.load(FIXTURES / "harmonium-1.model")
    values = [[3, 0.5, 1, 14], [0, 1, 0, 8]]
    assert_allclose(model.transform(values), [[1.75, -0.5], [-1.25, 2.25]])
    assert model.predict(values).tolist() == ["calm", "angry; very"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_estimator():
    check_estimator(Harmonium(units=3, rounds=2, rate=0.1))


@pytest.mark.parametrize("options", [{"units": 0}, {"c1": 0}, {"n_binary": 99}, {"n_binary": 0.5}])
def test_bad_parameters_are_refused(options):
    with pytest.raises(XbowError):
        Harmonium(**options).fit(*two_views(0))
