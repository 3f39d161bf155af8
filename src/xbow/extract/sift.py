"""SIFT (Lowe, 2004) at interest points."""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError
from xbow.extract.options import ExtractOptions
from xbow.extract.pictures import Descriptors

SMALLEST_SIDE = 6  # pixels; below this there is no octave


class Sift(Descriptors):
    holds_gil = True

    def describe(self, grey: Floats) -> tuple[Floats, Ints]:
        sift = self.skimage.SIFT()
        try:
            sift.detect_and_extract(grey)
        except RuntimeError as error:
            raise XbowError("it has no interest points. Use `-features daisy`") from error
        return sift.descriptors.astype(np.float32), sift.keypoints


def load(options: ExtractOptions, revision: str | None) -> Sift:
    return Sift(options, n_features=128, smallest_side=SMALLEST_SIDE)
