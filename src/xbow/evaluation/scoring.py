"""Scoring: for each fold, fit on some of the training data and predict the rest. A test set is one such fold."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.codebooks.codebook import Codebook
from xbow.core import log
from xbow.core.arrays import Ints, Matrix
from xbow.core.layout import width_of
from xbow.core.settings import Settings
from xbow.encoding.moments import Moments
from xbow.encoding.pipeline import Pipeline
from xbow.engine.corpus import Corpus
from xbow.evaluation.folds import Fold
from xbow.evaluation.grid import grid_points
from xbow.evaluation.protocol import Partition, Predicted, measured, quiet_solvers
from xbow.evaluation.report import Score
from xbow.evaluation.selection import Candidate, Search, fit_best
from xbow.kernels.parallel import imap
from xbow.model import Model

# Given the bags to train on, and those of the same partition to test on or else None, the ways to make their values.
Candidates = Callable[[Ints, Ints | None], Iterable[Candidate]]


class Protocol(NamedTuple):
    train: Partition
    test: Partition | None  # or else there are folds
    folds: list[Fold]  # of the training bags that have a label
    search: Search


@quiet_solvers()
def score_bags(protocol: Protocol, train: Matrix, test: Matrix | None, codebook_saw: str) -> Score:
    predicted, _ = _predict(protocol, _given_bags(train, test), in_parallel=True)
    return measured(protocol.train, protocol.test, predicted, None, protocol.search.seed, codebook_saw)


@quiet_solvers()
def score_frames(
    protocol: Protocol,
    corpora: Sequence[Corpus],
    settings: Mapping[str, Settings],
    grid: tuple[Sequence[int], Sequence[int]],
    *,
    in_parallel: bool,
) -> tuple[Score, Callable[[], Model]]:
    """Learn every step from a training part alone. Also return what gives the model of all training data.

    `corpora` are the training one, and the test one if there is one.
    """
    corpus, *tests = corpora

    def candidates(train: Ints, test: Ints | None) -> Iterator[Candidate]:
        others = tests if test is None else [corpus.subset(test)]
        for size, n_nearest, model, bags in grid_points([corpus.subset(train, test), *others], settings, *grid):
            chosen = {flag: value for flag, value in (("size", size), ("a", n_nearest)) if value}
            yield Candidate(bags[0].values, bags[1].values if others else None, dict(chosen), model)

    predicted, model = _predict(protocol, candidates, in_parallel=in_parallel)
    part = "the training set" if tests else "each fold's training part"
    score = measured(
        protocol.train, protocol.test, predicted, _baseline(protocol, corpora), protocol.search.seed, _saw(corpus, part)
    )

    @quiet_solvers()
    def final_model() -> Model:
        return model or _fitted(protocol, candidates, np.arange(len(protocol.train.rows)), None)[2]

    return score, final_model


def _given_bags(train_values: Matrix, test_values: Matrix | None) -> Candidates:
    return lambda train, test: [Candidate(train_values[train], test_values if test is None else train_values[test])]


def _fitted(
    protocol: Protocol, candidates: Candidates, train: Ints, test: Ints | None
) -> tuple[Candidate, pl.DataFrame, Model]:
    """Return the best candidate, its predictions if it has test bags, and its model with the predictor."""
    rows, label = protocol.train.rows, protocol.train.label
    ways = candidates(rows[train], None if test is None else rows[test])
    best, predictor = fit_best(ways, protocol.train.targets.take(train), protocol.search)
    predictor = replace(predictor, heading=label.heading, label_type=label.type)
    predictions = pl.DataFrame() if best.test is None else predictor.predict(best.test)
    return best, predictions, replace(best.model or Model({}), predictor=predictor)


def _predict(protocol: Protocol, candidates: Candidates, *, in_parallel: bool) -> tuple[Predicted, Model | None]:
    if protocol.test:
        best, predictions, model = _fitted(protocol, candidates, np.arange(len(protocol.train.rows)), None)
        return Predicted(predictions, [best.chosen]), model

    def run(fold: Fold) -> Predicted:
        with log.hidden(), log.muted():
            best, predictions, _ = _fitted(protocol, candidates, *fold)
        return Predicted(predictions, [best.chosen])

    folds = protocol.folds
    results = list(log.track((imap if in_parallel else map)(run, folds), "scoring", len(folds)))
    tables = [result.table.select(pl.lit(number).alias("fold"), pl.all()) for number, result in enumerate(results, 1)]
    table = pl.concat(tables, how="diagonal")  # a fold's training part may lack a class
    table = table[np.argsort(np.concatenate([fold.test for fold in folds]))]
    choices = [result.choices[0] for result in results]
    return Predicted(table.select(*table.columns[:2], *sorted(table.columns[2:])), choices), None


def _baseline(protocol: Protocol, corpora: Sequence[Corpus]) -> Predicted | None:
    """Predict by the plain mean and deviation of the frames. They learn nothing, so their bags serve all folds."""
    pipelines = {}
    for name, stream in corpora[0].streams.items():
        origins = {number: np.zeros((1, width_of(own)), np.float32) for number, own in stream.groups.items()}
        if encodings := tuple(Moments(Codebook(word), number) for number, word in origins.items()):
            pipelines[name] = Pipeline(stream.intake, encodings=encodings)
    if not pipelines:
        return None
    with log.muted() if protocol.test else nullcontext():
        train, *tests = (Model(pipelines).transform(corpus).values for corpus in corpora)
    # It has no input scaling, so it may always scale its columns instead.
    scalings = list(dict.fromkeys([*protocol.search.scalings, "standardize"]))
    plain = protocol._replace(search=protocol.search._replace(scalings=scalings, n_candidates=1))
    return _predict(plain, _given_bags(train, tests[0] if tests else None), in_parallel=True)[0]


def _saw(corpus: Corpus, part: str) -> str:
    headings = {stream.intake.standardize_by for stream in corpus.streams.values()}
    scaled = "".join(
        f". Each {heading} is scaled by all its own frames, without labels" for heading in headings if heading
    )
    return f"{part} alone{scaled}"
