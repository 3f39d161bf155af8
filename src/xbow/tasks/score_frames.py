"""Scoring frames: they are read once, and every step is learned from a training part alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from xbow.analysis.folds import Fold
from xbow.analysis.protocol import Partition, measured, outer_folds, quiet_solvers, scored_partition, training_partition
from xbow.analysis.report import Score
from xbow.analysis.search import Candidate, Choice, Fitted, fit_best, predict_folds, predict_held
from xbow.analysis.targets import Targets
from xbow.core import log
from xbow.core.arrays import Ints, Matrix
from xbow.core.model import Chain, Codebook, Model
from xbow.engine.corpus import Runner
from xbow.kernels.parallel import n_cores
from xbow.tasks.dataset import Dataset, Partitions
from xbow.tasks.job import Job, find_job, needs_of
from xbow.tasks.making import Grid, apply_to_kept, learn
from xbow.tasks.options import ScoreOptions
from xbow.tasks.score_bags import predict_bag_folds, predict_bags, search_of

PARALLEL_BYTES = 1 << 30  # folds run side by side if their frames take no more than this together


def find_jobs(asked: ScoreOptions, runner: Runner, *, has_test: bool) -> list[Job]:
    """Return the job of the training frames, and that of the test frames if there are any."""
    find = partial(find_job, asked, runner, needs=needs_of(asked))
    jobs = [find()]
    if has_test:
        with log.muted():  # the labels have been reported
            jobs.append(find(data=attrgetter("test"), is_optional=True, keeps_unlisted=True))
    return jobs


@quiet_solvers()
def score_frames(jobs: Sequence[Job], asked: ScoreOptions) -> tuple[Score, Chain | None]:
    """Also return the chain that is fitted on all training data, if there is a test or it is to be saved."""
    partitions, search = Partitions(jobs), search_of(asked)
    dataset = partitions.keep_next().copied()
    dataset = replace(dataset, plan=dataset.plan.take(np.flatnonzero(dataset.plan.is_written)))
    # The baseline learns no input scaling, so it may always scale its columns instead.
    plain_search = replace(search, scalings=list(dict.fromkeys([*search.scalings, "standardize"])))
    origin, plan = jobs[0].origin, dataset.plan
    train = training_partition(origin, plan.index, plan.label_names, None, asked.groups, asked.task)

    def fit(rows: Ints, held: Ints | None, others: Sequence[Callable[[Chain], Dataset]], targets: Targets) -> Fitted:
        grid = Grid.of(asked.sizes, asked.each_assignments)
        candidates = _candidates(dataset.part(rows, held), others, grid)
        return fit_best(candidates, targets, search, is_only_one=len(grid.sizes) * len(grid.assignments) == 1)

    if asked.folds:

        def fit_fold(fold: Fold) -> Fitted:
            held = train.rows[fold.held]
            return fit(train.rows[fold.kept], held, [dataset.part(held).for_chain], train.targets.take(fold.kept))

        folds, plain = outer_folds(train, asked.folds, search.seed), _mean_and_deviation(dataset)
        is_small = _n_bytes(dataset) * (asked.threads or n_cores()) < PARALLEL_BYTES
        predicted = predict_folds(fit_fold, folds, in_parallel=is_small and not asked.scheduler)
        baseline = None if plain is None else predict_bag_folds(plain, train, folds, plain_search)
        score = measured(train, None, predicted, baseline, search.seed, _saw(dataset, "each fold's training part"))
        fitted = fit(train.rows, None, [], train.targets) if asked.save_to else None
    else:
        tests: list[tuple[Dataset, Partition]] = []

        def read_test(chain: Chain) -> Dataset:
            own = partitions.keep_next(chain)
            index, test_origin = own.plan.index.filter(own.plan.is_written), jobs[1].origin
            tests.append((own, scored_partition(test_origin, index, own.plan.label_names, None, train)))
            return own

        fitted = fit(train.rows, None, [read_test], train.targets)
        [(test_set, test)] = tests
        with log.muted():
            plain, plain_test = _mean_and_deviation(dataset), _mean_and_deviation(test_set)
        baseline = None if plain is None else predict_bags(plain, train, plain_test, plain_search)
        score = measured(train, test, predict_held(fitted), baseline, search.seed, _saw(dataset, "the training set"))
    for job in jobs:
        job.check_unchanged()
    if not (fitted and fitted.candidate.chain):
        return score, None
    return score, replace(fitted.candidate.chain, predictor=replace(fitted.predictor, heading=train.label.heading))


def _candidates(train: Dataset, others: Sequence[Callable[[Chain], Dataset]], grid: Grid) -> Iterator[Candidate]:
    for chain, (bags, *held), size, n_nearest in learn(train, others, grid):
        choice: Choice = {flag: value for flag, value in (("size", size), ("a", n_nearest)) if value}
        yield Candidate(bags.values, held[0].values if held else None, choice, chain)


def _mean_and_deviation(dataset: Dataset) -> Matrix | None:
    """Return the plain baseline's bags, or None for text alone. Nothing is learned, so they serve all folds."""
    models = {}
    for name, stream in dataset.streams.items():
        layout = stream.model.layout
        origins = (np.zeros((1, len(group)), np.float32) for group in layout.groups.values())
        if codebooks := tuple(Codebook(word, encode="moments") for word in origins):
            models[name] = Model(layout=layout, codebooks=codebooks)
    if not models:
        return None
    numeric = replace(dataset, streams={name: dataset.streams[name] for name in models})
    return apply_to_kept(numeric.for_chain(Chain(models)), Chain(models)).values


def _saw(dataset: Dataset, part: str) -> str:
    headings = {stream.model.standardize_by for stream in dataset.streams.values()}
    scaled = "".join(
        f". Each {heading} is scaled by all its own frames, without labels" for heading in headings if heading
    )
    return f"{part} alone{scaled}"


def _n_bytes(dataset: Dataset) -> int:
    return sum(4 * sum(own.corpus.sizes) * max(len(own.model.layout.features), 100) for own in dataset.streams.values())
