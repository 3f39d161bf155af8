"""What a model holds in plain words, how an input uses its words and terms, and how far its frames lie from them."""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.cells import printable
from xbow.core.errors import XbowError, counted, for_command, shown, some
from xbow.core.frames import Frames
from xbow.core.intake import spelled
from xbow.core.layout import Positions
from xbow.encoding.pca import Pca
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.predictor import Predictor
from xbow.encoding.step import Encoding, NumericEncoding
from xbow.encoding.terms import Terms
from xbow.encoding.words import WordEncoding
from xbow.engine.corpus import Stream
from xbow.kernels.nearest import squared_distances
from xbow.model import Model


@dataclass(eq=False)
class TermUsage:
    terms: pl.Series
    counts: Ints
    n_found: int  # in the text, known or not

    def __add__(self, other: "TermUsage") -> "TermUsage":
        return TermUsage(self.terms, self.counts + other.counts, self.n_found + other.n_found)

    def most_used(self, n_terms: int) -> Ints:
        return np.argsort(-self.counts, kind="stable")[: min(n_terms, np.count_nonzero(self.counts))]

    def sentences(self) -> Iterator[str]:
        unknown = (self.n_found - self.counts.sum()) / max(self.n_found, 1)
        yield f"The input has {counted(self.n_found, 'term')}; {unknown:.1%} are not in the dictionary."
        yield f"Unused: {np.count_nonzero(self.counts == 0):,} of {counted(len(self.counts), 'term')}."
        if most := [f"{shown(self.terms[int(term)])} ({self.counts[term]:,})" for term in self.most_used(5)]:
            yield f"Most used: {some(most)}."


@dataclass(eq=False)
class WordUsage:
    """Each frame counts once, for the word that it is assigned to first."""

    counts: Ints
    error: float  # the summed squared distances of the frames from their words
    # Both are taken from the first word, which keeps the variance exact for features far from zero.
    sums: Floats
    squares: float

    def __add__(self, other: "WordUsage") -> "WordUsage":
        return WordUsage(*map(operator.add, vars(self).values(), vars(other).values()))

    def sentences(self) -> Iterator[str]:
        counts = self.counts
        n_frames = int(self.counts.sum())
        unused = np.flatnonzero(counts == 0)
        shares = counts[counts > 0] / n_frames
        yield (
            f"Of {counted(n_frames, 'frame')}, a word is nearest to between {counts.min():,} and {counts.max():,} "
            f"({shares.max():.1%}), with a median of {np.median(counts):,.0f}."
        )
        yield f"That is as even as {np.exp(-shares @ np.log(shares)):,.1f} equally used words (the perplexity)."
        yield f"Unused: {len(unused):,} of {counted(len(counts), 'word')}" + (
            f", numbered {some(unused.tolist())}." if len(unused) else "."
        )
        variance = self.squares - self.sums @ self.sums / n_frames
        share = f", or {self.error / variance:.1%} of the frames' variance" if variance > 1e-12 * self.squares else ""
        yield f"Quantisation error: a mean squared distance of {self.error / n_frames:.4g}{share}."


Usage = TermUsage | WordUsage


def measure_usage(stream: Stream, pipeline: Pipeline) -> list[Usage]:
    """Return the usage of each encoding that has words or terms, by the prepared frames that are not silent."""
    blocks = stream.blocks.map("assigning", partial(_of_block, pipeline.encodings, stream.groups))
    usages = reduce(lambda total, block: list(map(operator.add, total, block)), blocks)
    if pipeline.word_encodings and not usages[-1].counts.any():
        raise XbowError("Every frame of the input is silent or dropped, so no word is used. Give other frames.")
    return usages


def _of_block(encodings: tuple[Encoding, ...], groups: dict[int, Positions], block: Frames) -> list[Usage]:
    block = block.take(block.audible)
    usages: list[Usage] = []
    for encoding in encodings:
        if isinstance(encoding, Terms):
            counts = encoding.add_up(block, np.zeros(len(block), np.int64), 1).toarray()[0].astype(np.int64)
            usages.append(TermUsage(encoding.terms, counts, encoding.n_found(block)))
        elif isinstance(encoding, WordEncoding):
            usages.append(_word_usage(encoding, block.features[:, groups[encoding.number]]))
    return usages


def _word_usage(encoding: WordEncoding, frames: Floats) -> WordUsage:
    words = encoding.codebook.words
    nearest = encoding.nearest(frames, sorted({1, encoding.n_nearest}))[:, :1]
    counts = np.bincount(nearest[:, 0], minlength=len(words))
    error = squared_distances(frames, words, nearest).sum()
    offsets = np.subtract(frames, words[0], dtype=np.float64)
    return WordUsage(counts, error, offsets.sum(axis=0), float(np.vdot(offsets, offsets)))


def titled_encodings(streams: Mapping[str, Pipeline]) -> dict[str, Encoding]:
    """Return all encodings in the order of their columns."""
    titled = {}
    for stream, pipeline in streams.items():
        numbers = [encoding.number for encoding in pipeline.encodings]
        for encoding in pipeline.encodings:
            title = f"Codebook {encoding.number}" if encoding.number else "Text"
            if isinstance(encoding, NumericEncoding) and numbers.count(encoding.number) > 1:
                title += f" ({encoding.name})"
            titled[_titled(stream, title)] = encoding
    return titled


def describe(model: Model) -> dict[str, list[str]]:
    """Return titled lists of sentences: for each stream its input, its encodings and its bags. Then the predictor."""
    sections = {}
    start = 0
    for stream, pipeline in model.streams.items():
        sections[_titled(stream, "Input")] = list(map(for_command, _input(pipeline)))
        layout = pipeline.intake.layout
        for title, encoding in titled_encodings({stream: pipeline}).items():
            sentences = sections[title] = list(encoding.sentences())
            if encoding.number and layout.headings and (encoding.takes_raw_frames or not pipeline.step(Pca)):
                names = [shown(layout.headings[column]) for column in layout.groups[encoding.number]]
                sentences.insert(1, f"The features are {some(names, 3)}.")
            if pipeline.pyramid and encoding.has_cells:
                sentences += pipeline.pyramid.sentences()
            stop = start + pipeline.width_of(encoding)
            sentences.append(f"It fills the columns W({start}) to W({stop - 1})." if stop > start else "It is empty.")
            start = stop
        of_steps = [sentence for step in pipeline.bag_steps for sentence in step.sentences()]
        sections[_titled(stream, "Bags")] = [f"Each bag has {counted(pipeline.n_columns, 'column')}.", *of_steps]
    if model.predictor:
        sections["Prediction"] = [*model.predictor.sentences(), *_telling(model, model.predictor)]
    return sections


def _telling(model: Model, predictor: Predictor) -> Iterator[str]:
    meanings = model.meanings()
    sides = [shown(name) for name in predictor.classes] or ["low numbers", "high numbers"]
    for side, columns in zip(sides, predictor.telling, strict=False):
        if columns:
            yield f"These speak most for {side}: {', '.join(map(printable, meanings.gather(list(columns))))}."


def _titled(stream: str, title: str) -> str:
    return f"{stream}: {title}" if stream else title


def _input(pipeline: Pipeline) -> Iterator[str]:
    intake = pipeline.intake
    if intake.extraction:
        yield f"Its frames were made with {spelled(intake.extraction)}."
    if intake.has_layout:
        yield f"It was learned from {counted(len(intake.layout.roles), 'column')}, read as {intake.layout}."
    else:
        yield "As in all of openXBOW's files, neither -attributes nor -norm is stored. Give those it was learned with."
    if intake.energy:
        column, threshold = intake.energy
        yield f"A frame is silent, and left out, if its column {column + 1} is below {threshold:g}."
    if intake.standardize_by:
        yield f"The frames of each {intake.standardize_by} are scaled by their own mean and deviation (-standardizeBy)."
    for step in pipeline.frame_steps:
        yield from step.sentences()
    if pipeline.word_encodings and not (intake.standardize_by or pipeline.frame_steps):
        yield "Features are not scaled."
