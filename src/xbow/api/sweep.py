"""A grid of sizes and assignments from one reading of each input."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from xbow.api.bags import Bags, style_of, to_write
from xbow.api.options import SweepOptions
from xbow.api.running import scoring_needs, working, write_model
from xbow.core import log
from xbow.core.arrays import stacked
from xbow.core.bags import BagBatches, label_columns
from xbow.core.errors import XbowError, counted, flag
from xbow.core.options import as_list, documented
from xbow.core.settings import Settings
from xbow.engine.blocks import Runner
from xbow.engine.corpus import Corpus
from xbow.evaluation.grid import at_point, grid_points
from xbow.io.paths import file_stems, is_paths
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.registry import write_bags, writer_for
from xbow.reading.finding import are_paths
from xbow.reading.inputs import Inputs, find_inputs, read_partitions
from xbow.recipe import as_options, sized
from xbow.schema.schema import Needs

if TYPE_CHECKING:  # scikit-learn is slow to import
    from xbow.evaluation.report import Score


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
        from xbow.evaluation.report import sweep_table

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
    asked = SweepOptions.of({"inputs": inputs, **options})
    points = Points()
    with Staging() as staging, working(asked.threads, asked.scheduler) as runner, log.once_each():
        found = _find(asked, runner)
        if asked.score and len(found) < 2:
            raise XbowError(
                f"{flag('-score')} needs bags to score on. Give a labelled partition with {flag('-apply')}."
            )
        first = found[0].first.options
        if first.auto and not asked.sizes:
            raise XbowError(f"{flag('-auto')} chooses a size of its own. Give those to try with {flag('-sizes')}.")
        segmenter = found[0].segmenter
        sizes = as_list(asked.sizes) or as_list(first.size)[:1]
        assignments = as_list(asked.each_assignments) or as_list(first.assignments)[:1]
        names = ["codebook", *(f"{name}.{asked.format}" for name in _partition_names(first))]
        files = {}
        for size, n_nearest in product(sizes, assignments) if asked.output else ():
            staging.make_folder(folder := os.path.join(asked.output or "", f"size{size}_a{n_nearest}"))
            files[size, n_nearest] = [os.path.join(folder, name) for name in names]
        written = [path for paths in files.values() for path in paths]
        check_outputs(written, [path for inputs in found for path in inputs.paths])
        style = style_of(asked, has_times=segmenter.needs_times, hop=segmenter.hop)

        corpora = _read(found, asked)
        score_of = _scoring(corpora, asked) if asked.score else lambda bags, settings: None
        grid = as_list(asked.sizes), as_list(asked.each_assignments)
        settings = sized(corpora[0], found[0].settings)
        for size, n_nearest, model, bags in grid_points(corpora, settings, *grid):
            point = size or sizes[0], n_nearest or assignments[0]
            held = [Bags.held(own, model) for own in bags] if asked.score or not files else []
            if files:
                write_model(staging, files[point][0], model)
                for path, own, inputs in zip(files[point][1:], bags, found, strict=True):
                    own_style = replace(style, relation=inputs.first.relation(), label_kinds=model.labels)
                    write_bags(staging, [path], to_write(own, asked), own_style)
            own_settings = {name: at_point(own, size, n_nearest) for name, own in settings.items()}
            points.append(Point(*point, [] if files else held, score_of(held, own_settings)))
        if asked.score and len(points) > 1:
            _mark_the_best(points)
        for inputs in found:
            inputs.check_unchanged()
    log.info(
        counted(len(points), "grid point") + (f"; wrote {len(written)} files under {asked.output}" if written else "")
    )
    return points


def _find(asked: SweepOptions, runner: Runner) -> list[Inputs]:
    """Return the inputs of each partition, the training one first."""
    counts = {len(_partitions(own)) for own in asked.by_stream().values()}
    if len(counts) > 1:
        raise XbowError(
            f"The streams have different numbers of partitions. Give each the same number with {flag('-apply')}."
        )
    n_partitions = counts.pop()
    needs = Needs(keeps_metadata=not asked.output or writer_for(f"bags.{asked.format}").has_notes)
    needs = scoring_needs(asked.groups) if asked.score else needs
    labels = as_list(asked.labels) if asked.labels is not None and are_paths(asked.labels) else [asked.labels]
    if len(labels) > n_partitions:
        raise XbowError(
            f"{flag('-l')} has {len(labels)} files for {n_partitions} partitions. Give one, or one for each."
        )
    is_shared = len(labels) == 1  # test partitions are often unlabelled, and then not in it
    labels = labels * n_partitions if is_shared else labels + [None] * (n_partitions - len(labels))
    found = []
    for place, own in enumerate(labels):
        options = SweepOptions.of({name: getattr(asked, name) for name in asked.given} | {"labels": own})
        data = partial(lambda place, stream: _partitions(stream)[place], place)
        found.append(find_inputs(options, runner, needs=needs, data=data, is_optional=is_shared and place > 0))
    return found


def _read(found: list[Inputs], asked: SweepOptions) -> list[Corpus]:
    is_one_sheet = asked.labels is not None and not (are_paths(asked.labels) and len(as_list(asked.labels)) > 1)
    is_by_place = bool(found[0].labels and found[0].labels.is_by_place)
    corpora = read_partitions(found, share_labels=is_one_sheet and (asked.score or is_by_place), groups=asked.groups)
    if not any(stream.groups for stream in corpora[0].streams.values()):
        raise XbowError("A sweep varies numeric codebooks, and this input is text alone. Use xbow itself.")
    for inputs, corpus in zip(found, corpora, strict=True):
        if inputs.labels and inputs.labels.columns and not label_columns(corpus.index):
            log.warning(f"{corpus.origin} has no labels: {inputs.labels.origin} lists none of its bags")
    return corpora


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


def _scoring(corpora: list[Corpus], asked: SweepOptions) -> Callable[..., "Score | None"]:
    """Return what scores the bags of a point, by the protocol of `xbow score -test`."""
    from xbow.api.score import search_of
    from xbow.evaluation import scoring
    from xbow.evaluation.protocol import Labelled, Rules, protocol_of

    listed = [corpus.listed() for corpus in corpora[:2]]
    train, test = (Labelled(own.origin, own.index, own.labels) for own in listed)
    protocol = protocol_of(train, None, test, Rules(None, asked.groups, asked.task, positive=asked.positive))
    search = search_of(asked, protocol)
    if not (protocol.test and len(protocol.test.rows)):
        raise XbowError(f"{flag('-score')} needs labels, and {test.origin} has none. Give them with {flag('-l')}.")
    baseline = scoring.baseline_of(protocol, listed, search)

    def score_of(bags: Sequence[BagBatches], settings: Mapping[str, Settings]) -> "Score":
        outcome = scoring.run(protocol, scoring.of_bags(stacked([own.values for own in bags[:2]])), search)
        score = scoring.score_of(protocol, outcome, baseline, scoring.what_was_seen(protocol, listed[0]))
        score = replace(score, options=asked.as_given(), seed=asked.seed)
        return score.with_method(as_options(listed[0], settings), search.classifier)

    return score_of


def _mark_the_best(points: list[Point]) -> None:
    from xbow.evaluation.metrics import merit

    scores = {place: point.score for place, point in enumerate(points) if point.score}
    best = max(scores, key=lambda place: merit(scores[place].measures))
    points[best] = replace(points[best], score=replace(scores[best], is_optimistic=True))
