"""What pretrained speech models share: a long recording is cut into overlapping pieces."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Floats
from xbow.extract.interface import Extracted, FileExtractor, Header
from xbow.extract.options import ExtractOptions
from xbow.extract.pretrained import Network
from xbow.extract.sound import Sound, blocks, mono, read_header

LONGEST = 30  # seconds that a model sees at once; Whisper has no positions beyond them
CONTEXT = 2  # seconds at a piece's cut ends that only inform the frames between them
HOP = LONGEST - 2 * CONTEXT


class Piece(NamedTuple):
    signal: Floats  # as the model takes it
    start: int  # seconds into the recording
    is_last: bool


class Speech(FileExtractor):
    medium = "audio"

    def __init__(self, options: ExtractOptions, network: Network, samples_a_frame: int) -> None:
        super().__init__(options)
        self.network = network
        self.samples_a_frame = samples_a_frame
        self.preprocess = network.fetch(network.transformers.AutoFeatureExtractor)
        self.rate = self.preprocess.sampling_rate

    @abstractmethod
    def hidden(self, signal: Floats) -> Floats:
        """Return the frames of at most LONGEST seconds."""

    def header(self, path: str) -> Header:
        header = read_header(path, self.rate, self.options.bandwidth)
        if self.options.skip_unusable and header.seconds > LONGEST:  # it cannot be left out after its first piece
            deque(blocks(path), maxlen=0)
        return header

    def pieces(self, path: str, header: Header) -> Iterable[Piece | None]:
        """A long recording is decoded here, once: compressed sound cannot be entered at an exact sample."""
        return self._cut(path, header) if header.seconds > LONGEST else [None]

    def frames(self, path: str, header: Header, piece: Piece | None) -> Extracted:
        parts = [self._frames(header, own) for own in ([piece] if piece else self._cut(path, header))]
        return Extracted(np.vstack([part.features for part in parts]), np.concatenate([part.times for part in parts]))

    def _frames(self, header: Header, piece: Piece) -> Extracted:
        features = self.hidden(piece.signal)
        times = np.arange(len(features)) * self.samples_a_frame / self.rate
        is_wanted = ((times >= CONTEXT) | (piece.start == 0)) & ((times < CONTEXT + HOP) | piece.is_last)
        return Extracted(features[is_wanted], header.start + piece.start + times[is_wanted])

    def _cut(self, path: str, header: Header) -> Iterator[Piece]:
        """Yield LONGEST seconds at every HOP, and then what is left."""
        prepared = partial(mono, rate=self.rate, bandwidth=header.bandwidth)
        held: list[Floats] = []
        n_held = start = 0
        for samples, rate in blocks(path):
            held.append(samples)
            n_held += len(samples)
            while n_held > LONGEST * rate:
                joined = np.concatenate(held) if len(held) > 1 else held[0]
                yield Piece(prepared(Sound(joined[: LONGEST * rate], rate)), start, is_last=False)
                held = [joined[HOP * rate :]]
                n_held -= HOP * rate
                start += HOP
        yield Piece(prepared(Sound(np.concatenate(held), rate)), start, is_last=True)
