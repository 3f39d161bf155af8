"""From recordings, images or texts to a table of frames."""

import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import polars as pl

from xbow.core import log
from xbow.core.errors import counted
from xbow.core.frames import Frames
from xbow.core.index import label_columns, label_headings
from xbow.core.layout import FEATURE, LABEL, NAME, TIME
from xbow.engine.corpus import same
from xbow.formats.staging import Staging, check_outputs
from xbow.formats.writers.tables import table_format, table_writer
from xbow.inputs.tables import Source
from xbow.schema.schema import Needs
from xbow.tasks.job import find_job, working
from xbow.tasks.options import ExtractingOptions

T = TypeVar("T")


def extract(use: Callable[[Iterator[Frames], Source], T], asked: ExtractingOptions) -> T:
    """Return use(the blocks of frames, the verdict). They are made only as they are drawn."""

    def walk(name: str, verdict: Source) -> T:
        return use(verdict.corpus.map("extracting", same), verdict)

    with working(asked.threads, asked.scheduler) as runner:
        job = find_job(asked, runner, needs=Needs(takes_times=True))
        check_outputs([os.fspath(asked.output)] if asked.output else [], job.paths)
        [result] = job.read(walk, None).values()
    return result


def write_frames(**options: Any) -> None:
    asked = ExtractingOptions.of(options)
    table_format(path := os.fspath(asked.output or ""))

    def write(blocks: Iterator[Frames], verdict: Source) -> int:
        layout, n_frames = verdict.model.layout, 0
        roles = (
            NAME
            + TIME * verdict.schema.has_times
            + FEATURE * len(layout.features)
            + LABEL * len(verdict.schema.label_names)
        )
        with table_writer(staging, path, {"roles": roles, "extraction": verdict.model.extraction}) as add:
            for block in blocks:
                add(frame_table(block, verdict))
                n_frames += len(block)
        return n_frames

    with Staging() as staging:
        n_frames = extract(write, asked)
    log.info(f"{counted(n_frames, 'frame')}; wrote {path}")


def frame_table(block: Frames, verdict: Source) -> pl.DataFrame:
    """Return the name, the time if there is one, the features, and any labels."""
    layout, names, labels = verdict.model.layout, block.names[block.owners], label_columns(block.names)
    features = pl.DataFrame(block.features, [layout.heading(column) for column in layout.features], orient="row")
    times = [pl.Series("time", block.times)] if verdict.schema.has_times else []
    after = [names[column].alias(heading) for column, heading in zip(labels, label_headings(len(labels)), strict=True)]
    return pl.DataFrame([names["name"], *times, *features, *after])
