"""Fusing files of bags with a harmonium."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from xbow.analysis.measures import measure
from xbow.analysis.protocol import quiet_solvers
from xbow.analysis.report import confusion_of, sentence
from xbow.analysis.targets import Label, check_not_leaked, chosen_label
from xbow.core import log
from xbow.core.arrays import Floats
from xbow.core.bags import BagTable
from xbow.core.errors import XbowError, shown
from xbow.core.identity import digest
from xbow.core.index import PREDICTION, has_names, time_columns
from xbow.core.labels import UNKNOWN, are_numbers, as_labels
from xbow.core.option import names_of
from xbow.core.record import record
from xbow.encode.labels import Labels
from xbow.formats.staging import Staging, check_outputs
from xbow.formats.writers.registry import write_bags, writer_for
from xbow.formats.writers.target import Style
from xbow.harmonium.model import HarmoniumModel, Views
from xbow.harmonium.model_file import read_model, write_model
from xbow.harmonium.options import TrainingOptions
from xbow.harmonium.original import read_experiment, read_partitions
from xbow.harmonium.training import train
from xbow.harmonium.views import as_views, join_views
from xbow.inputs.bags import with_columns
from xbow.inputs.labels import label_files, read_labels
from xbow.inputs.options import InputOptions
from xbow.schema.schema import Needs
from xbow.tasks.job import working
from xbow.tasks.options import HarmoniumOptions
from xbow.tasks.score import write_json
from xbow.tasks.score_bags import read_labelled, with_labels


@record
class Samples:
    index: pl.DataFrame
    label: Label
    views: Views


def fuse(**options: Any) -> str:
    """Learn or apply a harmonium, and write what is asked for. Return its accuracy in words, if it has one."""
    asked = HarmoniumOptions.of(options)
    written = [path for path in (asked.output, asked.save_to, asked.json) if path]
    with Staging() as staging, working(asked.threads), quiet_solvers():
        experiment = read_experiment(asked.settings, asked.encoding) if asked.settings else None
        inputs = [*asked.binary, *asked.real, asked.settings, asked.codebook, *label_files(asked.labels)]
        check_outputs(written, filter(None, [*inputs, *(experiment.paths if experiment else ())]))
        if asked.output:
            writer_for(asked.output)
        model = read_model(asked.codebook) if asked.codebook else None
        if model and (idle := sorted(asked.given & names_of(TrainingOptions))):
            log.warning(f"ignoring {', '.join(map(asked.flag, idle))}: the model of -b is applied as it was learned")

        reading = InputOptions.of(
            {name: options[name] for name in asked.given & names_of(InputOptions) - {"attributes"}}
        )
        labels = (
            None
            if asked.labels is None
            else read_labels(asked.labels, reading, Needs(), pl.Series([], dtype=pl.String))
        )
        if experiment:
            asked = HarmoniumOptions.of(experiment.training | options)
            parts = zip(read_partitions(experiment, asked.encoding), experiment.paths, strict=True)
            known, samples = (
                _samples(part.index, (), as_views(part.binary, [part.real], len(part.index)), labels, asked, path)
                for part, path in parts
            )
        else:
            known = samples = _read_views(asked, reading, labels, model)
        is_scored = samples.label.cells.is_not_null().to_numpy() & (model is None or bool(model.classes))
        if not is_scored.any() and (asked.json or not written):
            raise XbowError(
                "There is no accuracy without labels in the samples and in the model. Give -o, and no -json."
            )
        is_training = model is None and not experiment
        model = model or _train(known, asked)

        if not np.isfinite(hidden := model.hidden(samples.views)).all():
            raise FloatingPointError
        predicted = as_labels(pl.Series(model.predict(hidden).astype(str))) if model.classes else None
        if asked.output:
            bags = replace(
                _hidden_bags(samples, hidden, predicted, model), is_fitted_to_labels=is_training and asked.c2 > 0
            )
            style = Style(has_names(samples.index), has_times=True, has_header=True, relation="hidden units")
            write_bags(staging, [asked.output], bags, style)
        if asked.save_to:
            with staging.open(asked.save_to) as file:
                write_model(file, model)
        accuracy = ""
        if predicted is not None and is_scored.any():
            truth, guesses = (cells.to_numpy()[is_scored].astype(str) for cells in (samples.label.cells, predicted))
            accuracy = (
                f"{sentence(measure(truth, guesses))} on {len(truth):,} {'training' if is_training else 'test'} samples"
            )
            if asked.json:
                write_json(staging, asked.json, measure(truth, guesses) | confusion_of(truth, guesses))
    if written:
        log.info(f"{len(hidden):,} samples, {hidden.shape[1]} units; wrote {', '.join(written)}")
    return accuracy


def _read_views(
    asked: HarmoniumOptions, reading: InputOptions, labels: Labels | None, model: HarmoniumModel | None
) -> Samples:
    paths = [*asked.binary, *asked.real]
    if model and (len(asked.binary), len(asked.real)) != (len(model.binary_widths), len(model.real_widths)):
        raise XbowError(
            f"{asked.codebook} was learned from {len(model.binary_widths)} binary and {len(model.real_widths)} real "
            f"views, not {len(asked.binary)} and {len(asked.real)}. Give the same views in the same order."
        )
    bags = []
    for place, path in enumerate(paths):
        own = replace(reading, attributes=asked.attributes[place] or None if asked.attributes else None)
        view = read_labelled(path, replace(own, label=None) if labels else own, Needs(), None)
        if model:
            width, headings = (
                (model.binary_widths + model.real_widths)[place],
                model.headings[place] if model.headings else (),
            )
            view = with_columns(view, path, width, headings, f"view {place + 1} of {asked.codebook}")
        bags.append(view.with_labels([]) if labels else view)
    index, views = join_views(bags, paths, len(asked.binary))
    samples = _samples(index, max((view.label_names for view in bags), key=len), views, labels, asked, paths[0])
    check_not_leaked(views.real, samples.label.cells, "the real views")
    return samples


def _samples(
    index: pl.DataFrame,
    label_names: tuple[str, ...],
    views: Views,
    labels: Labels | None,
    asked: HarmoniumOptions,
    origin: str,
) -> Samples:
    bags = with_labels(BagTable(index, views.real, label_names), labels, origin)
    label = chosen_label(bags.index, bags.label_names, None if labels else asked.label, origin)
    return Samples(index.select("name", *time_columns(index)), label, views)


def _train(samples: Samples, asked: HarmoniumOptions) -> HarmoniumModel:
    labels = samples.label.cells
    classes = labels.drop_nulls().unique().sort()
    if are_numbers(classes) and not asked.task:
        raise XbowError(
            f"The labels are numbers such as {shown(classes[-1])}, and a harmonium needs classes. If they are classes, "
            "give `-task classes`."
        )
    if len(classes) and labels.has_nulls():
        log.warning(
            f"{labels.null_count():,} of {len(labels):,} samples have no label; they shape the hidden units only"
        )
    truth = labels.cast(pl.Enum(classes)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return train(samples.views, classes.to_list(), truth, asked)


def _hidden_bags(samples: Samples, hidden: Floats, predicted: pl.Series | None, model: HarmoniumModel) -> BagTable:
    index, label_names = samples.index, tuple[str, ...]()
    if not has_names(index):  # Parquet and .npz always have names
        index = index.with_columns(name=pl.int_range(1, len(index) + 1).cast(pl.String))
    if predicted is not None or samples.label.cells.count():
        index, label_names = (
            index.with_columns(label_0=samples.label.cells.fill_null(UNKNOWN)),
            (samples.label.heading,),
        )
    if predicted is not None:
        index = index.with_columns(predicted.alias(PREDICTION))
    return BagTable(index, hidden, label_names, fingerprint=digest([model.weights.w, model.weights.u]))
