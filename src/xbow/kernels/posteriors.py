"""Posteriors of a diagonal Gaussian mixture, in the log domain so that many features cannot underflow."""

import numpy as np

from xbow.core.arrays import Floats


class Posteriors:
    """One product of the rows [1, x, x²] gives every log density. Its terms cancel, so it runs in float64."""

    def __init__(self, means: Floats, variances: Floats, priors: Floats) -> None:
        self.centre = means.mean(axis=0, dtype=np.float64)
        offsets, precisions = means - self.centre, 1 / variances.astype(np.float64)
        constants = (np.square(offsets) * precisions + np.log(2 * np.pi / precisions)).sum(axis=1)
        log_priors = np.log(np.maximum(priors, 1e-300, dtype=np.float64))
        self.weights = np.vstack([log_priors - constants / 2, (offsets * precisions).T, -precisions.T / 2])

    def log_densities(self, frames: Floats) -> tuple[Floats, Floats]:
        """Return log(prior * density), of shape (n_frames, n_words), and the rows of `powers`."""
        rows = powers(frames, self.centre)
        return rows @ self.weights, rows

    def __call__(self, frames: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the posteriors (n_frames, n_words), each frame's log likelihood, and the rows of `powers`."""
        table, rows = self.log_densities(frames)
        peaks = table.max(axis=1)
        table -= peaks[:, None]
        # exp(-200) is zero in float32, and smaller values would reach the slow subnormal range in later products.
        np.exp(np.maximum(table, -200, out=table), out=table)
        totals = table.sum(axis=1)
        table /= totals[:, None]
        return table, peaks + np.log(totals), rows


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
