"""The input as a stream of blocks, and the one way to work on all of them."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from xbow.core.arrays import Floats, Mask
from xbow.core.frames import Frames, Roster
from xbow.core.progress import track
from xbow.core.record import record
from xbow.kernels.groups import Pile, join_rosters

T = TypeVar("T")

ROSTER_ROWS = 1_000_000  # up to this many names, the blocks' rosters are joined in one go


class Block(NamedTuple):
    frames: Frames
    findings: Any = None  # what reading them showed, for the corpus's auditor
    reread: Callable[[], Floats] | None = None  # returns their features again, as fast as a copy could be fetched


Part: TypeAlias = Callable[[], Block]  # produces a block, on whichever thread or worker calls it
Change: TypeAlias = Callable[[Frames], Frames]


class Receipt(NamedTuple):
    """What is known of a block that has been put away."""

    n_frames: int
    roster: Roster
    findings: Any


class Runner(Protocol):
    """Where the work is done: on threads, or on a cluster."""

    def results(self, work: Callable[..., T], parts: Iterable[Part], *arguments: Iterable[Any]) -> Iterator[T]:
        """Yield work(part, *its arguments) for each part, in order, working ahead in parallel."""

    def hold(self, parts: Iterable[Part], change: Change) -> Iterator[tuple[Part, Receipt]]:
        """Produce and change each block, and yield a part that has it at hand."""


class Auditor(Protocol):
    """Sees the findings of each block in order, and may stop the reading with an exception."""

    def see(self, findings: Any) -> None: ...

    def finish(self) -> None: ...


@record
class Corpus:
    """Blocks of frames in input order, which can be walked once."""

    _: KW_ONLY
    parts: Iterable[Part]
    runner: Runner
    auditor: Auditor | None = None
    n_parts: int | None = None  # about how many there are, for the progress bar

    def map(self, activity: str, work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        """Yield work(frames, *its arguments) for each block, in order, working ahead in parallel."""
        results = self.runner.results(partial(_run, work), self.parts, *arguments)
        return self._audited(activity, results)

    def keep(self, change: Change | None = None) -> "KeptCorpus":
        """Read and change each block once, and keep it for any number of walks."""
        parts, sizes = [], []
        rosters = Pile[Roster](lambda pile: join_rosters(pile)[0], len, ROSTER_ROWS)
        held = self.runner.hold(self.parts, change or same)
        for part, receipt in self._audited("reading", ((pair, pair[1].findings) for pair in held)):
            parts.append(part)
            sizes.append(receipt.n_frames)
            rosters.add(receipt.roster)
        return KeptCorpus(parts=parts, runner=self.runner, n_parts=len(parts), sizes=sizes, roster=rosters.total())

    def _audited(self, activity: str, results: Iterable[tuple[T, Any]]) -> Iterator[T]:
        for result, findings in track(results, activity, self.n_parts):
            if self.auditor:
                self.auditor.see(findings)
            yield result
        if self.auditor:
            self.auditor.finish()


@record
class KeptCorpus(Corpus):
    """Blocks that can be walked any number of times, and whose names and sizes are known."""

    _: KW_ONLY
    sizes: Sequence[int]  # each block's number of frames
    roster: Roster
    changes: tuple[Change, ...] = ()  # applied to each block on each walk

    def map(self, activity: str, work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        return super().map(activity, partial(_after_changes, self.changes, work), *arguments)

    def changed(self, change: Change) -> "KeptCorpus":
        """Return a view in which each block's values are changed. No copy is kept."""
        return replace(self, changes=(*self.changes, change))

    def filtered(self, is_kept: Callable[[Frames], Mask]) -> "KeptCorpus":
        """Return a view in which each block has only some of its frames."""
        sizes = list(self.map("selecting", partial(_count, is_kept)))
        return replace(self.changed(partial(_take, is_kept)), sizes=sizes)

    def keep(self, change: Change | None = None) -> "KeptCorpus":
        """Return a copy in which the changes have been made, for a view that will be walked often."""
        changes = (*self.changes, change) if change else self.changes
        if not changes:
            return self
        return replace(super().keep(partial(_after_changes, changes, same)), sizes=self.sizes)


@record
class Held:
    """A part whose block is in memory."""

    frames: Frames
    receipt: Receipt

    @classmethod
    def of(cls, change: Change, part: Part) -> "Held":
        frames, findings, _ = part()
        return cls(change(frames), Receipt(len(frames), frames.roster(), findings))

    def __call__(self) -> Block:
        return Block(self.frames)

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.frames)


def same(value: T) -> T:
    return value


def _run(work: Callable[..., T], part: Part, *arguments: Any) -> tuple[T, Any]:
    frames, findings, _ = part()
    return work(frames, *arguments), findings


def _count(is_kept: Callable[[Frames], Mask], frames: Frames) -> int:
    return int(is_kept(frames).sum())


def _take(is_kept: Callable[[Frames], Mask], frames: Frames) -> Frames:
    return frames.take(is_kept(frames))


def _after_changes(changes: Sequence[Change], work: Callable[..., T], frames: Frames, *arguments: Any) -> T:
    for change in changes:
        frames = change(frames)
    return work(frames, *arguments)
