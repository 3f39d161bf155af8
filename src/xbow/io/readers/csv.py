"""Working out a CSV file's dialect, its header and its width from its first lines."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.cells import MISSING
from xbow.core.errors import XbowError
from xbow.core.limits import MAX_CELL_BYTES, MAX_COLUMNS
from xbow.io.dialect import CellGrid, Dialect, first_lines
from xbow.io.readers.delimited import Delimited, Sniffed
from xbow.io.readers.table import Head, HeaderRule, Sample
from xbow.io.source import HEAD_LINES, Source, cell_too_long, decode

LONG_HEAD_BYTES = 2 << 20
JUDGED_LINES = 200
JUDGED_CELLS = 20_000  # of the rows below a possible header
MOST_HEADER_ROWS = 4

_DECLARATION = re.compile(r'\ufeff?"?sep=([\t -~])"?[;,\t]*\n', re.IGNORECASE)
_NUMBER = r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
# A quoted cell under any separator, also if the head ends in it, and a tab that only pads. Each starts with its own
# character and then looks back, which `re` finds ten times as fast.
_DOUBLE_QUOTED = r'"(?<![^;,\t\n \ufeff]")[^"]*(?:""[^"]*)*(?:"(?![^;,\t\n ])|\Z)'
_SINGLE_QUOTED = r"'(?<![^;,\t\n \ufeff]')[^'\n]*'"
_QUOTED_OR_PADDING = re.compile(rf"{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}|\t(?<=[;,]\t)")


def sniff_csv(source: Source, is_header: HeaderRule, size: int) -> Sniffed:
    """Read about `size` bytes, or more where those say too little."""
    data = source.head(size)
    is_all = len(data) < size
    dialect = _dialect(decode(data, source.origin), source.origin)
    whole = data if is_all else data[: dialect.n_whole_bytes(data)]
    text = decode(whole, source.origin)
    grid = dialect.split(text)
    grid = grid[grid.lines > 0] if _DECLARATION.match(text) else grid
    if not is_all and len(grid) < HEAD_LINES:
        if len(data) - len(whole) > MAX_CELL_BYTES:
            raise cell_too_long(source.origin, 1 + whole.count(b"\n"))
        if len(grid) <= MOST_HEADER_ROWS or size < MAX_CELL_BYTES:
            return sniff_csv(source, is_header, 2 * len(data))
    if not len(grid):
        raise XbowError(f"{source.origin} is empty. It needs a row for each frame or label.")
    dialect = replace(dialect, has_decimal_comma=_n_fractions(grid, ",") > _n_fractions(grid, "."))
    sniffed = _sniff(whole, grid, dialect, is_header, source.origin)
    may_have_sparse_column = sniffed.form.n_fields > sniffed.form.n_columns and not sniffed.head.headings
    if may_have_sparse_column and not is_all and size < LONG_HEAD_BYTES:
        return sniff_csv(source, is_header, LONG_HEAD_BYTES)
    return sniffed


def _dialect(text: str, origin: str) -> Dialect:
    bare = _QUOTED_OR_PADDING.sub("", text[:LONG_HEAD_BYTES])
    lines = [line for line in bare.split("\n", JUDGED_LINES)[:JUDGED_LINES] if line.strip()]
    declared = _DECLARATION.match(text)
    separator = declared[1] if declared else _separator(lines, origin)
    last_line = lines[-1] if lines else ""
    # Among numbers an apostrophe is no stray one. xbow itself writes a name in single quotes, line breaks and all.
    starts_with_name = re.match(r"(?:name\W.*\n)?'(?:[^']|'')*'\W+-?\d", text)
    has_apostrophes_as_quotes = starts_with_name or _are_mostly_numbers(last_line.split(separator))
    return Dialect(separator, spanning="\"'" if has_apostrophes_as_quotes else '"')


def _separator(lines: list[str], origin: str) -> str:
    """Take the first separator that all lines, or else most, have equally often. The comma may be a decimal one."""
    if lines and all(map(_is_spaced_numbers, lines[-3:][len(lines) in (2, 3) :])):
        return " "
    separated = [line for line in lines if re.search("[;,\t]", line)]
    ranks = {}
    for separator in "\t;," if ".tsv" in origin.lower() else ";\t,":
        counts = Counter(line.count(separator) for line in separated)
        del counts[0]
        share = max(counts.values(), default=0) / max(len(separated), 1)
        ranks[separator] = 0.9 if 0.5 < share < 1 else share  # among those that most lines have, the order decides
    return max(ranks, key=ranks.__getitem__)


def _is_spaced_numbers(line: str) -> bool:
    cells = line.split()
    has_other_separator = re.search(r"[;\t]|,(?![0-9])|(?<![0-9]),", line)
    return len(cells) > 1 and not has_other_separator and _are_mostly_numbers(cells)


def _are_mostly_numbers(cells: list[str]) -> bool:
    judged = cells[:JUDGED_LINES]
    return 2 * sum(bool(re.fullmatch(_NUMBER, cell.strip())) for cell in judged) > len(judged)


def _n_fractions(grid: CellGrid, mark: str) -> int:
    return int(grid.cells.str.contains(rf"""^["']?[-+]?[0-9]*[{mark}][0-9]+(?:[eE][-+]?[0-9]+)?["']?$""").sum())


def _sniff(data: bytes, grid: CellGrid, dialect: Dialect, is_header: HeaderRule, origin: str) -> Sniffed:
    width = _usual(grid.widths[grid.widths >= min(2, grid.widths.max())])
    if width > MAX_COLUMNS:
        raise XbowError(f"{origin} has {width:,} columns; the limit is {MAX_COLUMNS:,}. Are its line ends lost?")
    header, rows = _split_header(grid, dialect, width, is_header)
    if not len(rows):
        raise XbowError(f"{origin} has a header and no rows. It needs a row for each frame.")
    n_fields = _usual(rows.widths)
    n_columns = int(rows.used[rows.widths == n_fields].max())
    written = [_header_cells(header, row, dialect) for row in range(len(header))]
    headings = None
    header_line = tuple(written[0]) if written else ()
    if written:
        if len(written[0]) == n_fields - 1 and _has_row_names(rows):
            written = [pl.concat([pl.Series([""]), cells]) for cells in written]
        n_headings = len(written[0]) - int(header.widths[0] - header.used[0])
        if 2 * n_fields <= n_headings or len(written[0]) < _usual(rows.used):
            raise XbowError(
                f"{origin}, line {rows.lines[rows.widths == n_fields][0] + 1}: found {n_fields} columns under "
                f"{n_headings} headings. Give each column one heading, and quote cells that hold {dialect.separator!r}."
            )
        n_columns = max(n_headings, min(n_columns, len(written[0])))
        n_fields = max(n_fields, n_columns)
        headings = _headings([dialect.unquote(cells).to_list() for cells in written], n_columns)
    form = Delimited(dialect, n_columns, n_fields, header_line[:n_columns])
    preamble = first_lines(data, rows.lines[0])
    full_rows = rows[rows.widths >= min(n_columns, _usual(rows.widths))]
    sample = cache(lambda: _sample(full_rows, dialect, n_columns))
    first_row = data[len(preamble) :].partition(b"\n")[0]
    return Sniffed(Head(n_columns, headings), form, preamble, first_row, sample)


def _has_row_names(rows: CellGrid) -> bool:
    """R's write.table numbers the rows in quotes, and gives that column no heading."""
    return all(re.fullmatch(r'"\d+"', rows.row(row)[0]) for row in range(min(len(rows), HEAD_LINES)))


def _split_header(grid: CellGrid, dialect: Dialect, width: int, is_header: HeaderRule) -> tuple[CellGrid, CellGrid]:
    """Return the rows of the header, and those of data. A title may stand above both."""

    def starts_with_header(rows: CellGrid) -> bool:
        below = rows[1:][rows.widths[1:] >= width][: max(JUDGED_CELLS // width, HEAD_LINES)]
        return is_header(dialect.unquote(_header_cells(rows, 0, dialect)).to_list(), _sample(below, dialect, width))

    rows = grid[int(np.argmax(grid.used > width // 2 if width > 2 else grid.widths >= width)) :]
    if not starts_with_header(rows):  # then only a line that has no separator passes for a title
        return grid[:0], grid[int(np.argmax(grid.widths >= min(2, width))) :]
    n_rows = 1
    while n_rows < min(MOST_HEADER_ROWS, len(rows) - 1) and _is_more_header(rows[n_rows:], dialect, width):
        n_rows += 1
    return rows[:n_rows], rows[n_rows:]


def _is_more_header(rows: CellGrid, dialect: Dialect, width: int) -> bool:
    """A row of units, or a further level of pandas' headings, has a word above every column of fractions."""
    if rows.widths[0] < width or dialect.numbers(rows.row(0)).count():
        return False
    cells = dialect.unquote(rows.row(0)).str.to_lowercase()
    last = dialect.numbers(rows.row(min(MOST_HEADER_ROWS, len(rows) - 1)))
    return bool((last % 1 != 0).sum() > 1 and not cells.is_in(MISSING).sum() > width / 2)


def _header_cells(rows: CellGrid, row: int, dialect: Dialect) -> pl.Series:
    cells = rows.row(row)
    return cells[1:] if dialect.separator == " " and cells[0] == "#" else cells  # as numpy.savetxt writes it


def _headings(rows: list[list[str]], n_columns: int) -> tuple[str, ...]:
    """Join the cells that stand above each other."""
    columns = zip(*((row + [""] * n_columns)[:n_columns] for row in rows), strict=True)
    return tuple(unicodedata.normalize("NFC", "_".join(filter(None, cells))) for cells in columns)


def _sample(rows: CellGrid, dialect: Dialect, n_columns: int) -> Sample:
    written = rows.first_cells(n_columns)
    return replace(Sample.of_cells(dialect.values(written), n_columns), written=written)


def _usual(widths: Ints) -> int:
    """Return the most common width, the larger on a tie."""
    counts = np.bincount(widths)
    return len(counts) - 1 - int(counts[::-1].argmax())
