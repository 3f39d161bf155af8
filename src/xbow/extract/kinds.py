"""The table of extractors. Each is a file of this package with a function `load`, from the options to the extractor."""

from typing import NamedTuple

from xbow.formats.paths import ending

PRETRAINED = "hf:"
# The files that a folder is searched for. heic cannot be read, and is listed to be reported.
ENDINGS = {
    "audio": (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".sph", ".m4a", ".aac", ".wma", ".amr"),
    "image": (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".pgm", ".ppm", ".heic"),
    "video": (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".flv", ".wmv", ".mpg", ".mpeg", ".mts", ".3gp"),
}


class Kind(NamedTuple):
    module: str
    options: tuple[str, ...]  # those that shape its frames


_OF_IMAGES = ("max_side", "root", "position")
KINDS = {
    "compare": Kind("smile", ("sample_rate",)),
    "egemaps": Kind("smile", ("sample_rate",)),
    "mfcc": Kind("smile", ("sample_rate",)),
    "daisy": Kind("daisy", (*_OF_IMAGES, "step", "radius")),
    "sift": Kind("sift", _OF_IMAGES),
}
OF_MODELS = Kind("pretrained", ("layer",))
OF_WORD_VECTORS = Kind("word_vectors", ("stop_chars",))
OF_MEDIA = {"bandwidth": "audio", "frame_rate": "image"}  # the options of all extractors of a medium


def kind_of(features: str) -> Kind:
    return OF_MODELS if features.startswith(PRETRAINED) else KINDS.get(features, OF_WORD_VECTORS)


def is_video(path: str) -> bool:
    return ending(path) in ENDINGS["video"]
