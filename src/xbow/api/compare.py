"""Comparing the predictions of several systems, and fusing them."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from xbow.api.options import CompareOptions
from xbow.api.running import paths_of, write_json, write_picture, write_table
from xbow.core import log
from xbow.core.bags import GIVEN_GROUPS, PREDICTION, TIME_COLUMNS
from xbow.core.errors import XbowError, flag, import_extra, shown
from xbow.core.labels import are_numbers, as_measurements
from xbow.core.options import documented
from xbow.encoding.predictor import PROBABILITY, SCORE
from xbow.evaluation.comparison import FUSION, Comparison, compared
from xbow.evaluation.groups import numbered, people_of, recordings_of
from xbow.evaluation.late_fusion import fused_classes, fused_numbers
from xbow.evaluation.metrics import metrics_for
from xbow.evaluation.targets import to_targets
from xbow.io.paths import file_stems
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.markup import latex, markdown
from xbow.io.writers.tables import table_format
from xbow.reading.predictions import groups_in, lined_up, read_predictions

MARKUP = {".md": markdown, ".tex": latex}


@documented(CompareOptions)
def compare(inputs: Any = None, **options: Any) -> Comparison:
    """Compare systems by their predictions for the same bags, and fuse them, as `xbow compare` does.

    Parameters
    ----------
    inputs : list or mapping
        For each system a `Score`, a table of predictions or its file. A mapping also gives their names.
    {options}

    Examples
    --------
    >>> import xbow
    >>> recipe = {"inputs": "examples/llds.arff", "labels": "examples/labels.csv", "folds": 4}
    >>> xbow.compare({"recipe": xbow.score(**recipe), "counts": xbow.score(**recipe, size=2)})
    <Comparison: recipe is best>
    """
    asked = CompareOptions.of({"inputs": inputs, **options})
    systems = _named(asked.inputs, asked.names)
    written = paths_of(asked.output, asked.table, asked.json, asked.plot)
    check_outputs(written, paths_of(*systems.values()))
    for path in paths_of(asked.output):
        table_format(path)
    picture = import_extra("xbow.evaluation.score_picture", "plot") if asked.plot else None

    origins = [(paths_of(given) or [name])[0] for name, given in systems.items()]
    data = (getattr(given, "predictions", given) for given in systems.values())
    tables = lined_up({origin: read_predictions(own, origin) for origin, own in zip(origins, data, strict=True)})
    result = _comparison(tables, list(systems), asked)
    if result.table.is_empty() and (not asked.output or len(written) > 1):
        raise XbowError(
            f"No bag of {origins[0]} has a label, so there is no table. {flag('-o')} alone writes the fusion."
        )

    with Staging() as staging:
        if result.predictions is not None:
            write_table(staging, asked.output, result.predictions, asked.separator)
        if asked.table and (markup := MARKUP.get(os.path.splitext(asked.table)[1].lower())):
            with staging.open(os.fspath(asked.table)) as file:
                file.write(f"{markup(result.cells())}\n".encode())
        else:
            write_table(staging, asked.table, result.table, asked.separator)
        write_json(staging, asked.json, result.to_dict)
        if picture:
            write_picture(staging, asked.plot, picture.of_comparison(result))
    if written:
        log.info(f"wrote {', '.join(written)}")
    return result


def _named(inputs: Any, given_names: Any) -> dict[str, Any]:
    systems = list(inputs.values()) if isinstance(inputs, Mapping) else inputs
    if not isinstance(systems, list | tuple) or len(systems) < 2:
        raise XbowError("A comparison needs the predictions of two systems or more.")
    paths = paths_of(*systems)
    if len(set(map(os.path.abspath, paths))) < len(paths):
        raise XbowError("A file of predictions is given twice. Give it once.")
    names = file_stems(paths) if len(paths) == len(systems) else [f"system {n + 1}" for n in range(len(systems))]
    names = list(map(str, given_names or (inputs if isinstance(inputs, Mapping) else names)))
    if len(names) != len(systems) or len(set(names) - {FUSION}) < len(systems):
        raise XbowError(f"The {len(systems)} systems need as many different names. Give them with {flag('-names')}.")
    return dict(zip(names, systems, strict=True))


def _comparison(tables: dict[str, pl.DataFrame], names: list[str], asked: CompareOptions) -> Comparison:
    kinds = {origin: _are_numbers(table) for origin, table in tables.items()}
    if len(set(kinds.values())) > 1:
        raise XbowError(
            f"{max(kinds, key=kinds.__getitem__)} predicts numbers, and another system classes. Give all one "
            f"{flag('-task')}."
        )
    origin, first = next(iter(tables.items()))
    heading, groups = _groups(tables, asked.groups)
    if kinds[origin]:
        tables = {name: own.with_columns(as_measurements(own[PREDICTION], name)) for name, own in tables.items()}
    fused = _fused(tables, kinds[origin], is_needed=bool(asked.output))
    known = first.select(column for column in ("name", *TIME_COLUMNS, "fold", "label") if column in first)
    predictions = (
        None if fused is None else known.hstack(fused).hstack([groups.alias(GIVEN_GROUPS)] * (heading != "name"))
    )

    rows = np.flatnonzero(first["label"].is_not_null() if "label" in first else [])
    if not len(rows):
        return Comparison(table=pl.DataFrame(), predictions=predictions)
    task = "numbers" if kinds[origin] else "classes"
    targets = to_targets(first["label"].gather(rows), numbered(groups.gather(rows)), task, origin)
    measure = asked.measure or ("ccc" if targets.are_numbers else "uar")
    if measure not in (possible := metrics_for(targets.labels)):
        raise XbowError(f"The labels are {task}, so {flag('-measure')} takes one of {', '.join(possible)}.")

    def guesses(table: pl.DataFrame) -> np.ndarray:
        return table[PREDICTION].gather(rows).to_numpy().astype(float if targets.are_numbers else str)

    systems = dict(zip(names, map(guesses, tables.values()), strict=True))
    n_folds = first["fold"].n_unique() if "fold" in first else 1
    table = compared(targets, systems, None if fused is None else guesses(fused), measure, n_folds)
    best = table.filter(pl.col("p").is_null())["system"].item()
    counts: dict[str, Any] = {"n_bags": len(rows), "n_groups": len(np.unique(targets.groups)), "n_folds": n_folds}
    return Comparison(table=table, measure=measure, best=best, groups=heading, predictions=predictions, **counts)


def _are_numbers(table: pl.DataFrame) -> bool:
    return not any(column.startswith((SCORE, PROBABILITY)) for column in table.columns) and are_numbers(
        table[PREDICTION]
    )


def _groups(tables: Mapping[str, pl.DataFrame], given: str | None) -> tuple[str, pl.Series]:
    """Unasked, they are those that the score kept apart, or a column of people, or else the recordings."""
    origin, first = next(iter(tables.items()))
    for heading in [given] if given else [GIVEN_GROUPS, *people_of(first.to_dict())]:
        if (groups := groups_in(tables, heading)) is not None:
            return heading, groups.fill_null("")
    if given:
        raise XbowError(f"{flag('-groups')}: {origin} has no column {shown(given)}.")
    index = first if "name" in first else first.with_columns(name=None)
    return "name", pl.Series(recordings_of(index).numbers).cast(pl.String)


def _fused(tables: Mapping[str, pl.DataFrame], are_numbers: bool, *, is_needed: bool) -> pl.DataFrame | None:
    if are_numbers:
        return fused_numbers(list(tables.values()))
    for origin, table in tables.items():
        if not any(column.startswith(PROBABILITY) for column in table.columns):
            problem = f"{origin} has no columns {PROBABILITY}CLASS, which the late fusion needs"
            if is_needed:
                raise XbowError(f"{problem}. Score that system again, or leave out {flag('-o')}.")
            log.warning(problem)
            return None
    return fused_classes(list(tables.values()))
