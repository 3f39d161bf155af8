"""`xbow extract`."""

from typing import Any

from xbow.cli.command import Command
from xbow.tasks.options import ExtractingOptions


def run(**options: Any) -> None:
    """Turn recordings, images or texts into frames, which xbow -i reads without options.

    A file's frames are named by its path from the folder. Recordings need the audio extra, images the image extra, and
    pretrained models the neural extra.
    """
    from xbow.tasks.extract import write_frames

    write_frames(**options)


command = Command(
    run,
    ExtractingOptions,
    """
    xbow extract -i recordings -features compare -o frames.parquet
    xbow extract -i recordings -features hf:openai/whisper-base -layer 3 -o frames.parquet
    xbow extract -i photos -features daisy -labelFromFolder -o frames.parquet
    xbow extract -i texts.csv -features vectors.txt -o frames.parquet
    """,
    needed="output",
)
