"""The model file of a harmonium. docs/harmonium.md defines the format."""

import json
from functools import partial
from typing import IO, Any

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import flag
from xbow.harmonium.model import HarmoniumModel, Weights
from xbow.io.lines import Lines
from xbow.io.writers.numbers import matrix_text
from xbow.kernels.scaling import Scaling

VERSION = 1


def write_model(file: IO[bytes], model: HarmoniumModel) -> None:
    weights = model.weights
    scaling = model.scaling
    head = [
        ("xbowHarmonium", VERSION),
        ("units", model.classifier.shape[1]),
        ("binary", *model.binary_widths),
        ("real", *model.real_widths),
        ("threshold", model.threshold),
        ("classes", json.dumps(model.classes)),  # as JSON, no class can start a line
    ]
    file.write("".join(";".join(map(str, line)) + "\n" for line in head).encode())
    tables = {
        "binaryInputs": np.column_stack([weights.alpha, weights.w]),
        "realInputs": np.column_stack([scaling.shifts, scaling.divisors, weights.beta, weights.log_sigma, weights.u]),
        "classifier": model.classifier,
    }
    for name, table in tables.items():
        file.write(f"{name}\n".encode() + matrix_text(table))
    if any(model.headings):
        file.write(f"headings;{json.dumps(model.headings)}\n".encode())
    file.write(b"end\n")


def read_model(path: str) -> HarmoniumModel:
    lines = Lines(path, f"Give {flag('-b')} a whole file that xbow harmonium {flag('-B')} wrote.")

    def table(key: str, n_rows: int, n_columns: int) -> Floats:
        lines.values(key)
        return lines.matrix(n_rows, n_columns, key)

    lines.check_version(";".join(lines.values("xbowHarmonium")), VERSION)
    n_units = lines.whole(";".join(lines.values("units")), "the number of units", 1, 1 << 16)
    binary, real = (tuple(lines.whole(n, "a view's width", 1) for n in lines.values(key)) for key in ("binary", "real"))
    if not binary + real:
        raise lines.error("the model has no view")
    threshold = lines.number(";".join(lines.values("threshold")), "the threshold", 0)
    classes = lines.json(";".join(lines.values("classes")), "a JSON list of classes of one kind", _classes)
    x = table("binaryInputs", sum(binary), 1 + n_units)
    z = table("realInputs", sum(real), 4 + n_units)
    if len(wrong := np.flatnonzero(z[:, 1] <= 0)):
        raise lines.error("a deviation must be above 0", lines.n_read - len(z) + 1 + wrong[0])
    classifier = table("classifier", len(classes), n_units)
    key, *rest = lines.fields("end")
    headings: tuple[tuple[str, ...], ...] = ()
    if key == "headings":
        headings = lines.json(
            ";".join(rest), "a JSON list with each view's headings", partial(_headings, binary + real)
        )
    if (lines.fields("end")[0] if headings else key) != "end":
        raise lines.unexpected("end")
    weights = Weights(x[:, 0], z[:, 2], z[:, 3], x[:, 1:].copy(), z[:, 4:].copy())
    scaling = Scaling("standardize", z[:, 0], z[:, 1])
    return HarmoniumModel(binary, real, threshold, scaling, weights, classes, classifier, headings)


def _headings(widths: tuple[int, ...], value: Any) -> tuple[tuple[str, ...], ...]:
    headings = tuple(tuple(map(str, view)) for view in value)
    if not all(len(view) in (0, width) for view, width in zip(headings, widths, strict=True)):
        raise ValueError
    return headings


def _classes(value: Any) -> list[Any]:
    kinds = set(map(type, value))
    if not isinstance(value, list) or len(kinds) > 1 or not kinds <= {str, int, float, bool}:
        raise ValueError
    return value
