"""Fusing files of bags with a harmonium."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from xbow.api.bags import Bags
from xbow.api.options import HarmoniumOptions
from xbow.api.running import paths_of, working, write_json
from xbow.core import log
from xbow.core.arrays import Floats, digest
from xbow.core.bags import PREDICTION, BagBatches, has_names, time_columns
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.labels import UNKNOWN, LabelColumn, are_numbers, as_labels, typed
from xbow.core.options import documented, names_of
from xbow.engine.labels import Labels
from xbow.evaluation.details import confusion_of
from xbow.evaluation.metrics import Figures, evaluate
from xbow.evaluation.report import sentence
from xbow.evaluation.scoring import quiet_solvers
from xbow.evaluation.targets import Label, check_not_leaked, chosen_label
from xbow.harmonium.model import HarmoniumModel, Views
from xbow.harmonium.model_file import read_model, write_model
from xbow.harmonium.options import TrainingOptions
from xbow.harmonium.original import read_experiment, read_partitions
from xbow.harmonium.training import train
from xbow.harmonium.views import as_views, join_views
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.registry import write_bags, writer_for
from xbow.io.writers.target import Style
from xbow.reading.bags import read_labelled, with_columns, with_labels
from xbow.reading.labels import label_files, read_labels
from xbow.reading.options import InputOptions
from xbow.schema.schema import Needs


@dataclass(eq=False)
class Samples:
    index: pl.DataFrame
    label: Label
    views: Views


@dataclass(frozen=True, eq=False)
class Fusion:
    """What `fuse` returns. Printing it gives the accuracy, as the command does.

    Attributes
    ----------
    hidden
        The samples' hidden units, as `Bags`.
    predictions
        Each sample's predicted class, or None if the model was learned without labels.
    measures
        `accuracy` and `uar` on the samples that have a label. Empty if none has.
    n_scored, is_training
        How many samples those are, and whether the model was learned from them.

    Examples
    --------
    >>> import xbow
    >>> bags = xbow.bag("examples/llds.arff", labels="examples/labels.csv", size=20)
    >>> sorted(xbow.fuse(binary=[bags], units=2).measures)
    ['accuracy', 'uar']
    """

    hidden: Bags
    predictions: list[Any] | None
    measures: Figures
    n_scored: int
    is_training: bool

    def __str__(self) -> str:
        if not self.measures:
            return f"{len(self.hidden):,} samples, without labels to score by"
        return f"{sentence(self.measures)} on {self.n_scored:,} {'training' if self.is_training else 'test'} samples"


@documented(HarmoniumOptions)
def fuse(**options: Any) -> Fusion:
    """Fuse views of the same samples into a few hidden units, as `xbow harmonium` does.

    Parameters
    ----------
    binary
        A list of views in which only presence counts, each `Bags` or a file of bags.
    real
        The same for views of real values.
    {options}

    Examples
    --------
    >>> import xbow
    >>> bags = xbow.bag("examples/llds.arff", labels="examples/labels.csv", size=20)
    >>> xbow.fuse(binary=[bags], units=2).hidden
    <Bags: 24 by 2>
    """
    options |= {
        name: [view] for name in ("binary", "real") if isinstance(view := options.get(name), Bags | str | os.PathLike)
    }
    asked = HarmoniumOptions.of(options)
    written = paths_of(asked.output, asked.save_to, asked.json)
    with Staging() as staging, working(asked.threads), quiet_solvers():
        experiment = read_experiment(os.fspath(asked.settings), asked.encoding) if asked.settings else None
        inputs = paths_of(*asked.binary, *asked.real, asked.settings, asked.codebook, *label_files(asked.labels))
        check_outputs(written, [*inputs, *(experiment.paths if experiment else ())])
        if asked.output:
            writer_for(os.fspath(asked.output))
        model = read_model(os.fspath(asked.codebook)) if asked.codebook else None
        if model and (idle := sorted(asked.given & names_of(TrainingOptions))):
            log.warning(
                f"ignoring {', '.join(map(asked.flag, idle))}: the model of {flag('-b')} is applied as it was learned"
            )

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
        if not is_scored.any() and asked.json:
            raise XbowError(
                f"There is no accuracy without labels in the samples and in the model. Give {flag('-o')}, and no "
                f"{flag('-json')}."
            )
        is_training = model is None and not experiment
        model = model or _train(known, asked)

        if not np.isfinite(hidden := model.hidden(samples.views)).all():
            raise FloatingPointError
        predicted = as_labels(pl.Series(model.predict(hidden).astype(str))) if model.classes else None
        bags = _hidden_bags(samples, hidden, predicted, model)
        bags = replace(bags, is_fitted_to_labels=is_training and asked.c2 > 0)
        if asked.output:
            style = Style(has_names(samples.index), has_times=True, has_header=True, relation="hidden units")
            write_bags(staging, [os.fspath(asked.output)], bags, style)
        if asked.save_to:
            with staging.open(os.fspath(asked.save_to)) as file:
                write_model(file, model)
        measures: Figures = {}
        if predicted is not None and is_scored.any():
            truth, guesses = (cells.to_numpy()[is_scored].astype(str) for cells in (samples.label.cells, predicted))
            measures = evaluate(truth, guesses)
            if asked.json:
                write_json(staging, asked.json, lambda: measures | confusion_of(truth, guesses))
    if written:
        log.info(f"{len(hidden):,} samples, {hidden.shape[1]} units; wrote {', '.join(written)}")
    predictions = None if predicted is None else typed(predicted, samples.label.type).to_list()
    return Fusion(Bags.held(bags), predictions, measures, int(is_scored.sum()), is_training)


def _read_views(
    asked: HarmoniumOptions, reading: InputOptions, labels: Labels | None, model: HarmoniumModel | None
) -> Samples:
    paths = []
    if model and (len(asked.binary), len(asked.real)) != (len(model.binary_widths), len(model.real_widths)):
        raise XbowError(
            f"{asked.codebook} was learned from {len(model.binary_widths)} binary and {len(model.real_widths)} real "
            f"views, not {len(asked.binary)} and {len(asked.real)}. Give the same views in the same order."
        )
    bags = []
    for place, data in enumerate([*asked.binary, *asked.real]):
        own = replace(reading, attributes=asked.attributes[place] or None if asked.attributes else None)
        path, view = read_labelled(data, f"view {place + 1}", own, Needs(takes_labels=labels is None))
        paths.append(path)
        if model:
            width = (model.binary_widths + model.real_widths)[place]
            headings = model.headings[place] if model.headings else ()
            view = with_columns(view, path, width, headings, f"view {place + 1} of {asked.codebook}")
        bags.append(view.with_labels([]) if labels else view)
    index, views = join_views(bags, paths, len(asked.binary))
    samples = _samples(index, max((view.label_columns for view in bags), key=len), views, labels, asked, paths[0])
    check_not_leaked(views.real, samples.label.cells, "the real views")
    return samples


def _samples(
    index: pl.DataFrame,
    columns: tuple[LabelColumn, ...],
    views: Views,
    labels: Labels | None,
    asked: HarmoniumOptions,
    origin: str,
) -> Samples:
    bags = with_labels(BagBatches.of(index, views.real, label_columns=columns), labels, origin)
    label = chosen_label(bags.index, bags.label_columns, None if labels else asked.label, origin)
    return Samples(index.select("name", *time_columns(index)), label, views)


def _train(samples: Samples, asked: HarmoniumOptions) -> HarmoniumModel:
    labels = samples.label.cells
    classes = labels.drop_nulls().unique().sort()
    if are_numbers(classes) and not asked.task:
        raise XbowError(
            f"The labels are numbers such as {shown(classes[-1])}, and a harmonium needs classes. If they are classes, "
            f"give {advice('-task', 'classes')}."
        )
    if len(classes) and labels.has_nulls():
        log.warning(
            f"{labels.null_count():,} of {len(labels):,} samples have no label; they shape the hidden units only"
        )
    truth = labels.cast(pl.Enum(classes)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return train(samples.views, classes.to_list(), truth, asked)


def _hidden_bags(samples: Samples, hidden: Floats, predicted: pl.Series | None, model: HarmoniumModel) -> BagBatches:
    index = samples.index
    labels = tuple[LabelColumn, ...]()
    if not has_names(index):  # Parquet and .npz always have names
        index = index.with_columns(name=pl.int_range(1, len(index) + 1).cast(pl.String))
    if predicted is not None or samples.label.cells.count():
        index = index.with_columns(label_0=samples.label.cells.fill_null(UNKNOWN))
        labels = (LabelColumn(samples.label.heading),)
    if predicted is not None:
        index = index.with_columns(predicted.alias(PREDICTION))
    return BagBatches.of(index, hidden, label_columns=labels, fingerprint=digest([model.weights.w, model.weights.u]))
