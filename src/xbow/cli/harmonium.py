"""`xbow harmonium`."""

from typing import Any

import click

from xbow.cli.command import Command, uses_standard_output
from xbow.tasks.options import HarmoniumOptions


def run(**options: Any) -> None:
    """Fuse several views of the same samples into a few hidden units, with a max-margin harmonium.

    The units are trained together with a large-margin classifier (Chen, Zhu and Xing, NIPS 2010). Views are files of
    bags, matched by name. The accuracy is printed for the samples that have a label.
    """
    from xbow.tasks.harmonium import fuse

    if accuracy := fuse(**options):
        click.echo(accuracy, err=uses_standard_output(options))


command = Command(
    run,
    HarmoniumOptions,
    """
    xbow harmonium -binary text.arff sift.arff -real colour.csv -units 10 -B model -o hidden.csv
    xbow harmonium -binary text2.arff sift2.arff -real colour2.csv -b model -o hidden2.csv
    xbow harmonium -settings settings.txt -units 5 -json result.json
    """,
)
