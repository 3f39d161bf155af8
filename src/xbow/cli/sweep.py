"""The options of `xbow sweep`."""

from dataclasses import dataclass

from xbow.cli.command import Call, Command
from xbow.cli.options import Cluster, Inputs, Writing
from xbow.cli.score import Scoring
from xbow.core.errors import XbowError
from xbow.core.limits import MAX_WORDS
from xbow.core.option import option, options_of
from xbow.core.settings import Settings


@dataclass
class Grid:
    # fmt: off
    partitions: tuple[str, ...] = option(
        (), "-apply", "Files", "The other partitions: each a file, a folder or a quoted pattern.", "PATH", many=True)
    labels: tuple[str, ...] = option(
        (), "-l", "Files", "Labels: one file for all partitions, or one for each.", "FILE", many=True)
    folder: str = option("", "-o", "Files", "The folder to write to. It is made if missing.", "FOLDER", required=True)
    format: str = option(
        "csv", "-format", "Files", "The format of the bags: csv, arff, libsvm, parquet or npz.", "FORMAT",
        choices=("csv", "arff", "libsvm", "parquet", "npz"))
    sizes: tuple[int, ...] = option(
        (), "-sizes", "Grid", "The values of -size to try.", "N", int, low=1, high=MAX_WORDS, listed=True)
    each_assignments: tuple[int, ...] = option(
        (), "-assignments", "Grid", "The values of -a to try.", "N", int, low=1, listed=True)
    score: bool = option(
        False, "-score", "Model", "Print a table of each point's score on the first -apply partition, as xbow score "
        "finds it.")
    # fmt: on


def run(
    inputs: Inputs, grid: Grid, scoring: Scoring, settings: Settings, writing: Writing, cluster: Cluster, call: Call
) -> None:
    """Learn from -i at every point of a grid of sizes and assignments, and encode each partition.

    Each point gets a folder such as size500_a10, with the codebook and a file of bags for each partition. They equal
    what single commands write, but every input is parsed once and the searches are shared.
    """
    if grid.score and not grid.partitions:
        raise XbowError("-score needs bags to score on. Give a labelled partition with -apply.")
    if not grid.score and (idle := [o.flag for name, o, _ in options_of(scoring) if name in call.given]):
        raise XbowError(f"{idle[0]} is an option of -score. Give that too.")
    from xbow.cli.sweep_job import run_sweep

    run_sweep(inputs, grid, scoring, settings, writing, cluster, call)


command = Command(
    run,
    [Inputs, Grid, Scoring, Settings, Writing, Cluster],
    """
    xbow sweep -i train.csv -apply devel.csv test.csv -sizes 125,250,500 -assignments 10,20,50 -o grid
    xbow sweep -i train.csv -apply devel.csv -l labels.csv -sizes 125,250,500 -log -o grid -score
    """,
)
