"""Plain text and lines of units, as tables with a row for each line."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from xbow.core.layout import LABEL, NAME, TEXT
from xbow.core.record import compared_record
from xbow.formats.readers.sample import Sample
from xbow.formats.readers.table import Head, Opening, Place, Request, Rows, Table, pieces_of
from xbow.formats.source import Chunk, decode, open_source


@compared_record
class PlainLines:
    label: str | None = None
    column: int = 1  # of the text, which the label follows

    def parse(self, chunks: Sequence[Chunk], request: Request) -> Rows:
        texts = [decode(chunk.load(), chunk.origin, chunk.first).replace("\ufeff", "") for chunk in chunks]
        lines = pl.Series(texts).str.strip_suffix("\n").str.split("\n")
        counts, flat = lines.list.len().to_list(), lines.explode()
        cells = {self.column: flat, self.column + 1: pl.repeat(self.label, len(flat), dtype=pl.String, eager=True)}
        numbers = np.empty((len(flat), 0), np.float32)
        return Rows(chunks[0].origin, numbers, cells, counts, pieces_of(chunks), lambda *_: Place(chunks[0].origin, ""))


def open_plain(path: str, encoding: str, label: str | None) -> Table:
    """The columns are the file's name, the line, and the file's label if it has one."""
    source = open_source(path, encoding)

    def chunks(size: int, may_hold_prose: bool) -> chain[Chunk]:
        own = source.chunks(b"", size)
        return chain([next(own, Chunk(path, 0, bytes, int))], own)  # an empty file still has its name, and so its bag

    roles = NAME + TEXT + LABEL * (label is not None)
    head = Head(len(roles), ("name", "text", "label")[: len(roles)], roles=roles, own_name=0, has_added_name=True)
    return Table(source.origin, head, PlainLines(label), chunks, partial(Sample.of_columns, {}, 0))


def open_units(path: str, opening: Opening) -> Table:
    """Each line of a .km file is the text of one bag."""
    source = opening.source(path)
    head, no_sample = Head(1, ("text",), roles=TEXT), partial(Sample.of_columns, {}, 0)
    return Table(source.origin, head, PlainLines(column=0), lambda size, _: source.chunks(b"", size), no_sample)
