"""Scoring frames or bags, and keeping the result: the predictions, the model, the figures and a picture."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

import polars as pl

from xbow.api.options import GridOptions, ScoreOptions
from xbow.api.running import paths_of, scoring_needs, working, write_json, write_model
from xbow.core import log
from xbow.core.bags import BagBatches
from xbow.core.errors import XbowError, advice, flag, import_extra, shown
from xbow.core.labels import LabelColumn
from xbow.core.options import as_list, documented
from xbow.engine.blocks import Runner
from xbow.engine.corpus import Corpus
from xbow.engine.labels import left_over
from xbow.evaluation.protocol import outer_folds, quiet_solvers, scored_partition, training_partition
from xbow.evaluation.report import Score
from xbow.evaluation.scoring import Protocol, score_bags, score_frames
from xbow.evaluation.selection import Search
from xbow.evaluation.targets import check_not_leaked
from xbow.io.paths import is_paths
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.tables import table_format, table_writer
from xbow.kernels.parallel import n_cores
from xbow.reading.bags import read_labelled, sheet_for, with_columns, with_labels
from xbow.reading.inputs import find_inputs, read_partitions
from xbow.reading.labels import label_files, with_groups

PARALLEL_BYTES = 1 << 30  # folds run side by side if their frames take no more than this together
UNKNOWN_CODEBOOK = "frames that these bags do not tell. With -i, xbow learns it from each training part alone"


@documented(ScoreOptions)
def score(inputs: Any = None, *, with_model: bool = True, **options: Any) -> Score:
    """Say how well a linear model predicts the labels, as `xbow score` does. Give `folds` or `test`.

    Parameters
    ----------
    inputs
        Frames, in any form that `bag` takes. All that is learned from them is learned within each fold.
    train
        Instead of frames, `Bags` or a file of bags.
    test
        The frames or the bags to score on.
    folds
        Instead of `test`, a number of folds or one of scikit-learn's splitters.
    groups
        A heading, or a value for each recording in any form that `labels` takes but a table.
    with_model
        After folds, False spares fitting the `model` of all training data.
    {options}

    Examples
    --------
    >>> import xbow
    >>> recipe = {"labels": "examples/labels.csv", "standardize_input": True, "size": 20}
    >>> xbow.score("examples/llds.arff", test="examples/test.csv", **recipe)
    <Score: accuracy 100.0%, UAR 100.0%>
    """
    data = {} if inputs is None else {"train" if isinstance(inputs, BagBatches) else "inputs": inputs}
    asked = ScoreOptions.of(data | options)
    has_test = any(own.test is not None for own in asked.by_stream().values())
    if has_test == (asked.folds is not None):
        raise XbowError(f"Give either {flag('-test')} or {flag('-folds')}, as in {advice('-folds', '10')}.")
    if asked.output:
        table_format(os.fspath(asked.output))
    picture = import_extra("xbow.evaluation.score_picture", "plot") if asked.plot else None
    written = paths_of(asked.output, asked.save_to, asked.json, asked.plot)

    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        if asked.train is None:
            result = _score_frames(asked, runner, written, with_model=with_model or bool(asked.save_to))
        else:
            result = _score_bag_files(asked, written)
        if asked.save_to:
            write_model(staging, asked.save_to, result.model)
        if asked.output:
            with table_writer(staging, os.fspath(asked.output)) as add:
                add(result.predictions)
        if asked.json:
            write_json(staging, os.fspath(asked.json), result.to_dict())
        if picture and asked.plot:
            with staging.open(path := os.fspath(asked.plot)) as file:
                picture.draw(file, path, result)
    if written:
        log.info(f"wrote {', '.join(written)}")
    return result


class Labelled(NamedTuple):
    """What is known of a partition before it has values."""

    origin: str
    bags: pl.DataFrame  # their index
    labels: tuple[LabelColumn, ...]


def protocol_of(asked: GridOptions, parts: Sequence[Labelled], label: object, folds: Any) -> Protocol:
    """`label` is the option, unless the reading has applied it."""
    search = Search(as_list(asked.scalings), sorted(as_list(asked.costs)), asked.seed % 2**32)
    train = training_partition(*parts[0], label, asked.groups, asked.task)
    if folds is None:
        return Protocol(train, scored_partition(*parts[1], label, train), [], search)
    with quiet_solvers():
        return Protocol(train, None, outer_folds(train, folds, search.seed), search)


def _score_frames(asked: ScoreOptions, runner: Runner, written: list[str], *, with_model: bool) -> Score:
    found = [find_inputs(asked, runner, needs=scoring_needs(asked))]
    if asked.folds is None:
        with log.muted():  # the labels have been reported
            test = attrgetter("test")
            found.append(
                find_inputs(asked, runner, needs=scoring_needs(asked), data=test, is_optional=True, keeps_unlisted=True)
            )
    check_outputs(written, [path for inputs in found for path in inputs.paths])
    with log.once_each():
        corpora = [corpus.listed() for corpus in read_partitions(found, share_labels=True, groups=asked.groups)]
        train, *tests = corpora = [corpora[0].copied(), *corpora[1:]]
        protocol = protocol_of(
            asked, [Labelled(own.origin, own.index, own.labels) for own in corpora], None, asked.folds
        )
        grid = as_list(asked.sizes), as_list(asked.each_assignments)
        n_points = math.prod(len(set(values)) or 1 for values in grid)
        protocol = protocol._replace(search=protocol.search._replace(n_candidates=n_points))
        is_small = _n_bytes(train) * (asked.threads or n_cores()) < PARALLEL_BYTES
        result, final_model = score_frames(
            protocol, corpora, found[0].settings, grid, in_parallel=is_small and not asked.scheduler
        )
        if with_model or tests:
            model = final_model()
            predictor = model.predictor and replace(
                model.predictor, window=asked.window, label_delay=float(asked.label_delay)
            )
            result = replace(result, fitted=replace(model, predictor=predictor))
    for inputs in found:
        inputs.check_unchanged()
    return result


def _n_bytes(corpus: Corpus) -> int:
    return sum(4 * sum(own.blocks.sizes) * max(len(own.intake.layout.features), 100) for own in corpus.streams.values())


def _score_bag_files(asked: ScoreOptions, written: list[str]) -> Score:
    given = [path for data in (asked.train, asked.test) if is_paths(data) for path in as_list(data)]
    check_outputs(written, [*paths_of(*given), *label_files(asked.labels)])
    needs = scoring_needs(asked)
    origin, train = read_labelled(asked.train, "train", asked, replace(needs, takes_labels=asked.labels is None))
    labels = sheet_for(train, asked, needs)
    if labels and not labels.columns:  # the sheet has groups alone, so -label is about the bags' own
        origin, train = read_labelled(asked.train, "train", asked, needs)
    label = None if labels and labels.columns else asked.label
    train = with_labels(train, labels and replace(labels, has_later_rows=asked.test is not None), origin)
    parts = [(origin, train)]
    if asked.test is not None:
        if labels:
            labels = replace(labels, table=left_over(labels, train.index["name"]), is_optional=True)
        needs = replace(needs, takes_labels=not (labels and labels.columns))
        test_origin, test = read_labelled(asked.test, "test", asked, needs)
        test = with_labels(test, labels, test_origin)
        parts.append((test_origin, test))
    _check_not_fitted(*parts[-1])
    if asked.test is not None:
        _check_alike(test, test_origin, train, origin)
        parts[1] = test_origin, with_columns(test, test_origin, train.n_columns, train.headings, origin)
    indexes = with_groups([bags.index for _, bags in parts], asked.groups, is_for_list=False)
    parts = [(title, replace(bags, index=index)) for (title, bags), index in zip(parts, indexes, strict=True)]
    return score_given_bags(asked, parts, label, UNKNOWN_CODEBOOK, asked.folds)


def score_given_bags(
    asked: GridOptions, parts: Sequence[tuple[str, BagBatches]], label: object, codebook_saw: str, folds: Any = None
) -> Score:
    """`parts` are the training bags and, without folds, the test bags, each with what messages call them."""
    protocol = protocol_of(
        asked, [Labelled(origin, bags.index, bags.label_columns) for origin, bags in parts], label, folds
    )
    train, *tests = (bags.values for _, bags in parts)
    check_not_leaked(train, protocol.train.label.cells, protocol.train.origin)
    return score_bags(protocol, train, tests[0] if tests else None, codebook_saw)


def _check_not_fitted(origin: str, bags: BagBatches) -> None:
    if bags.is_fitted_to_labels:
        raise XbowError(
            f"The values of {origin} were trained on its own labels, so any score on it would be too high. Give it to "
            f"{flag('-train')}, and to {flag('-test')} other data that the same model has been applied to with "
            f"{flag('-b')}."
        )


def _check_alike(test: BagBatches, test_origin: str, train: BagBatches, origin: str) -> None:
    if not (test.fingerprint and train.fingerprint):
        return
    if test.fingerprint != train.fingerprint:
        raise XbowError(
            f"{test_origin} and {origin} were made with different codebooks, so their columns mean different things. "
            f"Save the training set's with {flag('-B')}, and make the test bags with {flag('-b')}."
        )
    own, other = (", ".join(label.heading for label in bags.label_columns) for bags in (test, train))
    are_headed = all(label.heading for bags in (test, train) for label in bags.label_columns)
    if own and other and are_headed and own.lower() != other.lower():
        raise XbowError(
            f"{test_origin} has the labels {shown(own)} where {origin} has {shown(other)}. Make both with the same "
            f"labels, or give them here with {flag('-l')}."
        )
