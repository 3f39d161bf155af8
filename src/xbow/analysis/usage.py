"""How an input uses a codebook's words and terms, and how far its frames lie from them."""

import operator
from collections.abc import Iterator
from functools import partial, reduce

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, counted, shown, some
from xbow.core.frames import Frames
from xbow.core.model import Model
from xbow.core.record import record
from xbow.encode.assign import Assigner
from xbow.encode.terms import count_terms, terms_of
from xbow.engine.corpus import Corpus
from xbow.kernels.nearest import squared_distances
from xbow.kernels.scaling import scale


@record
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


@record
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
        counts, n_frames = self.counts, int(self.counts.sum())
        unused, shares = np.flatnonzero(counts == 0), counts[counts > 0] / n_frames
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


def measure_usage(corpus: Corpus, model: Model) -> list[Usage]:
    """Return the usage of each part, in the order of their columns, by the frames that are not silent."""
    assigners = [Assigner(codebook, [codebook.n_nearest], ordered=True) for codebook in model.codebooks]
    blocks = corpus.map("assigning", partial(_of_block, model, assigners))
    usages = reduce(lambda total, block: list(map(operator.add, total, block)), blocks)
    if model.codebooks and not usages[-1].counts.any():
        raise XbowError("Every frame of the input is silent or dropped, so no word is used. Give other frames.")
    return usages


def _of_block(model: Model, assigners: list[Assigner], block: Frames) -> list[Usage]:
    block = block.take(block.audible)
    usages: list[Usage] = []
    if dictionary := model.dictionary:
        terms = terms_of(block, dictionary.tokeniser)
        counts = count_terms(terms, dictionary, np.zeros(len(block), np.int64), 1).toarray()[0]
        usages.append(TermUsage(dictionary.terms, counts.astype(np.int64), len(terms.terms)))
    features = scale(block.features, model.feature_scaling)
    for assigner, positions in zip(assigners, model.layout.positions, strict=True):
        frames, words = features[:, positions], assigner.codebook.words
        [assignment] = assigner.assign(frames).values()
        nearest = assignment.words[:, :1]
        counts, error = (
            np.bincount(nearest[:, 0], minlength=len(words)),
            squared_distances(frames, words, nearest).sum(),
        )
        offsets = np.subtract(frames, words[0], dtype=np.float64)
        usages.append(WordUsage(counts, error, offsets.sum(axis=0), float(np.vdot(offsets, offsets))))
    return usages
