"""Inputs that are read for their text alone: plain text files, or the text columns of tables."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from xbow.core.errors import XbowError
from xbow.core.frames import Frames
from xbow.core.layout import FEATURE, IGNORED, LABEL, TEXT, TIME, Layout
from xbow.core.settings import Settings
from xbow.engine.corpus import Corpus, Part
from xbow.formats.paths import TABLE_ENDINGS, ending, file_names
from xbow.formats.source import decode, open_source
from xbow.formats.tables import table
from xbow.formats.tables.blocks import as_text
from xbow.formats.tables.columns import check_texts, given_layout, guess_layout, heading_roles
from xbow.formats.tables.inputs import open_tables, read_corpus
from xbow.formats.tables.table import Chunk, Reading, Table

log = logging.getLogger(__name__)


def are_tables(paths: Sequence[str], attributes: str | None) -> bool:
    """A file is a table by its ending, or because -attributes describes its columns."""
    by_kind = {bool(attributes) or ending(path) in TABLE_ENDINGS: path for path in paths}
    if len(by_kind) > 1:
        raise XbowError(f"{by_kind[True]} is a table and {by_kind[False]} is plain text. Give inputs of one kind.")
    return True in by_kind


def read_plain(paths: Sequence[str], names: pl.DataFrame, encoding: str) -> Corpus:
    """Return a row for each line, under its file's row of `names`."""

    def parts() -> Iterator[Part]:
        for row, path in enumerate(paths):
            chunks = open_source(path, encoding).chunks(b"", table.BLOCK_BYTES, quoted_lines=False)
            first = next(chunks, Chunk(path, 0, bytes, int))  # an empty file still has its name, and so its bag
            yield partial(_lines, first, names[row])
            yield from (partial(_lines, chunk, names[row]) for chunk in chunks)

    return Corpus(parts())


def _lines(chunk: Chunk, names: pl.DataFrame) -> Frames:
    text = decode(chunk.load(), chunk.origin, chunk.first).replace("\ufeff", "")
    lines = as_text(pl.Series("0", text.split("\n")))
    owners, features = np.zeros(len(lines), np.int64), np.empty((len(lines), 0), np.float32)
    return Frames(chunk.origin, names, owners, features, text=lines.to_frame())


def read_text_columns(paths: Sequence[str], attributes: str | None, encoding: str, *, text_only: bool) -> Corpus:
    """Return the tables' text with its names and, unless `text_only`, its times and labels."""
    tables = open_tables(paths, encoding)
    layout = _text_layout(first := next(tables), attributes, text_only)
    if text_only:
        layout = layout.with_role(IGNORED, layout.columns(TIME) + layout.columns(LABEL))
    return read_corpus(first, tables, file_names(paths), Reading(layout))


def _text_layout(first: Table, attributes: str | None, text_only: bool) -> Layout:
    given = given_layout(first.head, Settings(attributes=attributes), first.origin)
    found = given or guess_layout(first.head, timed=False)
    if TEXT not in found.roles:
        raise XbowError(f"{first.origin} has no text when read as {found}. Mark the text 0 in -attributes.")
    unused, headed = found.features, heading_roles(first.head)
    if not given and TEXT in headed:  # other columns of words are likely labels, which must not leak into the frames
        unused = sorted(unused + [column for column in found.columns(TEXT) if headed[column] != TEXT])
    layout = Layout(found.roles.replace(FEATURE, IGNORED), {}, found.headings).with_role(IGNORED, unused)
    if not given and not text_only:
        check_texts(layout, first.head, first.origin)
    log.info(f"columns read as {layout}")
    if unused:
        others = f" and {len(unused) - 1:,} more" * (len(unused) > 1)
        log.warning(f"ignoring {layout.describe(unused[0])}{others}. In -attributes, c marks a label and 0 text")
    return layout
