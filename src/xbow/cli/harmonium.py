"""The options of `xbow harmonium`."""

from dataclasses import dataclass

from xbow.cli.command import Call, Command
from xbow.cli.score import BagFiles, Label
from xbow.core.errors import XbowError
from xbow.core.option import option
from xbow.harmonium.settings import Training


@dataclass
class Files:
    # fmt: off
    binary: tuple[str, ...] = option(
        (), "-binary", "Files", "Files of bags in which only presence counts, such as text or visual words.", "FILE",
        many=True)
    real: tuple[str, ...] = option(
        (), "-real", "Files", "Files of real values, a row a sample. They are standardised.", "FILE", many=True)
    attributes: tuple[str, ...] = option(
        (), "-attributes", "Files", "The columns of each view, the binary ones first, as for xbow score. Leave an item "
        "empty to let its file decide.", "LETTERS", listed=True)
    settings: str | None = option(
        None, "-settings", "Files", "Instead of views, a settings file of the original program: train on its "
        "train-data and test on its test-data.", "FILE")
    model: str | None = option(None, "-b", "Files", "Apply this model instead of learning one.", "FILE")
    save_to: str | None = option(None, "-B", "Output", "Save the model.", "FILE")
    output: str | None = option(
        None, "-o", "Output", "Write each sample's hidden units, its label and its predicted class, in any format for "
        "bags.", "FILE")
    json: str | None = option(None, "-json", "Output", "Write the accuracy, the UAR and the confusion matrix.", "FILE")
    # fmt: on

    def check(self) -> None:
        n_views = len(self.binary + self.real)
        if bool(n_views) == bool(self.settings):
            raise XbowError("Give either the views, with -binary and -real, or -settings.")
        if self.model and (self.settings or self.save_to):
            raise XbowError("-b applies a model, and -settings and -B learn one. Give one or the other.")
        if self.attributes and len(self.attributes) != n_views:
            raise XbowError(f"-attributes has {len(self.attributes)} items for {n_views} views. Give one for each.")
        if not (self.settings or self.model or self.save_to or self.output):
            raise XbowError("This run would write nothing. Give -o for the hidden units or -B for the model.")


def run(files: Files, bag_files: BagFiles, training: Training, label: Label, call: Call) -> None:
    """Fuse several views of the same samples into a few hidden units, with a max-margin harmonium.

    The units are trained together with a large-margin classifier (Chen, Zhu and Xing, NIPS 2010). Views are files of
    bags, matched by name. The accuracy is printed for the samples that have a label.
    """
    from xbow.cli.harmonium_job import run_harmonium

    run_harmonium(files, bag_files, training, label.label, call)


command = Command(
    run,
    [Files, BagFiles, Training, Label],
    """
    xbow harmonium -binary text.arff sift.arff -real colour.csv -units 10 -B model -o hidden.csv
    xbow harmonium -binary text2.arff sift2.arff -real colour2.csv -b model -o hidden2.csv
    xbow harmonium -settings settings.txt -units 5 -json result.json
    """,
)
