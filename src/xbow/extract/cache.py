"""-cache: frames are kept in a folder, under their file's content and their recipe.

    FOLDER/RECIPE/about.json          what is known of the extractor without loading it
    FOLDER/RECIPE/FILE.json           a file's header
    FOLDER/RECIPE/FILE-pieces.json    the number of its pieces
    FOLDER/RECIPE/FILE.N.npz          the frames of its piece N

Each entry is written whole or not at all, and two runs would write the same, so nothing is locked.
"""

import hashlib
import json
import os
import threading
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xbow import __version__
from xbow.core.arrays import digest
from xbow.core.errors import XbowError, flag, import_extra
from xbow.extract.interface import Extracted, FileExtractor, Header, TextExtractor
from xbow.extract.options import OF_MEDIA, PRETRAINED, ExtractOptions, kind_of
from xbow.extract.pretrained import source_and_revision
from xbow.io.staging import single_output

ABOUT = ("medium", "headings", "settled", "holds_gil")
DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)  # such an entry is made again


class Piece(NamedTuple):
    number: int
    own: list[Any]  # the extractor's piece, unless the cache had the frames


class Cached(FileExtractor):
    """Stands for an extractor, which is loaded only when the cache lacks something."""

    def __init__(self, options: ExtractOptions, revision: str | None, load: Callable[[], Any]) -> None:
        super().__init__(options)
        self.load = load
        self.loaded: FileExtractor | TextExtractor | None = None
        self.lock = threading.Lock()
        shaping = [getattr(options, name) for name in (*kind_of(self.name).options, *OF_MEDIA)]
        key = digest([__version__, self._identity(revision), *map(str, shaping)])
        self.folder = Path(options.cache or "").absolute() / key
        vars(self).update(self._remembered("about", lambda: {name: getattr(self.inner, name) for name in ABOUT}))

    @property
    def inner(self) -> FileExtractor:
        with self.lock:
            self.loaded = self.loaded or self.load()
        if not isinstance(self.loaded, FileExtractor):
            raise XbowError(
                f"{flag('-cache')} is for recordings, images and videos. For texts, keep what xbow extract writes."
            )
        return self.loaded

    def header(self, path: str) -> Header:
        stamp = os.stat(path).st_mtime_ns
        content = _digest_of(path)
        name = content + "-checked" * self.options.skip_unusable  # the check then goes further
        stored = self._remembered(name, lambda: self.inner.header(path)._asdict())
        return Header(**stored)._replace(content=content, stamp=stamp)

    def pieces(self, path: str, header: Header) -> Iterator[Piece]:
        n_pieces = self._read(f"{header.content}-pieces")
        if n_pieces and all(self._entry(header, number).exists() for number in range(n_pieces)):
            yield from (Piece(number, []) for number in range(n_pieces))
            return
        number = 0
        for number, piece in enumerate(self.inner.pieces(path, header)):
            yield Piece(number, [piece])
        self._write(f"{header.content}-pieces", number + 1)

    def frames(self, path: str, header: Header, piece: Piece) -> Extracted:
        entry = self._entry(header, piece.number)
        with suppress(*DAMAGE), np.load(entry) as arrays:
            return Extracted(arrays["features"], arrays["times"], arrays.get("places"))
        [own] = piece.own or islice(self.inner.pieces(path, header), piece.number, piece.number + 1)
        extracted = self.inner.frames(path, header, own)
        if os.stat(path).st_mtime_ns == header.stamp:  # else these may be the frames of another content
            with single_output(entry) as file:
                np.savez(file, **{name: values for name, values in extracted._asdict().items() if values is not None})
        return extracted

    def _entry(self, header: Header, number: int) -> Path:
        return self.folder / f"{header.content}.{number}.npz"

    def _remembered(self, name: str, make: Callable[[], Any]) -> Any:
        if (value := self._read(name)) is None:
            self._write(name, value := make())
        return value

    def _read(self, name: str) -> Any:
        with suppress(*DAMAGE):
            return json.loads((self.folder / f"{name}.json").read_bytes())

    def _write(self, name: str, value: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with single_output(self.folder / f"{name}.json") as file:
            file.write(json.dumps(value).encode())

    def _identity(self, revision: str | None) -> object:
        """Tell one model from another without importing torch: by its files, or by its commit on the hub."""
        if not self.name.startswith(PRETRAINED):
            return self.name
        source, asked_revision = source_and_revision(self.name)
        if os.path.isdir(source):
            return [(path.name, _digest_of(path)) for path in sorted(Path(source).iterdir()) if path.is_file()]
        hub = import_extra("huggingface_hub", "neural")
        try:
            return source, Path(
                hub.hf_hub_download(source, "config.json", revision=revision or asked_revision)
            ).parent.name
        except Exception:  # loading it says why, in plain words
            return source, self.inner.settled["revision"]


def _digest_of(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
