"""The input as a stream of blocks, and the one way to work on all of them."""

import pickle
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias, TypeVar

from xbow.core.frames import Frames
from xbow.core.progress import track
from xbow.kernels.parallel import imap

T = TypeVar("T")
Part: TypeAlias = Callable[[], Frames]  # produces a block, on whichever thread or worker calls it

KEEP_BYTES = 256 << 20


class Corpus:
    """Blocks of frames in input order. A corpus of files can be walked once, a kept one any number of times."""

    def __init__(self, parts: Iterable[Part], n_parts: int | None = None, sizes: list[int] | None = None) -> None:
        self.parts, self.n_parts = parts, n_parts
        self.sizes = sizes or []  # each block's number of frames, once the corpus is kept

    def map(self, activity: str, work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        """Yield work(block, *its arguments) for each block, in order, working ahead in parallel."""
        return iter(track(imap(partial(run, work), self.parts, *arguments), activity, self.n_parts))

    def keep(self, change: Callable[[Frames], Frames] | None = None) -> "Corpus":
        """Read and change each block once, holding KEEP_BYTES of them in memory and the rest in a temporary file."""
        if self.sizes and not change:
            return self
        parts: list[Part] = []
        sizes, size, spill = [], 0, None
        for block in self.map("reading", change or same):
            sizes.append(len(block))
            size += sys.getsizeof(block)
            if size <= KEEP_BYTES:
                parts.append(partial(same, block))
            else:
                spill = spill or _Spill()
                parts.append(spill.store(block))
        return Corpus(parts, len(parts), sizes)


def run(work: Callable[..., T], part: Part, *arguments: Any) -> T:
    return work(part(), *arguments)


def same(value: T) -> T:
    return value


class _Spill:
    """A private file without a name, so that not even a killed run leaves it behind."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as its parts
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)

    def store(self, block: Frames) -> Part:
        start = self.file.tell()
        try:
            pickle.dump(block, self.file, protocol=5)
            self.file.flush()
        except OSError as error:
            advice = "learning keeps large inputs there; point TMPDIR to a folder with more room"
            raise OSError(error.errno, f"{error.strerror} ({advice})", tempfile.gettempdir()) from error
        return partial(self.load, start)

    def load(self, start: int) -> Frames:
        with self.lock:
            self.file.seek(start)
            return pickle.load(self.file)
