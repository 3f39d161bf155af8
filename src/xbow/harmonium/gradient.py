"""The gradient of a harmonium's objective with the classifier held fixed. Over D samples the objective is

-mean(log p(x, z)) + C1 |V|² / 2 + C2 mean(max over y of [margin (y is wrong) + (V[y] - V[true]) v]).
"""

from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats, Ints, Matrix
from xbow.harmonium.model import Weights

MOST_COUPLING = 0.99


class Moments(NamedTuple):
    """The means of x, z, z², x hᵀ and z hᵀ."""

    x: Floats
    z: Floats
    zz: Floats
    xh: Floats
    zh: Floats


def moments(x: Matrix, z: Floats, h: Floats) -> Moments:
    shares = h / len(h)
    return Moments(x.sum(axis=0) / len(h), z.mean(axis=0), np.square(z).mean(axis=0), x.T @ shares, z.T @ shares)


def reconstruct(weights: Weights, hidden: Floats, n_steps: int, tolerance: float) -> Moments:
    """Stand in for the model's moments by steps of mean field from the data's hidden units. Nothing is sampled."""
    variances = np.exp(2 * weights.log_sigma)
    for _ in range(n_steps):
        x = hidden / 2 @ weights.w.T  # sigmoid(a) = (1 + tanh(a / 2)) / 2, which is fast and cannot overflow
        x += weights.alpha / 2
        np.tanh(x, out=x)
        x += 1
        x /= 2
        z = variances * (weights.beta + hidden @ weights.u.T)
        before = hidden
        hidden = weights.hidden(x, z)
        if np.linalg.norm(hidden - before) <= tolerance * np.linalg.norm(before):
            break
    found = moments(x, z, hidden)
    return found._replace(zz=found.zz + variances)


def hinge_slopes(hidden: Floats, classes: Ints, classifier: Floats, margin: float) -> Floats:
    """Return the slope of each sample's hinge loss in its hidden units: 0 beyond the margin, or for the class -1."""
    scores = hidden @ classifier.T + margin
    scores[np.arange(len(classes)), classes] -= margin
    return (classifier[scores.argmax(axis=1)] - classifier[classes]) * (classes >= 0)[:, None]


def gradient(weights: Weights, x: Matrix, z: Floats, hidden: Floats, slopes: Floats, expected: Moments) -> Weights:
    """Return the objective's gradient, given the model's moments and the samples' hinge slopes times C2."""
    seen = moments(x, z, hidden - slopes)  # the hinge loss reaches W and U the way that the hidden units do
    dx, dz, dzz, dxh, dzh = (model - data for model, data in zip(expected, seen, strict=True))
    return Weights(dx, dz, dzz * np.exp(-2 * weights.log_sigma), dxh, dzh)


def keep_proper(weights: Weights) -> None:
    """Cap the singular values of diag(sigma) U in place. From 1 on, Z is infinite and mean field diverges."""
    np.maximum(weights.log_sigma, np.log(0.1), out=weights.log_sigma)  # a constant input would take sigma to 0
    if weights.u.size:
        sigma = np.exp(weights.log_sigma)[:, None]
        left, values, right = np.linalg.svd(sigma * weights.u, full_matrices=False)
        weights.u[:] -= (left * (values - MOST_COUPLING).clip(0)) @ right / sigma
