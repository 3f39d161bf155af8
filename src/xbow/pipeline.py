"""Learn and encode one stream. Every command and class that makes bags comes through these steps, in this order:

    prepare     the dictionary and the input scaling, which the words do not affect
    add_words   the numeric codebooks
    pool        the frames' sums, cell by cell (encode/pool.py)
    finish      the bags, weighted

A stored model needs the last two only. Streams, grids and folds are built above this, in tasks/.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from xbow.core.arrays import Matrix
from xbow.core.errors import XbowError
from xbow.core.layout import TEXT, Layout
from xbow.core.model import Model, ScalingKind, StoredModel, Tokeniser
from xbow.core.record import record
from xbow.core.settings import Settings
from xbow.encode import weighting
from xbow.encode.forming import Counted, form_bags
from xbow.encode.spans import Ranges, Spans
from xbow.encode.sums import Part, Sums
from xbow.engine.corpus import KeptCorpus
from xbow.learn.classes import classes_of, split_classes
from xbow.learn.codebooks import learn_codebooks, learn_input_scaling
from xbow.learn.dictionary import learn_dictionary
from xbow.learn.runs import frequent_runs
from xbow.learn.words import check_recipe


@record
class Training:
    """One stream's frames, and the bags that they make."""

    corpus: KeptCorpus
    spans: Spans
    index: pl.DataFrame
    ranges: Ranges


def check_settings(layout: Layout, settings: Settings) -> int:
    """Refuse codebooks that cannot be built. Return the fewest numeric columns that the bags can have."""
    return sum(check_recipe(settings.recipe(number), len(group)) for number, group in layout.groups.items())


def prepare(training: Training, model: Model, settings: Settings) -> Model:
    corpus, layout = training.corpus, model.layout
    model = replace(model, log=bool(settings.log), norm=settings.norm)
    if TEXT in layout.roles:
        dictionary = learn_dictionary(corpus, tokeniser_of(settings), settings.min_term_freq, settings.max_term_freq)
        if dictionary.terms.is_empty() and not layout.groups:
            raise XbowError("No term of the text is within -minTermFreq and -maxTermFreq. Widen those limits.")
        model = replace(model, dictionary=dictionary)
    if layout.groups and not sum(corpus.sizes):
        raise XbowError("No frame is left to learn from. If a column is often empty, leave it out with -ignore.")
    if layout.groups and (kind := _scaling(settings.standardize_input, settings.normalize_input)):
        model = replace(model, input_scaling=learn_input_scaling(corpus, layout, kind))
    return model


def add_words(training: Training, model: Model, settings: Settings) -> Model:
    classes = None
    if settings.supervised and model.layout.groups:
        classes = split_classes(training.corpus, training.spans, training.ranges, classes_of(training.index))
    return replace(model, codebooks=learn_codebooks(training.corpus, model, settings, classes))


def finish(
    sums: Sums, ranges: Ranges, spans: Spans, model: StoredModel, learning: Settings | None, *, may_use_up: bool = True
) -> tuple[StoredModel, Matrix]:
    """Form and weight the bags. With `learning`, first learn each step's numbers from the stream's own bags."""
    if learning:
        model = _choose_runs(sums, model, learning)
    return _weigh(form_bags(sums, ranges, spans, model, may_use_up=may_use_up), ranges, model, learning)


def learns_from_bags(model: Model, settings: Settings) -> bool:
    has_runs = any(codebook.runs for codebook in model.codebooks)
    return has_runs or bool(settings.idf or settings.standardize_output or settings.normalize_output)


def tokeniser_of(settings: Settings) -> Tokeniser:
    return Tokeniser(settings.stop_chars, settings.n_gram, settings.n_char_gram)


def _choose_runs(sums: Sums, model: StoredModel, settings: Settings) -> StoredModel:
    codebooks = list(model.codebooks)
    for place, (number, codebook) in enumerate(zip(model.codebook_numbers, codebooks, strict=True)):
        if wanted := settings.recipe(number).runs:
            words, n_words = sums.traced_words(Part("words", place, codebook.n_nearest)), len(codebook.words)
            runs = {length: frequent_runs(sums.trail, words, n_words, length, n) for length, n in wanted.items()}
            codebooks[place] = replace(codebook, runs=runs)
    return replace(model, codebooks=tuple(codebooks))


def _weigh(
    counted: Counted, ranges: Ranges, model: StoredModel, learning: Settings | None
) -> tuple[StoredModel, Matrix]:
    values = counted.values

    def own_bags() -> Matrix:
        return values if ranges.is_own.all() else values[np.flatnonzero(ranges.is_own)]

    if model.log:
        weighting.log_weight(values)
    if learning and learning.idf:
        model = replace(model, idf=weighting.learn_idf(own_bags()))
    if model.idf is not None:
        weighting.idf_weight(values, model.idf)
    if model.norm:
        weighting.normalise(values, counted.frame_counts, model.norm)
    if learning and (kind := _scaling(learning.standardize_output, learning.normalize_output)):
        model = replace(model, output_scaling=weighting.learn_output_scaling(own_bags(), kind))
    return model, weighting.scale_output(values, model.output_scaling) if model.output_scaling else values


def _scaling(standardize: bool, normalize: bool) -> ScalingKind | None:
    return "standardize" if standardize else "normalize" if normalize else None
