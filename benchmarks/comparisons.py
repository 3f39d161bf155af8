"""Simulate how often `xbow compare` finds a difference among equal systems: python benchmarks/comparisons.py [DRAWS]

The first rows draw predictions, each system with a luck of its own in each group. The others run `score` with five
folds on streams that say equally much of the label, or nothing.
"""

import logging
import sys
from functools import partial

import numpy as np
import polars as pl

import xbow
from xbow.evaluation.report import table

SIZE = 20  # bags in a group


def drawn(are_numbers, rng, n_systems, n_groups):
    groups = np.repeat(np.arange(n_groups), SIZE)
    truth = rng.normal(size=len(groups)) if are_numbers else rng.choice(3, len(groups), p=[0.6, 0.3, 0.1])
    for _ in range(n_systems):
        luck = rng.normal(size=n_groups)[groups] + rng.logistic(size=len(groups))
        predicted = truth + luck / 2 if are_numbers else np.where(luck > -1, truth, (truth + 1) % 3)
        yield pl.DataFrame({"name": np.arange(len(groups)), "label": truth, "prediction": predicted, "group": groups})


def scored(signal, rng, n_systems, n_groups):
    groups = np.repeat(np.arange(n_groups), SIZE)
    truth = rng.integers(0, 2, len(groups))
    for _ in range(n_systems):
        frames = (
            signal * truth[:, None] + rng.normal(size=(n_groups, 3))[groups] / 2 + rng.normal(size=(len(groups), 3))
        )
        options = {"encode": "functionals", "classifier": "ridge", "scalings": "none", "costs": 1, "with_model": False}
        yield xbow.score(list(frames[:, None]), labels=truth, groups=groups, folds=5, **options)


def false_share(draw, n_systems, n_groups, n_draws):
    rng = np.random.default_rng(0)
    tables = (xbow.compare(list(draw(rng, n_systems, n_groups))).table for _ in range(n_draws))
    return f"{np.mean([own['p'][:n_systems].min() < 0.05 for own in tables]):.1%}"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    n_draws = int(sys.argv[1]) if sys.argv[1:] else 1000
    designs = [(2, 10), (2, 30), (4, 10), (4, 30)]
    rows = [("systems, groups", *(f"{n_systems}, {n_groups}" for n_systems, n_groups in designs))]
    for title, are_numbers in (("classes", False), ("numbers", True)):
        rows.append((title, *(false_share(partial(drawn, are_numbers), *design, n_draws) for design in designs)))
    for title, signal in (("scores with folds", 1), ("the same, on noise", 0)):
        shares = [false_share(partial(scored, signal), *design, n_draws // 2) for design in designs[:2]]
        rows.append((title, *shares, "", ""))
    print(table(rows))
