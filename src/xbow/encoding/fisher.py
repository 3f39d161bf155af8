"""Improved Fisher vectors (Perronnin et al., ECCV 2010)."""

import numpy as np

from xbow.core.arrays import Floats
from xbow.encoding.moments import MomentEncoding, signed_root, unit_length


class Fisher(MomentEncoding):
    """With z = (x - mean) / deviation and the prior w: the sums of q·z / √w, then those of q·(z² - 1) / √(2w).

    The signed square root and unit length follow. The factor 1 / n_frames is left out, since unit length undoes it.
    """

    name = "fisher"
    parts = ("mean", "deviation")
    order = 2
    needs_mixture = True

    def vectors(self, mass: Floats, firsts: Floats, seconds: Floats) -> Floats:
        if (mixture := self.codebook.mixture) is None:
            raise TypeError("Fisher vectors need a mixture")
        means = self.words
        variances = mixture.variances.astype(np.float64)
        priors = np.maximum(mixture.priors, 1e-30, dtype=np.float64)[:, None]
        of_means = (firsts - mass * means) / np.sqrt(variances * priors)
        squares = (seconds - 2 * firsts * means + mass * np.square(means)) / variances
        of_deviations = (squares - mass) / np.sqrt(2 * priors)
        return unit_length(signed_root(np.concatenate([of_means, of_deviations], axis=1)).reshape(len(mass), -1))
