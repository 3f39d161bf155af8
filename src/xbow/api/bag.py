"""The main job: check, read, learn or apply, write."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xbow.api.bags import Bags, style_of, to_write
from xbow.api.options import BagOptions
from xbow.api.running import applied_model, paths_of, timed_as_learned, working, write_model
from xbow.core import log
from xbow.core.arrays import Floats, Matrix
from xbow.core.bags import BagBatches
from xbow.core.errors import XbowError, counted, flag
from xbow.core.limits import check_bags
from xbow.core.options import as_list, documented
from xbow.core.settings import Settings
from xbow.engine.corpus import Corpus
from xbow.io.liblinear import Logistic, read_logistic, write_predictions
from xbow.io.paths import STEM, file_stems
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.registry import check_labels, has_rows, write_bags, writer_for
from xbow.io.writers.target import Style
from xbow.io.writers.units import units_format, units_writer
from xbow.model import Model, check_settings, fit_bag_steps, fit_encodings
from xbow.reading.inputs import Inputs, find_inputs
from xbow.recipe import sized
from xbow.schema.schema import Needs


@documented(BagOptions)
def bag(inputs: Any = None, *, with_bags: bool = True, **options: Any) -> Bags | None:
    """Turn frames into bags, with a codebook that is learned from them or with a stored one, as `xbow` does.

    Parameters
    ----------
    inputs
        Files, folders or patterns; a table; a list with an array, a table or a text for each bag; or a mapping from
        each stream's name to one of those.
    with_bags
        False only writes the files that are asked for and returns nothing. The bags then need not fit in memory.
    labels
        Files, folders or patterns; a table; a mapping from names; or a list with a label for each bag.
    streams
        A mapping from each stream's name to its own options. The others are shared, or are defaults.
    {options}

    Examples
    --------
    >>> import xbow
    >>> train = xbow.bag("examples/llds.arff", labels="examples/labels.csv", size=50, log=True, save_to="book")
    >>> test = xbow.bag("examples/test.csv", codebook="book", output="test.arff")
    >>> train.values.shape, test.names[:2]
    ((24, 50), ['clip24', 'clip25'])
    """
    asked = BagOptions.of({"inputs": inputs, **options})
    paths = paths_of(*as_list(asked.output))
    units = os.fspath(asked.units_to or "")
    json = asked.svm_model and os.fspath(asked.svm_json or f"{Path(asked.svm_model).stem}.json")
    others = paths_of(units, json, asked.save_to)
    if not (with_bags or paths or others):
        raise XbowError(
            f"This run would write nothing. Give {flag('-o')} for the bags or {flag('-B')} for the codebook."
        )
    writers = [writer_for(path, append=asked.append) for path in paths]
    sparse = all(writer.leaves_out_zeros for writer in writers) and not with_bags

    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        model = None if asked.codebook is None else applied_model(asked)
        asked = timed_as_learned(asked, model) if model else asked
        needs = Needs(takes_times=units_format(units) == ".parquet", by_file=any(STEM in path for path in paths))
        needs.keeps_metadata = with_bags or any(writer.has_notes for writer in writers)
        found = find_inputs(asked, runner, model, needs=needs, skip=paths_of(asked.codebook, asked.svm_model))
        outputs = _outputs(paths, found)
        written = [*(path for group in outputs for path in group), *others]
        check_outputs(written, found.paths)
        _check_early(asked, found, outputs)
        style = style_of(asked, has_times=found.segmenter.needs_times, hop=found.segmenter.hop)
        classifier = read_logistic(os.fspath(asked.svm_model)) if asked.svm_model else None
        if classifier and model:
            classifier.check(model.n_columns)

        corpus = found.read(needs_frames=bool(units), sparse=sparse)
        if not asked.no_labels:
            check_labels(paths, corpus.listed().index)
        settings = {} if model else sized(corpus, found.settings)
        if with_bags:
            _check_fits(corpus, settings, model)
        if len(outputs) > 1:
            corpus = corpus.take(np.argsort(corpus.index["file"].to_numpy(), kind="stable"))
        encoder = model or fit_encodings(corpus, settings)
        if units:  # first, so that the bags need no search of their own
            _write_units(staging, units, encoder, corpus, collapse=asked.collapse)
        if model:
            bags = model.transform(corpus, sparse=sparse)
        else:
            model, bags = fit_bag_steps(encoder, corpus, settings, sparse=sparse, holds_bags=with_bags)
            if classifier:
                classifier.check(model.n_columns)

        result = Bags.held(bags, model) if with_bags else None
        probabilities: list[Floats] = []
        if classifier:
            bags = replace(bags, batches=_classifying(bags, classifier, probabilities))
        if paths or classifier:
            _write(staging, outputs, to_write(bags, asked), replace(style, label_kinds=model.labels), found, asked)
        if classifier and json:
            with staging.open(json) as file:
                write_predictions(file, classifier, np.vstack(probabilities))
        if asked.save_to:
            write_model(staging, asked.save_to, model)
        found.check_unchanged()
    sizes = [counted(len(bags), "bag")] * bool(with_bags or paths or units or classifier)
    sizes.append(counted(model.n_columns, "column"))
    log.info(", ".join(sizes) + (f"; wrote {_listing(written)}" if written else ""))
    return result


def _listing(paths: list[str]) -> str:
    return ", ".join(paths) if len(paths) <= 4 else f"{paths[0]} and {len(paths) - 1:,} more files"


def _outputs(paths: list[str], found: Inputs) -> list[list[str]]:
    """Return the paths of -o: one list, or with {stem} a list for each input."""
    if not found.needs.by_file:
        return [paths]
    if not all(STEM in path for path in paths):
        raise XbowError(f"{flag('-o')} has {STEM} in some paths only. Put it in all of them or in none.")
    if len(found.streams) > 1 or not found.first.paths:
        raise XbowError(
            f"{STEM} in {flag('-o')} needs the files of one input, and no streams. Give {flag('-o')} one path."
        )
    return [[path.replace(STEM, stem.replace("/", "_")) for path in paths] for stem in file_stems(found.first.paths)]


def _check_early(asked: BagOptions, found: Inputs, outputs: list[list[str]]) -> None:
    """Refuse what would otherwise fail after the long work."""
    if asked.units_to and len(found.streams) > 1:
        raise XbowError(
            f"{flag('-oi')} lists the frames of one input, and streams have their own. Run each stream alone for it."
        )
    _check_appendable(asked, outputs)


def _check_fits(corpus: Corpus, settings: Mapping[str, Settings], model: Model | None) -> None:
    """Bags that are returned are held, so refuse too many before the long work. Those of text are sparse."""
    for name, stream in corpus.streams.items():
        if model:
            n_columns = sum(map(model.streams[name].width_of, model.streams[name].numeric_encodings))
        else:
            n_columns = check_settings(stream.intake.layout, settings[name])
        check_bags(int(corpus.is_listed.sum()), n_columns)


def _check_appendable(asked: BagOptions, outputs: list[list[str]]) -> None:
    if not asked.append or asked.codebook is not None:
        return
    if full := [path for group in outputs for path in group if has_rows(path)]:
        raise XbowError(
            f"{flag('-append')}: {full[0]} has rows, and this run would learn other words, so its bags would not "
            f"compare with them. Save the first run's codebook with {flag('-B')}, and give it to the others with "
            f"{flag('-b')}."
        )


def _write_units(staging: Staging, path: str, model: Model, corpus: Corpus, *, collapse: bool) -> None:
    [(name, pipeline)] = model.streams.items()
    with units_writer(staging, path, collapse=collapse) as add:
        for units in pipeline.units(corpus.streams[name]):
            add(units)


def _classifying(bags: BagBatches, classifier: Logistic, probabilities: list[Floats]) -> Iterator[Matrix]:
    """Yield the batches on their way to the files, and add the probabilities of each to the list."""
    for values in bags.batches:
        probabilities.append(classifier.probabilities(values))
        yield values


def _write(
    staging: Staging, outputs: list[list[str]], bags: BagBatches, style: Style, found: Inputs, asked: BagOptions
) -> None:
    if asked.append:
        staging.lock(path for group in outputs for path in group)
        _check_appendable(asked, outputs)  # another run may have come first
    sizes = np.bincount(bags.index["file"], minlength=len(outputs)).tolist() if len(outputs) > 1 else [len(bags)]
    for file, (part, group) in enumerate(zip(bags.split(sizes), outputs, strict=True)):
        write_bags(staging, group, part, replace(style, relation=found.first.relation(file)), append=asked.append)
