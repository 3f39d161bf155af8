"""Reading a codebook file, openXBOW's or xbow's, or an array of words. docs/codebook.md defines the format."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from xbow.core.errors import XbowError
from xbow.core.labels import LabelKind
from xbow.core.layout import Layout
from xbow.core.limits import MAX_WORDS
from xbow.core.model import Chain, Codebook, Energy, Predictor, ScalingKind, StoredModel
from xbow.core.settings import NORMS, SINGLE
from xbow.formats.attributes import parse_layout
from xbow.formats.codebook_parts import read_dictionary, read_numeric, read_scaling
from xbow.formats.codebook_writer import NEWEST_VERSION
from xbow.formats.foreign import refuse_pickle
from xbow.formats.lines import Lines
from xbow.formats.readers.arrays import NPY_START, Npy

_SCALINGS: dict[str, tuple[ScalingKind, str]] = {
    "standardizeInput": ("standardize", "input_scaling"),
    "normalizeInput": ("normalize", "input_scaling"),
    "standardizeOutput": ("standardize", "output_scaling"),
    "normalizeOutput": ("normalize", "output_scaling"),
}
_NUMERIC = {f"{maker}Numeric{kind}": kind for maker in ("codebook", "xbow") for kind in ("", "NGram", "GMM", "Tree")}
# xbow's lines that hold JSON about one stream: the field that each fills, and its conversion.
_JSON_FIELDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "name": ("naming", str),
    "standardizeBy": ("standardize_by", str),
    "extraction": ("extraction", lambda value: {**value, "features": str(value["features"])}),
}


def read_codebook(path: str, encoding: str = "utf-8") -> Chain:
    if holds_centres(path):
        return _read_centres(path)
    refuse_pickle(path)
    lines = Lines(path, "Give -b a whole file that -B wrote.", encoding=encoding, flag="-codebookEncoding")
    draft = _Draft(lines)
    while lines.more():
        key, *values = lines.fields("a part")
        if draft.has_ended:
            raise lines.unexpected("nothing after xbow;end")
        if key == "xbow" and values:
            draft.read_own_line(values[0], ";".join(values[1:]))
        else:
            draft.read_part(key, values)
    if draft.is_own and not draft.has_ended:
        raise lines.error("the file ends without the line xbow;end, so it is cut short")
    return replace(draft.chain(), predictor=draft.predictor)


def holds_centres(path: str) -> bool:
    """Tell an array of words from a codebook file. A pipe can be read only once, and is taken for the latter."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(NPY_START)) == NPY_START


def _read_centres(path: str) -> Chain:
    """Take words that were made elsewhere, such as scikit-learn's cluster_centers_."""
    stored = Npy.at(path, path)
    if not 1 <= stored.shape.n_frames <= MAX_WORDS:
        raise XbowError(f"{path} has {stored.shape.n_frames:,} words. A codebook has 1 to {MAX_WORDS:,}, a row each.")
    with np.errstate(over="ignore"):
        words = np.ascontiguousarray(stored.read(slice(0, stored.shape.n_frames)), np.float32)
    if not np.isfinite(words).all():
        raise XbowError(f"{path} has a value that is no finite number. Each row must be a word.")
    return Chain({SINGLE: StoredModel(codebooks=(Codebook(words),))})


@dataclass(eq=False, repr=False)
class _Draft:
    """A file that is being read."""

    lines: Lines
    streams: dict[str, dict[str, Any]] = field(default_factory=lambda: {SINGLE: {}})  # the fields of each model
    labels: tuple[LabelKind, ...] = ()
    predictor: Predictor | None = None
    is_own: bool = False
    has_ended: bool = False

    @property
    def fields(self) -> dict[str, Any]:
        return next(reversed(self.streams.values()))

    def read_part(self, key: str, values: list[str]) -> None:
        lines, fields = self.lines, self.fields
        if key in _NUMERIC:
            codebook = read_numeric(lines, _NUMERIC[key], values[0] if values else "count")
            fields["codebooks"] = (*fields.get("codebooks", ()), codebook)
        elif key in _SCALINGS:
            kind, side = _SCALINGS[key]
            fields[side] = read_scaling(lines, kind, side)
        elif key == "removeLowEnergy" and len(values) == 2:
            fields["energy"] = Energy(lines.whole(values[0], "a column", 1) - 1, lines.number(values[1], "a threshold"))
        elif key == "log":
            fields["log"] = True
        elif key == "idf":
            fields["idf"] = lines.matrix(1, None, "idf")[0]
        elif key in ("codebookText", "xbowText") and "dictionary" not in fields:
            fields["dictionary"] = read_dictionary(lines, is_own=self.is_own)
        else:
            raise lines.unexpected("a part of a codebook, such as codebookNumeric")

    def read_own_line(self, key: str, text: str) -> None:
        lines, expected = self.lines, f"a valid value for {key}"
        if key == "version":
            lines.check_version(text, NEWEST_VERSION)
            self.is_own = True
        elif key == "end":
            self.has_ended = True
        elif key == "stream":
            self._start_stream(lines.json(text, expected, str))
        elif key == "classes":
            self.labels = lines.json(text, expected, _label_kinds)
        elif key == "predictor":
            self.predictor = self._read_predictor(*lines.json(text, expected, _predictor_head))
        elif key in _JSON_FIELDS:
            name, convert = _JSON_FIELDS[key]
            self.fields[name] = lines.json(text, expected, convert)
        elif key == "norm":
            self.fields["norm"] = lines.json(f'"{text}"', expected, {str(norm): norm for norm in NORMS}.__getitem__)
        elif key in ("attributes", "attributesAlt"):
            self.fields["layout"] = lines.json(f'"{text}"', expected, lambda letters: parse_layout(key, letters))
        elif key == "columns" and "layout" in self.fields:
            headings = lines.json(f"[{text}]", expected, lambda values: tuple(map(str, values)))
            self.fields["layout"] = replace(self.fields["layout"], headings=headings)

    def chain(self) -> Chain:
        models = {stream: StoredModel(**fields) for stream, fields in self.streams.items()}
        for model in models.values():
            if problem := _inconsistency(model):
                raise self.lines.error(problem)
        return Chain(models, self.labels)

    def _start_stream(self, stream: str) -> None:
        parts_before = self.streams.pop(SINGLE, {})
        if stream in self.streams or stream == SINGLE or parts_before or self.predictor:
            raise self.lines.unexpected("a new stream, before all of its parts")
        self.streams[stream] = {}

    def _read_predictor(
        self, heading: str, classes: tuple[str, ...], window: tuple[float, float] | None, delay: float
    ) -> Predictor:
        rows = self.lines.matrix(len(classes) or 1, 1 + self.chain().n_columns, "weights", dtype=pl.Float64)
        return Predictor(heading, classes, rows[:, 1:].copy(), rows[:, 0], window, delay)


def _label_kinds(pairs: Any) -> tuple[LabelKind, ...]:
    return tuple(LabelKind(str(name), None if own is None else tuple(map(str, own))) for name, own in pairs)


def _predictor_head(value: Any) -> tuple[str, tuple[str, ...], tuple[float, float] | None, float]:
    window = None if value["t"] is None else (float(value["t"][0]), float(value["t"][1]))
    return str(value["label"]), tuple(map(str, value["classes"])), window, float(value["labelDelay"])


def _inconsistency(model: StoredModel) -> str | None:
    if not model.n_columns:
        return "the file ends without any words or terms"
    for what, row in (("idf", model.idf), ("output scaling", model.output_scaling and model.output_scaling.shifts)):
        if row is not None and len(row) != model.n_columns:
            return f"the {what} has {len(row)} entries for {model.n_columns} columns"
    if model.layout and not _fits(model, model.layout):
        return f"the parts do not fit the stored layout, {model.layout}"
    return None


def _fits(model: StoredModel, layout: Layout) -> bool:
    n_columns, scaling = len(layout.roles), model.input_scaling
    if [len(group) for group in layout.groups.values()] != [book.words.shape[1] for book in model.codebooks]:
        return False
    if scaling and (len(scaling.shifts) != n_columns or not np.isfinite(scaling.shifts[layout.features]).all()):
        return False
    has_all_headings = layout.headings is None or len(layout.headings) == n_columns
    return has_all_headings and (model.energy is None or model.energy.column < n_columns)
