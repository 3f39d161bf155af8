"""The codebook file, openXBOW's or xbow's. docs/codebook.md defines the format, and each step has its own lines."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import IO, Any, TypeAlias

import numpy as np

from xbow.codebooks.codebook import Codebook
from xbow.core.arrays import digest
from xbow.core.errors import XbowError, flag
from xbow.core.intake import Intake
from xbow.core.labels import LabelColumn
from xbow.core.layout import parse_layout, width_of
from xbow.core.limits import MAX_WORDS
from xbow.core.settings import ENCODINGS, SINGLE
from xbow.encoding.count import Count
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.predictor import Predictor
from xbow.encoding.pyramid import Pyramid
from xbow.encoding.scaling import InputScaling, OutputScaling
from xbow.encoding.step import BagStep, Encoding, FrameStep, Line, NumericEncoding, Step, steps_of
from xbow.encoding.terms import Terms
from xbow.encoding.tfidf import TfIdf
from xbow.encoding.weighting import Idf, Log, Norm
from xbow.encoding.words import WordEncoding, encoding_class
from xbow.io.foreign import refuse_pickle
from xbow.io.lines import Lines
from xbow.io.readers.arrays import NPY_START, Npy
from xbow.io.writers.numbers import matrix_text

NEWEST_VERSION = 3
Contents: TypeAlias = tuple[Mapping[str, Pipeline], tuple[LabelColumn, ...], Predictor | None]

# xbow's lines that hold JSON about a stream's input: the field of Intake that each fills, and its conversion.
_NOTES: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "name": ("name", str),
    "extraction": ("extraction", lambda value: {**value, "features": str(value["features"])}),
    "standardizeBy": ("standardize_by", str),
}


def write_codebook(file: IO[bytes], contents: Contents) -> None:
    for line in _lines(*contents):
        file.write(f"{line}\n".encode() if isinstance(line, str) else matrix_text(line).replace(b"inf", b"Infinity"))


def _lines(
    streams: Mapping[str, Pipeline], labels: tuple[LabelColumn, ...], predictor: Predictor | None
) -> Iterator[Line]:
    """openXBOW skips the lines that start with `xbow;`. As JSON, no text of the user's can start a line."""
    version = max(*map(_version, streams.values()), 1 if SINGLE in streams and not predictor else 2)
    yield f"xbow;version;{version}"
    if labels:
        yield f"xbow;classes;{json.dumps([[label.heading, label.classes] for label in labels])}"
    for name, pipeline in streams.items():
        if name != SINGLE:
            yield f"xbow;stream;{json.dumps(name)}"
        yield from _stream_lines(pipeline, version)
    if predictor:
        yield from predictor.lines()
    yield "xbow;end"


def _version(pipeline: Pipeline) -> int:
    """Return 1, unless a program that knows only that version would pass over something that matters."""
    least = 3 if _shares_groups(pipeline) else 2 if pipeline.intake.standardize_by else 1
    return max(least, *(step.version for step in pipeline.steps))


def _shares_groups(pipeline: Pipeline) -> bool:
    return len({encoding.number for encoding in pipeline.encodings}) < len(pipeline.encodings)


def _stream_lines(pipeline: Pipeline, version: int) -> Iterator[Line]:
    intake = pipeline.intake
    layout = pipeline.intake.layout
    if intake.has_layout:
        yield "xbow;{};{}".format(*layout.option)
    if layout.headings:
        yield "xbow;columns;" + json.dumps(layout.headings)[1:-1]
    for key, (field, _) in _NOTES.items():
        if value := getattr(intake, field):
            yield f"xbow;{key};{json.dumps(value)}"
    steps = [step for step in pipeline.steps if not isinstance(step, Encoding)]
    yield from (line for step in steps if isinstance(step, Norm) for line in step.lines())
    if intake.energy:
        yield f"removeLowEnergy;{intake.energy[0] + 1};{intake.energy[1]}"
    yield from (line for step in steps if not isinstance(step, Norm) for line in step.lines())

    is_scaled_twice = layout.shares_features and pipeline.step(InputScaling) is not None
    for encoding in pipeline.encodings:
        keyword, *rest = encoding.lines()
        if encoding.number and _shares_groups(pipeline):
            yield f"xbow;features;{encoding.number}"
        # Under xbow's keyword, a part makes openXBOW fail where it would compute other numbers.
        is_the_same = isinstance(encoding, Terms) or (_has_flat_counts(encoding) and not is_scaled_twice)
        yield (
            "codebook" + str(keyword).removeprefix("xbow").partition(";")[0]
            if is_the_same and version == 1
            else keyword
        )
        yield from rest


def _has_flat_counts(encoding: Encoding) -> bool:
    return isinstance(encoding, WordEncoding) and not (encoding.parts or encoding.codebook.tree)


def read_codebook(path: str, encoding: str = "utf-8") -> Contents:
    if holds_centres(path):
        return {SINGLE: Pipeline(Intake(), encodings=(Count(_read_centres(path)),))}, (), None
    refuse_pickle(path)
    lines = Lines(
        path, f"Give {flag('-b')} a whole file that {flag('-B')} wrote.", encoding=encoding, option="-codebookEncoding"
    )
    return _Reader(lines).read()


def holds_centres(path: str) -> bool:
    """Tell an array of words from a codebook file. A pipe can be read only once, and is taken for the latter."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(NPY_START)) == NPY_START


def _read_centres(path: str) -> Codebook:
    """Take words that were made elsewhere, such as scikit-learn's cluster_centers_."""
    stored = Npy.at(path, path)
    if not 1 <= stored.shape.n_frames <= MAX_WORDS:
        raise XbowError(f"{path} has {stored.shape.n_frames:,} words. A codebook has 1 to {MAX_WORDS:,}, a row each.")
    with np.errstate(over="ignore"):
        words = np.ascontiguousarray(stored.read(slice(0, stored.shape.n_frames)), np.float32)
    if not np.isfinite(words).all():
        raise XbowError(f"{path} has a value that is no finite number. Each row must be a word.")
    return Codebook(words)


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        kinds: list[Any] = [
            *steps_of(FrameStep),
            *steps_of(BagStep),
            Pyramid,
            Terms,
            TfIdf,
            *map(encoding_class, ENCODINGS),
        ]
        self.kinds = {keyword: kind for kind in kinds for keyword in kind.keywords}
        self.streams: dict[str, Pipeline] = {}
        self.labels: tuple[LabelColumn, ...] = ()
        self.predictor: Predictor | None = None
        # Of the stream that is being read:
        self.stream = SINGLE
        self.intake = Intake()
        self.steps: list[Step] = []
        self.number: int | None = None  # of the features that the next encoding takes, if a line has said so

    def read(self) -> Contents:
        lines = self.lines
        has_ended = False
        while lines.more():
            keyword, *values = lines.fields("a part")
            if has_ended:
                raise lines.unexpected("nothing after xbow;end")
            if keyword == "xbow" and values:
                keyword = f"xbow;{values.pop(0)}"
            has_ended = keyword == "xbow;end"
            if keyword in self.kinds and not (issubclass(self.kinds[keyword], Terms) and self._has(Terms)):
                self._add(self.kinds[keyword].read(keyword, values, lines))
            elif keyword == "removeLowEnergy" and len(values) == 2:
                energy = lines.whole(values[0], "a column", 1) - 1, lines.number(values[1], "a threshold")
                self.intake = self.intake._replace(energy=energy)
            elif keyword.startswith("xbow;"):
                self._read_note(keyword.removeprefix("xbow;"), ";".join(values))
            else:
                raise lines.unexpected("a part of a codebook, such as codebookNumeric")
        if lines.is_own and not has_ended:
            raise lines.error("the file ends without the line xbow;end, so it is cut short")
        self._close()
        return self.streams, self.labels, self.predictor

    def _read_note(self, key: str, text: str) -> None:
        lines = self.lines
        expected = f"a valid value for {key}"
        if key == "version":
            lines.check_version(text, NEWEST_VERSION)
        elif key == "stream":
            self._start_next(lines.json(text, expected, str))
        elif key == "classes":
            self.labels = lines.json(text, expected, _labels)
        elif key == "predictor":
            self._close()
            self.predictor = Predictor.read(text, lines, sum(own.n_columns for own in self.streams.values()))
        elif key == "features":
            self.number = lines.whole(text, "the number of a group of features", 1)
        elif key in _NOTES:
            field, convert = _NOTES[key]
            self.intake = self.intake._replace(**{field: lines.json(text, expected, convert)})
        elif key in ("attributes", "attributesAlt"):
            layout = lines.json(f'"{text}"', expected, lambda letters: parse_layout(key, letters))
            self.intake = self.intake._replace(layout=layout)
        elif key == "columns" and self.intake.has_layout:
            headings = lines.json(f"[{text}]", expected, lambda values: tuple(map(str, values)))
            self.intake = self.intake._replace(layout=replace(self.intake.layout, headings=headings))

    def _start_next(self, stream: str) -> None:
        is_first = self.stream == SINGLE
        if stream in (*self.streams, self.stream, SINGLE) or self.predictor or (is_first and self.steps):
            raise self.lines.unexpected("a new stream, before all of its parts")
        if not is_first:
            self._close()
        self.stream = stream
        self.intake = Intake()
        self.steps = []
        self.number = None

    def _has(self, kind: type) -> list[Any]:
        return [step for step in self.steps if isinstance(step, kind)]

    def _add(self, step: Step) -> None:
        if isinstance(step, NumericEncoding):
            place = len(self._has(NumericEncoding))
            numbers = list(self.intake.layout.groups)
            step.number = self.number or (numbers[place] if place < len(numbers) else place + 1)
        self.steps.append(step)

    def _close(self) -> None:
        frame_steps, bag_steps = (
            tuple(step for own in steps_of(kind) for step in self._has(own)[-1:]) for kind in (FrameStep, BagStep)
        )
        encodings = (*self._has(Terms), *self._has(NumericEncoding))
        pipeline = Pipeline(self.intake, frame_steps, encodings, bag_steps, *self._has(Pyramid)[-1:])
        if problem := _inconsistency(pipeline):
            raise self.lines.error(problem)
        has_layout = self.intake.has_layout
        self.streams[self.stream] = pipeline.for_layout(self.intake.layout, self.lines.path) if has_layout else pipeline


def _labels(pairs: Any) -> tuple[LabelColumn, ...]:
    return tuple(LabelColumn(str(name), classes=None if own is None else tuple(map(str, own))) for name, own in pairs)


def _inconsistency(pipeline: Pipeline) -> str | None:
    if not pipeline.n_columns:
        return "the file ends without any words or terms"
    for step in pipeline.bag_steps:
        if step.n_columns not in (None, pipeline.n_columns):
            return f"the {next(step.lines())} has {step.n_columns} entries for {pipeline.n_columns} columns"
    if not pipeline.intake.has_layout and _version(pipeline) > 2:
        return "the file lacks the line xbow;attributes"
    if pipeline.intake.has_layout and not _fits_its_layout(pipeline):
        return f"the parts do not fit the stored layout, {pipeline.intake.layout}"
    return None


def _fits_its_layout(pipeline: Pipeline) -> bool:
    layout = pipeline.intake.layout
    energy = pipeline.intake.energy
    scaling = pipeline.step(InputScaling)
    n_columns = len(layout.roles)
    groups = layout.positions
    if scaling and len(scaling.scaling.shifts) != n_columns:
        return False
    for step in pipeline.frame_steps:
        if step.n_features not in (None, len(layout.features)):
            return False
        groups = step.groups(groups)
    if {own.number for own in pipeline.numeric_encodings} != groups.keys():
        return False
    for own in pipeline.numeric_encodings:
        if own.n_features != width_of((layout.positions if own.takes_raw_frames else groups)[own.number]):
            return False
    has_all_headings = layout.headings is None or len(layout.headings) == n_columns
    return has_all_headings and (energy is None or energy[0] < n_columns)


def fingerprint(streams: Mapping[str, Pipeline]) -> str:
    """Return a digest of all that shapes the bags. Where the features stand in an input has no part in it.

    Stored bags carry it, so what goes into it for the steps that they can have must stay as it is.
    """
    return digest(item for pipeline in streams.values() for item in _shaping(pipeline))


def _shaping(pipeline: Pipeline) -> Iterator[object]:
    idf = pipeline.step(Idf)
    norm = pipeline.step(Norm)
    intake = pipeline.intake
    yield from (bool(pipeline.step(Log)), idf and idf.factors, str(norm.kind if norm else 0))
    yield from (intake.standardize_by and intake.standardize_by.lower(), intake.energy and float(intake.energy[1]))
    for step in (*pipeline.frame_steps, *pipeline.bag_steps, *pipeline.encodings, *filter(None, [pipeline.pyramid])):
        if isinstance(step, InputScaling | OutputScaling):
            shifts = step.scaling.shifts
            divisors = step.scaling.divisors
            is_real = np.isfinite(shifts) & ((shifts != 0) | (divisors != 1))
            yield from (np.sort(shifts[is_real]), np.sort(divisors[is_real]))
        elif type(step) is Terms:
            yield from (step.tokeniser.stop_chars, step.terms.str.join("\n").item())
        elif isinstance(step, WordEncoding):
            yield from (step.codebook.words, step.name, *getattr(step, "ngrams", {}).values())
            yield np.array([step.gmm or step.n_nearest, step.gaussian, step.off])
            yield from [step.temperature] * (step.temperature != 1)
        elif not isinstance(step, Log | Idf | Norm):
            yield from step.lines()
