"""`xbow embed`."""

import logging
from dataclasses import dataclass

from xbow.cli.command import Call, Command
from xbow.cli.options import Inputs
from xbow.core.option import option
from xbow.extract.settings import CbowSettings

log = logging.getLogger(__name__)


@dataclass
class Files(Inputs):
    # fmt: off
    inputs: tuple[str, ...] = option(
        (), "-i", "Files", "The corpus: plain text with a sentence or paragraph a line, or tables with text columns "
        "(also as .gz). Takes files, folders and quoted patterns; - is standard input.", "PATH", many=True,
        required=True)
    encoding: str = option("utf-8", "-encoding", "Files", "The encoding of the corpus.", "NAME")
    output: str = option(
        "", "-o", "Files", "Write the vectors in word2vec's text format: .txt or .vec.", "FILE", required=True)
    # fmt: on


def run(files: Files, settings: CbowSettings, call: Call) -> None:
    """Train continuous bag-of-words (CBOW) vectors, with which xbow extract turns texts into frames.

    Needs the text extra. Threads update the vectors in no fixed order, so only a run with -threads 1 is repeatable.
    """
    from xbow.extract.cbow import Cbow
    from xbow.formats.paths import find_files
    from xbow.formats.word_vectors import check_vectors_path

    paths = find_files(files.inputs)
    check_vectors_path(files.output, paths)
    learned = Cbow(**vars(settings), encoding=files.encoding, threads=call.running.threads).train(paths)
    learned.save(files.output)
    log.info(f"{len(learned.words):,} vectors of {settings.dimensions:,} dimensions; wrote {files.output}")


command = Command(
    run,
    [Files, CbowSettings],
    """
    xbow embed -i corpus.txt.gz -o vectors.txt
    xbow embed -i tweets.csv -dimensions 50 -rounds 30 -threads 1 -o vectors.txt
    """,
)
