"""From recordings, images or texts to a table of frames."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from xbow.api.options import ExtractingOptions
from xbow.api.running import paths_of, working
from xbow.core import log
from xbow.core.bags import label_columns, label_headings
from xbow.core.errors import counted
from xbow.core.frames import Frames
from xbow.core.layout import FEATURE, LABEL, NAME, TIME
from xbow.engine.blocks import same
from xbow.io.notes import packed_places
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.tables import table_format, table_writer
from xbow.reading.inputs import find_inputs
from xbow.reading.tables import Source
from xbow.schema.schema import Needs


@contextmanager
def extracting(asked: ExtractingOptions) -> Iterator[tuple[Iterator[Frames], Source]]:
    """Yield the blocks of frames, which are made only as they are drawn, and their source."""
    with working(asked.threads, asked.scheduler) as runner:
        found = find_inputs(asked, runner, needs=Needs(takes_times=True))
        check_outputs(paths_of(asked.output), found.paths)
        source = found.first.open(found.needs, None, runner)
        yield source.blocks.map("extracting", same), source
        found.check_unchanged()


def write_frames(**options: Any) -> None:
    asked = ExtractingOptions.of(options)
    table_format(path := os.fspath(asked.output or ""))
    with Staging() as staging, extracting(asked) as (blocks, source):
        n_features = len(source.intake.layout.features)
        n_labels = len(source.schema.labels)
        n_frames = 0
        roles = NAME + TIME * source.schema.has_times + FEATURE * n_features + LABEL * n_labels
        notes: dict[str, Any] = {"roles": roles, "extraction": source.intake.extraction}
        with table_writer(staging, path, notes) as add:  # which takes the notes at the end
            for block in blocks:
                add(frame_table(block, source))
                n_frames += len(block)
                if block.places is not None:
                    notes.setdefault("places", []).append(packed_places(block.places))
    log.info(f"{counted(n_frames, 'frame')}; wrote {path}")


def frame_table(block: Frames, source: Source) -> pl.DataFrame:
    """Return the name, the time if there is one, the features, and any labels."""
    layout = source.intake.layout
    names = block.names[block.recordings]
    labels = label_columns(block.names)
    features = pl.DataFrame(block.features, [layout.heading(column) for column in layout.features], orient="row")
    times = [pl.Series("time", block.times)] if source.schema.has_times else []
    after = [names[column].alias(heading) for column, heading in zip(labels, label_headings(len(labels)), strict=True)]
    return pl.DataFrame([names["name"], *times, *features, *after])
