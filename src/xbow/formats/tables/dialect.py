"""The grammar of cells in CSV and ARFF, as regular expressions that polars runs over a whole block.

A cell is quoted only if the quotes enclose all of it, so the apostrophe in `'tis` and the quotes in `"Go" she said`
are plain text. Only double quotes may enclose a line break: a stray apostrophe must not swallow the next row.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.kernels.groups import spread

_ESCAPES = {"\\\\": "\\", "\\'": "'", '\\"': '"', "\\%": "%", "\\n": "\n", "\\r": "\r", "\\t": "\t"}
# Each way of quoting, with its replacements. The first that fits a cell is used.
_DOUBLED = {r'"(?:[^"]|"")*"': {'""': '"'}, r"'(?:[^'\n]|'')*'": {"''": "'"}}
_ESCAPED = {r'"(?:[^"\\\n]|\\.)*"': _ESCAPES, r"'(?:[^'\\\n]|\\.)*'": _ESCAPES}
ARFF_QUOTED = "|".join(_ESCAPED)
PADDING = " \t\ufeff"  # cat leaves byte-order marks in the middle of a file


class Irregular(Exception):
    """A plain split at the separators would misread these rows."""


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty. Cells still have their quotes."""

    cells: pl.Series
    starts: Ints  # each row's first cell
    widths: Ints
    used: Ints  # its width less the empty cells at its end
    lines: Ints  # the line that it starts on, from 0

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | np.ndarray) -> "Grid":
        return Grid(self.cells, self.starts[rows], self.widths[rows], self.used[rows], self.lines[rows])

    def row(self, number: int | np.integer) -> pl.Series:
        return self.cells.slice(self.starts[number], self.widths[number])

    def column(self, number: int) -> pl.Series:
        return self.cells.gather(self.starts + number)

    def first_cells(self, n_columns: int) -> pl.Series:
        """Return that many cells of each row, row after row."""
        return self.cells.gather(spread(self.starts, self.starts + n_columns))


@dataclass(frozen=True)
class Dialect:
    separator: str
    arff: bool = False
    decimal_comma: bool = False

    @property
    def quotings(self) -> dict[str, dict[str, str]]:
        return _ESCAPED if self.arff else _DOUBLED | _ESCAPED

    def split(self, text: str) -> Grid:
        """Cut text with plain line ends into rows of cells."""
        separator, quoted = f"\\x{{{ord(self.separator):x}}}", "|".join(self.quotings)
        padding = f"[{PADDING.replace(self.separator, '')}]*"
        whole = pl.Series([text if text.endswith("\n") else text + "\n"])
        if self.arff and "%" in text:
            whole = whole.str.replace_all(rf"({quoted})|%[^\n]*", "$1")
        if self.arff:  # in a sparse row, an index stands before the value
            quoted = rf"(?:\{{?{padding}[0-9]+[ \t]+)?(?:{quoted})(?:{padding}\}})?"
        pattern = rf"(?:{padding}(?:{quoted}){padding}|[^{separator}\n]*)[{separator}\n]"
        raw = whole.str.extract_all(pattern).explode()
        stops = np.flatnonzero(raw.str.ends_with("\n").to_numpy()) + 1
        starts = np.concatenate([[0], stops[:-1]])
        lines = np.arange(len(starts))
        if len(starts) < whole.str.count_matches("\n", literal=True)[0]:
            lines = np.concatenate([[0], raw.str.count_matches("\n", literal=True).cum_sum().to_numpy()])[starts]
        cells = raw.str.strip_chars(f"{PADDING}\n{self.separator}")
        last_used = np.maximum.reduceat(np.where((cells != "").to_numpy(), np.arange(1, len(cells) + 1), 0), starts)
        return Grid(cells, starts, stops - starts, last_used - starts, lines)[last_used > 0]

    def unquote(self, cells: pl.Series, *, strict: bool = False) -> pl.Series:
        """Return the cells' values. With `strict`, a quote that is opened and not closed raises Irregular."""
        cells = cells.str.strip_chars(PADDING)
        pending = (cells.str.starts_with('"') | cells.str.starts_with("'")).arg_true()
        for pattern, replacements in self.quotings.items():
            if pending.is_empty():
                break
            quoted = cells.gather(pending)
            fits = quoted.str.contains(f"^{pattern}$")
            if fits.any():
                inner = quoted.filter(fits).str.slice(1).str.head(-1)
                cells.scatter(pending.filter(fits), inner.str.replace_many(replacements))
                pending = pending.filter(~fits)
        if strict and not pending.is_empty():
            raise Irregular
        if not pending.is_empty():  # openXBOW takes 'it's' without an escape
            cells.scatter(pending, cells.gather(pending).str.replace("^'(.*)'$", "$1"))
        return cells

    def names(self, cells: pl.Series, *, strict: bool = False) -> pl.Series:
        """Unquote names or labels. In CSV, both pairs go from the "'name'" that pandas makes of openSMILE's."""
        values = self.unquote(cells, strict=strict)
        if self.decimal_comma:
            values = values.str.replace(r"^([-+]?[0-9]+),([0-9]+)$", "$1.$2")
        return values if self.arff or not values.str.starts_with("'").any() else values.str.replace("^'(.*)'$", "$1")

    def numbers(self, cells: pl.Series) -> pl.Series:
        """Return float32 values, null where a cell is no number. Beside decimal commas, a point is ambiguous."""
        text = cells.str.strip_chars("\"'" + PADDING)
        if self.decimal_comma:
            text = text.str.replace_many({",": ".", ".": "?"})
        return text.cast(pl.Float32, strict=False)


def arff_quoted(values: pl.Series) -> pl.Series:
    escapes = {plain: escaped for escaped, plain in _ESCAPES.items() if plain not in '"%'}
    return "'" + values.str.replace_many(escapes) + "'"


def skip_lines(data: bytes, n_lines: int) -> bytes:
    """Return the first lines of the data."""
    match = re.match(rb"(?:[^\r\n]*(?:\r\n|\r|\n|$)){%d}" % n_lines, data)
    assert match
    return match[0]
