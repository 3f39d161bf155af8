"""Telling a quoted cell of several lines from two stray quotes that would swallow the rows between them."""

import re

import numpy as np

from xbow.core.errors import XbowError
from xbow.formats.dialect import Grid
from xbow.formats.source import Chunk


def refuse_swallowed_rows(grid: Grid, separator: str, chunk: Chunk) -> None:
    """Refuse a row each of whose lines would also be a row of its own."""
    spanning = grid.cells.str.contains("\n", literal=True).arg_true()
    cells = grid.cells.gather(spanning)
    rows = np.searchsorted(grid.starts, spanning.to_numpy(), side="right") - 1
    n_breaks, n_separators = (cells.str.count_matches(mark, literal=True).to_numpy() for mark in ("\n", separator))
    has_full_lines = (n_separators == n_breaks * (grid.widths[rows] - 1)) & (n_separators > 0)
    for row, place in zip(rows[has_full_lines], spanning.to_numpy()[has_full_lines], strict=True):
        lines = [line.split(separator) for line in separator.join(grid.row(row)).split("\n")]
        if _are_rows(lines, place - grid.starts[row], separator):
            raise XbowError(
                f"{chunk.origin}, line {chunk.first() + grid.lines[row]}: a quote opens a cell that would swallow the "
                f"next {len(lines) - 1} lines, which look like rows. Remove it if it is a stray one, or save the "
                "table as Parquet."
            )


def _are_rows(lines: list[list[str]], quoted_column: int, separator: str) -> bool:
    """Prose has commas anywhere, so a later line must also repeat the shape of an id or a label of the first."""
    first, *later = lines
    if any(len(cells) != len(first) for cells in later):
        return False
    others = [column for column, cell in enumerate(first) if column != quoted_column and cell.strip()]
    return separator == "\t" or any(_shape(cells[c]) == _shape(first[c]) for cells in later for c in others)


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
