"""The table of extractors. Each is a file of this package with a function `load`, from the options to the extractor."""

import os
from collections.abc import Collection
from typing import Literal, NamedTuple

from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.options import names_of, option, parameters, with_options
from xbow.core.settings import TokenOptions
from xbow.io.paths import ending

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
OF_MODELS = Kind("pretrained", ("layer", "precision"))
OF_WORD_VECTORS = Kind("word_vectors", ("stop_chars",))
OF_MEDIA = {"bandwidth": "audio", "frame_rate": "image"}  # the options of all extractors of a medium


def kind_of(features: str) -> Kind:
    return OF_MODELS if features.startswith(PRETRAINED) else KINDS.get(features, OF_WORD_VECTORS)


def is_video(path: str) -> bool:
    return ending(path) in ENDINGS["video"]


@with_options
class ExtractOptions(TokenOptions):
    # fmt: off
    features: str | os.PathLike[str] | None = option(
        None, "-features", "Extraction", "Make the frames from recordings, images, videos or texts: by "
        f"{', '.join(KINDS)}, a pretrained model as hf:NAME or hf:FOLDER, or a file of word vectors.", "KIND")
    layer: int | None = option(
        None, "-layer", "Extraction", "The pretrained model's layer, from 1; 0 is its input. Without it, the middle "
        "one for speech and the last for images and text.", "N", int, low=0)
    device: str | None = option(
        None, "-device", "Extraction", "Where torch runs the model, such as cpu or cuda:1. Without it, on a GPU if "
        "there is one.", "NAME")
    precision: Literal["float32", "bfloat16"] = option(
        "float32", "-precision", "Extraction", "The numbers that the model runs in: float32, or bfloat16, which is "
        "faster where the processor has it.", "TYPE", choices=("float32", "bfloat16"))
    cache: str | os.PathLike[str] | None = option(
        None, "-cache", "Extraction", "Keep each file's frames in this folder, and take them from there when they are "
        "needed again.", "FOLDER")
    label_from_folder: bool = option(False, "-labelFromFolder", "Extraction", "Label each file with its folder's name.")
    skip_unusable: bool = option(
        False, "-skipUnusable", "Extraction", "Leave out, with a warning, each recording or image that is unreadable, "
        "too small or without interest points. Without it, such a file is an error.")
    sample_rate: int = option(
        16000, "-sampleRate", "Extraction", "For openSMILE, resample to this rate, so that all files compare.", "HZ",
        int, low=8000, high=192000)
    bandwidth: int | None = option(
        None, "-bandwidth", "Extraction", "Remove the sound above this frequency, so that all files compare. A file "
        "that is sampled at 8,000 Hz has a bandwidth of 4000.", "HZ", int, low=500, high=96000)
    frame_rate: float = option(
        5.0, "-frameRate", "Extraction", "Take this many pictures from each second of a video.", "N", float, low=0.001,
        high=1000)
    max_side: int = option(
        640, "-maxSide", "Extraction", "For daisy and sift, shrink larger images to this width or height.", "PIXELS",
        int, low=16, high=1 << 16)
    step: int = option(
        8, "-step", "Extraction", "For daisy, the spacing of the grid.", "PIXELS", int, low=1, high=1 << 16)
    radius: int = option(
        15, "-radius", "Extraction", "For daisy, the radius that a frame describes.", "PIXELS", int, low=3,
        high=1 << 16)
    root: bool = option(
        False, "-root", "Extraction", "For daisy and sift, scale each descriptor to sum 1 and take its square roots, "
        "so that a few strong edges count for less.")
    position: float = option(
        0.0, "-position", "Extraction", "For daisy and sift, add the frame's place as two features, from 0 to W across "
        "the image, so that words also say where. 0 adds none.", "W", float, low=0, high=1e6)
    # fmt: on

    def check(self) -> None:
        """Refuse features that do not exist, and options that these features would ignore."""
        super().check()
        if self.features is None:
            return
        kind = kind_of(features := os.fspath(self.features))
        if kind is OF_WORD_VECTORS and (os.path.isdir(features) or not os.path.exists(features)):
            raise XbowError(
                f"{flag('-features')} takes one of {', '.join(KINDS)}, hf:NAME, hf:FOLDER or a file of word vectors; "
                f"found {shown(features)}, which is none of them."
            )
        for_all = ("features", "label_from_folder", "skip_unusable", "stop_chars", "cache")
        applicable = {*for_all, *OF_MEDIA, *kind.options, *(["device"] if kind is OF_MODELS else [])}
        self.refuse_changes(names_of(ExtractOptions) - applicable)

    def refuse_changes(self, without_effect: Collection[str]) -> None:
        for name, declared, _ in parameters(ExtractOptions):
            if name in without_effect and self.changes(name):
                raise XbowError(
                    f"{flag(declared.flag)} has no effect with {advice('-features', self.features)}. Leave it out."
                )


@with_options
class CbowOptions(TokenOptions):
    # fmt: off
    dimensions: int = option(100, "-dimensions", "Training", "The length of a vector.", "N", int, low=1, high=10_000)
    context: int = option(
        8, "-context", "Training", "Predict a token from up to N tokens on each side.", "N", int, low=1, high=1000)
    rounds: int = option(10, "-rounds", "Training", "Passes over the text.", "N", int, low=1, high=100_000)
    min_count: int = option(5, "-minCount", "Training", "Keep tokens that occur at least N times.", "N", int, low=1)
    negative: int = option(
        5, "-negative", "Training", "Negative samples for each token; 0 uses hierarchical softmax instead.", "N", int,
        low=0, high=1000)
    rate: float = option(
        0.05, "-rate", "Training", "The learning rate at the start. It falls to 0.", "X", float, low=1e-6, high=1)
    subsample: float = option(
        1e-4, "-subsample", "Training", "Thin out tokens that make up more than this share of the text; 0 keeps all.",
        "SHARE", float, low=0, high=0.5)
    seed: int = option(
        10, "-seed", "Training", "Seed of the random draws. A run is repeatable with one thread only.", "N",
        int, low=0, high=(1 << 32) - 1)
    # fmt: on
