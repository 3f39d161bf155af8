"""What the extractors of images and videos share, and what DAISY and SIFT do."""

from abc import abstractmethod
from typing import Any

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, flag, import_extra
from xbow.core.limits import check_memory
from xbow.extract import images, video
from xbow.extract.interface import Extracted, FileExtractor, Header
from xbow.extract.options import ExtractOptions, is_video

PIECE_PICTURES = 32  # with DAISY, their frames take about 100 MB


class Pictures(FileExtractor):
    """Frames of an image, or of a video's pictures with their times. A piece is the times of some pictures."""

    medium = "image"

    @abstractmethod
    def features(self, image: Any) -> tuple[Floats, Floats]:
        """Return the frames of one picture, and the place of each as x and y from 0 to 1."""

    @abstractmethod
    def patch(self, image: Any, x: float, y: float) -> Any:
        """Return the part of a picture that the frame at this place describes."""

    def patch_at(self, path: str, time: float, x: float, y: float) -> Any:
        [image] = video.pictures_at(path, np.array([time])) if is_video(path) else [images.read_image(path)]
        return self.patch(image, x, y)

    def header(self, path: str) -> Header:
        if not is_video(path):
            with images.opened(path):
                return Header()
        header = video.read_header(path)
        times = video.picture_times(header, self.options.frame_rate)
        if self.options.skip_unusable and len(times) > PIECE_PICTURES:  # it cannot be left out after its first piece
            for picture in video.pictures_at(path, times[[0, -1]]):  # this decodes all between them
                self.features(picture)
        return header

    def pieces(self, path: str, header: Header) -> list[Any]:
        if not is_video(path):
            return [None]
        times = video.picture_times(header, self.options.frame_rate)
        return np.split(times, range(PIECE_PICTURES, len(times), PIECE_PICTURES))

    def frames(self, path: str, header: Header, piece: Floats | None) -> Extracted:
        if piece is None:
            features, places = self.features(images.read_image(path))
            return Extracted(features, np.zeros(len(features)), places)
        parts, all_places = zip(*map(self.features, video.pictures_at(path, piece)), strict=True)
        return Extracted(np.vstack(parts), piece.repeat([len(part) for part in parts]), np.vstack(all_places))


class Descriptors(Pictures):
    """A frame for each of some points of a grey image."""

    pixel_bytes = 1000  # about what describing an image takes

    def __init__(self, options: ExtractOptions, n_features: int, smallest_side: int) -> None:
        super().__init__(options)
        import_extra("PIL", "image")
        self.smallest_side = smallest_side
        self.headings = [f"{self.name}_{number}" for number in range(n_features)] + ["x", "y"] * bool(options.position)

    @abstractmethod
    def describe(self, grey: Floats) -> tuple[Floats, Ints]:
        """Return the descriptors, and the row and the column of each."""

    def patch(self, image: Any, x: float, y: float) -> Any:
        return around(image, x, y, self.options.radius * max(max(image.size) / self.options.max_side, 1))

    def features(self, image: Any) -> tuple[Floats, Floats]:
        grey = in_grey(image, self.options.max_side)
        if min(grey.shape) < self.smallest_side:
            size = f"{grey.shape[1]} by {grey.shape[0]}"
            raise XbowError(
                f"it has {size} pixels within {flag('-maxSide')}, and a frame needs {self.smallest_side} each way. "
                "Enlarge it"
            )
        check_memory(self.pixel_bytes * grey.size, "describing it", f"Lower {flag('-maxSide')}")
        features, points = self.describe(grey)
        if self.options.root:
            features = np.sqrt(features / np.maximum(features.sum(axis=1, keepdims=True), np.float32(1e-30)))
        places = (points / grey.shape)[:, ::-1]
        if self.options.position:
            features = np.column_stack([features, (places * self.options.position).astype(np.float32)])
        return features, places.astype(np.float32)


def around(image: Any, x: float, y: float, reach: float) -> Any:
    return image.crop(
        [x * image.width - reach, y * image.height - reach, x * image.width + reach, y * image.height + reach]
    )


def in_grey(image: Any, max_side: int) -> Floats:
    """Return the image in grey from 0 to 1."""
    grey = image if image.mode == "F" else image.convert("L")
    grey.thumbnail((max_side, max_side))
    return np.asarray(grey, np.float32) / 255
