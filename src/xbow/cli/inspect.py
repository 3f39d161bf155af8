"""The options of `xbow inspect`."""

import os
from dataclasses import dataclass

from xbow.cli.command import Call, Command
from xbow.cli.options import check_encoding
from xbow.core.errors import XbowError
from xbow.core.option import check_options, option, options_of
from xbow.core.settings import Settings

PICTURES = ("png", "svg", "pdf")


@dataclass
class Files:
    # fmt: off
    codebook: str = option(
        "", "-b", "Files", "The codebook, xbow's or openXBOW's. If it comes first, it needs no -b.", "CODEBOOK",
        required=True)
    inputs: tuple[str, ...] = option(
        (), "-i", "Files", "Frames to measure the codebook on, as for xbow itself.", "PATH", many=True)
    encoding: str = option("utf-8", "-encoding", "Files", "The encoding of the inputs.", "NAME")
    codebook_encoding: str = option("utf-8", "-codebookEncoding", "Files", "The encoding of the codebook.", "NAME")
    plot: str | None = option(
        None, "-plot", "Output", "Draw a map of the words and, with -i, their usage: .png, .svg or .pdf. Needs the "
        "plot extra.", "FILE")
    # fmt: on

    @property
    def picture(self) -> str:
        return os.path.splitext(self.plot or "")[1][1:].lower()

    def check(self) -> None:
        check_options(self)
        check_encoding(self.encoding)
        check_encoding(self.codebook_encoding)
        if self.plot and self.picture not in PICTURES:
            raise XbowError(f"{self.plot}: unknown kind of picture. End the name in .{', .'.join(PICTURES)}.")


def run(files: Files, settings: Settings, call: Call) -> None:
    """Say in plain words what a codebook file holds.

    With -i, also measure how those frames use the words, which words they never use, and the quantisation error.
    """
    from xbow.cli.inspect_job import run_inspect

    run_inspect(files, settings, call)


command = Command(
    run,
    [Files, Settings],
    """
    xbow inspect book
    xbow inspect book -i test.csv -plot book.png
    """,
    without={name for name, _, _ in options_of(Settings)} - {"attributes", "attributes_alt", "missing"},
    leading="codebook",
)
