"""Running `xbow harmonium`."""

import logging
from dataclasses import asdict, dataclass, replace

import click
import numpy as np
import polars as pl

from xbow.analysis.measures import measure_classes
from xbow.analysis.targets import MOST_CLASSES, as_floats, check_not_leaked, chosen_label
from xbow.cli.command import Call
from xbow.cli.harmonium import Files
from xbow.cli.score import BagFiles
from xbow.cli.score_job import figures, with_labels, write_json
from xbow.core.arrays import Floats
from xbow.core.bags import UNKNOWN, Bags
from xbow.core.errors import XbowError, shown
from xbow.core.frames import label_columns
from xbow.core.option import options_of
from xbow.formats.bag_files import read_bags, with_columns
from xbow.formats.output.bags import write_bags, writer_for
from xbow.formats.output.text import Style
from xbow.formats.staging import STANDARD, Staging, check_outputs
from xbow.formats.tables.blocks import as_labels
from xbow.harmonium.model import Network, Views
from xbow.harmonium.model_file import read_network, write_network
from xbow.harmonium.original import read_experiment, read_partitions
from xbow.harmonium.settings import Training
from xbow.harmonium.training import train
from xbow.harmonium.views import join_views, side_by_side

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    index: pl.DataFrame  # name, and time for windows
    labels: pl.Series  # null where not known
    views: Views


def run_harmonium(files: Files, bag_files: BagFiles, training: Training, label: int | None, call: Call) -> None:
    experiment = read_experiment(files.settings, bag_files.encoding) if files.settings else None
    inputs = [*files.binary, *files.real, files.settings, files.model, bag_files.labels, *call.running.props]
    written = [path for path in (files.output, files.save_to, files.json) if path]
    check_outputs(written, filter(None, inputs + list(experiment.paths if experiment else ())))
    if files.output:
        writer_for(files.output)
    network = read_network(files.model) if files.model else None
    if network and (idle := [o.flag for name, o, _ in options_of(training) if name in call.given]):
        log.warning(f"ignoring {', '.join(idle)}: the model of -b is applied as it was learned")

    if experiment:
        training = replace(training, **{k: v for k, v in experiment.training.items() if k not in call.given})
        known, data = (
            _data(
                with_labels(part.index, path, bag_files),
                side_by_side(part.binary, [part.real], len(part.index)),
                label,
                path,
            )
            for part, path in zip(read_partitions(experiment, bag_files.encoding), experiment.paths, strict=True)
        )
    else:
        known = data = _read_views(files, bag_files, label, network)
    scored = data.labels.is_not_null().to_numpy() & (network is None or bool(network.classes))
    if not scored.any() and (files.json or not written):
        raise XbowError("There is no accuracy without labels in the samples and in the model. Give -o, and no -json.")
    network = network or _train(known, training)

    hidden = network.hidden(data.views)
    if not np.isfinite(hidden).all():
        raise FloatingPointError
    predicted = as_labels(pl.Series(network.predict(hidden).astype(str))) if network.classes else None
    scores = None
    if predicted is not None and scored.any():
        scores = measure_classes(*(cells.to_numpy()[scored].astype(str) for cells in (data.labels, predicted)))
    with Staging() as staging:
        if files.output:
            _write_hidden(staging, files.output, data, hidden, predicted)
        if files.save_to:
            with staging.open(files.save_to) as file:
                write_network(file, network)
        if files.json and scores:
            write_json(staging, files.json, asdict(scores))
    if scores:
        found = ", ".join(f"{name} {value}" for name, value in figures(scores).items())
        kind = "test" if experiment or files.model else "training"
        click.echo(f"{found} on {scored.sum():,} {kind} samples", err=STANDARD in written)
    if written:
        log.info(f"{len(hidden):,} samples, {hidden.shape[1]} units; wrote {', '.join(written)}")


def _read_views(files: Files, bag_files: BagFiles, label: int | None, network: Network | None) -> Data:
    paths = [*files.binary, *files.real]
    if network and (len(files.binary), len(files.real)) != (len(network.binary_widths), len(network.real_widths)):
        raise XbowError(
            f"{files.model} was learned from {len(network.binary_widths)} binary and {len(network.real_widths)} real "
            f"views, not {len(files.binary)} and {len(files.real)}. Give the same views in the same order."
        )
    bags = []
    for place, path in enumerate(paths):
        part = read_bags(
            path, files.attributes[place] if files.attributes else None, bag_files.encoding, bag_files.missing
        )
        if network:
            width = (network.binary_widths + network.real_widths)[place]
            headings = network.headings[place] if network.headings else ()
            part = with_columns(part, path, width, f"view {place + 1} of {files.model}", headings)
        bags.append(replace(part, index=part.index.drop(label_columns(part.index))) if bag_files.labels else part)
    index, views = join_views(bags, paths, len(files.binary))
    data = _data(with_labels(index, paths[0], bag_files), views, label, paths[0])
    check_not_leaked(views.real, data.labels, "the real views")
    return data


def _data(index: pl.DataFrame, views: Views, label: int | None, origin: str) -> Data:
    return Data(index.drop(label_columns(index)), chosen_label(index, label, origin), views)


def _train(data: Data, training: Training) -> Network:
    classes = data.labels.drop_nulls().unique().sort()
    if len(fractions := classes.filter(as_floats(classes) % 1 != 0)) and len(classes) > MOST_CLASSES:
        raise XbowError(
            f"The labels are numbers such as {shown(fractions[0])}, and a harmonium needs classes. Give them with -l."
        )
    if classes.len() and (n_unknown := data.labels.null_count()):
        log.warning(f"{n_unknown:,} of {len(data.labels):,} samples have no label; they shape the hidden units only")
    truth = data.labels.cast(pl.Enum(classes)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return train(data.views, classes.to_list(), truth, training)


def _write_hidden(staging: Staging, path: str, data: Data, hidden: Floats, predicted: pl.Series | None) -> None:
    """The true label always stands before the prediction, so that no reader takes the one for the other."""
    index, named, decimals = data.index, not data.index["name"].has_nulls(), None
    if "time" in index:
        times = index["time"].to_numpy()
        decimals = next((n for n in range(2, 6) if (times.astype(float).round(n).astype(np.float32) == times).all()), 6)
    if not named:  # Parquet and npz always have names
        index = index.with_columns(name=pl.int_range(1, len(index) + 1).cast(pl.String))
    if predicted is not None or data.labels.count():
        index = index.with_columns(label_0=data.labels.fill_null(UNKNOWN))
    if predicted is not None:
        index = index.with_columns(label_1=predicted)
    write_bags(staging, [path], Bags(index, hidden), Style(named, decimals, header=True, relation="hidden units"))
