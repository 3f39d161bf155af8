"""Working out a CSV file's separator, header and kinds of columns from its first lines."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from xbow.core.errors import XbowError
from xbow.core.layout import IGNORED, NAME, TIME
from xbow.core.limits import MAX_COLUMNS
from xbow.formats.source import HEAD_BYTES, Source, decode
from xbow.formats.tables.blocks import DURATION, counts_rows, likely_classes
from xbow.formats.tables.columns import HEADINGS
from xbow.formats.tables.delimited import Delimited
from xbow.formats.tables.dialect import Dialect, Grid, skip_lines
from xbow.formats.tables.sniffed import Sniffed
from xbow.formats.tables.table import Head, Kind

LONG_HEAD_BYTES = 2 << 20
MISSING = ["", "?", "-", "na", "n/a", "#n/a", "null", "none", "undefined", "--undefined--"]
_QUOTED_OR_PADDING = re.compile(r""""[^"]*"|(?<![^;,\t\n])'[^'\n]*'|(?<=[;,])\t""")


def sniff_csv(source: Source) -> Sniffed:
    sniffed = _sniff(data := source.head(HEAD_BYTES), source.origin)
    empty = Kind.EMPTY in sniffed.head.kinds or sniffed.form.n_fields > sniffed.form.n_columns
    if empty and len(data) >= HEAD_BYTES:  # sparse text, or a feature that starts with a gap: look further
        return _sniff(source.head(LONG_HEAD_BYTES), source.origin)
    return sniffed


def split_table(text: str, origin: str) -> tuple[Dialect, Grid]:
    """Return the dialect and the rows of a table, less a `sep=` line."""
    declared = re.match(r'\ufeff?"?sep=([\t -~])"?[;,\t]*\n', text, re.IGNORECASE)
    dialect = Dialect(declared[1] if declared else _separator(text, origin))
    grid = dialect.split(text)
    grid = grid[grid.lines > 0] if declared else grid
    if not len(grid):
        raise XbowError(f"{origin} is empty. It needs a row for each frame or label.")
    n_commas, n_points = (
        grid.cells.str.contains(rf"""^["']?[-+]?[0-9]*[{mark}][0-9]+(?:[eE][-+]?[0-9]+)?["']?$""").sum()
        for mark in ",."
    )
    return replace(dialect, decimal_comma=n_commas > n_points), grid


def usual(widths: np.ndarray) -> int:
    """Return the most common width, the larger on a tie."""
    counts = np.bincount(widths)
    return len(counts) - 1 - int(counts[::-1].argmax())


def _separator(text: str, origin: str) -> str:
    """Take the first separator that all lines, or else most, have equally often. The comma may be a decimal one."""
    lines = [
        line for line in _QUOTED_OR_PADDING.sub("", "\n".join(text.split("\n", 200)[:200])).split("\n") if line.strip()
    ]
    shares = {}
    for separator in "\t;," if ".tsv" in origin.lower() else ";\t,":
        counts = Counter(line.count(separator) for line in lines if re.search("[;,\t]", line))
        shares[separator] = max((n for count, n in counts.items() if count), default=0) / max(counts.total(), 1)
    return max(shares, key=lambda separator: shares[separator] if not 0.5 < shares[separator] < 1 else 0.9)


def _sniff(data: bytes, origin: str) -> Sniffed:
    dialect, grid = split_table(decode(data, origin), origin)
    width = usual(grid.widths[grid.widths >= min(2, grid.widths.max())])
    if width > MAX_COLUMNS:
        raise XbowError(f"{origin} has {width:,} columns; the limit is {MAX_COLUMNS:,}. Are its line ends lost?")
    # A title may stand above a header. Without a header, only a line that has no separator passes for one.
    first = int(np.argmax(grid.used > width // 2 if width > 2 else grid.widths >= width))
    has_header = _is_header(dialect, grid[first:], width)
    if not has_header:
        first = int(np.argmax(grid.widths >= min(2, width)))
    rows = grid[first + has_header :]
    if not len(rows):
        raise XbowError(f"{origin} has a header and no rows. It needs a row for each frame.")
    n_fields = usual(rows.widths)
    n_columns = int(rows.used[rows.widths == n_fields].max())
    header = grid.row(first) if has_header else pl.Series([], dtype=pl.String)
    if has_header:
        n_named = int(grid.used[first])
        if n_named > n_fields or len(header) < usual(rows.used):
            raise XbowError(
                f"{origin}, line {rows.lines[rows.widths == n_fields][0] + 1}: found {n_fields} columns under "
                f"{n_named} headings. Give each column one heading, and quote cells that hold {dialect.separator!r}."
            )
        n_columns = max(n_named, min(n_columns, len(header)))
    header = header[:n_columns]
    kinds = _kinds(dialect, rows[rows.widths >= n_columns], n_columns)
    durations = frozenset(column for column, kind in enumerate(kinds) if kind == Kind.DURATIONS)
    headings = tuple(unicodedata.normalize("NFC", heading) for heading in dialect.unquote(header)) or None
    form = Delimited(dialect, n_columns, n_fields, tuple(header), durations)
    preamble = skip_lines(data, rows.lines[0])
    whole = rows[rows.widths >= n_columns]
    words = {c: dialect.unquote(whole.column(c)) for c, kind in enumerate(kinds) if kind == Kind.WORDS}
    counted = counts_rows(dialect.unquote(rows[:2].column(0)))
    head = Head(kinds, headings, counted=counted, classes=likely_classes(words))
    return Sniffed(head, form, preamble, data[len(preamble) :].partition(b"\n")[0])


def _kinds(dialect: Dialect, rows: Grid, n_columns: int) -> tuple[Kind, ...]:
    """Let the majority decide, so that one bad cell never turns a column of numbers into text."""
    cells = dialect.unquote(rows.first_cells(n_columns))
    is_number = cells.str.replace(",", ".", literal=True).cast(pl.Float32, strict=False).is_not_null()
    is_word = ~is_number & ~cells.str.to_lowercase().is_in(MISSING)
    marks = (is_number, is_number & cells.str.contains("[.,]"), is_word, is_word & cells.str.contains(DURATION))
    numbers, fractions, words, durations = (mark.to_numpy().reshape(-1, n_columns).sum(axis=0) for mark in marks)
    kinds = [Kind.DURATIONS, Kind.WORDS, Kind.FRACTIONS, Kind.WHOLE, Kind.EMPTY]
    choices = np.argmax(
        [2 * durations > words + numbers, words > numbers, fractions > 0, numbers > 0, words >= 0], axis=0
    )
    return tuple(kinds[choice] for choice in choices)


def _is_header(dialect: Dialect, rows: Grid, width: int) -> bool:
    cells = dialect.unquote(rows.row(0)).to_list()
    own, roles = _kinds(dialect, rows[:1], len(cells)), [HEADINGS.get(cell.lower()) for cell in cells]
    below = rows[1:][rows.widths[1:] >= width][:50]
    if not len(below):
        return any(role is not None for role in roles) and Kind.FRACTIONS not in own
    kinds = _kinds(dialect, below, width)[: len(cells)]
    numeric = [column for column, kind in enumerate(kinds) if kind in (Kind.WHOLE, Kind.FRACTIONS)]
    judged = [column for column in numeric if column > 0] or numeric  # names may be numbers or words, so they come last
    if 2 * sum(own[column] == Kind.WORDS for column in judged) > len(judged):
        return True
    counted = [cell for cell in cells if cell.isdigit()]
    n_counting = next((n for n, cell in enumerate(counted) if cell != str(n)), len(counted))
    if cells[0] == dialect.unquote(below.row(0))[0] and judged and n_counting < 8:  # two frames of one name
        return False
    # Data can hold these words too: "start" above words, or "text" among measurements, is no heading.
    known = [
        role for role, kind in zip(roles, kinds, strict=False) if role not in (TIME, IGNORED) or kind != Kind.WORDS
    ]
    measured = any(own[column] == Kind.FRACTIONS for column in numeric)
    if roles[0] == NAME or (any(role is not None for role in known) and not measured):
        return True
    # Beside the numbered features, the name and the label may have numbers of their own.
    return n_counting >= max(2, len(numeric) - 2) and (n_counting == len(counted) or n_counting >= 8)
