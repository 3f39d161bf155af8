"""`xbow inspect`."""

from typing import Any

import click

import xbow
from xbow.cli.command import Command
from xbow.tasks.options import InspectOptions


def run(**options: Any) -> None:
    """Say in plain words what a codebook file holds.

    With -i, also measure how those frames use the words, which words they never use, and the quantisation error.
    """
    click.echo(xbow.inspect(**options))


command = Command(
    run,
    InspectOptions,
    """
    xbow inspect book
    xbow inspect book -i test.csv -plot book.png
    """,
    needed="codebook",
    leading="-b",
)
