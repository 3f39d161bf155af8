"""What the commands that make bags share: opening their inputs and shaping their outputs."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import polars as pl

from xbow.cli.options import Writing
from xbow.core.bags import Bags
from xbow.core.errors import XbowError
from xbow.core.frames import label_columns
from xbow.core.layout import LABEL
from xbow.core.model import Model
from xbow.core.settings import Settings
from xbow.encode.labels import Labels
from xbow.encode.windows import Windows
from xbow.engine.corpus import Corpus, same
from xbow.formats.output.text import Style
from xbow.formats.paths import file_names
from xbow.formats.tables.blocks import as_labels, as_text
from xbow.formats.tables.inputs import model_for, open_tables, read_corpus, reading_for
from xbow.formats.tables.table import Table, block_bytes
from xbow.pipeline import Task

log = logging.getLogger(__name__)


class Input:
    """Files that are read as one input. Opening it reads the head of the first."""

    def __init__(self, paths: Sequence[str], encoding: str, labels: Labels | None = None) -> None:
        self.paths, self.names, self.labels = paths, file_names(paths), labels
        self.relations: list[str] = []  # for ARFF output, of each file that has been opened
        self.tables = self._open_tables(encoding)
        self.first = next(self.tables)

    def _open_tables(self, encoding: str) -> Iterator[Table]:
        for path, table in zip(self.paths, open_tables(self.paths, encoding), strict=True):
            self.relations.append(table.head.title or path.removesuffix(".csv").encode(errors="replace").decode())
            yield table

    def open(
        self,
        settings: Settings,
        stored: Model | None,
        *,
        by_file: bool = False,
        place: Callable[[Corpus], Corpus] = same,
    ) -> tuple[Task, Model]:
        """Return the task and the model for this input. `place` moves the corpus to a cluster."""
        model = model_for(self.first, settings, stored)
        own_labels = self.labels is None
        if settings.supervised and not stored and own_labels and (settings.window or LABEL not in model.columns.roles):
            raise XbowError("-supervised needs labels. Give them with -l, or mark their column c in -attributes.")
        reading = reading_for(model, settings, own_labels=own_labels, by_file=by_file)
        corpus = read_corpus(self.first, self.tables, self.names, reading)
        if all(os.path.isfile(path) and not path.endswith((".gz", ".parquet")) for path in self.paths):
            corpus.n_parts = sum(map(os.path.getsize, self.paths)) // block_bytes(reading.layout) + 1
        return Task(place(corpus), settings.window and Windows(*settings.window), self.labels), model

    def style(self, writing: Writing, settings: Settings) -> Style:
        if writing.write_time and not settings.window:
            raise XbowError("-writeTimeStamp writes the centres of windows. Give -t WIDTH HOP, or leave it out.")
        classes = as_labels(as_text(pl.Series(writing.arff_labels, dtype=pl.String))).unique(maintain_order=True)
        return Style(
            names=writing.write_name,
            time_decimals=Windows(*settings.window).decimals if settings.window and writing.write_time else None,
            header=writing.csv_header,
            separator=writing.separator,
            relation=self.relations[0],
            classes=() if writing.no_labels else tuple(classes),
        )


def on_cluster(scheduler: str | None, n_workers: int | None) -> AbstractContextManager[Callable[[Corpus], Corpus]]:
    if scheduler is None:
        return nullcontext(same)
    from xbow.engine.cluster import connect

    return connect(scheduler, n_workers)


def to_write(bags: Bags, writing: Writing) -> Bags:
    """Return the bags that have labels, without the labels if -noLabels says so."""
    kept = bags.labelled()
    if len(kept) < len(bags):
        log.warning(f"leaving out {len(bags) - len(kept):,} of {len(bags):,} bags: the labels file does not list them")
    return replace(kept, index=kept.index.drop(label_columns(kept.index))) if writing.no_labels else kept


def listing(paths: Sequence[str]) -> str:
    return ", ".join(paths) if len(paths) <= 4 else f"{paths[0]} and {len(paths) - 1:,} more files"
