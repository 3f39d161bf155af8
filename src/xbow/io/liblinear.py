"""LIBLINEAR's logistic models, and their predictions as JSON."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Floats, Matrix
from xbow.core.errors import XbowError, flag
from xbow.io.lines import Lines

SOLVERS = ("L2R_LR", "L1R_LR", "L2R_LR_DUAL")


@dataclass(eq=False)
class Logistic:
    path: str
    labels: list[int]
    weights: Floats  # (n_columns, n_classes), or one column for two classes
    intercepts: Floats

    def check(self, n_columns: int) -> None:
        if len(self.weights) > n_columns:
            raise XbowError(
                f"{self.path} has weights for {len(self.weights)} columns, but the bags have {n_columns}. Give "
                f"{flag('-b')} the codebook that the model was trained with."
            )
        if len(self.weights) < n_columns:  # LIBLINEAR does not see last columns that were always zero
            log.warning(f"{self.path} has weights for the first {len(self.weights)} of {n_columns} columns only")

    def probabilities(self, values: Matrix) -> Floats:
        """Return an array of shape (n_bags, n_classes), as LIBLINEAR's `predict -b 1` does."""
        scores = values[:, : len(self.weights)] @ self.weights + self.intercepts
        logs = -np.logaddexp(0, -(np.hstack([scores, -scores]) if len(self.labels) == 2 else scores))
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        return chances / chances.sum(axis=1, keepdims=True)


def read_logistic(path: str) -> Logistic:
    lines = Lines(
        path, f"Give {flag('-svmModel')} a whole model from LIBLINEAR's train, with solver 0, 6 or 7.", separator=" "
    )

    def values(key: str) -> list[str]:
        if bool(rest := lines.values(key)) == (key == "w"):  # only w stands alone
            raise lines.unexpected(key)
        return rest

    if values("solver_type")[0] not in SOLVERS:
        raise lines.unexpected(f"a logistic solver ({', '.join(SOLVERS)})")
    n_classes = lines.whole(values("nr_class")[0], "the number of classes", 2)
    labels = [int(lines.number(label, "a label")) for label in values("label")]
    if len(set(labels)) != n_classes or len(labels) != n_classes:
        raise lines.unexpected(f"{n_classes} different labels")
    n_columns = lines.whole(values("nr_feature")[0], "the number of features", 1)
    bias = lines.number(values("bias")[0], "the bias")
    values("w")
    weights = lines.matrix(n_columns + (bias >= 0), n_classes if n_classes > 2 else 1, "weights", dtype=pl.Float64)
    if lines.more():
        raise lines.error("expected the end of the weights", lines.n_read + 1)
    return Logistic(path, labels, weights[:n_columns], weights[-1] * max(bias, 0))


def write_predictions(file: IO[bytes], model: Logistic, probabilities: Floats) -> None:
    feature = Path(model.path).stem
    records = []
    for index, chances in enumerate(probabilities):
        classes = {f"Class{label}prob": float(f"{p:.8g}") for label, p in zip(model.labels, chances, strict=True)}
        prediction = model.labels[chances.argmax()]
        records.append({"Index": str(index), "Feature": feature, **classes, "Prediction": prediction})
    file.write(f"{json.dumps(records, indent=1)}\n".encode())
