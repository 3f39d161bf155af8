"""The options of `xbow sweep`."""

from dataclasses import dataclass

from xbow.cli.command import Call, Command
from xbow.cli.options import Cluster, Inputs, Writing
from xbow.limits import MAX_WORDS
from xbow.option import option
from xbow.settings import Settings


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
    # fmt: on


def run(inputs: Inputs, grid: Grid, settings: Settings, writing: Writing, cluster: Cluster, call: Call) -> None:
    """Learn from -i at every point of a grid of sizes and assignments, and encode each partition.

    Each point gets a folder such as size500_a10, with the codebook and a file of bags for each partition. They equal
    what single commands write, but every input is parsed once and the searches are shared.
    """
    from xbow.cli.sweep_job import run_sweep

    run_sweep(inputs, grid, settings, writing, cluster, call)


command = Command(
    run,
    [Inputs, Grid, Settings, Writing, Cluster],
    """
    xbow sweep -i train.csv -apply devel.csv test.csv -sizes 125,250,500 -assignments 10,20,50 -o grid
    """,
)
