"""Reading images, and what the descriptors of scikit-image share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, import_extra
from xbow.core.limits import check_memory
from xbow.extract.interface import Extracted, FileExtractor
from xbow.extract.options import ExtractOptions

PIXEL_BYTES = 1000  # DAISY describes every pixel before it picks the grid


class Descriptors(FileExtractor):
    """A frame for each of some points of a grey image."""

    medium = "image"

    def __init__(self, options: ExtractOptions, n_features: int, smallest_side: int) -> None:
        super().__init__(options)
        self.skimage, self.smallest_side = import_extra("skimage.feature", "image"), smallest_side
        self.headings = [f"{self.name}_{number}" for number in range(n_features)] + ["x", "y"] * bool(options.position)

    @abstractmethod
    def describe(self, grey: Floats) -> tuple[Floats, Ints]:
        """Return the descriptors, and the row and the column of each."""

    def frames(self, path: str, piece: None) -> Extracted:
        grey = read_grey(path, self.options.max_side)
        if min(grey.shape) < self.smallest_side:
            size = f"{grey.shape[1]} by {grey.shape[0]}"
            raise XbowError(
                f"it has {size} pixels within -maxSide, and a frame needs {self.smallest_side} each way. Enlarge it"
            )
        check_memory(PIXEL_BYTES * grey.size, "describing it", "Lower -maxSide")
        features, points = self.describe(grey)
        if self.options.root:
            features = np.sqrt(features / np.maximum(features.sum(axis=1, keepdims=True), np.float32(1e-30)))
        if self.options.position:
            y, x = (points / grey.shape * self.options.position).astype(np.float32).T
            features = np.column_stack([features, x, y])
        return Extracted(features)


def read_image(path: str) -> Any:
    """Return the image as a viewer shows it, upright and on white. More than 8 bits become floats from 0 to 255."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError as error:
        raise XbowError("no image in a known format. Save it as PNG or JPEG") from error
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise XbowError(f"no readable image ({error}). Save it again as PNG or JPEG") from error
    if not image.mode.startswith(("I", "F")):
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    values = np.asarray(image, np.float32)  # a camera may use any part of their range
    if not np.isfinite(values).all():
        raise XbowError("some of its pixels are no finite numbers. Fill them in")
    return Image.fromarray((values - values.min()) / (np.ptp(values) or 1) * 255)


def read_grey(path: str, max_side: int) -> Floats:
    """Return the image in grey from 0 to 1."""
    image = read_image(path)
    grey = image if image.mode == "F" else image.convert("L")
    grey.thumbnail((max_side, max_side))
    return np.asarray(grey, np.float32) / 255
