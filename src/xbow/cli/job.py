"""The main job: check, read, learn or apply, write."""

import logging
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from xbow.cli.command import Call
from xbow.cli.files import Input, listing, on_cluster, to_write
from xbow.cli.main_job import Files
from xbow.cli.options import Cluster, Inputs, Writing
from xbow.core.bags import Bags
from xbow.core.errors import XbowError
from xbow.core.model import Model
from xbow.core.option import as_list, options_of
from xbow.core.settings import Settings
from xbow.core.stored import stored_settings, with_assignments
from xbow.formats.codebook_reader import read_codebook
from xbow.formats.codebook_writer import write_codebook
from xbow.formats.labels import read_labels
from xbow.formats.liblinear import read_logistic, write_predictions
from xbow.formats.output.bags import check_labels, write_bags, write_indexes, writer_for
from xbow.formats.paths import file_names, find_files
from xbow.formats.staging import Staging, check_outputs
from xbow.pipeline import encode, learn

log = logging.getLogger(__name__)

STEM = "{stem}"


def run_job(inputs: Inputs, files: Files, settings: Settings, writing: Writing, cluster: Cluster, call: Call) -> None:
    other_inputs = [path for path in (files.labels, files.codebook, files.svm_model, *call.running.props) if path]
    paths = find_files(inputs.inputs, skip=other_inputs)
    outputs = _output_paths(files, paths)
    json = files.svm_model and (files.json or f"{Path(files.svm_model).stem}.json")
    written = [path for path in (*(p for group in outputs for p in group), files.indexes, json, files.save_to) if path]
    check_outputs(written, [*paths, *other_inputs])

    stored = _stored_model(files, settings, call)
    classifier = read_logistic(files.svm_model) if files.svm_model else None
    if classifier and stored:
        classifier.check(stored.n_columns)
    labels = read_labels(files.labels, inputs.encoding, timed=bool(settings.window)) if files.labels else None
    source = Input(paths, inputs.encoding, labels)
    style = source.style(writing, settings)
    if labels and not writing.no_labels:
        check_labels(files.outputs, labels.table)

    with on_cluster(cluster.scheduler, call.running.threads) as place:
        task, model = source.open(settings, stored, by_file=len(outputs) > 1, place=place)
        if files.indexes and not model.columns.groups:
            raise XbowError("-oi lists the numeric words of each frame, but this input is text alone. Leave it out.")
        task = replace(task, ordered=bool(files.indexes))
        if stored:
            bags: Bags | None = encode(task, model)
        else:
            model, bags = learn(task, model, settings, with_bags=written != [files.save_to])
        del task  # its frames need not stay while the bags are written

    with Staging() as staging:
        if bags is not None:
            bags = to_write(bags, writing)
            for group, part, relation in zip(outputs, _by_file(bags, len(outputs)), source.relations, strict=False):
                write_bags(staging, group, part, replace(style, relation=relation), append=files.append)
            if files.indexes and bags.words:
                with staging.open(files.indexes) as file:
                    write_indexes(file, bags.words)
            if json and classifier:
                with staging.open(json) as file:
                    write_predictions(file, classifier, bags.values)
        if files.save_to:
            with staging.open(files.save_to) as file:
                write_codebook(file, model)
    sizes = f"{bags.n_frames:,} frames, {len(bags):,} bags, " if bags is not None else ""
    log.info(f"{sizes}{model.n_columns:,} columns; wrote {listing(written)}")


def _output_paths(files: Files, inputs: list[str]) -> list[list[str]]:
    """Return the paths of -o: one list, or with {stem} a list for each input."""
    for path in files.outputs:
        writer_for(path, append=files.append)
    if STEM in f"{files.indexes}{files.save_to}{files.json}":
        raise XbowError(f"{STEM} works in -o only. -oi, -B and -oJson write one file for all inputs.")
    if not any(STEM in path for path in files.outputs):
        return [list(files.outputs)]
    if not all(STEM in path for path in files.outputs):
        raise XbowError(f"-o has {STEM} in some paths only. Put it in all of them or in none.")
    return [[path.replace(STEM, name.replace("/", "_")) for path in files.outputs] for name in file_names(inputs)]


def _by_file(bags: Bags, n_files: int) -> list[Bags]:
    if n_files == 1:
        return [bags]
    cuts = bags.index["file"].to_numpy().searchsorted(np.arange(n_files + 1)).tolist()
    return [bags.take(slice(start, stop)) for start, stop in pairwise(cuts)]


def _stored_model(files: Files, settings: Settings, call: Call) -> Model | None:
    """Load -b, and warn of each given option that it overrules."""
    if not files.codebook:
        return None
    model = read_codebook(files.codebook, files.codebook_encoding)
    stored = stored_settings(model)
    for name, declared, _ in options_of(settings):
        if name in call.given and name in stored and not _agrees(name, settings, model, stored[name]):
            value = ",".join(f"{v:g}" if isinstance(v, float) else str(v) for v in as_list(stored[name]))
            how = f"with {value}" if stored[name] else "without it"
            log.warning(f"ignoring {declared.flag}: the codebook was learned {how}")
    return replace(with_assignments(model, settings), norm=settings.norm if "norm" in call.given else model.norm)


def _agrees(name: str, settings: Settings, model: Model, stored: object) -> bool:
    if not isinstance(stored, list):
        return bool(getattr(settings, name) == stored)
    numbers = model.layout.groups if model.layout else range(1, len(stored) + 1)
    for number, codebook, value in zip(numbers, model.codebooks, stored, strict=True):
        recipe = settings.recipe(number)
        wanted = getattr(recipe, name)
        if name == "assignments" and min(wanted, value) >= len(codebook.words):
            continue  # both mean every word
        if name == "size" and (recipe.reduce < 1 or recipe.supervised or recipe.method == "generic"):
            continue  # these change the number of words
        if value != (float(np.float32(wanted)) if isinstance(wanted, float) else wanted):
            return False
    return True
