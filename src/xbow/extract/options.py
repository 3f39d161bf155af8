"""The options that say how frames are made from recordings, images and texts."""

import os
from collections.abc import Collection

from xbow.core.errors import XbowError, shown
from xbow.core.option import names_of, option, parameters, with_options
from xbow.core.settings import TokenOptions
from xbow.extract.kinds import KINDS, OF_MEDIA, OF_MODELS, OF_WORD_VECTORS, kind_of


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
                f"-features takes one of {', '.join(KINDS)}, hf:NAME, hf:FOLDER or a file of word vectors; found "
                f"{shown(features)}, which is none of them."
            )
        for_all = ("features", "label_from_folder", "skip_unusable", "stop_chars")
        applicable = {*for_all, *OF_MEDIA, *kind.options, *(["device"] if kind is OF_MODELS else [])}
        self.refuse_changes(names_of(ExtractOptions) - applicable)

    def refuse_changes(self, without_effect: Collection[str]) -> None:
        for name, declared, _ in parameters(ExtractOptions):
            if name in without_effect and self.changes(name):
                raise XbowError(f"{declared.flag} has no effect with `-features {self.features}`. Leave it out.")
