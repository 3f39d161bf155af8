"""What a codebook holds, and how well it suits some frames."""

import textwrap
from dataclasses import dataclass
from typing import Any

from xbow.api.options import InspectOptions, ModelLike
from xbow.api.running import paths_of, stored_model, working
from xbow.core import log
from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, flag, import_extra
from xbow.core.options import documented
from xbow.encoding.step import Encoding
from xbow.encoding.terms import Terms
from xbow.encoding.words import WordEncoding
from xbow.evaluation.inspection import Usage, describe, measure_usage, titled_encodings
from xbow.io.staging import Staging, check_outputs
from xbow.model import Model
from xbow.reading.inputs import Inputs, find_inputs

MOST_DRAWN = 20  # encodings, at a row each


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
def inspect(codebook: ModelLike | None = None, inputs: Any = None, **options: Any) -> Inspection:
    """Describe a codebook file and measure it on frames, as `xbow inspect` does.

    Parameters
    ----------
    codebook
        A file, xbow's or openXBOW's, or a `Model`.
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
    stored = paths_of(codebook)
    plots = paths_of(asked.plot)
    picture = import_extra("xbow.evaluation.picture", "plot") if plots else None
    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        model = stored_model(asked)
        has_frames = any(own.inputs is not None for own in asked.by_stream().values())
        found = find_inputs(asked, runner, model, skip=stored) if has_frames else None
        check_outputs(plots, found.paths if found else stored)
        titled = titled_encodings(model.streams).items()
        encodings: dict[str, Encoding] = {title: own for title, own in titled if isinstance(own, Terms | WordEncoding)}
        origin = stored[0] if stored else "The model"
        if picture and not encodings:
            raise XbowError(f"{origin} has no words to draw. Leave out {flag('-plot')}.")
        if picture and not (found or any(encoding.number for encoding in encodings.values())):
            raise XbowError(f"{origin} has terms only, which have no map. Give {flag('-i')}, to draw their usage.")
        if picture and len(encodings) > MOST_DRAWN:
            raise XbowError(
                f"{origin} has {len(encodings)} parts, and {flag('-plot')} draws up to {MOST_DRAWN}. Leave it out."
            )

        sections = describe(model)
        usages = dict(zip(encodings, _usages(found, model), strict=True)) if found else {}
        for title, usage in usages.items():
            sections[title] += usage.sentences()
        if picture:
            with staging.open(plots[0]) as file:
                picture.draw(file, plots[0], encodings, usages)
            log.info(f"wrote {plots[0]}")
    return Inspection(sections, {title: usage.counts for title, usage in usages.items()})


def _usages(found: Inputs, model: Model) -> list[Usage]:
    usages = []
    for name, stream in found.read().streams.items():
        with log.about(name):
            usages += measure_usage(stream, model.streams[name])
    found.check_unchanged()
    return usages
