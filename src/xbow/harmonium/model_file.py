"""The model file of a harmonium. docs/harmonium.md defines the format."""

import json
from typing import IO, Any

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.model import Scaling
from xbow.formats.lines import Lines
from xbow.formats.output.numbers import matrix_text
from xbow.harmonium.model import Network, Weights

VERSION = 1


def write_network(file: IO[bytes], network: Network) -> None:
    weights, scaling = network.weights, network.scaling
    head = [
        ("xbowHarmonium", VERSION),
        ("units", network.classifier.shape[1]),
        ("binary", *network.binary_widths),
        ("real", *network.real_widths),
        ("threshold", network.threshold),
        ("classes", json.dumps(network.classes)),  # as JSON, no class can start a line
    ]
    file.write("".join(";".join(map(str, line)) + "\n" for line in head).encode())
    tables = {
        "binaryInputs": np.column_stack([weights.alpha, weights.w]),
        "realInputs": np.column_stack([scaling.shifts, scaling.divisors, weights.beta, weights.log_sigma, weights.u]),
        "classifier": network.classifier,
    }
    for name, table in tables.items():
        file.write(f"{name}\n".encode() + matrix_text(table))
    if any(network.headings):
        file.write(f"headings;{json.dumps(network.headings)}\n".encode())
    file.write(b"end\n")


def read_network(path: str) -> Network:
    lines = Lines(path, "Give -b a whole file that xbow harmonium -B wrote.")

    def table(key: str, n_rows: int, n_columns: int) -> Floats:
        lines.values(key)
        return lines.matrix(n_rows, n_columns, key)

    lines.check_version(";".join(lines.values("xbowHarmonium")), VERSION)
    n_units = lines.whole(";".join(lines.values("units")), "the number of units", 1, 1 << 16)
    binary, real = (tuple(lines.whole(n, "a view's width", 1) for n in lines.values(key)) for key in ("binary", "real"))
    if not binary + real:
        raise lines.error("the model has no view")
    threshold = lines.number(";".join(lines.values("threshold")), "the threshold", 0)
    classes = _classes(lines, ";".join(lines.values("classes")))
    x, z = table("binaryInputs", sum(binary), 1 + n_units), table("realInputs", sum(real), 4 + n_units)
    if len(wrong := np.flatnonzero(z[:, 1] <= 0)):
        raise lines.error("a deviation must be above 0", lines.n_read - len(z) + 1 + wrong[0])
    classifier = table("classifier", len(classes), n_units)
    key, *rest = lines.fields("end")
    headings = _headings(lines, ";".join(rest), binary + real) if key == "headings" else ()
    if (lines.fields("end")[0] if headings else key) != "end":
        raise lines.unexpected("end")
    weights = Weights(x[:, 0], z[:, 2], z[:, 3], x[:, 1:].copy(), z[:, 4:].copy())
    scaling = Scaling("standardize", z[:, 0], z[:, 1])
    return Network(binary, real, threshold, scaling, weights, classes, classifier, headings)


def _headings(lines: Lines, text: str, widths: tuple[int, ...]) -> tuple[tuple[str, ...], ...]:
    try:
        headings = tuple(tuple(map(str, view)) for view in json.loads(text))
        if all(len(view) in (0, width) for view, width in zip(headings, widths, strict=True)):
            return headings
    except (ValueError, TypeError, RecursionError):
        pass
    raise lines.unexpected("a JSON list with the headings of each view")


def _classes(lines: Lines, text: str) -> list[Any]:
    try:
        classes = json.loads(text)
        "".join(map(str, classes)).encode()  # JSON can spell half of a surrogate pair
    except (ValueError, TypeError, RecursionError) as error:
        raise lines.unexpected("a JSON list of classes") from error
    kinds = set(map(type, classes))
    if not isinstance(classes, list) or len(kinds) > 1 or not kinds <= {str, int, float, bool}:
        raise lines.unexpected("a JSON list of classes of one kind")
    return classes
