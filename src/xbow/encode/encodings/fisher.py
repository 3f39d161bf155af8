"""Improved Fisher vectors (Perronnin et al., ECCV 2010)."""

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.model import Codebook
from xbow.encode.encodings.interface import MomentEncoding, signed_root, unit_length


class Fisher(MomentEncoding):
    """With z = (x - mean) / deviation and the prior w: the sums of q·z / √w, then those of q·(z² - 1) / √(2w).

    The signed square root and unit length follow. The factor 1 / n_frames is left out, since unit length undoes it.
    """

    order = 2

    def __init__(self, codebook: Codebook) -> None:
        super().__init__(codebook)
        if codebook.mixture is None:
            raise TypeError("Fisher vectors need a mixture")
        self.variances = codebook.mixture.variances.astype(np.float64)
        self.priors = np.maximum(codebook.mixture.priors, 1e-30, dtype=np.float64)[:, None]

    def vectors(self, mass: Floats, firsts: Floats, seconds: Floats) -> Floats:
        means = self.words
        of_means = (firsts - mass * means) / np.sqrt(self.variances * self.priors)
        squares = (seconds - 2 * firsts * means + mass * np.square(means)) / self.variances
        of_deviations = (squares - mass) / np.sqrt(2 * self.priors)
        return unit_length(signed_root(np.concatenate([of_means, of_deviations], axis=1)).reshape(len(mass), -1))


ENCODING = Fisher
