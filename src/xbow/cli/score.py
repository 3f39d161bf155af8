"""The options of `xbow score`."""

from dataclasses import dataclass

from xbow.cli.command import Call, Command
from xbow.cli.options import check_encoding
from xbow.core.errors import XbowError
from xbow.core.option import check_options, option

SCALINGS = ("none", "standardize")
COSTS = (0.01, 0.1, 1.0, 10.0, 100.0)


@dataclass
class Partitions:
    # fmt: off
    train: str = option(
        "", "-train", "Files", "The bags to learn from: .arff, .csv, .libsvm, .parquet or .npz.", "FILE", required=True)
    test: str | None = option(None, "-test", "Files", "The bags to score on, made with the same codebook.", "FILE")
    folds: int | None = option(
        None, "-folds", "Files", "Instead of -test, cross-validate on -train. The bags of one name stay in one fold.",
        "N", int, low=2)
    attributes: str | None = option(
        None, "-attributes", "Files", "One letter a column of a table: n name, t time, 1 value, c label, r ignored, "
        "as in n1[500]c. Without it, the headings or the way that the cells are written decide.", "LETTERS")
    json: str | None = option(None, "-json", "Output", "Also write the scores to this file.", "FILE")
    # fmt: on

    def check(self) -> None:
        check_options(self)
        if bool(self.test) == bool(self.folds):
            raise XbowError("Give either -test FILE or -folds N, as in -folds 10.")


@dataclass
class BagFiles:
    """The options of the commands that read bags."""

    # fmt: off
    labels: str | None = option(
        None, "-l", "Files", "Labels for all the bags, in rows of name;label. They replace the files' own.", "FILE")
    encoding: str = option("utf-8", "-encoding", "Files", "The encoding of the bags and the labels.", "NAME")
    missing: str = option(
        "refuse", "-missing", "Files", "What to do about a cell of a table that is empty or no finite number: refuse, "
        "drop its bag, or read it as zero.", "ACTION", choices=("refuse", "drop", "zero"))
    # fmt: on

    def check(self) -> None:
        check_options(self)
        check_encoding(self.encoding)


@dataclass
class Label:
    label: int | None = option(
        None, "-label", "Model", "Which label to predict, from 1, if the bags have several.", "N", int, low=1
    )


@dataclass
class Scoring(Label):
    # fmt: off
    task: str | None = option(
        None, "-task", "Model", "What the labels are: classes or numbers. Without it, words and up to 20 whole numbers "
        "are classes, and fractions are numbers.", "KIND", choices=("classes", "numbers"))
    scalings: tuple[str, ...] = option(
        (), "-scaling", "Model", "The scalings of the columns to choose from. Without it, none and standardize.",
        "KIND", choices=SCALINGS, listed=True)
    costs: tuple[float, ...] = option(
        (), "-C", "Model", "The values of C to choose from. Without it, 0.01, 0.1, 1, 10 and 100.", "C", float,
        low=1e-6, high=1_000_000, listed=True)
    # fmt: on


@dataclass
class Seed:
    seed: int = option(10, "-seed", "Model", "Seed of the folds.", "N", int, low=0, high=2**32 - 1)


def run(partitions: Partitions, files: BagFiles, scoring: Scoring, seed: Seed, call: Call) -> None:
    """Say how well a linear model predicts the labels of bags.

    Classes get a linear SVM, with accuracy, unweighted average recall (UAR) and the confusion matrix. Numbers get ridge
    regression, with the concordance correlation (CCC). Scaling and C are chosen by folds of the training bags alone.
    """
    from xbow.cli.score_job import run_score

    run_score(partitions, files, scoring, seed.seed, call)


command = Command(
    run,
    [Partitions, BagFiles, Scoring, Seed],
    """
    xbow score -train train.arff -test test.arff
    xbow score -train bags.csv -folds 10 -json scores.json
    xbow score -train train.parquet -test devel.parquet -label 2 -task numbers
    """,
)
