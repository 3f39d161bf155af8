"""Tables in text files: CSV or ARFF, whichever the content is, and lines of plain text or of units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from xbow.core.layout import LABEL, NAME, TEXT
from xbow.io.paths import ending
from xbow.io.readers.arff import IS_ARFF, sniff_arff
from xbow.io.readers.csv import sniff_csv
from xbow.io.readers.delimited import FIRST_ROW, Sniffed
from xbow.io.readers.table import Head, Opening, Place, Request, Rows, Sample, Table, pieces_of
from xbow.io.source import HEAD_BYTES, Chunk, Source, decode, open_source

COMPARED_CELLS = 8


def open_text(path: str, opening: Opening) -> Table:
    source = opening.source(path)
    if opening.previous and (table := opening.previous.fits(source)):
        return table
    is_arff = ending(path) == ".arff" or IS_ARFF.match(source.head(HEAD_BYTES))
    return _table(
        sniff_arff(source) if is_arff else sniff_csv(source, partial(_is_header, opening), opening.head_bytes), source
    )


def _is_header(opening: Opening, cells: list[str], below: Sample) -> bool:
    headings = opening.previous and opening.previous.head.headings
    return tuple(cells) == headings or opening.is_header(cells, below)


def _table(sniffed: Sniffed, source: Source) -> Table:
    chunks = partial(_chunks, sniffed, source)
    fits = partial(_table_if_alike, sniffed)
    return Table(source.origin, sniffed.head, sniffed.form, chunks, sniffed.sample, fits=fits)


def _chunks(sniffed: Sniffed, source: Source, size: int, may_hold_prose: bool) -> Iterator[Chunk]:
    dialect = sniffed.form.dialect
    spanning = None if dialect.is_arff else dialect
    return source.chunks(sniffed.preamble, size, spanning, prose=may_hold_prose)


def _table_if_alike(sniffed: Sniffed, source: object) -> Table | None:
    """Tell, far faster than sniffing, that another file has the same header and a first row of the same shape."""
    if not isinstance(source, Source):
        return None
    data = source.head(len(sniffed.preamble) + 1)
    separator = sniffed.form.dialect.separator.encode()
    row = FIRST_ROW.search(data, len(sniffed.preamble)) if data.startswith(sniffed.preamble) else None
    if row is None or _shape(row[0], separator) != _shape(sniffed.first_row, separator):
        return None
    return _table(sniffed, source)


def _shape(row: bytes, separator: bytes) -> tuple[object, ...]:
    cells = row.split(separator)
    are_numbers = [cell.strip(b" \"'+-.")[:1].isdigit() for cell in cells[1:COMPARED_CELLS]]
    # Without numbers to show that it is data, or with those that pandas heads columns by, it may be a header.
    may_be_header = not any(are_numbers) or cells[1:3] == [b"0", b"1"] or cells[:2] == [b"0", b"1"]
    return len(cells), are_numbers, b"," in row, row if may_be_header else None


@dataclass
class PlainLines:
    label: str | None = None
    column: int = 1  # of the text, which the label follows

    def parse(self, chunks: Sequence[Chunk], request: Request) -> Rows:
        texts = [decode(chunk.load(), chunk.origin, chunk.first).replace("\ufeff", "") for chunk in chunks]
        lines = pl.Series(texts).str.strip_suffix("\n").str.split("\n")
        counts = lines.list.len().to_list()
        flat = lines.explode()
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
    head = Head(1, ("text",), roles=TEXT)
    no_sample = partial(Sample.of_columns, {}, 0)
    return Table(source.origin, head, PlainLines(column=0), lambda size, _: source.chunks(b"", size), no_sample)
