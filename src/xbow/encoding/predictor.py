"""The last step of a model that predicts: a linear model on bags. Applying it needs no scikit-learn."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Matrix
from xbow.core.bags import PREDICTION, time_columns
from xbow.core.errors import shown, some
from xbow.core.labels import LABEL_TYPES, typed
from xbow.encoding.domain import Domain
from xbow.encoding.step import Line
from xbow.io.lines import Lines
from xbow.kernels.parallel import CACHE_BYTES, slices

SCORE = "score_"  # and the class
PROBABILITY = "probability_"


class Calibration(NamedTuple):
    """The probabilities are the softmax of slope · scores + offsets."""

    slope: float
    offsets: list[float]

    def probabilities(self, scores: Floats) -> Floats:
        logits = self.slope * scores + self.offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(eq=False)
class Predictor:
    """Gives each bag a score for each class, or one number."""

    classes: tuple[str, ...]  # empty for a number
    weights: Floats  # (n_scores, n_columns), float64
    intercepts: Floats  # (n_scores,)
    heading: str = ""  # of the label that it predicts
    label_type: str = "text"  # a key of LABEL_TYPES
    window: tuple[float, float] | None = None  # the -t of the bags that it was learned from
    label_delay: float = 0.0
    constant: str | float | None = None  # the training labels' commonest class or their mean, if that is known
    domains: Mapping[str, Domain] = field(default_factory=dict)  # of each numeric stream, if they are known
    calibration: Calibration | None = None
    telling: Sequence[Sequence[int]] = ()  # the columns that speak most for each class, or for low and high numbers

    @property
    def title(self) -> str:
        return "A linear model"

    def scores(self, values: Matrix) -> Floats:
        """Return an array of shape (n_bags, n_classes), or with one column for a number."""
        is_dense = isinstance(values, np.ndarray)
        parts = slices(values.shape[0], 8 * values.shape[1], 64 * CACHE_BYTES) if is_dense else [slice(None)]
        return np.vstack([values[rows] @ self.weights.T for rows in parts]) + self.intercepts

    def decisions(self, values: Matrix, scores: Floats) -> np.ndarray:
        return decide(self.classes, scores)

    def predict(self, values: Matrix) -> pl.DataFrame:
        """Return `prediction`, with classes as text, and a score and a probability for each class."""
        scores = self.scores(values)
        columns = [pl.Series(PREDICTION, self.decisions(values, scores))]
        columns += by_class(SCORE, self.classes, scores)
        if self.calibration:
            columns += by_class(PROBABILITY, self.classes, self.calibration.probabilities(scores))
        return pl.DataFrame(columns)

    def lines(self) -> Iterator[Line]:
        about = {"label": self.heading, "classes": self.classes, "t": self.window, "labelDelay": self.label_delay}
        more = {
            "type": None if self.label_type == "text" else self.label_type,
            "constant": self.constant,
            "domains": {name: domain._asdict() for name, domain in self.domains.items()} or None,
            "calibration": self.calibration and self.calibration._asdict(),
            "telling": self.telling or None,
        }
        yield f"xbow;predictor;{json.dumps(about | {key: value for key, value in more.items() if value is not None})}"
        yield np.column_stack([self.intercepts, self.weights])

    @classmethod
    def read(cls, text: str, lines: Lines, n_columns: int) -> "Predictor":
        classes, *others = lines.json(text, "a valid value for predictor", partial(_about, n_columns))
        rows = lines.matrix(len(classes) or 1, 1 + n_columns, "weights", dtype=pl.Float64)
        return cls(classes, rows[:, 1:].copy(), rows[:, 0], *others)

    def sentences(self) -> Iterator[str]:
        kind = f"one of the classes {some(list(map(shown, self.classes)))}" if self.classes else "a number"
        yield f"{self.title} predicts {self.heading or 'the label'}, {kind}."
        if self.window:
            yield "It was learned from windows (-t {:g} {:g}).".format(*self.window)
        for name, domain in self.domains.items():
            fewest, *_, most = domain.n_frames
            lengths = " to ".join(dict.fromkeys(f"{n:,.0f}" for n in (fewest, most)))
            yield f"Its training bags were {domain.cut} of {lengths} frames{f' of {name}' * bool(name)}."


def _about(n_columns: int, value: Any) -> tuple[Any, ...]:
    window = None if value["t"] is None else (float(value["t"][0]), float(value["t"][1]))
    label_type = value.get("type", "text")
    LABEL_TYPES[label_type]  # an unknown one is an error
    classes = tuple(map(str, value["classes"]))
    constant = value.get("constant")
    constant = None if constant is None else str(constant) if classes else float(constant)
    domains = {name: Domain.read(own) for name, own in dict(value.get("domains", {})).items()}
    calibration = None
    if stored := value.get("calibration"):
        calibration = Calibration(
            float(stored["slope"]), np.array(stored["offsets"], float).reshape(len(classes)).tolist()
        )
    telling = [[range(n_columns)[column] for column in own] for own in value.get("telling", ())]
    return (
        classes,
        str(value["label"]),
        label_type,
        window,
        float(value["labelDelay"]),
        constant,
        domains,
        calibration,
        telling,
    )


def by_class(prefix: str, classes: Sequence[str], values: Floats) -> list[pl.Series]:
    return [pl.Series(prefix + name, values[:, place].astype(np.float32)) for place, name in enumerate(classes)]


def decide(classes: tuple[str, ...], scores: Floats) -> np.ndarray:
    return np.array(classes)[scores.argmax(axis=1)] if classes else scores[:, 0]


def prediction_table(
    index: pl.DataFrame, labels: pl.Series | None, predicted: pl.DataFrame, label_type: str
) -> pl.DataFrame:
    """Return the name, the times, the fold if there is one, the label if there is any, and the predictions."""
    known = index.select("name", *time_columns(index)).hstack(predicted.select(pl.col("^fold$")).get_columns())
    if labels is not None:
        known = known.with_columns(label=typed(labels, label_type))
    if predicted[PREDICTION].dtype == pl.String:
        classes = predicted[PREDICTION]
        predicted = predicted.with_columns(typed(classes, label_type).set(classes.is_null(), None))
    return known.hstack(predicted.drop("fold", strict=False))
