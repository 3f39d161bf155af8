"""What the first lines of a CSV or ARFF file tell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from xbow.core.layout import IGNORED, TEXT, Layout
from xbow.formats.source import Source
from xbow.formats.tables.columns import HEADINGS
from xbow.formats.tables.delimited import Delimited
from xbow.formats.tables.table import Chunk, Head, Kind, Table, block_bytes

FIRST_ROW = re.compile(rb"^[ \t]*[^%\s].*", re.MULTILINE)


@dataclass(frozen=True)
class Sniffed:
    head: Head
    form: Delimited
    preamble: bytes  # all before the rows of data
    first_row: bytes

    def fits(self, source: Source) -> bool:
        """Tell, far faster than sniffing, that another file starts the same way."""
        data = source.head(len(self.preamble) + 1)
        row = data.startswith(self.preamble) and FIRST_ROW.search(data, len(self.preamble))
        return bool(row and self._shape(row[0]) == self._shape(self.first_row))

    def table(self, source: Source) -> Table:
        return Table(source.origin, self.head, self.form, partial(self._chunks, source))

    def _shape(self, row: bytes) -> tuple[object, ...]:
        cells = row.split(self.form.dialect.separator.encode())
        numeric = [cell.strip(b" \"'+-.")[:1].isdigit() for cell in cells[1:8]]
        may_be_header = cells[0].strip(b" \"'").lower().decode(errors="replace") in HEADINGS or cells[1:3] == [
            b"0",
            b"1",
        ]
        return len(cells), numeric, b"," in row, may_be_header and row

    def _chunks(self, source: Source, layout: Layout) -> Iterator[Chunk]:
        roles = zip(layout.roles, self.head.kinds, strict=True)
        prose = any(role == TEXT or (role == IGNORED and kind == Kind.WORDS) for role, kind in roles)
        return source.chunks(self.preamble, block_bytes(layout), quoted_lines=prose and not self.head.arff)
