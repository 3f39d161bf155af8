"""Several systems' predictions for the same bags: their measures and their differences."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from xbow.core.errors import counted
from xbow.evaluation.intervals import FEWEST_GROUPS, intervals
from xbow.evaluation.metrics import METRICS, Scale, evaluate
from xbow.evaluation.report import table
from xbow.evaluation.significance import holm, p_value
from xbow.evaluation.targets import Targets

FUSION = "late fusion"
LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison:
    """What `compare` returns. Printing it gives the command's table.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each `system` and then for their late fusion: each measure with its `_low` and `_high` end, the
        `difference` from the best system, and its corrected `p`. Empty if no bag has a label.
    measure, best : str
        The measure that is tested, and the system that has the best.
    n_bags, n_groups : int
        The labelled bags, and the groups of them that the test and the intervals rest on.
    n_folds : int
        Of the cross-validation that the test allows for, or 1 for a test set.
    groups : str
        The heading of those groups.
    predictions : polars.DataFrame or None
        Those of the late fusion, unless a system has no probabilities.

    Examples
    --------
    >>> import xbow
    >>> recipe = {"inputs": "examples/llds.arff", "labels": "examples/labels.csv", "folds": 4}
    >>> xbow.compare({"recipe": xbow.score(**recipe), "counts": xbow.score(**recipe, size=2)}).table["system"].to_list()
    ['recipe', 'counts', 'late fusion']
    """

    table: pl.DataFrame
    measure: str = ""
    best: str = ""
    n_bags: int = 0
    n_groups: int = 0
    n_folds: int = 1
    groups: str = ""
    predictions: pl.DataFrame | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return what -json writes."""
        about = {name: value for name, value in vars(self).items() if name not in ("table", "predictions")}
        return about | {"systems": self.table.to_dicts()}

    def cells(self) -> list[list[str]]:
        """Return the table as a paper would print it, with its headings first."""
        names = [name for name in METRICS if name in self.table]
        tested = METRICS[self.measure]
        rows = [["system", *(METRICS[name].title for name in names), f"{tested.title} difference", "p"]]
        for row in self.table.iter_rows(named=True):
            figures = [_with_interval(row, name) for name in names]
            is_best = row["p"] is None
            p = "" if is_best else "< 0.001" if row["p"] < 0.001 else f"{row['p']:.3f}"
            rows.append(
                [row["system"], *figures, "best" if is_best else format(row["difference"], f"+{tested.format}"), p]
            )
        return rows

    def __str__(self) -> str:
        if self.table.is_empty():
            return "No bag has a label to compare the systems by."
        notes = [
            f"{counted(self.n_bags, 'bag')} in {counted(self.n_groups, 'group')}, by the column {self.groups!r}. "
            + (
                "In brackets are 95% intervals." if self.n_groups >= FEWEST_GROUPS else "That is too few for intervals."
            ),
            f"p is from a paired permutation test of the groups against {self.best}, corrected for "
            f"{'cross-validation and for ' * (self.n_folds > 1)}the number of systems.",
        ]
        n_systems = len(self.table) - (self.predictions is not None)
        if n_systems * (n_systems - 1) / 2**self.n_groups > LEVEL:
            notes.append(f"With so few groups, no difference can reach p < {LEVEL}.")
        return "\n\n".join([table(self.cells()), "\n".join(notes)])

    def __repr__(self) -> str:
        return f"<Comparison: {f'{self.best} is best' if self.best else 'no labels'}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def _with_interval(row: Mapping[str, Any], name: str) -> str:
    value, low, high = (
        None if row[key] is None else format(row[key], METRICS[name].format)
        for key in (name, f"{name}_low", f"{name}_high")
    )
    return f"{value} ({low} to {high})" if low else str(value)


def compared(
    targets: Targets, systems: Mapping[str, np.ndarray], fused: np.ndarray | None, measure: str, n_folds: int
) -> pl.DataFrame:
    """Return the table of a Comparison.

    The best is only known from these bags, so it could have been any system: the correction is for all pairs.
    """
    metric = METRICS[measure]
    everything = dict(systems) | ({} if fused is None else {FUSION: fused})
    figures = {name: evaluate(targets.labels, own) for name, own in everything.items()}
    best = (min if metric.scale is Scale.ERROR else max)(systems, key=lambda name: figures[name][measure])
    pairs = list(combinations(systems, 2))
    corrected = holm([p_value(metric, targets, systems[first], systems[second], n_folds) for first, second in pairs])
    p_values = {pair[pair[0] == best]: p for pair, p in zip(pairs, corrected, strict=True) if best in pair}
    if fused is not None:
        p_values[FUSION] = min(len(systems) * p_value(metric, targets, fused, systems[best], n_folds), 1)
    rows = []
    for system, predicted in everything.items():
        ends = intervals(targets, predicted)
        row: dict[str, Any] = {"system": system}
        for name, value in figures[system].items():
            low, high = ends.get(name, (None, None))
            row |= {name: value, f"{name}_low": low, f"{name}_high": high}
        rows.append(row | {"difference": row[measure] - figures[best][measure], "p": p_values.get(system)})
    return pl.DataFrame(rows).with_columns(pl.exclude("system").cast(pl.Float64))
