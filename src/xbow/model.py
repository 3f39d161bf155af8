"""A model is a list of steps for each stream. Every command and class makes its bags by this fit and this transform:

corpus = inputs.read()
model = fit(corpus, settings)
write(model.transform(corpus))
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import IO

import numpy as np
import polars as pl

from xbow.codebooks.learning import classes_of
from xbow.core.arrays import Matrix
from xbow.core.bags import BagBatches, collected, label_columns
from xbow.core.errors import XbowError, counted, flag
from xbow.core.labels import LabelColumn
from xbow.core.layout import TEXT, Layout
from xbow.core.log import about, muted
from xbow.core.options import as_list
from xbow.core.settings import Settings
from xbow.encoding.batches import batches_of, within
from xbow.encoding.file import fingerprint, write_codebook
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.predictor import Predictor
from xbow.encoding.pyramid import Pyramid
from xbow.encoding.step import BagStep, Batch, Encoding, FrameStep, Part, Training, steps_of
from xbow.encoding.terms import Terms
from xbow.encoding.tfidf import TfIdf
from xbow.encoding.words import fewest_columns, fit_numeric, has_words
from xbow.engine.blocks import same
from xbow.engine.corpus import Corpus, Stream
from xbow.io.staging import single_output
from xbow.recipe import sized

HELD_BYTES = 256 << 20  # of bags that are held for the steps to learn from
MOST_STORED_CLASSES = 1000  # more are ids


@dataclass(eq=False, repr=False)
class Model:
    """All that has been learned, as `bag` and `score` return it. It goes wherever the path of a codebook does.

    Examples
    --------
    >>> import xbow
    >>> model = xbow.bag("examples/llds.arff", size=8).model
    >>> xbow.bag("examples/test.csv", codebook=model)
    <Bags: 6 by 8>
    >>> model.save("book")
    """

    streams: Mapping[str, Pipeline]  # in the order of their columns
    labels: tuple[LabelColumn, ...] = ()  # of the training set, with their classes
    predictor: Predictor | None = None

    @property
    def n_columns(self) -> int:
        """The width of its bags."""
        return sum(pipeline.n_columns for pipeline in self.streams.values())

    @property
    def parts(self) -> list[Part]:
        parts = []
        start = 0
        for pipeline in self.streams.values():
            parts += [Part(slice(start + own.start, start + own.stop), encoding) for own, encoding in pipeline.parts]
            start += pipeline.n_columns
        return parts

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the codebook file, as the command's -B does."""
        with single_output(path) as file:
            self.write(file)

    def write(self, file: IO[bytes]) -> None:
        write_codebook(file, (self.streams, self.labels, self.predictor))

    def transform(self, corpus: Corpus, *, sparse: bool = False, made: Mapping[str, Batch] = {}) -> BagBatches:
        # Returns the listed bags, which are made batch by batch as they are drawn.
        corpus = corpus.listed()
        batches = batches_of(self.streams, corpus.streams, attrgetter("values"), sparse=sparse, made=made)
        return BagBatches(
            corpus.index, self.n_columns, batches, corpus.labels, self.meanings(), fingerprint(self.streams)
        )

    def meanings(self) -> pl.Series:
        return pl.concat([(f"{name}/" if name else "") + own.meanings() for name, own in self.streams.items()])

    def __repr__(self) -> str:
        return f"<Model: {counted(self.n_columns, 'column')}{', predicts' * bool(self.predictor)}>"


def fit(corpus: Corpus, settings: Mapping[str, Settings]) -> Model:
    return fit_transform(corpus, settings)[0]


def fit_transform(
    corpus: Corpus, settings: Mapping[str, Settings], *, sparse: bool = False
) -> tuple[Model, BagBatches]:
    """Return the model and the corpus's bags. Those that a step has learned from are not made again."""
    settings = sized(corpus, settings)
    return fit_bag_steps(fit_encodings(corpus, settings), corpus, settings, sparse=sparse)


def fit_encodings(corpus: Corpus, settings: Mapping[str, Settings]) -> Model:
    """Learn the steps on frames and then the encodings, each stream by itself."""
    pipelines = {}
    for name, stream in corpus.streams.items():
        with about(name):
            if stream.groups and not sum(stream.blocks.sizes):
                raise XbowError(
                    f"No frame is left to learn from. If a column is often empty, leave it out with {flag('-ignore')}."
                )
            pipeline = Pipeline(stream.intake)
            for kind in steps_of(FrameStep):
                if stream.groups and kind.is_wanted(settings[name]):
                    pipeline.frame_steps += (kind.fit(pipeline.prepared(stream), settings[name]),)
            pipeline.encodings = tuple(_fit_encodings(stream, pipeline.prepared(stream), corpus, settings[name]))
            pipeline.pyramid = Pyramid.of(stream, settings[name]) if pipeline.word_encodings else None
            pipelines[name] = pipeline
    return Model(pipelines, _with_classes(corpus))


def _fit_encodings(raw: Stream, stream: Stream, corpus: Corpus, settings: Settings) -> Iterator[Encoding]:
    if TEXT in stream.intake.layout.roles:
        yield (TfIdf if settings.tfidf else Terms).fit(raw, settings)
    classes = classes_of(corpus.index) if settings.supervised and stream.groups else None
    for number in stream.groups:
        yield from fit_numeric(raw, stream, number, settings.recipe(number), classes)


def fit_bag_steps(
    model: Model, corpus: Corpus, settings: Mapping[str, Settings], *, sparse: bool = False, holds_bags: bool = True
) -> tuple[Model, BagBatches]:
    """Add the steps on bags. They learn from all of a stream's own bags, also from those without a label.

    Unless the caller `holds_bags` anyway, many bags are made once more for each step that learns, and are never held.
    """
    pipelines = {}
    made = {}
    for name, pipeline in model.streams.items():
        stream = corpus.streams[name]
        kinds = [kind for kind in steps_of(BagStep) if kind.is_wanted(settings[name])]
        are_few = len(stream.ranges) * pipeline.bytes_a_bag <= HELD_BYTES
        is_held = any(kind.learns for kind in kinds) and (holds_bags or are_few)
        pipeline = replace(pipeline, bag_steps=())
        with about(name):
            held = _all_bags(pipeline, stream, sparse) if is_held else None
            for kind in kinds:
                batches = _own_bags([held] if held else within(muted, _batches(pipeline, stream, sparse)), stream)
                pipeline.bag_steps += (kind.fit(Training(batches, pipeline.parts), settings[name]),)
                held = held and held._replace(values=pipeline.bag_steps[-1].transform(*held))
        pipelines[name] = pipeline
        if held:
            made[name] = _rows(held, corpus.is_listed)
    model = replace(model, streams=pipelines)
    bags = model.transform(corpus, sparse=sparse, made=made)
    return model, replace(bags, is_fitted_to_labels=any(own.supervised for own in settings.values()))


def check_settings(layout: Layout, settings: Settings) -> int:
    """Refuse codebooks that cannot be built. Return the fewest numeric columns that the bags can have."""
    if settings.changes("pyramid") and not (settings.auto or any(map(has_words, map(settings.recipe, layout.groups)))):
        raise XbowError(f"{flag('-pyramid')} adds up numeric words in cells, and these bags have none. Leave it out.")
    widths = {number: min(len(group), settings.pca or len(group)) for number, group in layout.groups.items()}
    n_cells = 1 + sum(set(as_list(settings.pyramid)) - {1})
    return n_cells * sum(fewest_columns(settings.recipe(number), width) for number, width in widths.items())


def _batches(pipeline: Pipeline, stream: Stream, sparse: bool) -> Iterator[Batch]:
    return batches_of({"": pipeline}, {"": stream}, same, sparse=sparse)


def _all_bags(pipeline: Pipeline, stream: Stream, sparse: bool) -> Batch:
    n_frames: list[np.ndarray] = []

    def all_values() -> Iterator[Matrix]:
        for values, counts in _batches(pipeline, stream, sparse):
            n_frames.append(counts)
            yield values

    return Batch(collected(all_values(), len(stream.ranges)), np.concatenate(n_frames))


def _own_bags(batches: Iterable[Batch], stream: Stream) -> Iterator[Batch]:
    start = 0
    for batch in batches:
        is_own = stream.ranges.is_own[start : start + len(batch.n_frames)]
        start += len(is_own)
        if is_own.any():
            yield _rows(batch, is_own)


def _rows(batch: Batch, is_wanted: np.ndarray) -> Batch:
    return batch if is_wanted.all() else Batch(batch.values[np.flatnonzero(is_wanted)], batch.n_frames[is_wanted])


def _with_classes(corpus: Corpus) -> tuple[LabelColumn, ...]:
    cells = (corpus.index[column].drop_nulls() for column in label_columns(corpus.index))
    labels = tuple(map(LabelColumn.with_classes, corpus.labels, cells))
    return labels if all(len(label.classes or ()) <= MOST_STORED_CLASSES for label in labels) else ()
