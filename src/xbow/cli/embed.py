"""`xbow embed`."""

from typing import Any

from xbow.cli.command import Command
from xbow.tasks.options import EmbedOptions


def run(**options: Any) -> None:
    """Train continuous bag-of-words (CBOW) vectors, with which -features turns texts into frames.

    Needs the text extra. Threads update the vectors in no fixed order, so only a run with -threads 1 is repeatable.
    """
    from xbow.tasks.embed import embed

    embed(**options)


command = Command(
    run,
    EmbedOptions,
    """
    xbow embed -i corpus.txt.gz -o vectors.txt
    xbow embed -i tweets.csv -dimensions 50 -rounds 30 -threads 1 -o vectors.txt
    """,
    needed="output",
)
