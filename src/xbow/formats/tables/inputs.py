"""Opening the inputs: one layout for all of them, and their frames as a stream of blocks."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from xbow.core.errors import XbowError
from xbow.core.layout import FEATURE, IGNORED, LABEL, TEXT, TIME
from xbow.core.model import Model
from xbow.core.settings import Settings
from xbow.engine.corpus import Corpus, Part
from xbow.formats.paths import ending
from xbow.formats.source import open_source
from xbow.formats.tables.arff_head import sniff_arff
from xbow.formats.tables.arrays import npy_table
from xbow.formats.tables.columns import check_guess, given_layout, guess_layout
from xbow.formats.tables.csv_head import sniff_csv
from xbow.formats.tables.fitting import fit_model
from xbow.formats.tables.table import Chunk, Reading, Table, block_bytes, check_agreement
from xbow.formats.tables.typed import parquet_table

log = logging.getLogger(__name__)


def open_tables(paths: Iterable[str], encoding: str = "utf-8") -> Iterator[Table]:
    """Open each file by its ending, when its turn comes. Any ending without a reader of its own means CSV."""
    sniffed, parquet = None, None
    for path in paths:
        kind = ending(path)
        if kind == ".parquet":
            yield (table := parquet_table(path, parquet))
            parquet = parquet or table
        elif kind == ".npy":
            yield npy_table(path)
        else:
            source = open_source(path, encoding)
            if not (sniffed and sniffed.head.arff == (kind == ".arff") and sniffed.fits(source)):
                sniffed = (sniff_arff if kind == ".arff" else sniff_csv)(source)
            yield sniffed.table(source)


def model_for(table: Table, settings: Settings, stored: Model | None = None) -> Model:
    """Return the stored model fitted to this table, or a new one that knows only the table's layout."""
    head, origin, timed = table.head, table.origin, bool(settings.window)
    layout = given_layout(head, settings, origin)
    if stored:
        model = fit_model(stored, head, layout, origin, timed=timed)
    else:
        if not layout:
            check_guess(layout := guess_layout(head, timed=timed), head, origin)
        model = Model(layout, settings.energy and (int(settings.energy[0]) - 1, float(settings.energy[1])))
    layout = model.columns
    if not layout.groups and TEXT not in layout.roles:
        raise XbowError(
            f"{origin} has no features and no text when read as {layout}. Separate its columns by ; , or tabs, "
            "or mark them with -attributes."
        )
    if timed and TIME not in layout.roles:
        raise XbowError(f"-t needs a time, but {origin} has none when read as {layout}. Mark it t in -attributes.")
    if model.energy and layout.roles[model.energy[0] : model.energy[0] + 1] not in (FEATURE, IGNORED):
        raise XbowError(
            f"-e needs a numeric column, but column {model.energy[0] + 1} of {origin} is none when read as {layout}. "
            f"Count the columns from 1, the name included."
        )
    if not layout.doubtful:
        log.info(f"columns read as {layout}")
    return model


def reading_for(model: Model, settings: Settings, *, own_labels: bool = True, by_file: bool = False) -> Reading:
    """Times are read for windows only, and windows take no labels from the input."""
    layout = model.columns
    if settings.window and own_labels and LABEL in layout.roles:
        log.warning("ignoring the input's labels: windows take theirs from -l")
    unused = [] if settings.window else layout.columns(TIME)
    unused += layout.columns(LABEL) if settings.window or not own_labels else []
    return Reading(layout.with_role(IGNORED, unused), model.energy, settings.missing, by_file)


def read_corpus(first: Table, rest: Iterable[Table], names: Sequence[str], reading: Reading) -> Corpus:
    """Return the tables' frames. `names` are for tables, or frames, that have none of their own."""
    return Corpus(_parts(first, chain([first], rest), names, reading))


def _parts(first: Table, tables: Iterable[Table], names: Sequence[str], reading: Reading) -> Iterator[Part]:
    limit, form, size = block_bytes(reading.layout), first.form, 0
    batch: list[Chunk] = []
    for file, (table, name) in enumerate(zip(tables, names, strict=True)):
        if table.head is not first.head:
            check_agreement(table, first.head, first.origin)
            first = first if first.head.headings else table
        for chunk in table.chunks(reading.layout):
            if batch and (size + chunk.size > limit or table.form != form):
                yield partial(form.parse, batch, reading)
                batch, size = [], 0
            batch.append(replace(chunk, file=file, name=name))
            form, size = table.form, size + chunk.size
    yield partial(form.parse, batch, reading)
