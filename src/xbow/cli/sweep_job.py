"""Running `xbow sweep`."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import click

from xbow.cli.command import Call
from xbow.cli.files import Input, on_cluster, to_write
from xbow.cli.options import Cluster, Inputs, Writing
from xbow.cli.score import Scoring
from xbow.cli.sweep import Grid
from xbow.core.errors import XbowError
from xbow.core.frames import label_columns
from xbow.core.option import as_list
from xbow.core.settings import Settings
from xbow.encode.labels import Labels
from xbow.formats.codebook_writer import write_codebook
from xbow.formats.labels import read_labels
from xbow.formats.output.bags import write_bags
from xbow.formats.paths import file_names, find_files
from xbow.formats.staging import Staging, check_outputs
from xbow.tasks.sweep import sweep

log = logging.getLogger(__name__)


def run_sweep(
    inputs: Inputs, grid: Grid, scoring: Scoring, settings: Settings, writing: Writing, cluster: Cluster, call: Call
) -> None:
    sizes = _axis(grid.sizes, "-sizes", as_list(settings.size), "-size")
    assignments = _axis(grid.each_assignments, "-assignments", as_list(settings.assignments), "-a")
    partitions = [
        find_files(given, skip=grid.labels) for given in (inputs.inputs, *([path] for path in grid.partitions))
    ]
    names = [f"{name}.{grid.format}" for name in _partition_names([inputs.inputs[0], *grid.partitions])]
    labels = _labels(grid.labels, len(partitions), inputs.encoding, timed=bool(settings.window))
    sources = [Input(paths, inputs.encoding, own) for paths, own in zip(partitions, labels, strict=True)]
    styles = [source.style(writing, settings) for source in sources]
    folders = {(size, n): os.path.join(grid.folder, f"size{size}_a{n}") for size in sizes for n in assignments}
    board = None
    if grid.score:
        from xbow.cli.score_sweep import Scoreboard  # scikit-learn is slow to import

        board = Scoreboard(sources[:2], [inputs.inputs[0], grid.partitions[0]], scoring, settings)

    with Staging() as staging, on_cluster(cluster.scheduler, call.running.threads) as place:
        for folder in (grid.folder, *folders.values()):
            staging.make_folder(folder)
        written = [os.path.join(folder, name) for folder in folders.values() for name in ("codebook", *names)]
        check_outputs(written, [*(path for paths in partitions for path in paths), *grid.labels])
        others = [partial(source.open, settings, place=place) for source in sources[1:]]
        for point in sweep(*sources[0].open(settings, None, place=place), others, settings, sizes, assignments):
            folder = folders[point.size, point.assignments]
            with staging.open(os.path.join(folder, "codebook")) as file:
                write_codebook(file, point.model)
            for name, bags, style in zip(names, point.bags, styles, strict=True):
                write_bags(staging, [os.path.join(folder, name)], to_write(bags, writing), style)
            if board:
                board.add(point)
    if board:
        click.echo(board)
    for name, bags, own in zip(names, point.bags, labels, strict=True):
        if own and not label_columns(bags.index):
            log.warning(f"{name} has no labels: {own.origin} lists none of its bags")
    n_frames = sum(bags.n_frames for bags in point.bags)
    log.info(f"{n_frames:,} frames, {len(folders)} grid points; wrote {len(written)} files under {grid.folder}")


def _axis(values: Sequence[int], flag: str, single: list[int], single_flag: str) -> list[int]:
    """The grid's values win over the single one, which a recipe may hold."""
    if len(single) > 1:
        raise XbowError(
            f"In a sweep, {flag} sets {single_flag} for all codebooks alike. Give the values with {flag} only."
        )
    return list(dict.fromkeys(values or single))


def _partition_names(given: list[str]) -> list[str]:
    """Name a file's bags after it, and those of a folder or a pattern after the folder."""
    plain = [
        os.path.dirname(path) or "." if set(path) & set("*?[") and not os.path.exists(path) else path for path in given
    ]
    names = [name.replace("/", "_") for name in file_names(plain)]
    return names if len(set(names)) == len(names) else [f"partition{place}" for place in range(len(names))]


def _labels(paths: Sequence[str], n_partitions: int, encoding: str, *, timed: bool) -> list[Labels | None]:
    labels = [read_labels(path, encoding, timed=timed) for path in paths]
    if len(labels) == 1:  # test partitions are often unlabelled
        return [labels[0], *[replace(labels[0], optional=True)] * (n_partitions - 1)]
    if len(labels) > n_partitions:
        raise XbowError(f"-l has {len(labels)} files for {n_partitions} partitions. Give one, or one for each.")
    return [*labels, *[None] * (n_partitions - len(labels))]
