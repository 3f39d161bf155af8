"""Images into frames, by scikit-image: DAISY (Tola et al., 2010) on a grid, SIFT (Lowe, 2004) at interest points."""

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, import_extra
from xbow.core.limits import check_memory
from xbow.extract.settings import ExtractSettings

PIXEL_BYTES = 1000  # DAISY describes every pixel before it picks the grid
SMALLEST_FOR_SIFT = 6  # pixels; below this there is no octave


class Images:
    # The last cannot be read. It is listed so that it is reported and not passed over.
    endings = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".pgm", ".ppm", ".heic")

    def __init__(self, settings: ExtractSettings) -> None:
        self.settings, self.skimage = settings, import_extra("skimage.feature", "image")

    def frames(self, path: str) -> pl.DataFrame:
        """Return a frame for each point: for DAISY row by row."""
        kind, grey = self.settings.features, read_grey(path, self.settings.max_side)
        smallest = 2 * self.settings.radius + 1 if kind == "daisy" else SMALLEST_FOR_SIFT
        if min(grey.shape) < smallest:
            size = f"{grey.shape[1]} by {grey.shape[0]}"
            raise XbowError(f"it has {size} pixels within -maxSide, and a frame needs {smallest} each way. Enlarge it")
        check_memory(PIXEL_BYTES * grey.size, "describing it", "Lower -maxSide")
        features, points = self._daisy(grey) if kind == "daisy" else self._sift(grey)
        if self.settings.root:
            features = np.sqrt(features / np.maximum(features.sum(axis=1, keepdims=True), np.float32(1e-30)))
        table = pl.DataFrame(features, [f"{kind}_{n}" for n in range(features.shape[1])], orient="row")
        if not self.settings.position:
            return table
        y, x = (points / grey.shape * self.settings.position).astype(np.float32).T
        return table.with_columns(x=x, y=y)

    def _daisy(self, grey: Floats) -> tuple[Floats, Ints]:
        """Return the descriptors, and the row and column of each."""
        step, radius = self.settings.step, self.settings.radius
        grid = self.skimage.daisy(grey, step=step, radius=radius)
        points = radius + step * np.indices(grid.shape[:2]).reshape(2, -1).T
        return grid.reshape(-1, grid.shape[2]).copy(), points  # a view would keep every pixel's descriptor alive

    def _sift(self, grey: Floats) -> tuple[Floats, Ints]:
        sift = self.skimage.SIFT()
        try:
            sift.detect_and_extract(grey)
        except RuntimeError as error:
            raise XbowError("it has no interest points. Use -features daisy") from error
        return sift.descriptors.astype(np.float32), sift.keypoints


def read_grey(path: str, max_side: int) -> Floats:
    """Return the image as a viewer shows it, upright and on white, in grey from 0 to 1."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError as error:
        raise XbowError("no image in a known format. Save it as PNG or JPEG") from error
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise XbowError(f"no readable image ({error}). Save it again as PNG or JPEG") from error
    if image.mode.startswith(("I", "F")):  # more than 8 bits, of which a camera may use any part
        values = np.asarray(image, np.float32)
        if not np.isfinite(values).all():
            raise XbowError("some of its pixels are no finite numbers. Fill them in")
        image = Image.fromarray((values - values.min()) / (np.ptp(values) or 1) * 255)
    else:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("L")
    image.thumbnail((max_side, max_side))
    return np.asarray(image, np.float32) / 255
