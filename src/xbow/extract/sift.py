"""SIFT (Lowe, 2004) at interest points."""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, advice, import_extra
from xbow.extract import video
from xbow.extract.interface import Extracted, Header
from xbow.extract.options import ExtractOptions, is_video
from xbow.extract.pictures import Descriptors

SMALLEST_SIDE = 6  # pixels; below this there is no octave
N_FEATURES = 128
NO_POINTS = f"it has no interest points. Use {advice('-features', 'daisy')}"


class Sift(Descriptors):
    holds_gil = True

    def header(self, path: str) -> Header:
        """A video may have blank pictures, but it must have another, or it would get no bag without a word."""
        header = super().header(path)
        if is_video(path):
            pictures = video.pictures_at(path, video.picture_times(header, self.options.frame_rate))
            if not any(len(self.features(picture)[0]) for picture in pictures):
                raise XbowError(NO_POINTS)
        return header

    def frames(self, path: str, header: Header, piece: Floats | None) -> Extracted:
        extracted = super().frames(path, header, piece)
        if not (is_video(path) or len(extracted.features)):
            raise XbowError(NO_POINTS)
        return extracted

    def describe(self, grey: Floats) -> tuple[Floats, Ints]:
        from skimage.feature import SIFT

        sift = SIFT()
        try:
            sift.detect_and_extract(grey)
        except RuntimeError:  # it has found none
            return np.empty((0, N_FEATURES), np.float32), np.empty((0, 2), int)
        return sift.descriptors.astype(np.float32), sift.keypoints


def load(options: ExtractOptions, revision: str | None) -> Sift:
    import_extra("skimage.feature", "image")
    return Sift(options, n_features=N_FEATURES, smallest_side=SMALLEST_SIDE)
