"""A grid of sizes and assignments from one reading of each input."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from xbow.core import log
from xbow.core.errors import XbowError, counted
from xbow.core.index import label_columns
from xbow.core.model import Chain
from xbow.core.option import as_list, documented
from xbow.engine.corpus import Runner
from xbow.formats.codebook_writer import write_codebook
from xbow.formats.paths import file_stems, is_paths
from xbow.formats.staging import Staging, check_outputs
from xbow.formats.writers.registry import write_bags
from xbow.formats.writers.target import Style
from xbow.inputs.finding import are_paths
from xbow.schema.schema import Needs
from xbow.tasks.bags import Bags, style_of, to_write
from xbow.tasks.dataset import Dataset, Partitions, keep
from xbow.tasks.job import Job, find_job, needs_of, working
from xbow.tasks.making import Grid, Made, learn
from xbow.tasks.options import SweepOptions

if TYPE_CHECKING:  # scikit-learn is slow to import
    from xbow.analysis.report import Score


@dataclass(frozen=True)
class Point:
    """One point of the grid, as `sweep` returns them.

    Attributes
    ----------
    size, assignments
        Its values.
    bags
        Of each partition, the training one first. Empty if they have been written to a folder instead.
    score
        On the first of the other partitions, if `score` was asked for.

    Examples
    --------
    >>> import xbow
    >>> [point] = xbow.sweep("examples/test.csv", sizes=[4])
    >>> point.size, point.assignments, point.bags
    (4, 1, [<Bags: 6 by 4>])
    """

    size: int
    assignments: int
    bags: list[Bags]
    score: "Score | None"


class Points(list[Point]):
    """Printed, the points are a table of their scores."""

    def __str__(self) -> str:
        from xbow.analysis.report import sweep_table

        scores = {(point.size, point.assignments): point.score for point in self if point.score}
        return sweep_table(scores) if scores else repr(self)


@documented(SweepOptions)
def sweep(inputs: Any = None, **options: Any) -> list[Point]:
    """Learn at every point of a grid of sizes and assignments, and encode each partition, as `xbow sweep` does.

    Parameters
    ----------
    inputs
        The training frames, in any form that `bag` takes.
    partitions
        A list of the other partitions, each in such a form.
    {options}

    Examples
    --------
    >>> import xbow
    >>> recipe = {"labels": "examples/labels.csv", "sizes": [10, 50], "score": True}
    >>> points = xbow.sweep("examples/llds.arff", partitions=["examples/test.csv"], **recipe)
    >>> [(point.size, len(point.bags)) for point in points], sorted(points[0].score.measures)
    ([(10, 2), (50, 2)], ['accuracy', 'uar'])
    """
    asked, points = SweepOptions.of({"inputs": inputs, **options}), Points()
    with Staging() as staging, working(asked.threads, asked.scheduler) as runner, log.once_each():
        jobs, grid = _jobs(asked, runner), Grid.of(asked.sizes, asked.each_assignments)
        if asked.score and len(jobs) < 2:
            raise XbowError("-score needs bags to score on. Give a labelled partition with -apply.")
        first = jobs[0].first.options
        values = {
            (size, n): (size or as_list(first.size)[0], n or as_list(first.assignments)[0])
            for size in grid.sizes
            for n in grid.assignments
        }
        names = ["codebook", *(f"{name}.{asked.format}" for name in _partition_names(first))]
        folders = {
            key: os.path.join(asked.output, "size{}_a{}".format(*own)) for key, own in values.items() if asked.output
        }
        for folder in folders.values():
            staging.make_folder(folder)
        written = [os.path.join(folder, name) for folder in folders.values() for name in names]
        check_outputs(written, [path for job in jobs for path in job.paths])
        style = style_of(asked, "", has_times=jobs[0].spans.needs_times, hop=asked.window[1] if asked.window else 0)

        train, others = _partitions_read(jobs, asked)
        if not any(stream.model.layout.groups for stream in train.streams.values()):
            raise XbowError("A sweep varies numeric codebooks, and this input is text alone. Use xbow itself.")
        for made in learn(train, others, grid):
            if folder := folders.get((made.size, made.assignments), ""):
                _write(staging, [os.path.join(folder, name) for name in names], made, jobs, style, asked)
            bags = [] if folder else list(map(Bags.of, made.bags))
            points.append(
                Point(*values[made.size, made.assignments], bags, _score(made, jobs, asked) if asked.score else None)
            )
        for job, own in zip(jobs, made.bags, strict=True):
            job.check_unchanged()
            if job.labels and job.labels.label_names and not label_columns(own.index):
                log.warning(f"{job.origin} has no labels: {job.labels.origin} lists none of its bags")
    log.info(
        counted(len(points), "grid point") + (f"; wrote {len(written)} files under {asked.output}" if written else "")
    )
    return points


def _jobs(asked: SweepOptions, runner: Runner) -> list[Job]:
    """Return a job for each partition, the training one first."""
    counts = {len(_partitions(own)) for own in asked.by_stream().values()}
    if len(counts) > 1:
        raise XbowError("The streams have different numbers of partitions. Give each the same number with -apply.")
    n_partitions, needs = counts.pop(), needs_of(asked) if asked.score else Needs()
    labels = as_list(asked.labels) if asked.labels is not None and are_paths(asked.labels) else [asked.labels]
    if len(labels) > n_partitions:
        raise XbowError(f"-l has {len(labels)} files for {n_partitions} partitions. Give one, or one for each.")
    is_shared = len(labels) == 1  # test partitions are often unlabelled, and then not in it
    jobs = []
    for place, own in enumerate(
        (labels * n_partitions if is_shared else labels + [None] * n_partitions)[:n_partitions]
    ):
        options = SweepOptions.of({name: getattr(asked, name) for name in asked.given} | {"labels": own})
        data = partial(lambda place, stream: _partitions(stream)[place], place)
        jobs.append(find_job(options, runner, needs=needs, data=data, is_optional=is_shared and place > 0))
    return jobs


def _partitions_read(jobs: list[Job], asked: SweepOptions) -> tuple[Dataset, list[Callable[[Chain], Dataset]]]:
    """Return the training set, and for each other partition the function that reads it."""
    is_one_source = asked.labels is not None and not (are_paths(asked.labels) and len(as_list(asked.labels)) > 1)
    if is_one_source and (asked.score or (jobs[0].labels and jobs[0].labels.is_by_place)):
        partitions = Partitions(jobs)
        return partitions.keep_next(), [partitions.keep_next] * (len(jobs) - 1)
    return keep(jobs[0]), [partial(keep, job) for job in jobs[1:]]


def _partitions(options: Any) -> list[Any]:
    others = options.partitions or []
    return [options.inputs, *(others if isinstance(others, list | tuple) else [others])]


def _partition_names(options: Any) -> list[str]:
    """Name a file's bags after it, and those of a folder or a pattern after the folder."""
    partitions = _partitions(options)
    given = [os.fspath(as_list(data)[0]) for data in partitions if is_paths(data) and are_paths(data)]
    is_pattern = [bool(set(path) & set("*?[")) and not os.path.exists(path) for path in given]
    plain = [os.path.dirname(path) or "." if own else path for path, own in zip(given, is_pattern, strict=True)]
    names = [name.replace("/", "_") for name in file_stems(plain)]
    return names if len(set(names)) == len(partitions) else [f"partition{place}" for place in range(len(partitions))]


def _write(staging: Staging, paths: list[str], made: Made, jobs: list[Job], style: Style, asked: SweepOptions) -> None:
    with staging.open(paths[0]) as file:
        write_codebook(file, made.chain)
    for path, bags, job in zip(paths[1:], made.bags, jobs, strict=True):
        own_style = replace(style, relation=job.first.relation(), label_kinds=made.chain.labels)
        write_bags(staging, [path], to_write(bags, asked), own_style)


def _score(made: Made, jobs: list[Job], asked: SweepOptions) -> "Score":
    from xbow.tasks.score_bags import score_bags

    origin, test_origin = (job.origin for job in jobs[:2])
    score = score_bags(origin, made.bags[0], (test_origin, made.bags[1]), None, asked, "the training set alone")
    if not score.measures:
        raise XbowError(f"-score needs labels, and {test_origin} has none. Give them with -l.")
    return score
