"""Running `xbow inspect`."""

import logging
import textwrap

import click

from xbow.analysis.description import describe, part_titles
from xbow.analysis.usage import measure_usage
from xbow.cli.command import Call
from xbow.cli.files import Input
from xbow.cli.inspect import Files
from xbow.core.errors import XbowError, import_extra
from xbow.core.settings import Settings
from xbow.formats.codebook_reader import read_codebook
from xbow.formats.paths import find_files
from xbow.formats.staging import Staging, check_outputs

log = logging.getLogger(__name__)

MOST_DRAWN = 20  # parts, at a row each


def run_inspect(files: Files, settings: Settings, call: Call) -> None:
    paths = find_files(files.inputs, skip=[files.codebook])
    check_outputs(filter(None, [files.plot]), filter(None, [*paths, files.codebook, *call.running.props]))
    picture = files.plot and import_extra("xbow.analysis.picture", "plot")
    model = read_codebook(files.codebook, files.codebook_encoding)
    if picture and not (paths or model.codebooks):
        raise XbowError(f"{files.codebook} has terms only, which have no map. Give -i, to draw their usage.")
    if picture and (n_parts := len(part_titles(model))) > MOST_DRAWN:
        raise XbowError(f"{files.codebook} has {n_parts} parts, and -plot draws up to {MOST_DRAWN}. Leave it out.")

    sections, usages = describe(model), []
    if paths:
        task, fitted = Input(paths, files.encoding).open(settings, model)
        usages = measure_usage(task.corpus, fitted)
        for (_, sentences), usage in zip(sections[1:-1], usages, strict=True):
            sentences += usage.sentences()
    if files.plot and picture:
        with Staging() as staging, staging.open(files.plot) as file:
            picture.draw(file, files.picture, model, usages)
        log.info(f"wrote {files.plot}")
    click.echo("\n\n".join(title + textwrap.indent("\n".join(["", *lines]), "  ") for title, lines in sections))
