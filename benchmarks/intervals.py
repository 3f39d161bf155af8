"""Simulate how often the 95% intervals of `xbow score` cover the truth: python benchmarks/intervals.py [DRAWS]

The first table draws groups of predictions from a population, whose figure is the truth. The second runs `score` with
folds, where the truth is the figure of the model of all its data on many new groups.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

import xbow
from xbow.evaluation.intervals import intervals
from xbow.evaluation.metrics import evaluate
from xbow.evaluation.report import table
from xbow.evaluation.targets import Targets

Draw = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray, np.ndarray]]  # truth, predictions, groups
GROUPS = (5, 10, 30)
POPULATION = 20_000


def classes(shares, skill, spread, size, rng, n_groups, *, is_trait=False):
    """Each group has its own chance to be right, and with `is_trait` one class."""
    groups = np.repeat(np.arange(n_groups), size)
    truth = rng.choice(len(shares), len(groups), p=shares)
    if is_trait:
        truth = np.resize(np.arange(len(shares)), n_groups)[groups]
    is_right = rng.logistic(size=len(groups)) < (skill + spread * rng.normal(size=n_groups))[groups]
    wrong = (truth + rng.integers(1, len(shares), len(groups))) % len(shares)
    return truth.astype(str), np.where(is_right, truth, wrong).astype(str), groups


def numbers(between, bias, noise, size, rng, n_groups):
    """Groups differ in their labels by `between`, and in the error of their predictions by `bias`."""
    groups = np.repeat(np.arange(n_groups), size)
    within = rng.normal(size=len(groups)) * np.sqrt(1 - between**2)
    truth = between * rng.normal(size=n_groups)[groups] + within
    return truth, 0.7 * truth + bias * rng.normal(size=n_groups)[groups] + noise * rng.normal(size=len(groups)), groups


DESIGNS: dict[str, Draw] = {
    "2 classes, 1 bag a group": partial(classes, [0.5, 0.5], 1.5, 0, 1),
    "4 classes, 20 bags": partial(classes, [0.25] * 4, 1, 0.7, 20),
    "uneven classes, 50 bags": partial(classes, [0.8, 0.15, 0.05], 1, 1, 50),
    "nearly all right, 50 bags": partial(classes, [0.5, 0.5], 3.5, 1, 50),
    "a class for each group, 20 bags": partial(classes, [0.5, 0.5], 1, 1.5, 20, is_trait=True),
    "numbers, 1 bag a group": partial(numbers, 0, 0, 0.6, 1),
    "numbers, 50 bags": partial(numbers, 0.5, 0.3, 0.5, 50),
    "numbers mostly by group, 50 bags": partial(numbers, 0.9, 0.5, 0.3, 50),
}


def of_predictions(draw: Draw, n_groups: int, n_draws: int) -> Iterator[dict[str, bool]]:
    rng = np.random.default_rng(0)
    figures = evaluate(*draw(rng, POPULATION)[:2])
    for _ in range(n_draws):
        truth, predicted, groups = draw(rng, n_groups)
        yield {
            name: low <= figures[name] <= high
            for name, (low, high) in intervals(Targets(truth, groups), predicted).items()
        }


def speakers(rng: np.random.Generator, n_groups: int, task: str) -> pl.DataFrame:
    groups = np.repeat(np.arange(n_groups), 12)
    level = rng.normal(size=len(groups)) + 0.5 * rng.normal(size=n_groups)[groups]
    values = (
        level[:, None] * [0.8, 0.4, 0, 0]
        + rng.normal(size=(len(groups), 4))
        + 0.7 * rng.normal(size=(n_groups, 4))[groups]
    )
    label = level if task == "numbers" else np.where(level > 0, "high", "low")
    names = [f"r{number}" for number in range(len(groups))]
    return pl.DataFrame(values, list("pqrs")).with_columns(name=pl.Series(names), speaker=groups, label=label)


def of_folds(task: str, n_groups: int, n_draws: int) -> Iterator[dict[str, bool]]:
    rng, options = np.random.default_rng(1), {"size": 1, "encode": "moments", "costs": [1], "scalings": ["none"]}
    others = speakers(rng, 1000, task)
    for _ in range(n_draws):
        score = xbow.score(speakers(rng, n_groups, task), folds=5, **options)
        figures = xbow.evaluate(score.model, others, any_input=True).measures
        yield {name: low <= figures[name] <= high for name, (low, high) in score.intervals.items()}


def rows(title: str, simulate: Callable[[int], Iterator[dict[str, bool]]]) -> Iterator[list[str]]:
    shares = [pl.DataFrame(list(simulate(n_groups))).mean() for n_groups in GROUPS]
    for name in shares[0].columns:
        yield [f"{title}: {name}", *(f"{own[name].item():.1%}" for own in shares)]


def main(n_draws: int = 2000) -> None:
    logging.getLogger("xbow").setLevel(logging.ERROR)
    head = ["", *(f"{n_groups} groups" for n_groups in GROUPS)]
    drawn = [
        row for title, draw in DESIGNS.items() for row in rows(title, partial(of_predictions, draw, n_draws=n_draws))
    ]
    print(table([head, *drawn]), end="\n\n")
    tasks = ("classes", "numbers")
    print(table([head, *(row for task in tasks for row in rows(task, partial(of_folds, task, n_draws=n_draws // 10)))]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
