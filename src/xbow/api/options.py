"""The options of each task. They need no heavy import, so that the help is instant."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeAlias, Union

from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.limits import MAX_WORDS
from xbow.core.options import Options, as_list, names_of, option, with_options
from xbow.core.settings import SHAPING, ColumnOptions, OneOrMore, Settings, ThreadOptions, check_encoding
from xbow.extract.options import CbowOptions, ExtractOptions
from xbow.harmonium.options import TrainingOptions
from xbow.reading.options import InputOptions

if TYPE_CHECKING:
    from xbow.model import Model


class Fitted(Protocol):
    """A fitted BagOfWords."""

    model_: Model


class Splitter(Protocol):
    """One of scikit-learn's ways to make folds."""

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[Any]: ...


PathLike: TypeAlias = str | os.PathLike[str]
ModelLike: TypeAlias = Union[PathLike, "Model", Fitted]  # Model is slow to import

CLASSIFIERS = ("svm", "ridge", "logistic", "nbsvm")
PICTURES = (".png", ".svg", ".pdf")
# The options that a codebook settles, and that only learning takes.
LEARNING = names_of(Settings) - names_of(ColumnOptions) - {"window", "frame_step"}


@with_options
class SeparatorOptions(Options):
    csv_separator: str = option(";", "-csvSep", "Output", r"The separator in CSV files; \t is a tab.", "TEXT")

    @property
    def separator(self) -> str:
        return self.csv_separator.replace(r"\t", "\t")

    def check(self) -> None:
        super().check()
        is_in_cells = any(char.isalnum() or char in "'\".+-()?_\r\n" or not char.isascii() for char in self.separator)
        if is_in_cells or not self.separator:
            raise XbowError(
                f"{flag('-csvSep')} {shown(self.csv_separator)} could be part of a cell. Use ; or , or \\t."
            )


@with_options
class WritingOptions(SeparatorOptions):
    # fmt: off
    write_name: bool = option(False, "-writeName", "Output", "Write each bag's name.")
    write_time: bool = option(
        False, "-writeTimeStamp", "Output", "Write each window's centre, or each segment's start and end.")
    no_labels: bool = option(False, "-noLabels", "Output", "Write no labels.")
    csv_header: bool = option(False, "-csvHeader", "Output", "Start CSV files with a row of headings.")
    arff_labels: OneOrMore[str] = option(
        (), "-arffLabels", "Output", "The classes that an ARFF file declares. Without it, those of the codebook's "
        "training set, or else those that occur.", "CLASS", listed=True)
    # fmt: on

    def check(self) -> None:
        super().check()
        classes = as_list(self.arff_labels)
        if "" in classes or "?" in classes or len(set(classes)) < len(classes):
            raise XbowError(f"{flag('-arffLabels')} takes different classes, without ?; found {','.join(classes)}.")


@with_options
class CodebookOptions(InputOptions):
    # fmt: off
    codebook: ModelLike | None = option(
        None, "-b", "Files", "Apply this codebook, or the words in this .npy file, instead of learning. What it stores "
        "wins over options.", "FILE", object)
    codebook_encoding: str = option(
        "utf-8", "-codebookEncoding", "Files", "The encoding of -b, for a dictionary that openXBOW wrote in another.",
        "NAME")
    # fmt: on

    def check(self) -> None:
        super().check()
        check_encoding(self.codebook_encoding)


@with_options
class BagOptions(WritingOptions, CodebookOptions):
    # fmt: off
    output: OneOrMore[PathLike] = option(
        (), "-o", "Files", "Where to write the bags: .arff, .csv, .libsvm, .parquet or .npz; - is CSV on standard "
        "output. {stem} in a path makes one file for each input.", "FILE", listed=True)
    save_to: PathLike | None = option(None, "-B", "Files", "Save the codebook, with its scaling and weighting.", "FILE")
    units_to: PathLike | None = option(
        None, "-oi", "Output", "Write each frame's words. .km has a line of nearest words for each name, .parquet has "
        "name, time and word, and any other ending a line for each frame.", "FILE")
    collapse: bool = option(False, "-collapse", "Output", "In .km and .parquet of -oi, merge repeats of a word.")
    append: bool = option(False, "-append", "Output", "Add the bags to the rows that -o already has. Needs -b.")
    svm_model: PathLike | None = option(
        None, "-svmModel", "Output", "Classify the bags with a logistic model from LIBLINEAR.", "FILE")
    svm_json: PathLike | None = option(
        None, "-oJson", "Output", "Where to write those predictions. Without it, the model's name with .json, in the "
        "current folder.", "FILE")
    # fmt: on

    def check(self) -> None:
        super().check()
        if self.svm_json and not self.svm_model:
            raise XbowError(f"{flag('-oJson')} holds the predictions of {flag('-svmModel')}. Give that too.")
        if self.append and not self.output:
            raise XbowError(f"{flag('-append')} adds rows to the files of {flag('-o')}. Give that too.")
        if self.collapse and not str(self.units_to).lower().endswith((".km", ".parquet")):
            raise XbowError(
                f"{flag('-collapse')} merges the repeats among units. Give {advice('-oi', 'units.km')} or "
                f"{advice('-oi', 'units.parquet')}."
            )


@with_options
class PositiveOptions(Options):
    positive: Any = option(
        None, "-positive", "Model", "Of two classes, the one that sensitivity is about. Without it, the second in "
        "alphabetical order.", "CLASS", object,
    )  # fmt: skip


@with_options
class ScoringOptions(PositiveOptions):
    # fmt: off
    groups: str | Iterable[Any] | None = option(
        None, "-groups", "Model", "A column of the labels or the input, or name. Bags with one value there stay in one "
        "fold. Without it, those that share a recording, or a speaker, subject or participant.", "HEADING", object)
    task: Literal["classes", "numbers"] | None = option(
        None, "-task", "Model", "What the labels are: classes or numbers. Without it, numbers if any has a fraction.",
        "KIND", choices=("classes", "numbers"))
    classifier: Any = option(
        None, "-classifier", "Model", "The linear model: svm, ridge, logistic or nbsvm. Without it, ridge for numbers. "
        "For classes, the default recipe takes ridge on frames and nbsvm on text, and other bags get svm. In Python, "
        "also any scikit-learn estimator.", "KIND", object)
    scalings: OneOrMore[str] | None = option(
        None, "-scaling", "Model", "The scalings of the bags' columns to choose from: none, standardize, or weigh, "
        "which learns a weight for each encoding. Without it, weigh for the default recipe, and else the other two.",
        "KIND", choices=("none", "standardize", "weigh"), listed=True)
    costs: OneOrMore[float] | None = option(
        None, "-C", "Model", "The values of C to choose from. Without it, 0.01, 0.1, 1, 10 and 100, or for nbsvm 0.03, "
        "0.1, 0.3 and 1.", "C", float, low=1e-6, high=1_000_000, listed=True)
    # fmt: on

    def check(self) -> None:
        super().check()
        if not hasattr(self.classifier, "fit") and self.classifier not in (None, *CLASSIFIERS):
            raise XbowError(
                f"{flag('-classifier')} takes one of {', '.join(CLASSIFIERS)}; found {shown(self.classifier)}."
            )
        if hasattr(self.classifier, "fit") and (idle := sorted(self.given & {"scalings", "costs"})):
            raise XbowError(
                f"An estimator gets the bags as they are, so {self.flag(idle[0])} has no effect. Leave it out."
            )


@with_options
class GridOptions(ScoringOptions, InputOptions):
    grid_flags: ClassVar[Mapping[str, str]] = {"size": "-sizes", "assignments": "-assignments"}
    # fmt: off
    sizes: OneOrMore[int] = option(
        (), "-sizes", "Grid", "The values of -size to try, for all codebooks alike.", "N", int, low=1, high=MAX_WORDS,
        listed=True)
    each_assignments: OneOrMore[int] = option(
        (), "-assignments", "Grid", "The values of -a to try, for all codebooks alike.", "N", int, low=1, listed=True)
    # fmt: on

    def check(self) -> None:
        super().check()
        for grid, single in (("sizes", "size"), ("each_assignments", "assignments")):
            is_a_streams_own = any(single in own for own in (self.streams or {}).values())
            if self.changes(grid) and (is_a_streams_own or len(as_list(getattr(self, single))) > 1):
                raise XbowError(
                    f"{self.flag(grid)} sets {self.flag(single)} for all codebooks and streams alike. Give one of them."
                )


@with_options
class SweepOptions(WritingOptions, GridOptions):
    # fmt: off
    partitions: Any = option(
        (), "-apply", "Files", "The other partitions: each a file, a folder or a quoted pattern.", "PATH", object,
        many=True)
    labels: Any = option(
        None, "-l", "Files", "Labels: one file, folder or pattern for all partitions, or one for each.", "PATH", object,
        many=True)
    output: PathLike | None = option(None, "-o", "Files", "The folder to write to. It is made if missing.", "FOLDER")
    format: str = option(
        "csv", "-format", "Files", "The format of the bags: csv, arff, libsvm, parquet or npz.", "FORMAT",
        choices=("csv", "arff", "libsvm", "parquet", "npz"))
    score: bool = option(
        False, "-score", "Model", "Score each point on the first -apply partition, as xbow score would.")
    # fmt: on

    def check(self) -> None:
        super().check()
        if not self.score and (idle := sorted(self.given & names_of(ScoringOptions))):
            raise XbowError(f"{self.flag(idle[0])} is an option of {flag('-score')}. Give that too.")


@with_options
class PlotOptions(Options):
    plot: PathLike | None = option(None, "-plot", "Output", "Draw a picture: .png, .svg or .pdf.", "FILE")

    def check(self) -> None:
        super().check()
        if self.plot and os.path.splitext(self.plot)[1].lower() not in PICTURES:
            raise XbowError(f"{self.plot}: unknown kind of picture. End the name in {', '.join(PICTURES)}.")


@with_options
class ScoreOptions(SeparatorOptions, PlotOptions, GridOptions):
    # fmt: off
    train: Any = option(
        None, "-train", "Files", "Instead of frames, the bags to learn from: .arff, .csv, .libsvm, .parquet or .npz.",
        "PATH", object)
    test: Any = option(
        None, "-test", "Files", "What to score on: frames as for -i, or bags made with the codebook of -train.", "PATH",
        object, many=True)
    devel: Any = option(
        None, "-devel", "Files", "A development set, in the same form. Every choice is made on it, and it then joins "
        "the training set for -test and -B.", "PATH", object, many=True)
    folds: int | str | Splitter | None = option(
        None, "-folds", "Files", "Instead of -test, cross-validate: with N folds, or with those that a column of the "
        "labels or the input gives. As many folds as groups leaves one out.", "N|HEADING", object)
    output: PathLike | None = option(
        None, "-o", "Output", "Write each bag's prediction, scores and probabilities: .csv or .parquet; - is standard "
        "output.", "FILE")
    save_to: PathLike | None = option(
        None, "-B", "Output", "Save the whole chain, fitted on all training data, for xbow predict.", "FILE")
    json: PathLike | None = option(None, "-json", "Output", "Also write the scores to this file.", "FILE")
    plot: PathLike | None = option(
        None, "-plot", "Output", "Draw the confusion matrix, or the predictions against the labels: .png, .svg or "
        ".pdf. Needs the plot extra.", "FILE")
    # fmt: on

    def check(self) -> None:
        super().check()
        if "auto" not in self.given:
            self.auto = not self.given & {*SHAPING, "sizes", "each_assignments", "train"}
        if isinstance(self.folds, str) and self.folds.lstrip("-").isdigit():
            self.folds = int(self.folds)
        is_number = isinstance(self.folds, Integral) and int(self.folds) >= 2
        if not (self.folds is None or is_number or hasattr(self.folds, "split")):  # a heading has that method too
            raise XbowError(
                f"{flag('-folds')} takes a whole number from 2, a heading or a splitter; found {shown(self.folds)}."
            )
        of_frames = (LEARNING - {"seed"}) | names_of(ExtractOptions) | {"window", "frame_step", "streams", "scheduler"}
        of_frames |= {"inputs", "save_to", "sizes", "each_assignments"}
        if self.train is not None and (idle := sorted(self.given & of_frames)):
            raise XbowError(
                f"{self.flag(idle[0])} is for frames, and {flag('-train')} takes bags. Give the frames with "
                f"{flag('-i')} instead."
            )


@with_options
class PredictOptions(PositiveOptions, SeparatorOptions, PlotOptions, CodebookOptions):
    unused = LEARNING | {"codebook_encoding"}
    # fmt: off
    codebook: ModelLike | None = option(
        None, "-b", "Files", "The file that xbow score -B wrote.", "FILE", object, required=True)
    labels: Any = option(
        None, "-l", "Files", "The segments to predict, the groups of -standardizeBy, or labels to score the "
        "predictions by.", "PATH", object, many=True)
    output: PathLike | None = option(
        None, "-o", "Files", "Write each bag's prediction, scores and probabilities: .csv or .parquet; - is standard "
        "output.", "FILE")
    json: PathLike | None = option(None, "-json", "Output", "With labels, write the scores to this file.", "FILE")
    groups: str | Iterable[Any] | None = option(
        None, "-groups", "Model", "With labels, the column whose values the interval rests on. In Python, also a value "
        "for each recording.", "HEADING", object)
    any_input: bool = option(
        False, "-anyInput", "Model", "Also predict bags that are unlike those that the model was trained on.")
    plot: PathLike | None = option(
        None, "-plot", "Output", "With -t, draw the predictions along each recording: .png, .svg or .pdf. Needs the "
        "plot extra.", "FILE")
    # fmt: on


@with_options
class CompareOptions(SeparatorOptions, PlotOptions):
    # fmt: off
    inputs: Any = option(
        None, "-i", "Files", "The systems' predictions for the same bags, as -o of xbow score or predict writes them. "
        "If they come first, they need no -i.", "PATH", object, many=True, required=True)
    names: Sequence[str] = option(
        (), "-names", "Files", "What the table calls the systems. Without it, as their files.", "NAME", listed=True)
    groups: str | None = option(
        None, "-groups", "Model", "The column of the predictions whose values the test and the intervals rest on. "
        "Without it, the groups that the score kept apart, or else the recordings.", "HEADING")
    measure: Literal["accuracy", "uar", "ccc", "pearson", "rmse"] | None = option(
        None, "-measure", "Model", "What to rank and test the systems by: accuracy, uar, ccc, pearson or rmse. Without "
        "it, uar or ccc.", "NAME", choices=("accuracy", "uar", "ccc", "pearson", "rmse"))
    output: PathLike | None = option(
        None, "-o", "Output", "Write the predictions of the late fusion: .csv or .parquet; - is standard output.",
        "FILE")
    table: PathLike | None = option(
        None, "-table", "Output", "Write the table: .csv, .md for Markdown or .tex for LaTeX.", "FILE")
    json: PathLike | None = option(None, "-json", "Output", "Write the figures, and how they were tested.", "FILE")
    plot: PathLike | None = option(
        None, "-plot", "Output", "Draw each system with its interval: .png, .svg or .pdf. Needs the plot extra.",
        "FILE")
    # fmt: on

    def check(self) -> None:
        super().check()
        if self.table and os.path.splitext(self.table)[1].lower() not in (".csv", ".md", ".tex"):
            raise XbowError(f"{self.table}: unknown format for the table. End the name in .csv, .md or .tex.")


@with_options
class InspectOptions(SeparatorOptions, PlotOptions, CodebookOptions):
    unused = LEARNING | {"window"}
    # fmt: off
    codebook: ModelLike | None = option(
        None, "-b", "Files", "The codebook, xbow's or openXBOW's. If it comes first, it needs no -b.", "FILE", object,
        required=True)
    plot: PathLike | None = option(
        None, "-plot", "Output", "Draw a map of the words and, with -i, their usage and for images their nearest "
        "patches: .png, .svg or .pdf. Needs the plot extra.", "FILE")
    nearest: int = option(
        5, "-nearest", "Output", "With -i, find this many frames for each word.", "N", int, low=1, high=100)
    output: PathLike | None = option(
        None, "-o", "Output", "Write each word's nearest frames: .csv or .parquet; - is standard output.", "FILE")
    excerpts: PathLike | None = option(
        None, "-excerpts", "Output", "Write a WAV file for each word, with the sound around its nearest frames.",
        "FOLDER")
    # fmt: on


@with_options
class ExtractingOptions(InputOptions):
    unused = (LEARNING - {"stop_chars"}) | {"window", "frame_step", "streams", "use"}
    unused |= {"labels", "label_name", "label_times", "label_delay"}
    # fmt: off
    inputs: Any = option(
        None, "-i", "Files", "The recordings, images or texts: files, folders and quoted patterns. Texts are tables, "
        "or plain files that make a bag each.", "PATH", object, many=True, required=True)
    output: PathLike | None = option(
        None, "-o", "Files", "Write the frames: .parquet or .csv; - is CSV on standard output.", "FILE")
    # fmt: on

    def check(self) -> None:
        super().check()
        if self.features is None:
            raise XbowError(
                f"{flag('-features')} is missing. Say which to extract, as in {advice('-features', 'compare')}."
            )


@with_options
class TextOptions(ThreadOptions, CbowOptions, ColumnOptions):
    unused = frozenset({"name", "time", "time_unit", "label", "use", "attributes_alt", "missing"})


@with_options
class EmbedOptions(TextOptions):
    # fmt: off
    inputs: Any = option(
        None, "-i", "Files", "The corpus: plain text with a sentence or paragraph a line, or tables with text columns "
        "(also as .gz). Takes files, folders and quoted patterns; - is standard input.", "PATH", object, many=True,
        required=True)
    output: PathLike | None = option(
        None, "-o", "Files", "Write the vectors in word2vec's text format: .txt or .vec.", "FILE")
    # fmt: on


@with_options
class HarmoniumOptions(ThreadOptions, TrainingOptions, ColumnOptions):
    unused = frozenset({"time", "time_unit", "text", "use", "attributes_alt"})
    # fmt: off
    binary: Sequence[Any] = option(
        (), "-binary", "Files", "Files of bags in which only presence counts, such as text or visual words.", "FILE",
        object, many=True)
    real: Sequence[Any] = option(
        (), "-real", "Files", "Files of real values, a row a sample. They are standardised.", "FILE", object, many=True)
    attributes: Any = option(
        (), "-attributes", "Columns", "The columns of each view, the binary ones first, as for xbow score. Leave an "
        "item empty to let its file decide.", "LETTERS", listed=True)
    labels: Any = option(
        None, "-l", "Files", "Labels for all the samples. They replace the views' own.", "PATH", object, many=True)
    task: Literal["classes"] | None = option(
        None, "-task", "Model", "classes takes labels with fractions for classes too.", "KIND", choices=("classes",))
    settings: PathLike | None = option(
        None, "-settings", "Files", "Instead of views, a settings file of the original program: train on its "
        "train-data and test on its test-data.", "FILE")
    codebook: PathLike | None = option(None, "-b", "Files", "Apply this model instead of learning one.", "FILE")
    save_to: PathLike | None = option(None, "-B", "Output", "Save the model.", "FILE")
    output: PathLike | None = option(
        None, "-o", "Output", "Write each sample's hidden units, its label and its predicted class, in any format for "
        "bags.", "FILE")
    json: PathLike | None = option(
        None, "-json", "Output", "Write the accuracy, the UAR and the confusion matrix.", "FILE")
    # fmt: on

    def check(self) -> None:
        super().check()
        n_views = len(self.binary) + len(self.real)
        if bool(n_views) == bool(self.settings):
            raise XbowError(
                f"Give either the views, with {flag('-binary')} and {flag('-real')}, or {flag('-settings')}."
            )
        if self.codebook and (self.settings or self.save_to):
            raise XbowError(
                f"{flag('-b')} applies a model, and {flag('-settings')} and {flag('-B')} learn one. Give one or the "
                "other."
            )
        if self.attributes and len(self.attributes) != n_views:
            raise XbowError(
                f"{flag('-attributes')} has {len(self.attributes)} items for {n_views} views. Give one for each."
            )
