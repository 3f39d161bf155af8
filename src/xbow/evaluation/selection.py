"""Choosing a model by inner folds of the training bags or by a development set, and fitting it to all of them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, product
from typing import NamedTuple, TypeAlias

import numpy as np

from xbow.core.arrays import Ints, Matrix
from xbow.core.log import track
from xbow.encoding.predictor import Predictor, decide
from xbow.evaluation.folds import Fold, split
from xbow.evaluation.linear import Design, fit
from xbow.evaluation.metrics import evaluate, merit
from xbow.evaluation.targets import Targets
from xbow.kernels.parallel import imap
from xbow.model import Model

INNER_FOLDS = 5
ENOUGH_HELD_OUT = 2000  # once a choice rests on this many bags, the other inner folds are spared

Hyperparameters: TypeAlias = dict[
    str, str | float
]  # a value for each option that was chosen, by its flag less the dash


class Search(NamedTuple):
    """What to choose from. The first wins a tie."""

    scalings: Sequence[str]
    costs: Sequence[float]
    seed: int
    n_candidates: int = 1


class Candidate(NamedTuple):
    """One way to make the bags, learned from the training part."""

    train: Matrix
    test: Matrix
    chosen: Hyperparameters = {}  # noqa: RUF012 - it is never changed
    model: Model | None = None


def fit_best(candidates: Iterable[Candidate], targets: Targets, search: Search) -> tuple[Candidate, Predictor]:
    """Return the best candidate, with the scaling and the C that were chosen for it, and its predictor."""
    n_choices = len(search.scalings) * len(search.costs) * search.n_candidates
    folds = _inner_folds(targets, search.seed) if len(targets) > 1 and n_choices > 1 else []

    def rated(candidate: Candidate) -> tuple[float, Candidate, Design]:
        designs = list(imap(partial(Design, candidate.train), search.scalings))
        merits = _merits(designs, targets, folds, search.costs) if folds else [0.0]
        scaling, cost = divmod(int(np.argmax(merits)), len(search.costs))
        chosen = {**candidate.chosen, "scaling": search.scalings[scaling], "C": float(search.costs[cost])}
        return max(merits), candidate._replace(chosen=chosen), designs[scaling]

    _, best, design = max(map(rated, candidates), key=lambda rating: rating[0])
    return best, design.fit(targets, float(best.chosen["C"]))


def fit_best_for(
    candidates: Iterable[Candidate], targets: Targets, rows: Ints, devel: Targets, search: Search
) -> tuple[Candidate, Predictor]:
    """The same, but chosen by these rows of each candidate's test bags, which are a development set."""

    def rated(candidate: Candidate) -> Iterator[tuple[float, Candidate, Predictor]]:
        for scaling in search.scalings:
            design = Design(candidate.train, scaling)
            for cost, predictor in zip(search.costs, imap(partial(design.fit, targets), search.costs), strict=True):
                guesses = decide(predictor.classes, predictor.scores(candidate.test[rows]))
                chosen = {**candidate.chosen, "scaling": scaling, "C": float(cost)}
                yield merit(evaluate(devel.labels, guesses)), candidate._replace(chosen=chosen), predictor

    return max(chain.from_iterable(map(rated, candidates)), key=lambda rating: rating[0])[1:]


def _inner_folds(targets: Targets, seed: int) -> list[Fold]:
    folds = split(targets, INNER_FOLDS, seed)
    return folds[: 1 + np.cumsum([len(fold.test) for fold in folds]).searchsorted(ENOUGH_HELD_OUT)]


def _merits(designs: list[Design], targets: Targets, folds: list[Fold], costs: Sequence[float]) -> list[float]:
    """Return the merit of each design with each cost."""

    def run(job: tuple[Fold, Design]) -> list[np.ndarray]:
        (train, test, _), design = job
        predictors = fit(design.rows[train], targets.take(train), costs)
        return [decide(predictor.classes, predictor.scores(design.rows[test])) for predictor in predictors]

    jobs = list(product(folds, designs))
    n_settings = len(designs) * len(costs)
    runs = [predicted for job in track(imap(run, jobs), "choosing C", len(jobs)) for predicted in job]
    truth = np.concatenate([targets.labels[fold.test] for fold in folds])
    return [merit(evaluate(truth, np.concatenate(runs[place::n_settings]))) for place in range(n_settings)]
