"""One input as a stream of blocks of frames, and the one way to work on all of them."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.frames import Frames, RecordingIndex
from xbow.core.log import track
from xbow.kernels.groups import join_indexes

T = TypeVar("T")

JOINED_NAMES = 1_000_000  # the blocks' lists of recordings are joined whenever they have this many rows


class Block(NamedTuple):
    frames: Frames
    findings: Any = None  # what reading them showed, for the auditor
    reread: Callable[[], Floats] | None = None  # returns their features again, as fast as a copy could be fetched


Loader: TypeAlias = Callable[[], Block]  # produces a block, on whichever thread or worker calls it
Change: TypeAlias = Callable[[Frames], Any]


class Receipt(NamedTuple):
    """What is known of a block that has been put away."""

    n_frames: int
    recordings: RecordingIndex
    findings: Any


class Runner(Protocol):
    """Where the work is done: on threads, or on a cluster."""

    is_remote: bool

    def room(self) -> float:
        """Return the bytes that each of the jobs of `each` may hold."""

    def each(self, work: Callable[[Any], T], jobs: Iterable[Any]) -> Iterator[T]:
        """Yield work(job) for each job, in order. Each runs on one core, with all the kept blocks that it refers to."""

    def results(self, work: Callable[..., T], loaders: Iterable[Loader], *arguments: Iterable[Any]) -> Iterator[T]:
        """Yield work(loader, *its arguments) for each loader, in order, working ahead in parallel."""

    def hold(
        self, loaders: Iterable[Loader], change: Callable[..., Any], *arguments: Iterable[Any]
    ) -> Iterator[tuple[Loader, Receipt]]:
        """Produce and change each block, and yield a loader that has it at hand."""


class Auditor(Protocol):
    """Sees the findings of each block in order, and may refuse the input."""

    def see(self, findings: Any) -> None: ...

    def finish(self) -> None: ...


@dataclass(eq=False)
class Blocks:
    """Blocks of frames in input order, which can be walked once."""

    loaders: Iterable[Loader]
    runner: Runner
    auditor: Auditor | None = None
    n_blocks: int | None = None  # about how many there are, for the progress bar

    def map(self, activity: str, work: Callable[[Frames], T]) -> Iterator[T]:
        """Yield work(frames) for each block, in order, working ahead in parallel."""
        return self._audited(activity, self.runner.results(partial(_with_findings, work), self.loaders))

    def keep(self, change: Change | None = None) -> "KeptBlocks":
        """Read and change each block once, and keep it for any number of walks."""
        loaders = []
        sizes = []
        register = _Register()
        held = self.runner.hold(self.loaders, change or same)
        for loader, receipt in self._audited("reading", ((pair, pair[1].findings) for pair in held)):
            loaders.append(loader)
            sizes.append(receipt.n_frames)
            register.add(receipt.recordings)
        return KeptBlocks(loaders, self.runner, sizes, register.join(), register.ids, register.starts)

    def _audited(self, activity: str, results: Iterable[tuple[T, Any]]) -> Iterator[T]:
        for result, findings in track(results, activity, self.n_blocks):
            if self.auditor:
                self.auditor.see(findings)
            yield result
        if self.auditor:
            self.auditor.finish()


class _Register:
    """Numbers the recordings of all blocks in order of first appearance."""

    def __init__(self) -> None:
        self.joined: list[RecordingIndex] = []
        self.pending: list[RecordingIndex] = []
        self.n_pending = 0
        self.ids: list[Ints] = []
        self.starts: list[tuple[int, float]] = []

    def add(self, index: RecordingIndex) -> None:
        self.pending.append(index)
        self.n_pending += len(index)
        if self.n_pending > max([JOINED_NAMES, *map(len, self.joined)]):
            self.join()

    def join(self) -> RecordingIndex:
        whole, ids = join_indexes([*self.joined, *self.pending])
        position = sum(map(len, self.joined))
        for index in self.pending:
            own = ids[position : position + len(index)].astype(np.int32)
            self.ids.append(own)
            self.starts.append((int(own.min()), float(index.first_times[own.argmin()])) if len(own) else (0, -np.inf))
            position += len(index)
        self.joined = [whole]
        self.pending = []
        self.n_pending = 0
        return whole


@dataclass(eq=False)
class KeptBlocks:
    """Blocks that can be walked any number of times, and whose recordings and sizes are known."""

    loaders: Sequence[Loader]
    runner: Runner
    sizes: Sequence[int]  # each block's number of frames
    index: RecordingIndex  # of all blocks
    ids: Sequence[Ints]  # for each block, the row in that index of each of its names
    starts: Sequence[tuple[int, float]]  # for each block, its lowest id and the time of that recording's first frame
    changes: tuple[Change, ...] = ()  # applied to each block on each walk

    BY_BLOCK = ("loaders", "sizes", "ids", "starts")

    def map(
        self, activity: str, work: Callable[..., T], *arguments: Iterable[Any], numbers: Sequence[int] | None = None
    ) -> Iterator[T]:
        """Yield work(frames, *its arguments) for each block, or for these, in order, working ahead in parallel."""
        numbers = range(len(self.loaders)) if numbers is None else numbers
        loaders = [self.loaders[number] for number in numbers]
        ids = [self.ids[number] for number in numbers]
        results = self.runner.results(partial(_changed, self.changes, work), loaders, ids, numbers, *arguments)
        return iter(track(results, activity, len(loaders)))

    def as_kept(self) -> Iterator[Any]:
        """Yield what the change of `keep` has made of each block, if that is no frames."""
        return (block.frames for block in self.runner.results(_loaded, self.loaders))

    def changed(self, change: Change) -> "KeptBlocks":
        """Return a view in which each block's values are changed. No copy is kept."""
        return replace(self, changes=(*self.changes, change))

    def filtered(self, is_kept: Callable[[Frames], Mask]) -> "KeptBlocks":
        """Return a view in which each block has only some of its frames."""
        sizes = list(self.map("selecting", partial(_count, is_kept)))
        return replace(self.changed(partial(_take, is_kept)), sizes=sizes)

    def copied(self) -> "KeptBlocks":
        """Make the changes once and for all, for a view that will be walked often."""
        if not self.changes:
            return self
        held = self.runner.hold(self.loaders, partial(_after_changes, self.changes), self.ids, range(len(self.ids)))
        return replace(self, loaders=[loader for loader, _ in held], changes=())

    def joined(self, other: "KeptBlocks") -> "KeptBlocks":
        """Return these blocks and then the others, whose recordings are others whatever their names."""
        first = self.copied()
        second = other.copied()
        offset = len(self.index)
        index = RecordingIndex(
            self.index.origin,
            pl.concat([self.index.names, other.index.names], how="diagonal"),
            np.concatenate([self.index.first_times, other.index.first_times]),
            np.concatenate([self.index.last_times, other.index.last_times]),
        )
        return KeptBlocks(
            [*first.loaders, *second.loaders],
            self.runner,
            [*self.sizes, *other.sizes],
            index,
            [*self.ids, *(ids + offset for ids in other.ids)],
            [*self.starts, *((lowest + offset, time) for lowest, time in other.starts)],
        )


@dataclass(eq=False)
class Held:
    """A loader whose block is in memory."""

    frames: Frames
    receipt: Receipt

    @classmethod
    def of(cls, change: Callable[..., Any], loader: Loader, *arguments: Any) -> "Held":
        frames, findings, _ = loader()
        return cls(change(frames, *arguments), Receipt(len(frames), frames.index(), findings))

    def __call__(self) -> Block:
        return Block(self.frames)

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.frames)


def same(value: T) -> T:
    return value


def _loaded(loader: Loader) -> Block:
    return loader()


def _with_findings(work: Callable[[Frames], T], loader: Loader) -> tuple[T, Any]:
    frames, findings, _ = loader()
    return work(frames), findings


def _changed(
    changes: Sequence[Change], work: Callable[..., T], loader: Loader, ids: Ints, number: int, *arguments: Any
) -> T:
    return work(_after_changes(changes, loader().frames, ids, number), *arguments)


def _after_changes(changes: Sequence[Change], frames: Frames, ids: Ints, number: int) -> Frames:
    frames = replace(frames, ids=ids, number=number)
    for change in changes:
        frames = change(frames)
    return frames


def _count(is_kept: Callable[[Frames], Mask], frames: Frames) -> int:
    return int(is_kept(frames).sum())


def _take(is_kept: Callable[[Frames], Mask], frames: Frames) -> Frames:
    return frames.take(is_kept(frames))
