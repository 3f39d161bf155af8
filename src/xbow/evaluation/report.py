"""A score with all that a paper needs beside it, as values, as text and as JSON."""

import html
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from xbow import __version__
from xbow.core.errors import XbowError
from xbow.core.settings import SINGLE
from xbow.evaluation.details import DETAILS
from xbow.evaluation.intervals import FEWEST_GROUPS
from xbow.evaluation.metrics import METRICS, Figures, merit
from xbow.evaluation.selection import Hyperparameters
from xbow.model import Model

WIDEST_CONFUSION = 30


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Score:
    """What `score` returns. Printing it gives the command's report.

    Attributes
    ----------
    measures
        `accuracy` and `uar`, from 0 to 1, or `ccc`, `pearson` and `rmse`. Empty if no test bag has a label.
    intervals
        Each measure's 95% interval, by the jackknife over the groups. Empty with fewer than five.
    chance
        The measures of a prediction from the training labels alone.
    baseline
        The measures of the plain mean and deviation of the frames, by the same protocol. Empty for bags and text.
    details
        `macro_f1`, and for two classes `auc`, `sensitivity` and `specificity`. For numbers, `mae` and `spearman`.
    positive
        Of two classes, the one that `sensitivity` is about.
    recall, precision
        Of each class.
    by_fold
        For each fold, its name, its number of bags and its measures.
    by_recording
        For windows that share their recording's label: the measures of each recording's mean scores.
    classes, confusion
        The classes, and for each true one how often each was predicted.
    predictions
        A table: name, times, fold, label, `prediction`, `score_` and `probability_` with each class, and `group`.
    choices
        For each fold, what it chose within its training part.
    n_train, n_test, folds
        The numbers of labelled training bags, of scored bags, and of folds.
    recipe, classifier
        The options that made the bags, or with streams a mapping from their names to those; and the model on them.
    options, seed, version
        The options that were given, and the seed and the version of xbow that made this score.
    kept_apart, codebook_saw
        The protocol, in words.
    shared
        For each column of people that are on both sides, how many of them are.
    devel
        Beside a test set, the `Score` of the development set.
    is_optimistic
        Whether the model was chosen on the very bags that it is scored on.

    Examples
    --------
    >>> import xbow
    >>> score = xbow.score("examples/llds.arff", labels="examples/labels.csv", size=20, folds=4)
    >>> sorted(score.measures), score.predictions.columns[:4]
    (['accuracy', 'uar'], ['name', 'fold', 'label', 'prediction'])
    """

    predictions: pl.DataFrame
    choices: list[Hyperparameters]
    n_train: int | None
    n_test: int
    folds: int | None = None
    recipe: str | Mapping[str, str] = ""
    classifier: str = ""
    kept_apart: str = ""
    codebook_saw: str = ""
    shared: Mapping[str, int] = field(default_factory=dict)
    is_optimistic: bool = False
    devel: "Score | None" = None
    measures: Figures = field(default_factory=dict)
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    chance: Figures = field(default_factory=dict)
    baseline: Figures = field(default_factory=dict)
    details: Figures = field(default_factory=dict)
    positive: str | None = None
    recall: Figures = field(default_factory=dict)
    precision: Figures = field(default_factory=dict)
    by_fold: list[dict[str, Any]] = field(default_factory=list)
    by_recording: Figures = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)
    confusion: list[list[int]] = field(default_factory=list)
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    version: str = __version__
    fitted: Model | None = None

    @property
    def model(self) -> Model:
        """The model of all training frames, to save or to give to `predict`."""
        if self.fitted is None:
            raise XbowError("This score has no model. Score frames, and not bags, with with_model=True.")
        return self.fitted

    def with_method(self, recipes: Mapping[str, str], classifier: object) -> "Score":
        devel = self.devel and self.devel.with_method(recipes, classifier)
        recipe = recipes.get(SINGLE, recipes or "")
        return replace(self, recipe=recipe, classifier=" ".join(str(classifier).split()), devel=devel)

    def to_dict(self) -> dict[str, Any]:
        """Return what -json writes: the measures, and all else but the predictions and the model."""
        of_classes = set() if self.classes else {"classes", "confusion", "positive", "recall", "precision"}
        left_out = {"measures", "details", "predictions", "fitted", *of_classes}
        record = (
            self.measures | self.details | {name: value for name, value in vars(self).items() if name not in left_out}
        )
        return record | {"devel": self.devel and self.devel.to_dict()}

    def __str__(self) -> str:
        apart = "Not independent" if self.shared else "Kept apart"
        recipes = {SINGLE: self.recipe} if isinstance(self.recipe, str) else self.recipe
        protocol = [self._choice(), f"{apart}: {self.kept_apart}.", f"The codebook saw: {self.codebook_saw}."]
        protocol += [f"Recipe{f' of {name}' * bool(name)}: {own}" for name, own in recipes.items() if own]
        if self.is_optimistic:
            protocol.append("These figures are optimistic: the model was chosen on the same bags.")
        if self.measures and not self.intervals:
            protocol.append(f"There is no interval, which needs {FEWEST_GROUPS} groups.")
        parts = ["\n".join(protocol), self._measures() if self.measures else "No test bag has a label to score it by."]
        if self.details:
            details = (f"{DETAILS[name][0]} {value:{DETAILS[name][1]}}" for name, value in self.details.items())
            parts[-1] += "\n" + ", ".join(details) + f" (for {self.positive!r})" * bool(self.positive)
        if 0 < len(self.classes) <= WIDEST_CONFUSION:
            rows = [(name, *row) for name, row in zip(self.classes, self.confusion, strict=True)]
            parts.append(table([("true \\ predicted", *self.classes), *rows]))
        return "\n\n".join(["DEVELOPMENT SET", str(self.devel), "TEST SET", *parts] if self.devel else parts)

    def __repr__(self) -> str:
        return f"<Score: {sentence(self.measures) or 'no labels'}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))

    def _choice(self) -> str:
        if not self.choices:
            return f"{len(self.predictions):,} bags, predicted by a saved model"
        [(choice, n_folds)] = Counter(map(as_options, self.choices)).most_common(1)
        if self.folds:
            facts = [f"{self.n_test:,} bags in {self.folds} folds", f"{n_folds} of the folds chose {choice}"]
        else:
            facts = [f"{self.n_train:,} training bags and {len(self.predictions):,} test bags", f"chose {choice}"]
        return "; ".join([*facts[: 1 + bool(choice)], f"classifier: {self.classifier}"])

    def _measures(self) -> str:
        spans = {
            METRICS[name].title: " to ".join(format(end, METRICS[name].format) for end in ends)
            for name, ends in self.intervals.items()
        }
        columns = {
            "score": figures(self.measures),
            "95% interval": spans,
            "by recording": figures(self.by_recording),
            "chance": figures(self.chance),
            "baseline": figures(self.baseline),
        }
        shown = {heading: cells for heading, cells in columns.items() if cells}
        return table(
            [("", *shown), *((title, *(cells[title] for cells in shown.values())) for title in shown["score"])]
        )


def figures(measures: Figures) -> dict[str, str]:
    return {METRICS[name].title: format(value, METRICS[name].format) for name, value in measures.items()}


def sentence(measures: Figures) -> str:
    return ", ".join(f"{title} {value}" for title, value in figures(measures).items())


def as_options(choice: Hyperparameters) -> str:
    return " ".join(
        f"-{flag} {value if isinstance(value, str) else format(value, 'g')}" for flag, value in choice.items()
    )


def table(rows: Sequence[Sequence[object]]) -> str:
    """Align the first column on the left and the others on the right.

    >>> print(table([("size", "UAR"), (50, "71.0%")]))
    size    UAR
    50    71.0%
    """
    cells = [list(map(str, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells)


def sweep_table(scores: Mapping[tuple[int, int], Score]) -> str:
    """Return a row for each size and number of assignments, and then the report of the best."""
    rows = [
        {"size": size, "a": n} | figures(score.measures) | {"scaling": choice["scaling"], "C": format(choice["C"], "g")}
        for (size, n), score in scores.items()
        for choice in score.choices
    ]
    size, n = max(scores, key=lambda point: merit(scores[point].measures))
    return (
        f"{table([list(rows[0]), *(list(row.values()) for row in rows)])}\n\nbest: -size {size} -a "
        f"{n}\n{scores[size, n]}"
    )
