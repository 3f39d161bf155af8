"""`xbow extract`."""

from dataclasses import dataclass

from xbow.cli.command import Call, Command
from xbow.cli.options import Inputs
from xbow.core.option import option
from xbow.extract.settings import ExtractSettings


@dataclass
class Files(Inputs):
    # fmt: off
    inputs: tuple[str, ...] = option(
        (), "-i", "Files", "The recordings, images or texts: files, folders and quoted patterns. Texts are tables, or "
        "plain files that make a bag each.", "PATH", many=True, required=True)
    encoding: str = option("utf-8", "-encoding", "Files", "The encoding of the texts.", "NAME")
    output: str = option(
        "", "-o", "Files", "Write the frames: .parquet or .csv; - is CSV on standard output.", "FILE", required=True)
    # fmt: on


def run(files: Files, settings: ExtractSettings, call: Call) -> None:
    """Turn recordings, images or texts into frames, which xbow -i reads without options.

    A file's frames are named by its path from the folder. Recordings need the audio extra, and images the image extra.
    """
    from xbow.extract.extractor import Extractor

    Extractor(**vars(settings), encoding=files.encoding, threads=call.running.threads).write(files.inputs, files.output)


command = Command(
    run,
    [Files, ExtractSettings],
    """
    xbow extract -i recordings -features compare -o frames.parquet
    xbow extract -i photos -features daisy -labelFromFolder -o frames.parquet
    xbow extract -i texts.csv -features vectors.txt -o frames.parquet
    """,
)
