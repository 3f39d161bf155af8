"""Jobs that are each compared with one other way to get the same result."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jobs import ALL, COMPARE, SPEECH, USUAL
from measure import XBOW, measure, script

Commands = list[list[str]]  # they run one after the other
Input = Callable[[str], str]  # makes an input, and returns its path


class Pair(NamedTuple):
    ours: Commands
    other: str
    theirs: Commands
    repeats: int = 3


def xbow(*parts: str | list[str]) -> list[str]:
    """A string is split into options, and a list, as of paths, is taken as it is."""
    return [*XBOW, *(word for part in parts for word in (part.split() if isinstance(part, str) else part))]


def start_up(made: Input) -> Pair:
    measure(xbow(["-i", made(SPEECH)], f"{ALL} {USUAL} -size 1000 -a 5 -B book"))
    ours = xbow(["-i", made("frames-280x130-timed.csv")], "-b book -o a.csv")
    return Pair([ours], "the libraries' imports", [[sys.executable, "-c", "import numpy, click, polars"]], 21)


def guessed_columns(made: Input) -> Pair:
    ours = xbow(["-i", made(SPEECH)], f"{USUAL} -size 1000 -a 5 -o a.csv")
    return Pair([ours], "with -attributes", [[*ours, *ALL.split()]], 9)


def many_files(many: str, one: str) -> Callable[[Input], Pair]:
    def pair(made: Input) -> Pair:
        paths = (made(f"frames-95000x130-by95.{ending}") for ending in (many, one))
        ours, theirs = (xbow(["-i", path], f"{USUAL} -a 5 -o a.csv") for path in paths)
        return Pair([ours], "one file", [theirs])

    return pair


def sweep(made: Input) -> Pair:
    train, *others = (made(f"frames-{n}x130-timed.csv") for n in (95518, 30000, 30001))
    sizes, choices, usual = ("125", "250", "500", "1000", "2000"), ("10", "20", "50"), f"{COMPARE} {USUAL}"

    def loop() -> Iterator[list[str]]:
        for size, n_nearest in ((size, n_nearest) for size in sizes for n_nearest in choices):
            yield xbow(["-i", train], f"{usual} -size {size} -a {n_nearest} -B book -o a.csv")
            yield from (xbow(["-i", other], "-b book -o a.csv") for other in others)

    grid = f"-sizes {','.join(sizes)} -assignments {','.join(choices)} -o grid"
    return Pair([xbow("sweep", ["-i", train, "-apply", *others], usual, grid)], "45 commands", list(loop()), 1)


def streams(made: Input) -> Pair:
    inputs = ("frames-600000x39-timed-by6000.csv", "frames-600000x13-timed-by6000.csv")
    own = [["-i", made(name), *f"{USUAL} -size 100".split()] for name in inputs]
    ours = xbow("-t 4 0.1 -o a.parquet -stream first", own[0], "-stream second", own[1])
    return Pair([ours], "a run for each", [xbow("-t 4 0.1 -o a.parquet", options) for options in own])


def experiment(made: Input) -> Pair:
    frames, labels = (str(Path(made("experiment-535"), name)) for name in ("frames.parquet", "labels.csv"))
    protocol = "-label emotion -groups speaker -folds 10 -standardizeBy speaker"
    ours = xbow("score", ["-i", frames, "-l", labels], protocol, "-c em-kmeans++ -size 8 -maxIter 10 -encode fisher")
    return Pair([ours], "scikit-learn and scikit-image", [script("peers_score.py", frames, labels)], 1)


def recipe(made: Input) -> Pair:
    frames, labels = (str(Path(made("experiment-535"), name)) for name in ("frames.parquet", "labels.csv"))
    line = xbow("score -folds 10", ["-i", frames, "-l", labels])
    fisher = "-standardizeInput -c em-kmeans++ -size 8 -maxIter 10 -encode fisher"
    return Pair([line], "Fisher vectors of 8 components", [line + fisher.split()], 1)


def label_files(made: Input) -> Pair:
    frames = made("frames-500000x13-timed-by100.parquet")
    ours, theirs = (
        xbow(["-i", frames, "-l", made(f"sheets-5000.{ending}")], "-t 0.2 0.1 -size 20 -o a.csv")
        for ending in ("files", "csv")
    )
    return Pair([ours], "one file", [theirs])


def daisy(made: Input) -> Pair:
    folder = made("images-400")
    ours = xbow("extract", ["-i", folder], "-features daisy -o a.parquet")
    return Pair([ours], "scikit-image on both cores", [script("peers_daisy.py", folder, "a.parquet")], 1)


def cached(made: Input) -> Pair:
    line = xbow(["-i", made("audio-200")], "-features hf:facebook/wav2vec2-base-960h -layer 6 -size 100 -o a.csv")
    measure([*line, "-cache", "frames"])
    return Pair([[*line, "-cache", "frames"]], "extracting again", [line], 1)


def pretrained(model: str, layer: int, n_recordings: int) -> Callable[[Input], Pair]:
    def pair(made: Input) -> Pair:
        folder = made(f"audio-{n_recordings}")
        ours = xbow("extract", ["-i", folder], f"-features hf:{model} -layer {layer} -o a.parquet")
        return Pair([ours], "the usual loop", [script("peers_extract.py", model, layer, folder)], 1)

    return pair


PAIRS = {
    "Apply a codebook to one short file": start_up,
    "ComParE, columns found by content": guessed_columns,
    "1,000 CSV files of 95 frames": many_files("files", "csv"),
    "1,000 Parquet files of 95 frames": many_files("parquets", "parquet"),
    "A sweep of 5 sizes by 3 assignments": sweep,
    "Two streams in windows": streams,
    "score on EmoDB, each speaker left out": experiment,
    "score on EmoDB, with the default recipe": recipe,
    "5,000 label files": label_files,
    "DAISY of 400 images": daisy,
    "A second run with -cache, wav2vec2 on 200 recordings": cached,
    "wav2vec2 layer 6, 300 recordings of 3 s": pretrained("facebook/wav2vec2-base-960h", 6, 300),
    "Whisper base layer 3, 200 recordings of 3 s": pretrained("openai/whisper-base", 3, 200),
}
