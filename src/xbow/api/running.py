"""What each public function runs within, and the models that it is given."""

import json
import os
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from xbow.api.options import CodebookOptions, PathLike
from xbow.core import log
from xbow.core.errors import DeviceMemoryError, XbowError, advice, flag
from xbow.core.options import as_list, parameters
from xbow.core.settings import Settings
from xbow.encoding.file import holds_centres, read_codebook
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.step import BagStep, steps_of
from xbow.encoding.weighting import Log, Norm
from xbow.encoding.words import WordEncoding, fewest_columns, with_recipe
from xbow.engine.blocks import Runner
from xbow.engine.thread_runner import ThreadRunner
from xbow.io.staging import Staging
from xbow.io.writers.tables import table_writer
from xbow.kernels.parallel import threads
from xbow.model import Model
from xbow.reading.inputs import check_spare_values
from xbow.schema.schema import Needs

Asked = TypeVar("Asked", bound=CodebookOptions)


@contextmanager
def working(n_threads: int | None, scheduler: str | None = None) -> Iterator[Runner]:
    """Start the threads and, with -scheduler, reach the cluster."""
    place: Any = nullcontext(ThreadRunner())
    if scheduler:
        from xbow.engine.dask_runner import connect

        place = connect(scheduler, n_threads)
    try:
        with threads(n_threads), place as runner:
            yield runner
    except FloatingPointError as error:
        raise XbowError(
            "A scaled value is too large for float32. Check the input for outliers, and the codebook's scaling."
        ) from error
    except DeviceMemoryError as error:
        raise XbowError(str(error)) from error


def paths_of(*given: object) -> list[str]:
    """Return those of these options' values that are paths."""
    return [os.fspath(path) for path in given if isinstance(path, str | os.PathLike) and path]


def scoring_needs(*columns: object) -> Needs:
    """Scoring needs the groups beside the labels. `columns` are the options that may give a heading."""
    headings = tuple(given for given in columns if isinstance(given, str))
    return Needs(takes_times=True, metadata=headings, keeps_metadata=True, is_scored=True)


def stored_model(options: CodebookOptions) -> Model:
    """Return the model of -b as it is. In Python, that may be a Model, or anything that has one."""
    if paths := paths_of(options.codebook):
        return Model(*read_codebook(paths[0], options.codebook_encoding))
    model = getattr(options.codebook, "model_", options.codebook)
    if not isinstance(model, Model):
        found = type(options.codebook).__name__
        raise XbowError(
            f"{flag('-b')} takes a file, the `model` of a Score or of Bags, or a BagOfWords once it is fitted; found "
            f"{found}."
        )
    return model


def applied_model(options: CodebookOptions) -> Model:
    """Return the model of -b, with what the options may still say."""
    model = stored_model(options)
    by_stream = options.by_stream()
    pipelines = {}
    numbers = {name: [encoding.number for encoding in own.encodings] for name, own in model.streams.items()}
    check_spare_values(by_stream, {name: max(own) for name, own in numbers.items()})
    is_centres = any(map(holds_centres, paths_of(options.codebook)))
    for name, pipeline in model.streams.items():
        settings = by_stream.get(name, options)
        with log.about(name):
            pipelines[name] = _with_settings(_for_centres(pipeline, settings) if is_centres else pipeline, settings)
    # The predictor's weights are for the bags as they were learned.
    is_changed = any(own.options()["norm"] != model.streams[name].options()["norm"] for name, own in pipelines.items())
    return Model(pipelines, model.labels, None if is_changed else model.predictor)


def timed_as_learned(options: Asked, model: Model) -> Asked:
    """A model that predicts has the -t and -labelDelay of its training bags, unless others are given."""
    if not model.predictor:
        return options
    stored = {"window": model.predictor.window, "label_delay": model.predictor.label_delay}
    return options.of(stored | {name: getattr(options, name) for name in options.given})


def _with_settings(pipeline: Pipeline, settings: Settings) -> Pipeline:
    """Take -norm if it is given, and -a where the file has none. Warn of each other option that the file overrules."""
    _warn_of_overruled(pipeline, settings, settings.given - {"norm"})
    encodings = tuple(
        replace(own, assignments=settings.recipe(own.number).assignments)
        if isinstance(own, WordEncoding) and not own.assignments
        else own
        for own in pipeline.encodings
    )
    steps = {type(step): step for step in pipeline.bag_steps}
    if "norm" in settings.given:
        steps[Norm] = Norm(settings.norm)
    return replace(
        pipeline, encodings=encodings, bag_steps=tuple(steps[kind] for kind in steps_of(BagStep) if kind in steps)
    )


def _warn_of_overruled(pipeline: Pipeline, settings: Settings, given: Collection[str]) -> None:
    stored = pipeline.options()
    for name, _, _ in parameters(settings):
        if name in given and name in stored and not _agrees(name, settings, pipeline, stored[name]):
            texts = [f"{value:g}" if isinstance(value, float) else str(value) for value in as_list(stored[name])]
            how = f"with {','.join(texts)}" if stored[name] else "without it"
            log.warning(f"ignoring {settings.flag(name)}: the codebook was learned {how}")


def _agrees(name: str, settings: Settings, pipeline: Pipeline, stored: object) -> bool:
    if not isinstance(stored, list):
        return as_list(getattr(settings, name)) == as_list(stored)
    n_words = {encoding.number: len(encoding.codebook.words) for encoding in pipeline.word_encodings}
    numbers = dict.fromkeys(encoding.number for encoding in pipeline.numeric_encodings) if name == "encode" else n_words
    for number, value in zip(numbers, stored, strict=True):
        recipe = settings.recipe(number)
        wanted = getattr(recipe, name)
        if name == "assignments" and min(wanted, value) >= n_words[number]:
            continue  # both mean every word
        if name == "size" and (recipe.reduce < 1 or recipe.supervised or recipe.method == "generic"):
            continue  # these change the number of words
        if value != wanted and not (isinstance(wanted, float) and value == float(np.float32(wanted))):
            return False
    return True


def _for_centres(pipeline: Pipeline, settings: Settings) -> Pipeline:
    """An array has nothing but words, so the settings say how frames are added up in them."""
    [stored] = pipeline.word_encodings
    recipe = settings.recipe(1)
    if recipe.gmm or recipe.encode not in ("count", "vlad", "moments"):
        raise XbowError(
            f"An array of words has no mixture for {flag('-gmm')} or {advice('-encode', 'fisher')}, and makes one "
            f"encoding by words. Give {advice('-encode', 'vlad')}."
        )
    fewest_columns(recipe, 1)
    encoding = with_recipe(stored.codebook, 1, replace(recipe, unigram=0, bigram=0, trigram=0))
    return replace(pipeline, encodings=(encoding,), bag_steps=(Log(),) * settings.log)


def write_json(staging: Staging, path: PathLike | None, record: Callable[[], dict[str, Any]]) -> None:
    """Like the next, it does nothing without a path."""
    for own in paths_of(path):
        with staging.open(own) as file:
            file.write(f"{json.dumps(record(), indent=2)}\n".encode())


def write_table(staging: Staging, path: PathLike | None, table: pl.DataFrame, separator: str) -> None:
    for own in paths_of(path):
        with table_writer(staging, own, separator=separator) as add:
            add(table)


def write_picture(staging: Staging, path: PathLike | None, figure: Any) -> None:
    for own in paths_of(path):
        # A name or a term may need a glyph that the font lacks.
        with staging.open(own) as file, warnings.catch_warnings(action="ignore", category=UserWarning):
            figure.savefig(file, format=own.rpartition(".")[2].lower(), dpi=110)


def write_model(staging: Staging, path: PathLike, model: Model) -> None:
    with staging.open(os.fspath(path)) as file:
        model.write(file)
