"""Training a harmonium: a Crammer-Singer SVM and steps of contrastive divergence take turns."""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from xbow.core import log
from xbow.core.arrays import Floats, Ints, Matrix
from xbow.core.errors import XbowError, advice
from xbow.core.limits import check_memory
from xbow.core.log import track
from xbow.harmonium.gradient import gradient, hinge_slopes, keep_proper, reconstruct
from xbow.harmonium.model import HarmoniumModel, Views, Weights
from xbow.harmonium.options import C2, TrainingOptions
from xbow.kernels.scaling import combine, summarise

BATCH = 200  # samples in a gradient
FEWEST_STEPS = 20  # in a round, which otherwise is one pass over the samples


def train(views: Views, classes: list[Any], truth: Ints, settings: TrainingOptions) -> HarmoniumModel:
    """Learn from the views. `truth` has each sample's place in `classes`, or -1 if its class is not known."""
    if len(classes) < 2 and (classes or settings.c2):
        raise XbowError(
            f"The samples have {'one class only' if classes else 'no labels'}. Give labels of two or more classes, or "
            f"give none and {advice('-C2', '0')}."
        )
    n_inputs = views.binary.shape[1] + views.real.shape[1]
    check_memory(4 * n_inputs * (2 * BATCH + 8 * settings.units), f"{n_inputs:,} inputs", "Use fewer words or terms.")
    scaling = combine([summarise(views.z(), "standardize")], "standardize")
    x = views.x(settings.threshold)
    z = views.z(scaling)
    if x.shape[1] and x.nnz in (0, x.shape[0] * x.shape[1]):
        log.warning(f"every binary input is {int(x.nnz > 0)} at the threshold {settings.threshold:g}")
    weights = _learn(x, z, truth, settings)
    classifier = fit_classifier(weights.hidden(x, z), truth, settings)
    widths = views.binary_widths, views.real_widths
    return HarmoniumModel(*widths, settings.threshold, scaling, weights, classes, classifier, views.headings)


def fit_classifier(hidden: Floats, truth: Ints, settings: TrainingOptions) -> Floats:
    """Return the V that minimises the objective. Where C2 is 0, the SVM that follows takes its default."""
    known = truth >= 0
    if not known.any():
        return np.empty((0, hidden.shape[1]), np.float32)
    # LIBLINEAR minimises |V|² / 2 + C sum(hinge) with a margin of 1, which is our problem in V / margin.
    cost = (settings.c2 or C2) / (settings.c1 * len(truth) * settings.margin)
    svm = LinearSVC(C=cost, multi_class="crammer_singer", fit_intercept=False, tol=0.05, random_state=settings.seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        rows = svm.fit(hidden[known], truth[known]).coef_
    # Of two opposite rows, scikit-learn keeps the difference.
    return (settings.margin * (np.vstack([-rows, rows]) / 2 if len(rows) == 1 else rows)).astype(np.float32)


def _learn(x: Matrix, z: Floats, truth: Ints, settings: TrainingOptions) -> Weights:
    rng = np.random.default_rng(settings.seed)
    weights = _first_weights(x, z, settings.units, rng)
    n_steps = max(FEWEST_STEPS, len(truth) // BATCH)
    descent = _Adam(weights, settings.rate, settings.rounds * n_steps)
    batches = _batches(len(truth), rng)
    classifier = settings.margin * _first_classifier(int(truth.max()) + 1, settings.units, rng) if settings.c2 else None
    for n_done in track(range(settings.rounds), "training", settings.rounds):
        if n_done and settings.c2:
            classifier = fit_classifier(weights.hidden(x, z), truth, settings)
        before = np.vstack([weights.w, weights.u])
        for rows in islice(batches, n_steps):
            hidden = weights.hidden(some_x := x[rows], some_z := z[rows])
            slopes = np.zeros_like(hidden)
            if classifier is not None:
                slopes = settings.c2 * hinge_slopes(hidden, truth[rows], classifier, settings.margin)
            expected = reconstruct(weights, hidden, settings.cd_steps, settings.cd_tolerance)
            descent.step(gradient(weights, some_x, some_z, hidden, slopes, expected))
            keep_proper(weights)
        if np.linalg.norm(np.vstack([weights.w, weights.u]) - before) < settings.tolerance * np.linalg.norm(before):
            break
    return weights


def _first_weights(x: Matrix, z: Floats, n_units: int, rng: np.random.Generator) -> Weights:
    """Start near independent inputs with the right means."""
    counts = x.sum(axis=0, dtype=np.float64)
    alpha = np.log((counts + 1) / (x.shape[0] - counts + 1)).astype(np.float32)
    w, u = (0.01 * rng.standard_normal((part.shape[1], n_units), np.float32) for part in (x, z))
    weights = Weights(alpha, np.zeros(len(u), np.float32), np.zeros(len(u), np.float32), w, u)
    keep_proper(weights)
    return weights


def _first_classifier(n_classes: int, n_units: int, rng: np.random.Generator) -> Floats:
    """Point the classes away from each other, at random.

    An SVM on units that know nothing yet is close to 0. It would hardly pull on them, and both would stay as they are.
    """
    left, _, right = np.linalg.svd(rng.standard_normal((n_classes, n_units), np.float32), full_matrices=False)
    rows = left @ right
    rows -= rows.mean(axis=0)
    return 0.3 * rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _batches(n_samples: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from np.array_split(rng.permutation(n_samples), max(1, n_samples // BATCH))


class _Adam:
    """Adam (Kingma and Ba, 2015). Contrastive divergence has no objective that a line search could go by."""

    def __init__(self, weights: Weights, rate: float, n_steps: int) -> None:
        self.weights = weights
        self.rate = rate
        self.n_steps = n_steps
        self.n_done = 0
        self.means, self.squares = ([np.zeros_like(part) for part in weights] for _ in range(2))

    def step(self, slopes: Weights) -> None:
        rate = self.rate * (1 - self.n_done / self.n_steps)
        self.n_done += 1
        rate *= (1 - 0.99**self.n_done) ** 0.5 / (1 - 0.9**self.n_done)
        for part, slope, mean, square in zip(self.weights, slopes, self.means, self.squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            part -= rate * mean / (np.sqrt(square) + 1e-8)
