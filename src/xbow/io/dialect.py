"""The grammar of cells in CSV and ARFF, as regular expressions that polars runs over a whole block.

A cell is quoted only if the quotes enclose all of it, so the apostrophe in `'tis` and the quotes in `"Go" she said`
are plain text. In prose only double quotes may enclose a line break: a stray apostrophe must not swallow the next row.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.kernels.groups import spread

_ESCAPES = {"\\\\": "\\", "\\'": "'", '\\"': '"', "\\%": "%", "\\n": "\n", "\\r": "\r", "\\t": "\t"}
_ESCAPED = {r'"(?:[^"\\\n]|\\.)*"': _ESCAPES, r"'(?:[^'\\\n]|\\.)*'": _ESCAPES}
ARFF_QUOTED = "|".join(_ESCAPED)
PADDING = " \t\ufeff"  # cat leaves byte-order marks in the middle of a file


class Irregular(Exception):
    """A plain split at the separators would misread these rows."""


@dataclass(eq=False)
class CellGrid:
    """The rows that are not empty. Cells still have their quotes."""

    cells: pl.Series
    starts: Ints  # each row's first cell
    widths: Ints
    used: Ints  # its width less the empty cells at its end
    lines: Ints  # the line that it starts on, from 0

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | np.ndarray) -> "CellGrid":
        return CellGrid(self.cells, self.starts[rows], self.widths[rows], self.used[rows], self.lines[rows])

    def row(self, number: int | np.integer) -> pl.Series:
        return self.cells.slice(self.starts[number], self.widths[number])

    def column(self, number: int) -> pl.Series:
        return self.cells.gather(self.starts + number)

    def first_cells(self, n_columns: int) -> pl.Series:
        """Return that many cells of each row, row after row. Those that a row lacks are empty."""
        places = spread(self.starts, self.starts + n_columns)
        if (self.widths >= n_columns).all():
            return self.cells.gather(places)
        is_lacking = (np.arange(n_columns) >= self.widths[:, None]).ravel()
        return self.cells.gather(np.where(is_lacking, 0, places)).scatter(np.flatnonzero(is_lacking), "")


@dataclass
class Dialect:
    separator: str
    is_arff: bool = False
    has_decimal_comma: bool = False
    spanning: str = '"'  # the quotes that may enclose a line break

    @property
    def quotings(self) -> dict[str, dict[str, str]]:
        """Each way of quoting, with its replacements. The first that fits a cell is used."""
        if self.is_arff:
            return _ESCAPED
        return {self._opened(quote) + quote: {2 * quote: quote} for quote in "\"'"} | _ESCAPED

    def split(self, text: str) -> CellGrid:
        """Cut text with plain line ends into rows of cells."""
        whole = self.tidied(text if text.endswith("\n") else text + "\n")
        raw = whole.str.extract_all(self._cell()).explode()
        stops = np.flatnonzero(raw.str.ends_with("\n").to_numpy()) + 1
        starts = np.concatenate([[0], stops[:-1]])
        lines = np.arange(len(starts))
        if len(starts) < whole.str.count_matches("\n", literal=True)[0]:
            lines = np.concatenate([[0], raw.str.count_matches("\n", literal=True).cum_sum().to_numpy()])[starts]
        cells = raw.str.strip_chars(f"{PADDING}\n{self.separator}")
        places_if_used = np.where((cells != "").to_numpy(), np.arange(1, len(cells) + 1), 0)
        last_used = np.maximum.reduceat(places_if_used, starts)
        return CellGrid(cells, starts, stops - starts, last_used - starts, lines)[last_used > 0]

    def tidied(self, text: str) -> pl.Series:
        """Return the text as one string, without ARFF's comments and the spaces that line up columns."""
        whole = pl.Series([text])
        if self.is_arff and "%" in text:
            return whole.str.replace_all(rf"({ARFF_QUOTED})|%[^\n]*", "$1")
        if self.separator == " " and not self.is_arff:
            return whole.str.replace_all(r"(?m)^[ \t]+|[ \t]+$", "").str.replace_all(r"[ \t]{2,}|\t", " ")
        return whole

    def may_end_in_cell(self, data: bytes) -> bool:
        """Tell at a glance whether a quoted cell may still be open: not if the last quote cannot have opened one."""
        for quote in self.spanning.encode():
            if (last := data.rfind(quote)) >= 0:
                before = data[max(last - 64, 0) : last].rstrip(self._padding.encode())[-1:]
                if before in (b"", b"\n", self.separator.encode(), bytes([quote])):
                    return True
        return False

    def n_whole_bytes(self, data: bytes) -> int:
        """Return the length of the whole records in some lines, which is less than all if a quoted cell is open."""
        if not self.may_end_in_cell(data):
            return len(data)
        unclosed = rf"[{self._padding}]*(?:{'|'.join(map(self._opened, self.spanning))})\z"
        text = pl.Series([data.decode(errors="replace").replace("\r\n", "\n")])
        cells = text.str.extract_all(f"{unclosed}|{self._cell()}").explode()
        if not cells.tail(1).str.contains(f"^{unclosed}")[0]:
            return len(data)
        ends = cells[:-1].str.ends_with("\n").arg_true()
        open_record = cells[ends[-1] + 1 :] if len(ends) else cells
        n_open_lines = int(open_record.str.count_matches("\n", literal=True).sum())
        return len(data) - len(b"\n".join(data.rsplit(b"\n", n_open_lines + 1)[-n_open_lines - 1 :]))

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

    def values(self, cells: pl.Series, *, strict: bool = False) -> pl.Series:
        """Unquote cells that are no text. In CSV, both pairs go from the "'name'" that pandas makes of openSMILE's."""
        values = self.unquote(cells, strict=strict)
        if self.has_decimal_comma:
            values = values.str.replace(r"^([-+]?[0-9]*),([0-9]+(?:[eE][-+]?[0-9]+)?)$", "$1.$2")
        if self.is_arff or not values.str.starts_with("'").any():
            return values
        return values.str.replace("^'(.*)'$", "$1")

    def numbers(self, cells: pl.Series) -> pl.Series:
        """Return float32 values, null where a cell is no number. Beside decimal commas, a point is ambiguous."""
        text = cells.str.strip_chars("\"'" + PADDING)
        if self.has_decimal_comma:
            text = text.str.replace_many({",": ".", ".": "?"})
        return text.cast(pl.Float32, strict=False)

    @property
    def _padding(self) -> str:
        return PADDING.replace(self.separator, "")

    def _opened(self, quote: str) -> str:
        """The pattern of a quoted cell up to its closing quote. A quote inside it is doubled."""
        line_break = "" if quote in self.spanning else r"\n"
        return f"{quote}(?:[^{quote}{line_break}]|{quote}{quote})*"

    def _cell(self) -> str:
        """The pattern of one cell, with the separator or the line end after it."""
        separator = f"\\x{{{ord(self.separator):x}}}"
        padding = f"[{self._padding}]*"
        quoted = "|".join(self.quotings)
        if self.is_arff:  # in a sparse row, an index stands before the value
            quoted = rf"(?:\{{?{padding}[0-9]+[ \t]+)?(?:{quoted})(?:{padding}\}})?"
        return rf"(?:{padding}(?:{quoted}){padding}|[^{separator}\n]*)[{separator}\n]"


def arff_quoted(values: pl.Series) -> pl.Series:
    escapes = {plain: escaped for escaped, plain in _ESCAPES.items() if plain not in '"%'}
    return "'" + values.str.replace_many(escapes) + "'"


def first_lines(data: bytes, n_lines: int) -> bytes:
    lines = re.finditer(rb"[^\r\n]*(?:\r\n|\r|\n|$)", data)
    return b"".join(line[0] for _, line in zip(range(n_lines), lines, strict=False))
