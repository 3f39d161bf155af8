"""Learn and encode. The command, the Python class, the sweep and the cluster all come through here."""

import logging
from dataclasses import dataclass, replace
from functools import partial

from xbow.core.arrays import Floats
from xbow.core.bags import Bags
from xbow.core.errors import XbowError
from xbow.core.layout import TEXT
from xbow.core.model import Model, Tokeniser
from xbow.core.settings import Settings
from xbow.encode import weighting
from xbow.encode.cells import SEGMENT_MASK, check_windows
from xbow.encode.joining import join_bags
from xbow.encode.labels import Labels
from xbow.encode.pool import Sums, pool
from xbow.encode.terms import tokenise
from xbow.encode.windows import Windows
from xbow.engine.corpus import Corpus
from xbow.learn.classes import split_classes
from xbow.learn.codebooks import learn_codebooks, learn_input_scaling
from xbow.learn.dictionary import learn_dictionary, settle_text
from xbow.learn.runs import frequent_runs
from xbow.learn.words import check_recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """An input, and what it takes beside a model to form its bags."""

    corpus: Corpus
    windows: Windows | None = None
    labels: Labels | None = None
    ordered: bool = False  # also return each frame's words, nearest first


def learn(task: Task, model: Model, settings: Settings, *, with_bags: bool = True) -> tuple[Model, Bags | None]:
    """Complete a model that only knows its input's layout. Some of it is learned from the bags, which are returned."""
    task, model = prepare(task, model, settings)
    model = add_words(task, model, settings)
    from_bags = settings.idf or settings.standardize_output or settings.normalize_output
    if not (with_bags or from_bags or any(codebook.runs for codebook in model.codebooks)):
        return model, None
    return finish(task, add_up(task, model), model, settings)


def encode(task: Task, model: Model) -> Bags:
    """Return the bags of an input under a complete model."""
    return finish(task, add_up(task, model), model)[1]


def prepare(task: Task, model: Model, settings: Settings) -> tuple[Task, Model]:
    """Read the input, once, and learn what the words do not affect: the scaling and the dictionary."""
    corpus, layout = task.corpus, model.columns
    n_columns = sum(check_recipe(settings.recipe(number), len(columns)) for number, columns in layout.groups.items())
    if task.windows:
        corpus = corpus.keep(partial(check_windows, task.windows, n_columns))
    if layout.doubtful:
        corpus = corpus.keep()
        layout = settle_text(corpus, layout)
        log.info(f"columns read as {layout}")
    model = replace(model, layout=layout, log=settings.log, norm=settings.norm)
    if TEXT in layout.roles:
        tokeniser = Tokeniser(settings.stop_chars, settings.n_gram, settings.n_char_gram)
        corpus = corpus.keep(partial(tokenise, layout.columns(TEXT), tokeniser))
        dictionary = learn_dictionary(corpus, tokeniser, settings.min_term_freq, settings.max_term_freq)
        if dictionary.terms.is_empty() and not layout.groups:
            raise XbowError("No term of the text is within -minTermFreq and -maxTermFreq. Widen those limits.")
        model = replace(model, dictionary=dictionary)
    corpus = corpus.keep()
    if layout.groups and not sum(corpus.sizes):
        raise XbowError("No frame is left to learn from. If a column is always empty, mark it r in -attributes.")
    if layout.groups and (kind := _scaling(settings.standardize_input, settings.normalize_input)):
        model = replace(model, input_scaling=learn_input_scaling(corpus, layout, kind))
    return replace(task, corpus=corpus), model


def add_words(task: Task, model: Model, settings: Settings) -> Model:
    supervised = settings.supervised and model.columns.groups
    classes = split_classes(task.corpus, task.windows, task.labels) if supervised else None
    return replace(model, codebooks=learn_codebooks(task.corpus, model, settings, classes))


def add_up(task: Task, model: Model) -> Sums:
    sums = pool(task.corpus, model, task.windows, ordered=task.ordered)
    if sums.n_missing:
        log.warning(f"-missing applied to {sums.n_missing:,} frames with a cell that is no finite number")
    if task.windows and (n_early := sums.parts[0][sums.cells.keys & SEGMENT_MASK == 0].sum()):
        log.warning(f"{n_early:,.0f} frames have a time before 0, and are in no window")
    return sums


def finish(task: Task, sums: Sums, model: Model, learning: Settings | None = None) -> tuple[Model, Bags]:
    """Form and weight the bags. With `learning`, first learn each step's numbers from them."""
    if learning:
        model = _choose_runs(sums, model, learning)
    bags, frame_counts = join_bags(sums, model, task.windows, task.labels)
    return _weigh(bags, frame_counts, model, learning)


def _choose_runs(sums: Sums, model: Model, settings: Settings) -> Model:
    codebooks = list(model.codebooks)
    for place, (number, codebook) in enumerate(zip(model.columns.groups, codebooks, strict=True)):
        if wanted := settings.recipe(number).runs:
            choose = partial(frequent_runs, sums.trail, place, len(codebook.words))
            codebooks[place] = replace(codebook, runs={length: choose(length, n) for length, n in wanted.items()})
    return replace(model, codebooks=tuple(codebooks))


def _weigh(bags: Bags, frame_counts: Floats, model: Model, learning: Settings | None) -> tuple[Model, Bags]:
    values = bags.values
    if model.log:
        weighting.log_weight(values)
    if learning and learning.idf:
        model = replace(model, idf=weighting.learn_idf(values))
    if model.idf is not None:
        weighting.idf_weight(values, model.idf)
    if model.norm:
        weighting.normalise(values, frame_counts, model.norm)
    if learning and (kind := _scaling(learning.standardize_output, learning.normalize_output)):
        model = replace(model, output_scaling=weighting.learn_output_scaling(values, kind))
    if model.output_scaling:
        values = weighting.scale_output(values, model.output_scaling)
    return model, replace(bags, values=values)


def _scaling(standardize: bool, normalize: bool) -> str | None:
    return "standardize" if standardize else "normalize" if normalize else None
