"""The options that `xbow extract` and `xbow embed` share with their Python classes."""

import os
from dataclasses import dataclass

from xbow.core.errors import XbowError, shown
from xbow.core.option import check_options, option, options_of
from xbow.core.settings import Settings

AUDIO = ("compare", "egemaps", "mfcc")
IMAGES = ("daisy", "sift")
KINDS = (*AUDIO, *IMAGES)


@dataclass(kw_only=True)
class TextSettings:
    # fmt: off
    attributes: str | None = option(
        None, "-attributes", "Text", "One letter for each column of a table: n name, t time, c label, r ignored, "
        "0 text. Without it, the headings and the content decide.", "LETTERS")
    stop_chars: str = option(
        Settings.stop_chars, "-stopChar", "Text", "Characters to remove from the text. Give embed and extract the "
        "same.", "CHARS")
    # fmt: on


@dataclass(kw_only=True)
class ExtractSettings(TextSettings):
    # fmt: off
    features: str | os.PathLike[str] = option(
        "", "-features", "Frames", f"For recordings: {', '.join(AUDIO)}. For images: {', '.join(IMAGES)}. For texts: "
        "a file of word vectors.", "KIND", required=True)
    label_from_folder: bool = option(False, "-labelFromFolder", "Frames", "Label each file with its folder's name.")
    skip_unusable: bool = option(
        False, "-skipUnusable", "Frames", "Leave out, with a warning, each recording or image that is unreadable, too "
        "small or without interest points. Without it, such a file is an error.")
    sample_rate: int = option(
        16000, "-sampleRate", "Recordings", "Resample to this rate, so that the features of all files compare.", "HZ",
        int, low=8000, high=192000)
    max_side: int = option(
        640, "-maxSide", "Images", "Shrink larger images to this width or height.", "PIXELS", int, low=16, high=1 << 16)
    step: int = option(8, "-step", "Images", "For daisy, the spacing of the grid.", "PIXELS", int, low=1, high=1 << 16)
    radius: int = option(
        15, "-radius", "Images", "For daisy, the radius that a frame describes.", "PIXELS", int, low=3, high=1 << 16)
    root: bool = option(
        False, "-root", "Images", "Scale each descriptor to sum 1 and take its square roots, so that a few strong "
        "edges count for less.")
    position: float = option(
        0.0, "-position", "Images", "Add the frame's place as two features, from 0 to W across the image, so that "
        "words also say where. 0 adds none.", "W", float, low=0, high=1e6)
    # fmt: on

    def check(self) -> None:
        """Refuse values out of range, and options that these features would ignore."""
        check_options(self)
        if not isinstance(self.features, str | os.PathLike):
            raise XbowError("features takes a kind of features or a path. Save word vectors to a file first.")
        features = os.fspath(self.features)
        if features not in KINDS and (os.path.isdir(features) or not os.path.exists(features)):
            raise XbowError(
                f"-features takes one of {', '.join(KINDS)}, or a file of word vectors; found {shown(features)}, "
                "which is neither."
            )
        applies = {
            "attributes": features not in KINDS,
            "stop_chars": features not in KINDS,
            "skip_unusable": features in KINDS,
            "sample_rate": features in AUDIO,
            **dict.fromkeys(("max_side", "root", "position"), features in IMAGES),
            "step": features == "daisy",
            "radius": features == "daisy",
        }
        for name, declared, default in options_of(self):
            if not applies.get(name, True) and getattr(self, name) != default:
                raise XbowError(f"{declared.flag} has no effect with -features {features}. Leave it out.")


@dataclass(kw_only=True)
class CbowSettings(TextSettings):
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
        Settings.seed, "-seed", "Training", "Seed of the random draws. A run is repeatable with -threads 1 only.", "N",
        int, low=0, high=(1 << 32) - 1)
    # fmt: on
