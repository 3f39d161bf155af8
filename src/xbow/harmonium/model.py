"""The max-margin harmonium (Chen, Zhu and Xing, NIPS 2010): its parameters, and what they make of samples.

With binary inputs x, standardised real inputs z and Gaussian hidden units h,

    log p(x, z, h) = alpha·x + beta·z - |z / sigma|² / 2 - |h|² / 2 + x W h + z U h - log Z.

The mean of h given the inputs, v = x W + z U, is the learned representation, and the class is the argmax of V v.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xbow.core.arrays import Floats, Matrix, Sparse, to_dense
from xbow.core.limits import check_bags
from xbow.kernels.scaling import Scaling, scale


class Weights(NamedTuple):
    alpha: Floats  # (n_binary,)
    beta: Floats  # (n_real,)
    log_sigma: Floats  # (n_real,)
    w: Floats  # (n_binary, n_units)
    u: Floats  # (n_real, n_units)

    def hidden(self, x: Matrix, z: Floats) -> Floats:
        return x @ self.w + z @ self.u


@dataclass(eq=False)
class Views:
    """Samples as they were read: the binary views side by side, and the real ones."""

    binary: Matrix  # (n_samples, sum(binary_widths))
    real: Matrix  # (n_samples, sum(real_widths))
    binary_widths: tuple[int, ...]
    real_widths: tuple[int, ...]
    headings: tuple[tuple[str, ...], ...] = ()  # of each view's columns, if it came from a file

    def x(self, threshold: float) -> Sparse:
        return csr_array(self.binary > threshold).astype(np.float32)

    def z(self, scaling: Scaling | None = None) -> Floats:
        check_bags(*self.real.shape)
        return scale(to_dense(self.real), scaling)


@dataclass(eq=False)
class HarmoniumModel:
    """All that a model file stores."""

    binary_widths: tuple[int, ...]
    real_widths: tuple[int, ...]
    threshold: float
    scaling: Scaling  # of the real inputs
    weights: Weights
    classes: list[Any]  # empty if there were no labels
    classifier: Floats  # V, (n_classes, n_units)
    headings: tuple[tuple[str, ...], ...] = ()  # as in Views

    def hidden(self, views: Views) -> Floats:
        """Return v, of shape (n_samples, n_units)."""
        return self.weights.hidden(views.x(self.threshold), views.z(self.scaling))

    def predict(self, hidden: Floats) -> np.ndarray:
        return np.array(self.classes)[(hidden @ self.classifier.T).argmax(axis=1)]
