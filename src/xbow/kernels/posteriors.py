"""Posteriors of a diagonal Gaussian mixture, in the log domain so that many features cannot underflow."""

import numpy as np

from xbow.core.arrays import Floats

LEAST_PRIOR = 1e-300  # keeps the logarithm finite
LEAST_EXPONENT = -200  # zero in float32 anyway; smaller values would be subnormal in later products, which is slow


class Posteriors:
    """One product of the rows [1, x, x²] gives every log density. Its terms cancel, so it runs in float64."""

    def __init__(self, means: Floats, variances: Floats, priors: Floats, temperature: float = 1) -> None:
        self.centre = means.mean(axis=0, dtype=np.float64)
        offsets = means - self.centre
        precisions = 1 / variances.astype(np.float64)
        constants = (np.square(offsets) * precisions + np.log(2 * np.pi / precisions)).sum(axis=1)
        log_priors = np.log(np.maximum(priors, LEAST_PRIOR, dtype=np.float64))
        self.weights = np.column_stack([log_priors - constants / 2, offsets * precisions, -precisions / 2])
        self.weights /= temperature

    def log_densities(self, frames: Floats) -> tuple[Floats, Floats]:
        """Return log(prior * density), of shape (n_frames, n_words), and the rows of `powers`."""
        rows = powers(frames, self.centre)
        return (self.weights @ rows.T).T, rows

    def __call__(self, frames: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the posteriors (n_frames, n_words), each frame's log likelihood, and the rows of `powers`."""
        table, rows = self.log_densities(frames)
        likelihoods = _normalise(table.T)
        return table, likelihoods, rows

    def moments(self, frames: Floats) -> tuple[float, Floats]:
        """Return the frames' summed log likelihood, and for each word the posterior-weighted sum of their `powers`.

        This is the inner loop of EM. It keeps x and x² apart, since whole arrays fill twice as fast as parts of rows.
        """
        constants, linear, quadratic = split_sums(self.weights)
        centred = frames.astype(np.float64)
        centred -= self.centre
        squares = np.square(centred)
        table = linear @ centred.T
        table += quadratic @ squares.T
        table += constants
        likelihood = _normalise(table).sum()
        return likelihood, np.column_stack([table.sum(axis=1), table @ centred, table @ squares])


def _normalise(table: Floats) -> Floats:
    """Turn log densities (n_words, n_frames) into posteriors, in place, and return each frame's log likelihood."""
    peaks = table.max(axis=0)
    table -= peaks
    np.exp(np.maximum(table, LEAST_EXPONENT, out=table), out=table)
    totals = table.sum(axis=0)
    table /= totals
    return peaks + np.log(totals)


def powers(frames: Floats, centre: Floats) -> Floats:
    """Return the float64 rows [1, x, x²], x being a frame less the centre."""
    n_features = frames.shape[1]
    rows = np.empty((len(frames), 1 + 2 * n_features))
    rows[:, 0] = 1
    centred = np.subtract(frames, centre, out=rows[:, 1 : 1 + n_features], dtype=np.float64)
    np.square(centred, out=rows[:, 1 + n_features :])
    return rows


def split_sums(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Split weighted sums of `powers` along the last axis into those of q, q·x and q·x²."""
    n_features = sums.shape[-1] // 2
    return sums[..., :1], sums[..., 1 : 1 + n_features], sums[..., 1 + n_features :]
