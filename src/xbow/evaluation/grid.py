"""Models at each point of a grid of sizes and assignments, which share their searches for the nearest words."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from xbow.core.bags import BagBatches
from xbow.core.settings import Settings
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.words import WordEncoding
from xbow.engine.corpus import Corpus, Stream
from xbow.model import Model, check_settings, fit_bag_steps, fit_encodings


class GridPoint(NamedTuple):
    size: int | None  # None stands for each codebook's own
    assignments: int | None
    model: Model
    bags: list[BagBatches]  # of each partition, the training one first. Draw them before the next point


def grid_points(
    partitions: Sequence[Corpus], settings: Mapping[str, Settings], sizes: Sequence[int], assignments: Sequence[int]
) -> Iterator[GridPoint]:
    """Learn from the first partition, with the same values for all codebooks."""
    train, *others = partitions
    for name, stream in train.streams.items():
        check_settings(
            stream.intake.layout, at_point(settings[name], max(sizes, default=0), max(assignments, default=0))
        )
    for size in _points(sizes):
        own = {name: at_point(given, size, max(assignments, default=0)) for name, given in settings.items()}
        widest = fit_encodings(train, own)
        for corpus in partitions if len(assignments) > 1 else ():
            _search_once(widest, corpus, assignments)
        for n_nearest in _points(assignments):
            streams = {name: _assigning(own, n_nearest, train.streams[name]) for name, own in widest.streams.items()}
            model, bags = fit_bag_steps(replace(widest, streams=streams), train, own)
            yield GridPoint(size, n_nearest, model, [bags, *map(model.transform, others)])
        for stream in (stream for corpus in partitions for stream in corpus.streams.values()):
            stream.searches.clear()


def _points(values: Sequence[int]) -> list[int | None]:
    return list(dict.fromkeys(values)) or [None]


def at_point(settings: Settings, size: int | None, n_nearest: int | None) -> Settings:
    return replace(settings, size=size or settings.size, assignments=n_nearest or settings.assignments)


def _search_once(model: Model, corpus: Corpus, assignments: Sequence[int]) -> None:
    for name, pipeline in model.streams.items():
        for encoding in pipeline.word_encodings:
            if not (encoding.codebook.mixture or encoding.codebook.tree):
                deque(encoding.search(pipeline.prepared(corpus.streams[name]), assignments), maxlen=0)


def _assigning(pipeline: Pipeline, n_nearest: int | None, train: Stream) -> Pipeline:
    if n_nearest is None:
        return pipeline
    prepared = pipeline.prepared(train)
    encodings = [
        own.with_assignments(n_nearest, prepared) if isinstance(own, WordEncoding) else own
        for own in pipeline.encodings
    ]
    return replace(pipeline, encodings=tuple(encodings))
