"""The options of `xbow` itself."""

from dataclasses import dataclass

from xbow.cli.command import Call, Command
from xbow.cli.options import Cluster, Inputs, Writing, check_encoding
from xbow.core.errors import XbowError
from xbow.core.option import option
from xbow.core.settings import Settings


@dataclass
class Files:
    # fmt: off
    labels: str | None = option(
        None, "-l", "Files", "Labels, in rows of name;label or, with -t, name;time;label. They replace the input's, "
        "and bags without one are not written.", "FILE")
    outputs: tuple[str, ...] = option(
        (), "-o", "Files", "Where to write the bags: .arff, .csv, .libsvm, .parquet or .npz; - is CSV on standard "
        "output. {stem} in a path makes one file for each input.", "FILE", listed=True)
    save_to: str | None = option(None, "-B", "Files", "Save the codebook, with its scaling and weighting.", "FILE")
    codebook: str | None = option(
        None, "-b", "Files", "Apply this codebook instead of learning one. What it stores wins over options.", "FILE")
    codebook_encoding: str = option(
        "utf-8", "-codebookEncoding", "Files", "The encoding of -b, for a dictionary that openXBOW wrote in another.",
        "NAME")
    indexes: str | None = option(None, "-oi", "Output", "Write each frame's words, nearest first.", "FILE")
    append: bool = option(False, "-append", "Output", "Add the bags to the rows that -o already has.")
    svm_model: str | None = option(
        None, "-svmModel", "Output", "Classify the bags with a logistic model from LIBLINEAR.", "FILE")
    json: str | None = option(
        None, "-oJson", "Output", "Where to write those predictions. Without it, the model's name with .json, in the "
        "current folder.", "FILE")
    # fmt: on

    def check(self) -> None:
        check_encoding(self.codebook_encoding)
        if self.json and not self.svm_model:
            raise XbowError("-oJson holds the predictions of -svmModel. Give that too.")
        if not (self.outputs or self.save_to or self.indexes or self.svm_model):
            raise XbowError("This run would write nothing. Give -o for the bags or -B for the codebook.")
        if self.append and not self.outputs:
            raise XbowError("-append adds rows to the files of -o. Give that too.")


def run(inputs: Inputs, files: Files, settings: Settings, writing: Writing, cluster: Cluster, call: Call) -> None:
    """Turn frames of audio, visual and text features into bag-of-words vectors.

    An option shown with ,... takes a value for each numeric codebook, and its last value repeats.

    Other commands, each with its own -h: xbow sweep, extract, score, inspect, embed and harmonium.
    """
    from xbow.cli.job import run_job

    run_job(inputs, files, settings, writing, cluster, call)


command = Command(
    run,
    [Inputs, Files, Settings, Writing, Cluster],
    """
    xbow -i llds.arff -o bow.arff -size 500 -a 5
    xbow -i train.csv -l labels.csv -standardizeInput -log -B book -o train.arff
    xbow -i test.csv -b book -o test.arff
    xbow -i 'openface/*.csv' -t 4 0.1 -size 100 -o 'bags/{stem}.csv' -writeTimeStamp
    xbow -i tweets.csv -attributes nc0 -nGram 2 -minTermFreq 5 -o tweets.libsvm
    """,
)
