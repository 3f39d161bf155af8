"""The interface of extractors: one for files that are a bag each, and one for texts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from xbow.core.arrays import Floats, Ints, digest
from xbow.core.frames import Frames
from xbow.core.intake import Extraction
from xbow.core.options import parameters
from xbow.engine.blocks import KeptBlocks
from xbow.extract.options import KINDS, OF_MEDIA, PRETRAINED, ExtractOptions, kind_of

DIGESTED_BYTES = 1 << 20


class Header(NamedTuple):
    """What is known of a file before it is decoded."""

    start: float = 0.0  # seconds into the file: a video's sound or pictures may start late
    end: float = 0.0
    bandwidth: int | None = None  # of the sound that the extractor gets, in Hz
    content: str = ""  # with a cache, the digest of its bytes
    stamp: int = 0  # and when they were last changed

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Extracted(NamedTuple):
    features: Floats  # (n_frames, n_features), float32
    times: Floats  # in seconds; 0 for an image
    places: Floats | None = None  # (n_frames, 2): where in its picture each frame is, as x and y from 0 to 1


class BaseExtractor:
    medium: str  # audio, image or text
    headings: Sequence[str]  # of the features

    def __init__(self, options: ExtractOptions) -> None:
        self.options = options
        self.name = os.fspath(options.features or "")
        self.settled: dict[str, Any] = {}  # what the options left open, and which revision of a model this is

    @property
    def extraction(self) -> Extraction:
        """All that shapes the frames, as it is stored with them and with a codebook."""
        shaping = {name: getattr(self.options, name) for name in kind_of(self.name).options}
        plain = {name: getattr(value, "item", lambda value=value: value)() for name, value in shaping.items()}
        plain = {name: value for name, value in plain.items() if value != "float32"}  # what all older recipes mean
        return {"features": self.name, **plain, **self.settled, "medium": self.medium}

    def __reduce__(self) -> tuple[Callable[..., "BaseExtractor"], tuple[Any, ...]]:
        """A worker gets the options, and loads the extractor once for itself."""
        options = {name: getattr(self.options, name) for name, _, _ in parameters(ExtractOptions)}
        options["features"] = _from_any_folder(self.name)
        options["cache"] = self.options.cache and os.path.abspath(self.options.cache)
        return _load_once, (tuple(options.items()), self.settled.get("revision"))


class FileExtractor(BaseExtractor, ABC):
    """An XbowError of its methods says what is wrong with "it", the file, and what to do."""

    holds_gil = False  # it runs in processes, since threads would not help

    @abstractmethod
    def header(self, path: str) -> Header:
        """Check a file as far as that is quick. All files are checked before the first is extracted."""

    def pieces(self, path: str, header: Header) -> Iterable[Any]:
        """Cut a file that is too long for memory into pieces, which only `frames` needs to understand."""
        return [None]

    @abstractmethod
    def frames(self, path: str, header: Header, piece: Any) -> Extracted:
        """Return the frames of a piece."""


class TextJob(NamedTuple):
    block: Frames
    rows: Ints  # the block's row that each frame is from
    make_features: Callable[[], Floats]  # any worker can run it


class TextExtractor(BaseExtractor, ABC):
    medium = "text"

    @abstractmethod
    def jobs(self, texts: KeptBlocks) -> Iterator[TextJob]:
        """Cut the work on the texts into jobs, in the order of their frames."""


def load_extractor(options: ExtractOptions, revision: str | None = None) -> FileExtractor | TextExtractor:
    """`revision` is that of a pretrained model that a codebook was learned with."""
    module = import_module(f"{__package__}.{kind_of(os.fspath(options.features or '')).module}")
    load = partial(module.load, options, revision)
    extractor = import_module(f"{__package__}.cache").Cached(options, revision, load) if options.cache else load()
    options.refuse_changes([name for name, medium in OF_MEDIA.items() if medium != extractor.medium])
    return extractor


def digest_of_files(paths: Sequence[str]) -> str:
    """Tell one model or set of vectors from another without reading gigabytes."""
    starts = []
    for path in paths:
        with open(path, "rb") as file:
            starts.append((os.path.getsize(path), file.read(DIGESTED_BYTES)))
    return digest(starts)


def _from_any_folder(features: str) -> str:
    """Make the path of a model or of word vectors absolute."""
    path = os.path.expanduser(features.removeprefix(PRETRAINED))
    if features in KINDS or not os.path.exists(path):
        return features
    return PRETRAINED * features.startswith(PRETRAINED) + str(Path(path).absolute())


@lru_cache(2)
def _load_once(options: tuple[tuple[str, Any], ...], revision: str | None) -> BaseExtractor:
    return load_extractor(ExtractOptions(**dict(options)), revision)
