"""Reading still images."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError

PHOTOMETRIC, PLANAR = 262, 284  # TIFF's tags for what 0 means, and for whether each colour is stored by itself
MIN_IS_WHITE, SEPARATE_PLANES = 0, 2
FEWEST_LEVELS = 64  # of 256; an image that has fewer in its upper bytes needs the lower ones

_BYTE_ORDER = re.compile(r"(?<=;16)[BLN]")  # in Pillow's name for a layout of 16-bit samples, such as RGB;16B
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


@contextmanager
def opened(path: str) -> Iterator[Any]:
    """Yield the image, of which only the header has been read."""
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(path) as stored:
            yield stored
    except UnidentifiedImageError as error:
        raise XbowError("no image in a known format. Save it as PNG or JPEG") from error
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise XbowError(f"no readable image ({error}). Save it again as PNG or JPEG") from error


def read_image(path: str) -> Any:
    """Return the image as a viewer shows it, upright and on white. More than 8 bits are stretched from 0 to 255."""
    from PIL import Image, ImageOps

    with opened(path) as stored:
        tags = dict(getattr(stored, "tag_v2", {}))
        is_deep = any(_BYTE_ORDER.search(str(tile.args)) or tile.args == ("RGB", 65535) for tile in stored.tile)
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image, np.float32)
        return Image.fromarray(_stretched(-values if tags.get(PHOTOMETRIC) == MIN_IS_WHITE else values))
    if is_deep and image.mode in ("RGB", "RGBA"):
        pixels = np.array(image)
        pixels[..., :3] = _stretched(_deep_colours(path, pixels[..., :3], tags)).round()
        image = Image.fromarray(pixels)
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _stretched(values: Floats) -> Floats:
    """A camera may use any part of the range of its samples."""
    if not np.isfinite(values).all():
        raise XbowError("some of its pixels are no finite numbers. Fill them in")
    return (values - values.min()) / (np.ptp(values) or 1) * 255


def _deep_colours(path: str, upper: Any, tags: dict[int, Any]) -> Floats:
    """Pillow keeps the upper byte of a 16-bit colour. Told that the byte order is the other one, it keeps the lower."""
    from PIL import ImageOps

    with opened(path) as stored:
        [first, *_] = stored.tile
        is_planar = tags.get(PLANAR) == SEPARATE_PLANES and first.codec_name == "libtiff"
        if not (is_planar or first.codec_name.startswith("ppm") or first.args == "LA;16B"):
            stored.tile = [tile._replace(args=_in_other_order(tile.args)) for tile in stored.tile]
            return upper * np.float32(256) + np.asarray(ImageOps.exif_transpose(stored))[..., :3]
    if upper.max() < FEWEST_LEVELS:
        raise XbowError("only the upper 8 of its 16 bits can be read, which are nearly black. Save it as an RGB PNG")
    return upper.astype(np.float32)


def _in_other_order(layout: Any) -> Any:
    if isinstance(layout, tuple):
        return (_in_other_order(layout[0]), *layout[1:])
    return _BYTE_ORDER.sub(lambda order: _OTHER_ORDER[order[0]], layout)
