"""Tables in text files: CSV or ARFF, whichever the content is."""

from collections.abc import Iterator
from functools import partial

from xbow.formats.paths import ending
from xbow.formats.readers.arff import IS_ARFF, sniff_arff
from xbow.formats.readers.csv import sniff_csv
from xbow.formats.readers.delimited import FIRST_ROW, Sniffed
from xbow.formats.readers.sample import Sample
from xbow.formats.readers.table import Opening, Table
from xbow.formats.source import HEAD_BYTES, Chunk, Source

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
    chunks, fits = partial(_chunks, sniffed, source), partial(_table_if_alike, sniffed)
    return Table(source.origin, sniffed.head, sniffed.form, chunks, sniffed.sample, fits=fits)


def _chunks(sniffed: Sniffed, source: Source, size: int, may_hold_prose: bool) -> Iterator[Chunk]:
    dialect = sniffed.form.dialect
    spanning = None if dialect.is_arff else dialect
    return source.chunks(sniffed.preamble, size, spanning, prose=may_hold_prose)


def _table_if_alike(sniffed: Sniffed, source: object) -> Table | None:
    """Tell, far faster than sniffing, that another file has the same header and a first row of the same shape."""
    if not isinstance(source, Source):
        return None
    data, separator = source.head(len(sniffed.preamble) + 1), sniffed.form.dialect.separator.encode()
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
