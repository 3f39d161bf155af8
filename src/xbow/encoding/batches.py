"""The bags of all streams side by side, a batch at a time. On a cluster, the workers finish those of windows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

from xbow.core import log
from xbow.core.arrays import side_by_side
from xbow.encoding.pipeline import Pipeline, Tally
from xbow.encoding.step import Batch
from xbow.engine.shares import Streams, are_shared, by_shares
from xbow.kernels.parallel import slices

T = TypeVar("T")

BATCH_BYTES = 32 << 20  # for the sums of the bags that are made together
MOST_BAGS = 1 << 15  # in a batch; narrow bags take more room on their way than their sums do


def batches_of(
    pipelines: Mapping[str, Pipeline],
    streams: Streams,
    then: Callable[[Batch], T],
    *,
    sparse: bool = False,
    made: Mapping[str, Batch] = {},
) -> Iterator[T]:
    """Yield what `then` makes of each batch, and at the end the warnings. Some streams' bags may be `made` already."""
    streams = {name: streams[name] for name in pipelines}
    tallies: dict[str, Tally] = {name: Tally() for name in pipelines if name not in made}
    if made or not are_shared(streams) or any(pipeline.needs_neighbours for pipeline in pipelines.values()):
        yield from map(then, _here(pipelines, streams, tallies, sparse, made))
    else:
        work = partial(_of_share, pipelines, then, sparse)
        for results, own in by_shares(work, streams, len(_cuts(pipelines, streams))):
            yield from results
            for name, tally in tallies.items():
                tally.add(own[name])
        for name, tally in tallies.items():
            tally.counts = pipelines[name].counts(streams[name])  # shares overlap, and leave frames out
    for name, tally in tallies.items():
        with log.about(name):
            pipelines[name].report(streams[name], tally)


def _cuts(pipelines: Mapping[str, Pipeline], streams: Streams) -> list[slice]:
    n_bags = len(next(iter(streams.values())).ranges)
    bytes_a_bag = sum(pipeline.bytes_a_bag for pipeline in pipelines.values())
    return slices(n_bags, max(bytes_a_bag, BATCH_BYTES / MOST_BAGS), BATCH_BYTES)


def _here(
    pipelines: Mapping[str, Pipeline],
    streams: Streams,
    tallies: Mapping[str, Tally],
    sparse: bool,
    made: Mapping[str, Batch],
) -> Iterator[Batch]:
    cuts = _cuts(pipelines, streams)
    of_streams = [
        _cut(made[name], cuts)
        if name in made
        else within(partial(log.about, name), pipeline.transform(streams[name], cuts, tallies[name], sparse=sparse))
        for name, pipeline in pipelines.items()
    ]
    for pieces in zip(*of_streams, strict=True):
        yield Batch(side_by_side([piece.values for piece in pieces]), pieces[0].n_frames)


def _of_share(
    pipelines: Mapping[str, Pipeline], then: Callable[[Batch], T], sparse: bool, streams: Streams
) -> tuple[list[T], dict[str, Tally]]:
    tallies = {name: Tally() for name in pipelines}
    return list(map(then, _here(pipelines, streams, tallies, sparse, {}))), tallies


def _cut(bags: Batch, cuts: Sequence[slice]) -> Iterator[Batch]:
    return (Batch(bags.values[cut], bags.n_frames[cut]) for cut in cuts)


def within(context: Callable[[], AbstractContextManager[None]], batches: Iterator[T]) -> Iterator[T]:
    """Let a context apply to the messages of this generator, and to none of its caller's."""
    while True:
        with context():
            batch = next(batches, None)
        if batch is None:
            return
        yield batch
