"""Choosing and fitting a model on training bags alone, and predicting others: once for a test set, or fold by fold."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from xbow.analysis.folds import Fold, split
from xbow.analysis.linear import Design, fit
from xbow.analysis.measures import measure, merit
from xbow.analysis.prediction import decide, predictions, scores
from xbow.analysis.targets import Targets
from xbow.core import log
from xbow.core.arrays import Matrix
from xbow.core.model import Chain, Predictor
from xbow.core.progress import hidden, track
from xbow.core.record import record
from xbow.kernels.parallel import imap

INNER_FOLDS = 5
ENOUGH_HELD_OUT = 2000  # once a choice rests on this many bags, the other inner folds are spared

Choice: TypeAlias = dict[str, str | float]  # a value for each option that was chosen, by its flag less the dash


@record
class Search:
    """What to choose from. The first wins a tie."""

    scalings: Sequence[str]
    costs: Sequence[float]
    seed: int


class Candidate(NamedTuple):
    """One way to make the bags, learned from the training part."""

    train: Matrix
    held: Matrix | None = None
    choice: Choice = {}  # noqa: RUF012 - it is never changed
    chain: Chain | None = None


class Fitted(NamedTuple):
    candidate: Candidate
    predictor: Predictor
    choice: Choice


class Predicted(NamedTuple):
    table: pl.DataFrame  # for each bag: its fold if there are folds, its prediction, and the classes' scores
    choices: list[Choice]  # one for each fold


def fit_best(candidates: Iterable[Candidate], targets: Targets, search: Search, *, is_only_one: bool) -> Fitted:
    """Choose the candidate, the scaling and C by folds of the training bags, and fit that model on all of them."""
    has_choice = len(targets) > 1 and (len(search.scalings) * len(search.costs) > 1 or not is_only_one)
    folds = _inner_folds(targets, search.seed) if has_choice else []

    def rated(candidate: Candidate) -> tuple[float, Candidate, Design, Choice]:
        designs = list(imap(partial(Design, candidate.train), search.scalings))
        merits = _merits(designs, targets, folds, search.costs) if folds else [0.0]
        scaling, cost = divmod(int(np.argmax(merits)), len(search.costs))
        choice: Choice = {**candidate.choice, "scaling": search.scalings[scaling], "C": float(search.costs[cost])}
        return max(merits), candidate, designs[scaling], choice

    _, best, design, choice = max(map(rated, candidates), key=lambda rating: rating[0])
    return Fitted(best, design.fit(targets, float(choice["C"])), choice)


def predict_held(fitted: Fitted) -> Predicted:
    return Predicted(predictions(fitted.predictor, fitted.candidate.held), [fitted.choice])


def predict_folds(fit_fold: Callable[[Fold], Fitted], folds: list[Fold], *, in_parallel: bool) -> Predicted:
    """Predict each fold with what has been learned, and chosen, from the others."""

    def run(fold: Fold) -> Predicted:
        with hidden(), log.muted():
            return predict_held(fit_fold(fold))

    results = list(track((imap if in_parallel else map)(run, folds), "scoring", len(folds)))
    tables = [result.table.select(pl.lit(number).alias("fold"), pl.all()) for number, result in enumerate(results, 1)]
    table = pl.concat(tables, how="diagonal")  # a fold's training part may lack a class
    in_order = table[np.argsort(np.concatenate([fold.held for fold in folds]))]
    return Predicted(in_order.select(*table.columns[:2], *sorted(table.columns[2:])), [r.choices[0] for r in results])


def _inner_folds(targets: Targets, seed: int) -> list[Fold]:
    folds = split(targets, INNER_FOLDS, seed)
    return folds[: 1 + np.cumsum([len(fold.held) for fold in folds]).searchsorted(ENOUGH_HELD_OUT)]


def _merits(designs: list[Design], targets: Targets, folds: list[Fold], costs: Sequence[float]) -> list[float]:
    """Return the merit of each design with each cost."""

    def run(job: tuple[Fold, Design]) -> list[np.ndarray]:
        (kept, held), design = job
        predictors = fit(design.rows[kept], targets.take(kept), costs)
        return [decide(predictor.classes, scores(predictor, design.rows[held])) for predictor in predictors]

    jobs, n_settings = list(product(folds, designs)), len(designs) * len(costs)
    runs = [predicted for job in track(imap(run, jobs), "choosing C", len(jobs)) for predicted in job]
    truth = np.concatenate([targets.labels[fold.held] for fold in folds])
    return [merit(measure(truth, np.concatenate(runs[place::n_settings]))) for place in range(n_settings)]
