"""What pretrained speech models share: a long recording is cut into overlapping pieces."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.extract import sound
from xbow.extract.interface import Extracted, FileExtractor
from xbow.extract.options import ExtractOptions
from xbow.extract.pretrained import Network

LONGEST = 30  # seconds that a model sees at once; Whisper has no positions beyond them
CONTEXT = 2  # seconds at a piece's cut ends that only inform the frames between them


class Piece(NamedTuple):
    """The frames from second `first` up to second `last` are wanted."""

    first: int
    last: int | None


class Speech(FileExtractor):
    medium = "audio"
    is_timed = True

    def __init__(self, options: ExtractOptions, network: Network, samples_a_frame: int) -> None:
        super().__init__(options)
        self.network, self.samples_a_frame = network, samples_a_frame
        self.preprocess = network.fetch(network.transformers.AutoFeatureExtractor)
        self.rate = self.preprocess.sampling_rate

    @abstractmethod
    def hidden(self, signal: Floats) -> Floats:
        """Return the frames of at most LONGEST seconds."""

    def pieces(self, path: str) -> list[Piece]:
        try:
            if (seconds := sound.duration(path)) > LONGEST:  # a file that is cut short must fail as a whole
                sound.read_sound(path, self.rate, start=int(seconds) - 1)
        except (XbowError, OSError):  # `frames` will say so, in its turn
            seconds = 0
        cuts = list(range(LONGEST - CONTEXT, math.ceil(seconds) - CONTEXT, LONGEST - 2 * CONTEXT))
        return list(map(Piece, [0, *cuts], [*cuts, None]))

    def frames(self, path: str, piece: Piece) -> Extracted:
        start, stop = max(piece.first - CONTEXT, 0), None if piece.last is None else piece.last + CONTEXT
        features = self.hidden(sound.read_sound(path, self.rate, start, stop)[: LONGEST * self.rate])
        times = start + np.arange(len(features)) * self.samples_a_frame / self.rate
        is_wanted = (times >= piece.first) & (times < (piece.last or np.inf))
        return Extracted(features[is_wanted], times[is_wanted])
