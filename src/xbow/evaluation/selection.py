"""Choosing a model by inner folds of the training bags or by a development set, and fitting it to all of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from xbow.core.arrays import Floats, Ints, Matrix, is_mostly_zero
from xbow.core.errors import XbowError, advice
from xbow.core.log import track
from xbow.encoding.predictor import Predictor, decide
from xbow.evaluation.calibration import calibration_of
from xbow.evaluation.estimators import Given
from xbow.evaluation.folds import INNER_FOLDS, Fold, split
from xbow.evaluation.learner import Learner, Scaled
from xbow.evaluation.linear import SOLVERS, Design
from xbow.evaluation.metrics import evaluate, merit
from xbow.evaluation.ridge import Ridge, agreement
from xbow.evaluation.targets import Targets
from xbow.evaluation.weighing import weighed
from xbow.kernels.parallel import imap
from xbow.model import Model

ENOUGH_HELD_OUT = 2000  # once a choice rests on this many bags, the other inner folds are spared
MOST_SPARSE_SIDE = 6000  # bags or columns; beyond, ridge regression on mostly zeros is solved by iteration

# A value for each option that was chosen, by its flag less the dash.
Hyperparameters: TypeAlias = dict[str, str | float]


class Search(NamedTuple):
    """What to choose from. The first wins a tie."""

    classifier: Any  # a key of SOLVERS, or one of scikit-learn's estimators
    scalings: Sequence[str]
    costs: Sequence[float]
    seed: int
    n_candidates: int = 1
    is_smooth: bool = False  # classes are judged by their scores, and not by UAR


class Candidate(NamedTuple):
    """One way to make the bags, learned from the training part."""

    train: Matrix
    test: Matrix
    chosen: Hyperparameters = {}  # noqa: RUF012 - it is never changed
    model: Model | None = None


class Rating(NamedTuple):
    merit: float
    candidate: Candidate  # with all that was chosen for it
    learner: Learner
    cost: float
    scores: Floats  # of the held-out bags


def fit_best(candidates: Iterable[Candidate], targets: Targets, search: Search) -> tuple[Candidate, Predictor]:
    """Return the best candidate, with the scaling and the C that were chosen for it, and its predictor."""
    has_choice = len(search.scalings) * len(search.costs) * search.n_candidates > 1
    needs_folds = len(targets) > 1 and (has_choice or not targets.are_numbers)
    folds = _inner_folds(targets, search.seed) if needs_folds else []
    rows = np.concatenate([np.zeros(0, int), *(fold.test for fold in folds)])

    def rated(candidate: Candidate, scaling: str) -> Rating:
        learner = _learner(candidate, targets, search, scaling)
        by_fold = list(
            track(imap(lambda fold: learner.held_out(targets, fold, search.costs), folds), "choosing C", len(folds))
        )
        no_scores = np.zeros((0, len(targets.classes) or 1))
        ratings = []
        for number, cost in enumerate(search.costs):
            scores = np.vstack([no_scores, *(own[number] for own in by_fold)])
            quality = _merit(targets.tested(rows), scores, search) if folds else 0
            ratings.append(Rating(quality, _with_choice(candidate, search, scaling, cost), learner, cost, scores))
        return max(ratings, key=attrgetter("merit"))

    best = max((rated(own, scaling) for own in candidates for scaling in search.scalings), key=attrgetter("merit"))
    return best.candidate, _calibrated(best.learner.fit(targets, best.cost), best.scores, targets.labels[rows], targets)


def fit_best_for(
    candidates: Iterable[Candidate], targets: Targets, rows: Ints, devel: Targets, search: Search
) -> tuple[Candidate, Predictor]:
    """The same, but chosen by these rows of each candidate's test bags, which are a development set."""

    def rated(candidate: Candidate) -> Iterator[tuple[float, Candidate, Predictor]]:
        held_out = candidate.test[rows]
        for scaling in search.scalings:
            fit = partial(_learner(candidate, targets, search, scaling).fit, targets)
            for cost, predictor in zip(search.costs, imap(fit, search.costs), strict=True):
                guesses = predictor.decisions(held_out, predictor.scores(held_out))
                yield merit(evaluate(devel.labels, guesses)), _with_choice(candidate, search, scaling, cost), predictor

    _, best, predictor = max(chain.from_iterable(map(rated, candidates)), key=lambda rating: rating[0])
    return best, _calibrated(predictor, predictor.scores(best.test[rows]), devel.labels, targets)


def _learner(candidate: Candidate, targets: Targets, search: Search, scaling: str) -> Learner:
    values = candidate.train
    if not isinstance(search.classifier, str):
        return Given(values, search.classifier)
    solvers = SOLVERS[search.classifier]
    if targets.are_numbers and len(solvers) < 2:
        raise XbowError(
            f"{advice('-classifier', search.classifier)} is for classes, and the labels are numbers. Give "
            f"{advice('-classifier', 'ridge')}."
        )
    if candidate.model and scaling == "weigh":
        bags = weighed(values, candidate.model.parts, targets, search.seed)
    else:
        bags = Scaled.of(values, scaling)
    if search.classifier == "ridge" and not (is_mostly_zero(values) and min(values.shape) > MOST_SPARSE_SIDE):
        return Ridge(bags)
    return Design(bags, solvers[targets.are_numbers])


def _merit(targets: Targets, scores: Floats, search: Search) -> float:
    if search.is_smooth and targets.classes:
        return agreement(targets, scores)
    return merit(evaluate(targets.labels, decide(targets.classes, scores)))


def _with_choice(candidate: Candidate, search: Search, scaling: str, cost: float) -> Candidate:
    of_model: Hyperparameters = {"scaling": scaling, "C": float(cost)} if isinstance(search.classifier, str) else {}
    return candidate._replace(chosen=candidate.chosen | of_model)


def _calibrated(predictor: Predictor, scores: Floats, labels: np.ndarray, trained: Targets) -> Predictor:
    """`labels` are those of the held-out scores."""
    if trained.are_numbers:
        return predictor
    is_known = np.isin(labels, trained.classes)
    codes = np.searchsorted(trained.classes, labels[is_known])
    return replace(predictor, calibration=calibration_of(scores[is_known], codes, np.bincount(trained.codes)))


def _inner_folds(targets: Targets, seed: int) -> list[Fold]:
    folds = split(targets, INNER_FOLDS, seed)
    return folds[: 1 + np.cumsum([len(fold.test) for fold in folds]).searchsorted(ENOUGH_HELD_OUT)]
