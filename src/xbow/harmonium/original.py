"""The settings and data files of the harmonium's original program, as its README describes them."""

import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from xbow.core.arrays import Floats, Ints, Matrix
from xbow.core.errors import shown
from xbow.core.labels import as_labels
from xbow.io.lines import Lines
from xbow.io.sparse_pairs import MAX_INDEX, parse_pairs, split_words

_LIMITS = {"cd max iter": "cd_steps", "em max iter": "rounds"}
_TOLERANCES = {"cd convergence": "cd_tolerance", "em convergence": "tolerance"}
_WIDTHS = ("xdata dimension", "sift dimension", "zdata dimension")
_PATHS = ("train-data", "test-data")
_KEYS = (*_LIMITS, *_TOLERANCES, "class number", *_WIDTHS, *_PATHS)


@dataclass(eq=False)
class Experiment:
    paths: list[str]  # of the training and the test data
    widths: list[int]  # of the text, the SIFT and the real view
    n_classes: int | None
    training: dict[str, Any]  # under the names of TrainingOptions


@dataclass(eq=False)
class Split:
    index: pl.DataFrame  # name, label_0
    binary: list[Matrix]  # text and SIFT
    real: Floats


def read_experiment(path: str, encoding: str) -> Experiment:
    lines = Lines(path, "Each line is a setting's name and its value, as in: class number 5", encoding=encoding)
    found: dict[str, Any] = {}
    while lines.more():
        line = lines.take(1, "settings")[0].strip()
        patterns = ((key, key.replace(" ", r"\s+") + r"[\s:=]+(.+)") for key in _KEYS)
        matches = [(key, match[1]) for key, pattern in patterns if (match := re.fullmatch(pattern, line, re.I))]
        if not matches:
            raise lines.unexpected(f"one of {', '.join(_KEYS)}, and a value")
        key, value = matches[0]
        if key in _PATHS:  # the program looks in the current folder, and settings are often run from elsewhere
            found[key] = value if os.path.exists(value) else os.path.join(os.path.dirname(path), value)
        elif key in _TOLERANCES:
            found[key] = lines.number(value, key, 0)
        else:
            found[key] = lines.whole(value, key, int(key not in _WIDTHS), MAX_INDEX)
    if missing := [key for key in _PATHS if key not in found]:
        raise lines.error(f"the file ends without {missing[0]}")
    if not any(widths := [found.get(key, 0) for key in _WIDTHS]):
        raise lines.error(f"the file ends, and none of {', '.join(_WIDTHS)} is above 0")
    training = {name: found[key] for key, name in (_LIMITS | _TOLERANCES).items() if key in found}
    return Experiment([found[key] for key in _PATHS], widths, found.get("class number"), training)


def read_partitions(experiment: Experiment, encoding: str) -> list[Split]:
    n_text, n_sift, n_real = experiment.widths
    files = [_DataFile(path, encoding, n_real) for path in experiment.paths]
    labels = pl.concat([file.index["label_0"] for file in files])
    if experiment.n_classes and len(firsts := labels.is_first_distinct().arg_true()) > experiment.n_classes:
        row = firsts[experiment.n_classes]
        n_train = len(files[0].index)
        problem = f"the label {shown(labels[row])} is one more than the class number, {experiment.n_classes}"
        raise files[row >= n_train].error(problem, row if row < n_train else row - n_train)
    # The README does not say whether terms count from 0 or 1, or whether SIFT terms follow on from the text's.
    texts = _views(files, 0, n_text, [0, 1])
    sifts = _views(files, 1, n_sift, [0, 1, n_text, n_text + 1])
    return [Split(file.index, views, file.real) for file, *views in zip(files, texts, sifts, strict=True)]


class _DataFile:
    """Lines of: id label nText nSift, that many term:count pairs of each kind, and the real values."""

    def __init__(self, path: str, encoding: str, n_real: int) -> None:
        advice = "Each line is: id label nText nSift, that many term:count pairs, and the real values."
        self.lines = Lines(path, advice, encoding=encoding)
        words, self.numbers = split_words(self.lines)
        names, labels, *counts = (words.list.get(place, null_on_oob=True) for place in range(4))
        n_text, n_sift = (count.cast(pl.UInt32, strict=False).cast(pl.Int64) for count in counts)
        if len(wrong := (n_text + n_sift).is_null().arg_true()):
            raise self.error(
                f"expected an id, a label and two counts, found {shown(' '.join(words[wrong[0]]))}", wrong[0]
            )
        n_found = words.list.len().cast(pl.Int64) - 4
        if len(wrong := (n_found != n_text + n_sift + n_real).arg_true()):
            expected = f"{n_text[wrong[0]]} + {n_sift[wrong[0]]} pairs and {n_real} real values"
            raise self.error(f"expected {expected}, found {n_found[wrong[0]]} entries", wrong[0])

        def part(start: pl.Series | int, length: pl.Series | int) -> pl.Series:
            return pl.select(pl.lit(words).list.slice(pl.lit(start), pl.lit(length))).to_series()

        self.index = pl.DataFrame({"name": names, "label_0": as_labels(labels)})
        self.pairs = [parse_pairs(p, self.lines, self.numbers) for p in (part(4, n_text), part(4 + n_text, n_sift))]
        cells = part(4 + n_text + n_sift, n_real).explode().drop_nulls()
        self.real = cells.cast(pl.Float32, strict=False).to_numpy().reshape(len(words), n_real)
        if len(bad := np.flatnonzero(~np.isfinite(self.real))):
            raise self.error(f"expected a finite real value, found {shown(cells[int(bad[0])])}", bad[0] // n_real)

    def error(self, problem: str, row: int) -> Exception:
        return self.lines.error(problem, self.numbers[row])


def _views(files: list[_DataFile], kind: int, width: int, starts: list[int]) -> list[Matrix]:
    """Count the terms from the start that leaves the fewest outside the view. Any that leaves none is as good."""

    def outside(terms: Ints, start: int) -> Ints:
        return np.flatnonzero((terms < start) | (terms >= start + width))

    start = min(starts, key=lambda start: sum(len(outside(file.pairs[kind][1], start)) for file in files))
    views = []
    for file in files:
        rows, terms, counts = file.pairs[kind]
        if len(wrong := outside(terms, start)):
            raise file.error(f"the term {terms[wrong[0]]} is outside the {_WIDTHS[kind]}, {width}", rows[wrong[0]])
        views.append(csr_array((counts, (rows, terms - start)), (len(file.index), width)))
    return views
