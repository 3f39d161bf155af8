"""Working on a corpus with this process's threads."""

import pickle
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.frames import Frames
from xbow.engine.blocks import Block, Held, Loader, Receipt, same
from xbow.kernels.parallel import imap, threads_at_hand

T = TypeVar("T")

KEEP_BYTES = 128 << 20
REREAD_AFTER = 0.5  # of KEEP_BYTES
SIDE_BY_SIDE_BYTES = 1 << 30  # for the jobs of all threads together


class ThreadRunner:
    is_remote = False

    def room(self) -> float:
        return SIDE_BY_SIDE_BYTES / threads_at_hand()

    def each(self, work: Callable[[Any], T], jobs: Iterable[Any]) -> Iterator[T]:
        return imap(work, jobs)

    def results(self, work: Callable[..., T], loaders: Iterable[Loader], *arguments: Iterable[Any]) -> Iterator[T]:
        return imap(work, loaders, *arguments)

    def hold(
        self, loaders: Iterable[Loader], change: Callable[..., Any], *arguments: Iterable[Any]
    ) -> Iterator[tuple[Loader, Receipt]]:
        """Hold KEEP_BYTES of the blocks in memory, and put the rest into a temporary file.

        Features that can be read again are not kept at all, but for the first few.
        """
        size = 0
        spill = None
        for block, held in imap(partial(_produce, change), loaders, *arguments):
            frames = held.frames
            is_unchanged = frames is block.frames
            reread = block.reread if is_unchanged and size > REREAD_AFTER * KEEP_BYTES else None
            if reread:
                frames = replace(frames, features=np.empty((len(frames), 0), np.float32))
            size += sys.getsizeof(frames)
            loader: Loader = partial(Block, frames)
            if size > KEEP_BYTES:
                spill = spill or _Spill()
                loader = spill.store(frames)
            yield partial(_completed, loader, reread) if reread else loader, held.receipt


def _produce(change: Callable[..., Any], loader: Loader, *arguments: Any) -> tuple[Block, Held]:
    block = loader()
    return block, Held.of(change, partial(same, block), *arguments)


def _completed(loader: Loader, reread: Callable[[], Floats]) -> Block:
    return Block(replace(loader().frames, features=reread()))


class _Spill:
    """A private file without a name, so that not even a killed run leaves it behind."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as its loaders
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)

    def store(self, frames: Frames) -> Loader:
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
