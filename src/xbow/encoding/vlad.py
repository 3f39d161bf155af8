"""VLAD (Jégou et al., CVPR 2010), with unit length for each word (Arandjelović and Zisserman, CVPR 2013)."""

from xbow.core.arrays import Floats
from xbow.encoding.moments import MomentEncoding, signed_root, unit_length


class Vlad(MomentEncoding):
    """For each word the sum of q·(x - word). Then the signed square root, unit length a word, and unit length."""

    name = "vlad"
    parts = ("residual",)
    order = 1

    def vectors(self, mass: Floats, firsts: Floats, seconds: Floats) -> Floats:
        residuals = firsts - mass * self.words
        return unit_length(unit_length(signed_root(residuals)).reshape(len(mass), -1))
