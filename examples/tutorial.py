"""What the tutorials' scripts share."""

import argparse
import io
import json
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

import numpy as np

from xbow.cli import main


@contextmanager
def scratch(description: str | None, *needed: str) -> Iterator[tuple[Path, range]]:
    """Yield the data folder and the seeds from the command line, and work in a temporary folder."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help=f"the folder that holds {' and '.join(needed)}")
    parser.add_argument("--seeds", type=int, default=5, choices=range(1, 101), metavar="N", help="default: 5")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    if missing := [name for name in needed if not (data / name).exists()]:
        parser.error(f"{data} does not hold {missing[0]}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield data, range(1, arguments.seeds + 1)


def xbow(line: str, *paths: Path) -> None:
    """Run a command line that ends in the paths. Doing so in this process saves importing scikit-learn each time."""
    with redirect_stdout(io.StringIO()):
        if code := main([*shlex.split(line), *map(str, paths), "-quiet"]):
            sys.exit(code)


def score(options: str) -> dict[str, float]:
    xbow(f"score {options} -json scores.json")
    return json.loads(Path("scores.json").read_text())


def report(title: str, scores: list[dict[str, float]]) -> None:
    """Print the mean and the standard deviation over the seeds."""
    cells = []
    for measure in ("accuracy", "uar"):
        percent = 100 * np.array([entry[measure] for entry in scores])
        cells.append(f"{measure} {percent.mean():.1f}" + (f" +- {percent.std(ddof=1):.1f}" if len(scores) > 1 else ""))
    print(*cells, title, sep="   ", flush=True)


def load_bags(path: str) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)
