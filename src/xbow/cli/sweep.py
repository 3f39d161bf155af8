"""`xbow sweep`."""

from typing import Any

import click

import xbow
from xbow.cli.command import Command
from xbow.tasks.options import SweepOptions


def run(**options: Any) -> None:
    """Learn from -i at every point of a grid of sizes and assignments, and encode each partition.

    Each point gets a folder such as size500_a10, with the codebook and a file of bags for each partition. They equal
    what single commands write, but every input is parsed once and the searches are shared.
    """
    points = xbow.sweep(**options)
    if points[0].score:
        click.echo(points)


command = Command(
    run,
    SweepOptions,
    """
    xbow sweep -i train.csv -apply devel.csv test.csv -sizes 125,250,500 -assignments 10,20,50 -o grid
    xbow sweep -i train.csv -apply devel.csv -l labels.csv -sizes 125,250,500 -log -o grid -score
    """,
    needed="output",
)
