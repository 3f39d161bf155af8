"""Scoring bags that have been made already."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from xbow.analysis.folds import Fold
from xbow.analysis.protocol import Partition, measured, outer_folds, quiet_solvers, scored_partition, training_partition
from xbow.analysis.report import Score
from xbow.analysis.search import Candidate, Fitted, Predicted, Search, fit_best, predict_folds, predict_held
from xbow.analysis.targets import check_not_leaked
from xbow.core.arrays import Matrix
from xbow.core.bags import BagTable
from xbow.core.errors import XbowError, shown
from xbow.core.index import has_names, label_columns
from xbow.core.labels import UNKNOWN, settled_labels
from xbow.core.option import as_list
from xbow.encode.labels import Labels, NoMatch, attach_labels, left_over
from xbow.formats.paths import is_paths
from xbow.inputs.bags import read_bag_file, with_columns
from xbow.inputs.labels import label_files, read_labels
from xbow.inputs.options import InputOptions
from xbow.schema.choice import label_number
from xbow.schema.schema import Needs
from xbow.tasks.job import needs_of
from xbow.tasks.options import GridOptions, ScoreOptions

UNKNOWN_CODEBOOK = "frames that these bags do not tell. With -i, xbow learns it from each training part alone"


def bag_files(asked: ScoreOptions) -> list[str]:
    given = [path for data in (asked.train, asked.test) if is_paths(data) for path in as_list(data)]
    return [*map(os.fspath, given), *label_files(asked.labels)]


def score_bag_files(asked: ScoreOptions) -> Score:
    needs = needs_of(asked)
    labels = None if asked.labels is None else read_labels(asked.labels, asked, needs, pl.Series([], dtype=pl.String))
    labels = labels and replace(labels, has_later_rows=asked.test is not None)
    origin, train = _read(asked.train, "train", asked, needs, labels)
    label = None if labels and labels.label_names else asked.label
    if asked.test is None:
        _check_not_fitted(train, origin)
        return score_bags(origin, train, None, label, asked, UNKNOWN_CODEBOOK, asked.folds or 0)
    if labels:
        labels = replace(labels, table=left_over(labels, train.index["name"]), is_optional=True, has_later_rows=False)
    test_origin, test = _read(asked.test, "test", asked, needs, labels)
    _check_not_fitted(test, test_origin)
    _check_alike(test, test_origin, train, origin)
    test = with_columns(test, test_origin, train.n_columns, train.headings, origin)
    return score_bags(origin, train, (test_origin, test), label, asked, UNKNOWN_CODEBOOK)


def search_of(asked: GridOptions) -> Search:
    return Search(as_list(asked.scalings), sorted(as_list(asked.costs)), asked.seed % 2**32)


@quiet_solvers()
def score_bags(
    origin: str,
    bags: BagTable,
    others: tuple[str, BagTable] | None,
    label: object,
    asked: GridOptions,
    codebook_saw: str,
    n_folds: int = 0,
) -> Score:
    """Score the other bags with a model of the first, or the first alone by folds."""
    train, search = (
        training_partition(origin, bags.index, bags.label_names, label, asked.groups, asked.task),
        search_of(asked),
    )
    check_not_leaked(bags.values, train.label.cells, origin)
    if others is None:
        folds = outer_folds(train, n_folds, search.seed)
        return measured(
            train, None, predict_bag_folds(bags.values, train, folds, search), None, search.seed, codebook_saw
        )
    test_origin, test_bags = others
    test = scored_partition(test_origin, test_bags.index, test_bags.label_names, label, train)
    return measured(
        train, test, predict_bags(bags.values, train, test_bags.values, search), None, search.seed, codebook_saw
    )


def predict_bags(values: Matrix, train: Partition, held: Matrix, search: Search) -> Predicted:
    return predict_held(fit_best([Candidate(values[train.rows], held)], train.targets, search, is_only_one=True))


def predict_bag_folds(values: Matrix, train: Partition, folds: list[Fold], search: Search) -> Predicted:
    def fit_fold(fold: Fold) -> Fitted:
        candidate = Candidate(values[train.rows[fold.kept]], values[train.rows[fold.held]])
        return fit_best([candidate], train.targets.take(fold.kept), search, is_only_one=True)

    return predict_folds(fit_fold, folds, in_parallel=True)


def read_labelled(path: str, options: InputOptions, needs: Needs, labels: Labels | None) -> BagTable:
    """Read a file of bags. A -label that counts is applied later, so that the other labels stay as groups."""
    has_own_labels = not (labels and labels.label_names)
    is_heading = options.label is not None and label_number(options.label, None) is None
    settings = replace(options, label=options.label if is_heading and has_own_labels else None)
    return with_labels(read_bag_file(path, settings, needs), labels, path)


def with_labels(bags: BagTable, labels: Labels | None, origin: str) -> BagTable:
    """Give the bags the facts of -l and, if it has any, its labels instead of their own."""
    if labels is None:
        return bags
    if labels.has_segments or not (has_names(bags.index) or labels.is_by_place):
        problem = "has segments" if labels.has_segments else f"goes by name, and {origin} has none"
        raise XbowError(f"-l {problem}. Give it to the command that makes the bags.")
    index = bags.index.drop(label_columns(bags.index) if labels.label_names else [])
    steps = np.diff(np.unique(index.get_column("time", default=pl.Series([]))))
    try:
        index = attach_labels(index, labels, round(float(min(steps)), 6) if len(steps) else None)
    except NoMatch:
        if not labels.is_optional:
            raise
    index = index.with_columns(
        settled_labels(index[column].fill_null(UNKNOWN), labels.origin) for column in label_columns(index)
    )
    if not labels.label_names:
        return replace(bags, index=index)
    return replace(bags, index=index, label_names=labels.label_names[: len(label_columns(index))])


def _read(data: Any, title: str, asked: ScoreOptions, needs: Needs, labels: Labels | None) -> tuple[str, BagTable]:
    if isinstance(data, BagTable):
        return title, with_labels(data, labels, title)
    if not is_paths(data) or len(paths := as_list(data)) > 1:
        raise XbowError("With -train, both it and -test take one file of bags. For frames, give -i instead of -train.")
    return os.fspath(paths[0]), read_labelled(os.fspath(paths[0]), asked, needs, labels)


def _check_not_fitted(bags: BagTable, origin: str) -> None:
    if bags.is_fitted_to_labels:
        raise XbowError(
            f"The values of {origin} were trained on its own labels, so any score on it would be too high. Give it to "
            "-train, and to -test other data that the same model has been applied to with -b."
        )


def _check_alike(test: BagTable, test_origin: str, train: BagTable, origin: str) -> None:
    if not (test.fingerprint and train.fingerprint):
        return
    if test.fingerprint != train.fingerprint:
        raise XbowError(
            f"{test_origin} and {origin} were made with different codebooks, so their columns mean different things. "
            "Save the training set's with -B, and make the test bags with -b."
        )
    headings = [[heading.lower() for heading in bags.label_names] for bags in (train, test)]
    if all(headings[0]) and all(headings[1]) and headings[0] and headings[1] and headings[0] != headings[1]:
        own, other = (shown(", ".join(bags.label_names)) for bags in (test, train))
        raise XbowError(
            f"{test_origin} has the labels {own} where {origin} has {other}. Make both with the same labels, or give "
            "them here with -l."
        )
