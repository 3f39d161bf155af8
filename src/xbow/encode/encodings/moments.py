"""The mean and the deviation of each word's frames. With one word, they are the plain ones of the whole bag."""

import numpy as np

from xbow.core.arrays import Floats
from xbow.encode.encodings.interface import MomentEncoding


class Moments(MomentEncoding):
    """All words' means, then their deviations. A word without frames is its own mean, and has no deviation."""

    order = 2

    def vectors(self, mass: Floats, firsts: Floats, seconds: Floats) -> Floats:
        divisors = np.where(mass > 0, mass, 1)
        means = np.where(mass > 0, firsts / divisors, self.words)
        variances = seconds / divisors - np.square(firsts / divisors)
        return np.concatenate([means + self.centre, np.sqrt(np.maximum(variances, 0))], axis=1)


ENCODING = Moments
