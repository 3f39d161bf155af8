"""What a codebook holds, and how well it suits some frames."""

import os
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl

from xbow.api.options import InspectOptions, ModelLike
from xbow.api.running import paths_of, stored_model, working, write_picture, write_table
from xbow.core import log
from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, flag, import_extra
from xbow.core.options import documented
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.step import Encoding
from xbow.encoding.terms import Terms
from xbow.encoding.words import WordEncoding
from xbow.evaluation.inspection import Usage, describe, measure_usage, titled_encodings
from xbow.evaluation.nearest_frames import nearest_frames, places_in_words
from xbow.extract.excerpts import excerpts, write_wav
from xbow.io.staging import Staging, check_outputs
from xbow.kernels.parallel import imap
from xbow.reading.inputs import Inputs, find_inputs
from xbow.reading.media import Media
from xbow.reading.tables import Input
from xbow.schema.schema import Needs

MOST_DRAWN = 20  # encodings, at a row each
MOST_LISTED = 100  # words, in the text and on a sheet of patches
LISTED_FRAMES = 3


@dataclass(frozen=True)
class Inspection:
    """What `inspect` returns. Printing it gives the command's text.

    Attributes
    ----------
    sections
        For each title, its sentences.
    usage
        For the title of each dictionary and codebook: how often the input uses each term or word. Empty without one.
    nearest
        A polars table of each word's nearest frames: codebook, word, name, frame, time or x and y, and distance.

    Examples
    --------
    >>> import xbow
    >>> xbow.bag("examples/llds.arff", size=8, save_to="book", with_bags=False)
    >>> xbow.inspect("book").sections["Codebook 1"][0]
    '8 words of 6 features.'
    """

    sections: dict[str, list[str]]
    usage: dict[str, Ints]
    nearest: pl.DataFrame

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
    written = paths_of(asked.plot, asked.output)
    picture = import_extra("xbow.evaluation.picture", "plot") if asked.plot else None
    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        model = stored_model(asked)
        has_frames = any(own.inputs is not None for own in asked.by_stream().values())
        found = find_inputs(asked, runner, model, needs=Needs(takes_times=True), skip=stored) if has_frames else None
        check_outputs(written, found.paths if found else stored)
        encodings = _with_words(model.streams)
        _check(asked, stored[0] if stored else "The model", encodings, found)

        sections = describe(model)
        usages: dict[str, Usage] = {}
        nearest: dict[str, pl.DataFrame] = {}
        sources: dict[str, Input] = {}
        for name, stream in found.read().streams.items() if found else ():
            own = _with_words({name: model.streams[name]})
            stream = model.streams[name].prepared(stream)
            with log.about(name):
                usages |= zip(own, measure_usage(stream, model.streams[name]), strict=True)
            for title, encoding in own.items():
                sections[title] += usages[title].sentences()
                if isinstance(encoding, WordEncoding) and found:
                    nearest[title] = nearest_frames(stream, encoding, asked.nearest)
                    sources[title] = found.streams[name]
                    sections[title] += _sentences(
                        _most_used(nearest[title], usages[title]), len(encoding.codebook.words)
                    )

        tables = [table.select(pl.lit(title).alias("codebook"), pl.all()) for title, table in nearest.items()]
        table = pl.concat(tables, how="diagonal") if tables else pl.DataFrame()
        write_table(staging, asked.output, table, asked.separator)
        for folder in paths_of(asked.excerpts):
            _write_excerpts(staging, folder, nearest, sources)
        if picture:
            of_images = [title for title, source in sources.items() if _medium(source) == "image"]
            patches = {
                title: _patches(_most_used(nearest[title], usages[title]), sources[title]) for title in of_images
            }
            write_picture(staging, asked.plot, picture.of_codebook(encodings, usages, patches))
        if found:
            found.check_unchanged()
    if written := [*written, *paths_of(asked.excerpts)]:
        log.info(f"wrote {', '.join(written)}")
    return Inspection(sections, {title: usage.counts for title, usage in usages.items()}, table)


def _with_words(streams: Mapping[str, Pipeline]) -> dict[str, Encoding]:
    return {title: own for title, own in titled_encodings(streams).items() if isinstance(own, Terms | WordEncoding)}


def _check(asked: InspectOptions, origin: str, encodings: Mapping[str, Encoding], found: Inputs | None) -> None:
    has_words = any(encoding.number for encoding in encodings.values())
    if asked.plot and not encodings:
        raise XbowError(f"{origin} has no words to draw. Leave out {flag('-plot')}.")
    if asked.plot and not (found or has_words):
        raise XbowError(f"{origin} has terms only, which have no map. Give {flag('-i')}, to draw their usage.")
    if asked.plot and len(encodings) > MOST_DRAWN:
        raise XbowError(
            f"{origin} has {len(encodings)} parts, and {flag('-plot')} draws up to {MOST_DRAWN}. Leave it out."
        )
    if (asked.output or asked.excerpts) and not (found and has_words):
        raise XbowError(f"The nearest frames need a codebook of numeric words, and frames from {flag('-i')}.")
    if asked.excerpts and found and "audio" not in map(_medium, found.streams.values()):
        raise XbowError(
            f"{flag('-excerpts')} are cut from recordings. Give those with {flag('-i')}, and not their frames."
        )


def _medium(source: Input) -> str | None:
    return source.first.form.extractor.medium if isinstance(source.first.form, Media) else None


def _most_used(nearest: pl.DataFrame, usage: Usage) -> dict[int, pl.DataFrame]:
    by_word = nearest.partition_by("word", as_dict=True)
    words = np.argsort(-usage.counts, kind="stable")[:MOST_LISTED].tolist()
    return {word: by_word[word,] for word in words if (word,) in by_word}


def _sentences(nearest: Mapping[int, pl.DataFrame], n_words: int) -> Iterator[str]:
    which = f"the {MOST_LISTED} most used words (-o writes all)" if n_words > MOST_LISTED else "each word"
    yield (f"The nearest frames of {which}:")
    for word in sorted(nearest):
        yield f"  word {word}: {'; '.join(places_in_words(nearest[word][:LISTED_FRAMES]))}"


def _patches(nearest: Mapping[int, pl.DataFrame], source: Input) -> dict[int, list[Any]]:
    paths = dict(zip(source.stems, source.paths, strict=True))
    extractor: Any = cast(Media, source.first.form).extractor
    extractor = getattr(extractor, "inner", extractor)  # behind a cache

    def of_word(frames: pl.DataFrame) -> list[Any]:
        return [
            extractor.patch_at(paths[own["name"]], own.get("time", 0), own["x"], own["y"]) for own in frames.to_dicts()
        ]

    return dict(zip(nearest, imap(of_word, nearest.values()), strict=True))


def _write_excerpts(
    staging: Staging, folder: str, nearest: Mapping[str, pl.DataFrame], sources: Mapping[str, Input]
) -> None:
    staging.make_folder(folder)
    titles = [title for title, source in sources.items() if _medium(source) == "audio"]
    for number, title in enumerate(titles, 1):
        source = sources[title]
        for word, signal in excerpts(nearest[title], dict(zip(source.stems, source.paths, strict=True))):
            path = os.path.join(folder, f"codebook{number}_" * (len(titles) > 1) + f"word{word}.wav")
            check_outputs([path], source.paths)
            with staging.open(path) as file:
                write_wav(file, signal)
