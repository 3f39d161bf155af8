"""Scoring: fit on some bags and predict others, once for each fold or partition."""

import logging
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints, Matrix, stacked
from xbow.core.settings import Settings
from xbow.encoding.domain import moments_of
from xbow.encoding.predictor import PROBABILITY, SCORE
from xbow.engine.corpus import Corpus
from xbow.evaluation.folds import Fold
from xbow.evaluation.grid import at_point, grid_points
from xbow.evaluation.measuring import Predicted, measured
from xbow.evaluation.metrics import constant_of
from xbow.evaluation.protocol import Partition, Protocol
from xbow.evaluation.report import Score
from xbow.evaluation.selection import Candidate, Hyperparameters, Search, fit_best, fit_best_for
from xbow.evaluation.telling import telling_columns
from xbow.kernels.parallel import imap
from xbow.model import Model, check_settings

# Given the bags to learn from, those to predict and what has been chosen already: the ways to make their values.
Candidates = Callable[[Ints, Ints, Hyperparameters], Iterable[Candidate]]
Each = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # map, on threads or on workers
NO_BAGS = np.zeros(0, int)
MOST_SVM_CLASSES = 100  # for the baseline: an SVM solves for each class, and ridge regression for all at once


class Outcome(NamedTuple):
    devel: Predicted | None
    scored: Predicted | None  # of the folds or the test set
    model: Callable[[], Model]  # of all training data. It may have yet to be fitted


def of_bags(values: Matrix) -> Candidates:
    """`values` are those of all partitions, one after the other."""
    return lambda train, test, chosen: [Candidate(values[train], values[test])]


def of_frames(corpus: Corpus, settings: Mapping[str, Settings], grid: Sequence[Sequence[int]]) -> Candidates:
    """Every step is learned from the training bags' frames alone."""

    def candidates(train: Ints, test: Ints, chosen: Hyperparameters) -> Iterator[Candidate]:
        parts = [corpus.subset(train, test), *([corpus.subset(test)] if len(test) else [])]
        own_grid = [[int(chosen[key])] if key in chosen else own for key, own in zip(("size", "a"), grid, strict=True)]
        for size, n_nearest, model, bags in grid_points(parts, settings, *own_grid):
            point = {key: value for key, value in (("size", size), ("a", n_nearest)) if value}
            yield Candidate(bags[0].values, bags[-1].values[: len(test)], dict(point), model)

    return candidates


@contextmanager
def quiet_solvers() -> Iterator[None]:
    """scikit-learn warns of small classes and early stops, which a search over folds and C meets as a rule."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
        yield


@quiet_solvers()
def run(protocol: Protocol, candidates: Candidates, search: Search, each: Each = imap) -> Outcome:
    train = protocol.train
    devel = protocol.devel
    test = protocol.test
    of_devel = None
    chosen = Hyperparameters()
    if devel:
        ways = candidates(train.rows, _bags(devel), chosen)
        best, predictor = fit_best_for(ways, train.targets, devel.rows, devel.targets, search)
        of_devel = Predicted(predictor.predict(best.test), [best.chosen], constant_of(train.targets.labels))
        train = train.joined(devel)
        chosen = best.chosen
        search = Search(search.classifier, [str(chosen.get("scaling"))], [float(chosen.get("C", 1))], search.seed)

    fit = partial(_fit, train, lambda own, others: candidates(own, others, chosen), search)
    everything = np.arange(len(train.rows))
    if test:
        predicted, model = fit(everything, _bags(test))
        return Outcome(of_devel, predicted, lambda: model)
    of_folds = _by_folds(train, protocol.folds, fit, each) if protocol.folds else None
    return Outcome(of_devel, of_folds, lambda: next(iter(each(lambda own: fit(own, NO_BAGS)[1], [everything]))))


def _bags(part: Partition) -> Ints:
    return part.start + np.arange(len(part.index))


@quiet_solvers()
def _fit(
    train: Partition, candidates: Callable[[Ints, Ints], Iterable[Candidate]], search: Search, own: Ints, test: Ints
) -> tuple[Predicted, Model]:
    """Learn from some of the labelled training bags, and predict the bags `test`."""
    targets = train.targets.take(own)
    best, predictor = fit_best(candidates(train.rows[own], test), targets, search)
    constant = constant_of(targets.labels)
    is_kept = len(own) == len(train.rows)  # the model of a fold is not
    if best.model and is_kept:
        predictor = replace(predictor, telling=telling_columns(best.model, predictor, best.train, targets))
    predictor = replace(predictor, heading=train.label.heading, label_type=train.label.type, constant=constant)
    table = predictor.predict(best.test) if len(test) else pl.DataFrame()
    return Predicted(table, [best.chosen], constant), replace(best.model or Model({}), predictor=predictor)


def _by_folds(
    train: Partition, folds: Sequence[Fold], fit: Callable[[Ints, Ints], tuple[Predicted, Model]], each: Each
) -> Predicted:
    def predict(fold: Fold) -> Predicted:
        with log.hidden():
            return fit(fold.train, train.rows[fold.test])[0]

    results = []
    heard = set()
    for result, messages in log.track(each(partial(log.recorded, predict), folds), "scoring", len(folds)):
        results.append(result)
        for level, message in messages:
            gist = re.sub(r"[\d,.]+", "", message)  # each fold has its own numbers
            if level >= logging.WARNING and gist not in heard:
                log.warning(f"in a fold, {message}")
            heard.add(gist)
    names = [number if fold.name is None else fold.name for number, fold in enumerate(folds, 1)]
    tables = [own.table.select(pl.lit(name).alias("fold"), pl.all()) for name, own in zip(names, results, strict=True)]
    order = np.argsort(np.concatenate([fold.test for fold in folds]))
    table = pl.concat(tables, how="diagonal_relaxed")[order]  # a fold's training part may lack a class
    scores, probabilities = (
        sorted(own for own in table.columns if own.startswith(kind)) for kind in (SCORE, PROBABILITY)
    )
    table = table.select(*table.columns[:2], *scores, *(table[column].fill_null(0) for column in probabilities))
    # Each fold has its own mean. Its commonest class, though, is often just the one that the fold took least of.
    means = np.repeat([own.constant for own in results], [len(fold.test) for fold in folds])[order]
    constant = means if train.targets.are_numbers else constant_of(train.targets.labels)
    return Predicted(table, [own.choices[0] for own in results], constant)


def baseline_of(protocol: Protocol, corpora: Sequence[Corpus], search: Search, each: Each = imap) -> Outcome | None:
    """Predict by the plain mean and deviation of the frames. They learn nothing, so their bags serve all folds."""
    pipelines = {name: moments_of(stream) for name, stream in corpora[0].streams.items() if stream.groups}
    if not pipelines:
        return None
    with log.muted():
        values = stacked([Model(pipelines).transform(corpus).values for corpus in corpora])
    # It has no input scaling, so it may always scale its columns instead.
    scalings = list(dict.fromkeys([*search.scalings, "standardize"]))
    if not isinstance(search.classifier, str):
        scalings = ["none"]
    if search.classifier == "svm" and len(protocol.train.targets.classes) > MOST_SVM_CLASSES:
        search = search._replace(classifier="ridge")
    return run(protocol, of_bags(values), search._replace(scalings=scalings, n_candidates=1), each)


def score_of(protocol: Protocol, outcome: Outcome, baseline: Outcome | None, codebook_saw: str) -> Score:
    """Return the score of the folds or the test set. With neither, it is that of the development set."""
    train = protocol.train
    devel = None
    if protocol.devel and outcome.devel:
        devel = measured(
            protocol.devel,
            outcome.devel,
            baseline and baseline.devel,
            train.targets.labels,
            train.label.type,
            protocol.positive,
        )
        devel = replace(
            devel,
            kept_apart=protocol.devel_kept_apart.words,
            shared=protocol.devel_kept_apart.shared,
            codebook_saw=codebook_saw,
            is_optimistic=True,
        )
        if not outcome.scored:
            return devel
        train = train.joined(protocol.devel)
        codebook_saw = codebook_saw.replace("training set", "training and the development set")
    assert outcome.scored
    scored = protocol.test or _labelled(train)
    score = measured(
        scored, outcome.scored, baseline and baseline.scored, train.targets.labels, train.label.type, protocol.positive
    )
    score = replace(score, kept_apart=protocol.kept_apart.words, shared=protocol.kept_apart.shared)
    return replace(score, folds=len(protocol.folds) or None, codebook_saw=codebook_saw, devel=devel)


def _labelled(train: Partition) -> Partition:
    label = train.label._replace(cells=train.label.cells.gather(train.rows))
    return replace(train, index=train.index[train.rows], label=label, rows=np.arange(len(train.rows)))


def fold_bytes(corpus: Corpus, settings: Mapping[str, Settings], sizes: Sequence[int], search: Search) -> int:
    """Return about what one fold holds for its bags, unless they are text.

    Ridge regression works on pieces of them. The other classifiers hold a scaled copy, the best one so far, and two
    of an inner fold.
    """
    n_columns = sum(
        check_settings(stream.intake.layout, at_point(settings[name], max(sizes, default=0), None))
        for name, stream in corpus.streams.items()
    )
    return 4 * len(corpus.index) * n_columns * (2 if search.classifier == "ridge" else 5)


def what_was_seen(protocol: Protocol, corpus: Corpus) -> str:
    headings = {stream.intake.standardize_by for stream in corpus.streams.values()}
    scaled = [f". Each {heading} is scaled by all its own frames, without labels" for heading in headings if heading]
    part = "each fold's training part" if protocol.folds else "the training set"
    return f"{part} alone{''.join(scaled)}"
