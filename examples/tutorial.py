"""What the tutorials' scripts share."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

import xbow

EMOTIONS = dict(zip("AEFLNTW", ["fear", "disgust", "joy", "boredom", "neutral", "sadness", "anger"], strict=True))


@contextmanager
def scratch(description: str | None, *needed: str) -> Iterator[tuple[Path, range]]:
    """Yield the data folder and the seeds from the command line, and work in a temporary folder."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help=f"the folder that holds {' and '.join(needed) or 'the data'}")
    parser.add_argument("--seeds", type=int, default=5, choices=range(1, 101), metavar="N", help="default: 5")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    if missing := [name for name in needed if not (data / name).exists()]:
        parser.error(f"{data} does not hold {missing[0]}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield data, range(1, arguments.seeds + 1)


def report(title: str, scores: list[xbow.Score]) -> None:
    """Print the mean and the standard deviation over the seeds, and the mean for the plain baseline."""
    cells = []
    for measure in ("accuracy", "uar"):
        percent = 100 * np.array([score.measures[measure] for score in scores])
        cells.append(f"{measure} {percent.mean():.1f}" + (f" +- {percent.std(ddof=1):.1f}" if len(scores) > 1 else ""))
    if scores[0].baseline:
        cells.append(f"baseline {100 * np.mean([score.baseline['accuracy'] for score in scores]):.1f}")
    print(*cells, title, sep="   ", flush=True)


def emodb_labels(folder: Path) -> pl.DataFrame:
    """A file's name starts with its speaker, and its sixth character is the emotion."""
    names = sorted(path.name for path in folder.glob("*.wav"))
    return pl.DataFrame([{"name": name, "speaker": name[:2], "emotion": EMOTIONS[name[5]]} for name in names])


def tweets(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the training tweets, and every fifth for the test."""

    def column(kind: str) -> list[bytes]:
        return [line for part in ("val", "test") for line in (folder / f"{part}_{kind}.txt").read_bytes().splitlines()]

    table = pl.DataFrame({"text": column("text"), "label": column("labels")}).cast(pl.String).with_row_index("name")
    return table.filter(pl.col("name") % 5 != 0), table.filter(pl.col("name") % 5 == 0)
