"""Reading the pictures of videos."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.extract import containers
from xbow.extract.interface import Header

ROUNDING = 0.001  # seconds: Matroska has its time stamps to the millisecond


def read_header(path: str) -> Header:
    with containers.opened(path, "pictures") as (container, stream):
        return Header(*containers.span(container, stream))


def picture_times(header: Header, frame_rate: float) -> Floats:
    """Return a time for every step from the first picture to the end of the last.

    >>> picture_times(Header(start=1.0, end=2.5), 2).tolist()
    [1.0, 1.5, 2.0]
    """
    n_pictures = max(math.ceil((header.end - header.start - ROUNDING) * frame_rate), 1)
    return np.round(header.start + np.arange(n_pictures) / frame_rate, 9)


def pictures_at(path: str, times: Floats) -> Iterator[Any]:
    """Yield the picture that a player shows at each of these rising times."""
    with containers.opened(path, "pictures") as (container, stream):
        stamps = times + containers.origin(container) + ROUNDING
        frames = _frames_from(container, stream, stamps[0])
        shown = next(frames, None)
        coming = next(frames, None)
        if shown is None:
            raise XbowError("none of its pictures can be decoded. Save it as MP4")
        for stamp in stamps:
            while coming and coming.time <= stamp:
                shown = coming
                coming = next(frames, None)
            yield _as_shown(shown, stream.sample_aspect_ratio)


def _frames_from(container: Any, stream: Any, stamp: float) -> Iterator[Any]:
    """Decode from a key frame at or before this time stamp. In a file without an index, seeking may go too far."""
    lead = 0
    while stamp - lead > containers.origin(container) + 2 * ROUNDING:
        container.seek(int((stamp - lead) / stream.time_base), stream=stream)
        frames = container.decode(stream)
        first = next((frame for frame in frames if frame.key_frame), None)
        if first and first.time <= stamp:
            yield from chain([first], frames)
            return
        lead = 2 * lead + 1
    with containers.opened(container.name, "pictures") as (fresh, own):  # not every format can seek to its start
        yield from fresh.decode(own)


def _as_shown(frame: Any, pixel_width: Any) -> Any:
    """Return the picture with square pixels, and turned or mirrored as its display matrix says."""
    from PIL.Image import Transpose

    image = frame.to_image(width=round(frame.width * (pixel_width or 1)))
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return image
    (across, x_to_y), (y_to_x, down) = np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2]
    if abs(x_to_y) > abs(across):
        image = image.transpose(Transpose.TRANSPOSE)
        across = y_to_x
        down = x_to_y
    if across < 0:
        image = image.transpose(Transpose.FLIP_LEFT_RIGHT)
    return image.transpose(Transpose.FLIP_TOP_BOTTOM) if down < 0 else image
