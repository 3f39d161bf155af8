"""Running `xbow score`, and what `xbow sweep -score` and `xbow harmonium` share with it."""

import json
import logging
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

import click
import numpy as np
import polars as pl

from xbow.analysis.measures import ClassScores, Scores
from xbow.analysis.score import Result, Search, score_folds, score_partition
from xbow.analysis.targets import check_not_leaked, chosen_label, guess_task, to_samples
from xbow.cli.command import Call
from xbow.cli.score import COSTS, SCALINGS, BagFiles, Partitions, Scoring
from xbow.core.bags import Bags
from xbow.core.errors import XbowError, shown
from xbow.core.frames import label_columns
from xbow.encode.labels import attach_labels
from xbow.formats.bag_files import read_bags, with_columns
from xbow.formats.labels import read_labels
from xbow.formats.staging import STANDARD, Staging, check_outputs

log = logging.getLogger(__name__)

WIDEST_CONFUSION = 30


def run_score(partitions: Partitions, files: BagFiles, scoring: Scoring, seed: int, call: Call) -> None:
    paths = [path for path in (partitions.train, partitions.test) if path]
    check_outputs(filter(None, [partitions.json]), filter(None, [*paths, files.labels, *call.running.props]))
    bags = []
    for path in paths:
        part = read_bags(path, partitions.attributes, files.encoding, files.missing)
        bags.append(replace(part, index=with_labels(part.index, path, files)))
        check_not_leaked(part.values, chosen_label(bags[-1].index, scoring.label, path), path)
    if partitions.test:
        bags[1] = with_columns(bags[1], partitions.test, bags[0].values.shape[1], partitions.train, bags[0].headings)
        if n_shared := bags[1].index["name"].is_in(bags[0].index["name"].implode()).sum():
            log.warning(f"{n_shared:,} test bags have a name that training bags have too; are they the same data?")
    elif bags[0].index["name"].has_nulls() and "time" not in bags[0].index:
        log.warning(
            "the bags have no names, so each counts as a recording of its own. If they are windows, the folds share "
            "recordings and the score is too high: write them with -writeName"
        )
    result = score_bags(bags, paths, scoring, seed, partitions.folds)
    if partitions.json:
        with Staging() as staging:
            sizes = {"n_train": result.n_train, "n_test": result.n_test, "folds": partitions.folds}
            write_json(staging, partitions.json, asdict(result.scores) | sizes | {"choices": asdict(result)["choices"]})
    if partitions.json != STANDARD:
        click.echo(_report(result, partitions.folds))


def with_labels(index: pl.DataFrame, origin: str, files: BagFiles) -> pl.DataFrame:
    """Replace the bags' own labels by those of -l, if it is given."""
    if not files.labels:
        return index
    if index["name"].has_nulls() or "time" in index:
        raise XbowError(
            f"-l goes by name, but {origin} has {'windows' if 'time' in index else 'no names'}. Give -l to the "
            "command that makes the bags."
        )
    return attach_labels(index.drop(label_columns(index)), read_labels(files.labels, files.encoding, timed=False), None)


def score_bags(
    bags: Sequence[Bags], origins: Sequence[str], scoring: Scoring, seed: int, n_folds: int | None = None
) -> Result:
    """Score the second bags with a model of the first, or the first alone by folds."""
    labels = [chosen_label(part.index, scoring.label, origin) for part, origin in zip(bags, origins, strict=True)]
    task = scoring.task or guess_task(labels[0], origins[0])
    train, *test = map(to_samples, bags, labels, [task] * len(bags), origins)
    if test and task == "classes" and len(new := np.setdiff1d(test[0].labels, train.labels)):
        if not np.isin(test[0].labels, train.labels).any():
            raise XbowError(
                f"{origins[1]} has classes such as {shown(new[0])}, and none of {origins[0]}. Spell them alike."
            )
        log.warning(f"{origins[0]} lacks {len(new)} of the test classes, such as {shown(new[0])}; they count as errors")
    search = Search(scoring.scalings or SCALINGS, sorted(scoring.costs or COSTS), seed % 2**32)
    with warnings.catch_warnings():
        # scikit-learn warns of small classes and early stops, which a search over folds and C meets as a rule.
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
        return score_folds(train, n_folds, search) if n_folds else score_partition(train, test[0], search)


def write_json(staging: Staging, path: str, record: dict[str, object]) -> None:
    entries = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    with staging.open(path) as file:
        file.write(f"{{\n{entries}\n}}\n".encode())


def figures(scores: Scores) -> dict[str, str]:
    if isinstance(scores, ClassScores):
        return {"accuracy": f"{scores.accuracy:.1%}", "UAR": f"{scores.uar:.1%}"}
    return {"CCC": f"{scores.ccc:.3f}", "Pearson": f"{scores.pearson:.3f}", "RMSE": f"{scores.rmse:.4g}"}


def table(rows: Sequence[Sequence[object]]) -> str:
    """Align the first column on the left and the others on the right.

    >>> print(table([("size", "UAR"), (50, "71.0%")]))
    size    UAR
    50    71.0%
    """
    cells = [list(map(str, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells)


def _report(result: Result, n_folds: int | None) -> str:
    scores, [(choice, n_chosen)] = result.scores, Counter(result.choices).most_common(1)
    if n_folds:
        how = f"{result.n_test:,} bags in {n_folds} folds; {n_chosen} of the folds chose"
    else:
        how = f"{result.n_train:,} training bags and {result.n_test:,} test bags; chose"
    parts = [f"{how} -scaling {choice.scaling} -C {choice.C:g}", table(list(figures(scores).items()))]
    if isinstance(scores, ClassScores) and len(scores.classes) <= WIDEST_CONFUSION:
        rows = [(name, *row) for name, row in zip(scores.classes, scores.confusion, strict=True)]
        parts.append(table([("true \\ predicted", *scores.classes), *rows]))
    return "\n\n".join(parts)
