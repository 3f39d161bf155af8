"""What a codebook holds, and how well it suits some frames."""

import os
import textwrap
from dataclasses import dataclass
from typing import Any

from xbow.analysis.description import describe, describe_predictor, part_titles
from xbow.analysis.usage import Usage, measure_usage
from xbow.core import log
from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, import_extra
from xbow.core.model import Chain
from xbow.core.option import documented
from xbow.formats.codebook_reader import read_codebook
from xbow.formats.staging import Staging, check_outputs
from xbow.inputs.tables import Source
from xbow.tasks.dataset import keep
from xbow.tasks.job import Job, find_job, working
from xbow.tasks.options import InspectOptions, PathLike

MOST_DRAWN = 20  # parts, at a row each


@dataclass(frozen=True)
class Inspection:
    """What `inspect` returns. Printing it gives the command's text.

    Attributes
    ----------
    sections
        For each title, its sentences.
    usage
        For the title of each dictionary and codebook: how often the input uses each term or word. Empty without one.

    Examples
    --------
    >>> import xbow
    >>> xbow.bag("examples/llds.arff", size=8, save_to="book", with_bags=False)
    >>> xbow.inspect("book").sections["Codebook 1"][0]
    '8 words of 6 features.'
    """

    sections: dict[str, list[str]]
    usage: dict[str, Ints]

    def __str__(self) -> str:
        return "\n\n".join(
            title + "\n" + textwrap.indent("\n".join(lines), "  ") for title, lines in self.sections.items()
        )


@documented(InspectOptions)
def inspect(codebook: PathLike | None = None, inputs: Any = None, **options: Any) -> Inspection:
    """Describe a codebook file and measure it on frames, as `xbow inspect` does.

    Parameters
    ----------
    codebook
        The file, xbow's or openXBOW's.
    inputs
        Frames to measure it on, in any form that `bag` takes.
    {options}

    Examples
    --------
    >>> import xbow
    >>> xbow.bag("examples/llds.arff", size=8, save_to="book", with_bags=False)
    >>> int(xbow.inspect("book", "examples/test.csv").usage["Codebook 1"].sum())
    300
    """
    asked = InspectOptions.of({"codebook": codebook, "inputs": inputs, **options})
    path, plots = os.fspath(codebook or ""), [os.fspath(asked.plot)] if asked.plot else []
    picture = import_extra("xbow.analysis.picture", "plot") if plots else None
    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        chain = read_codebook(path, asked.codebook_encoding)
        has_frames = any(own.inputs is not None for own in asked.by_stream().values())
        job = find_job(asked, runner, chain, skip=[path]) if has_frames else None
        check_outputs(plots, job.paths if job else [path])
        titles = [title for stream, model in chain.streams.items() for title in part_titles(model, stream)]
        if picture and not (job or any(model.codebooks for model in chain.streams.values())):
            raise XbowError(f"{path} has terms only, which have no map. Give -i, to draw their usage.")
        if picture and len(titles) > MOST_DRAWN:
            raise XbowError(f"{path} has {len(titles)} parts, and -plot draws up to {MOST_DRAWN}. Leave it out.")

        sections = describe(chain) | describe_predictor(chain)
        usages = dict(zip(titles, _usages(job, chain), strict=True)) if job else {}
        for title, usage in usages.items():
            sections[title] += usage.sentences()
        if picture:
            with staging.open(plots[0]) as file:
                picture.draw(file, plots[0], chain, usages)
            log.info(f"wrote {plots[0]}")
    return Inspection(sections, {title: usage.counts for title, usage in usages.items()})


def _usages(job: Job, chain: Chain) -> list[Usage]:
    def measure(name: str, verdict: Source) -> list[Usage]:
        return measure_usage(verdict.corpus, verdict.model)

    if any(model.standardize_by for model in chain.streams.values()):
        return [usage for own in keep(job, chain).streams.values() for usage in measure_usage(own.corpus, own.model)]
    return [usage for usages in job.read(measure, chain).values() for usage in usages]
