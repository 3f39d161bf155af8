"""Working on a corpus with this process's threads."""

import pickle
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from xbow.core.frames import Frames
from xbow.engine.corpus import Block, Change, Held, Part, Receipt, same
from xbow.kernels.parallel import imap

T = TypeVar("T")

KEEP_BYTES = 256 << 20


class ThreadRunner:
    def results(self, work: Callable[..., T], parts: Iterable[Part], *arguments: Iterable[Any]) -> Iterator[T]:
        return imap(work, parts, *arguments)

    def hold(self, parts: Iterable[Part], change: Change, *, are_cheap: bool) -> Iterator[tuple[Part, Receipt]]:
        """Hold KEEP_BYTES of the blocks in memory. The rest go to a temporary file, unless they are cheap to read."""
        size, spill = 0, None
        for part, held in imap(lambda part: (part, Held.of(change, part)), parts):
            size += sys.getsizeof(held)
            if size <= KEEP_BYTES:
                yield partial(same, held()), held.receipt
            elif are_cheap:
                yield part, held.receipt
            else:
                spill = spill or _Spill()
                yield spill.store(held.frames), held.receipt


class _Spill:
    """A private file without a name, so that not even a killed run leaves it behind."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as its parts
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)

    def store(self, frames: Frames) -> Part:
        start = self.file.tell()
        try:
            pickle.dump(frames, self.file, protocol=5)
            self.file.flush()
        except OSError as error:
            advice = "large inputs are kept there; point TMPDIR to a folder with more room"
            raise OSError(error.errno, f"{error.strerror} ({advice})", tempfile.gettempdir()) from error
        return partial(self.load, start)

    def load(self, start: int) -> Block:
        with self.lock:
            self.file.seek(start)
            return Block(pickle.load(self.file))
