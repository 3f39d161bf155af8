"""What ARFF's rows have beyond CSV's: weights, the sparse form, and rows within a row."""

from dataclasses import replace

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.core.limits import check_memory
from xbow.io.dialect import CellGrid, Dialect
from xbow.io.source import Chunk
from xbow.kernels.groups import spread

_WEIGHT = r"(?m)([^\s,])[ \t]*,?[ \t]*\{[ \t]*([0-9.eE+-]+)[ \t]*\}[ \t]*$"


def without_weights(text: str) -> tuple[str, int]:
    """Drop the {weight} at the end of each row, and count those that are not 1.

    >>> without_weights("a,1 {1}\\nb,2,{0.5}\\n")
    ('a,1\\nb,2\\n', 1)
    """
    if "}" not in text:
        return text, 0
    whole = pl.Series([text])
    weights = whole.str.extract_all(_WEIGHT).explode().str.extract(_WEIGHT, 2).cast(pl.Float64, strict=False)
    return whole.str.replace_all(_WEIGHT, "$1").item(), int((weights != 1).sum())


def expand_sparse(grid: CellGrid, defaults: tuple[str, ...], chunk: Chunk) -> CellGrid:
    """Write rows of the form {index value, ...} out in full, with the defaults for the other columns."""
    sparse = np.flatnonzero(grid.column(0).str.starts_with("{").to_numpy())
    if not len(sparse):
        return grid
    n_columns = len(defaults)
    owners = np.repeat(np.arange(len(sparse)), grid.widths[sparse])
    cells = grid.cells.gather(spread(grid.starts[sparse], grid.starts[sparse] + grid.widths[sparse]))
    indexes, values = cells.str.extract_groups(r"^\{?\s*([0-9]{1,9})\s+(.*?)\s*\}?$").struct.unnest()
    columns = indexes.cast(pl.Int64).fill_null(n_columns).to_numpy()

    is_given = ~cells.str.contains(r"^\{\s*\}$").to_numpy()
    is_last = np.diff(owners, append=len(sparse)) > 0
    is_closed_wrongly = is_last != cells.str.ends_with("}").to_numpy()
    if len(wrong := np.flatnonzero(is_given & ((columns >= n_columns) | is_closed_wrongly))):
        raise XbowError(
            f"{chunk.origin}, line {chunk.first() + grid.lines[sparse[owners[wrong[0]]]]}: expected {{index value, "
            f"...}} with indexes below {n_columns}, found {shown(cells[int(wrong[0])])}. Mend the row."
        )

    check_memory(40 * len(sparse) * n_columns, f"{chunk.origin}, written out,", "Use fewer columns.")
    full = pl.Series(defaults).gather(np.tile(np.arange(n_columns), len(sparse)))
    full.scatter((owners * n_columns + columns)[is_given], values.filter(is_given))
    starts = grid.starts.copy()
    widths = grid.widths.copy()
    used = grid.used.copy()
    starts[sparse] = len(grid.cells) + n_columns * np.arange(len(sparse))
    widths[sparse] = used[sparse] = n_columns
    return replace(grid, cells=pl.concat([grid.cells, full]), starts=starts, widths=widths, used=used)


def expand_relational(grid: CellGrid, dialect: Dialect, place: int) -> CellGrid:
    """Write a row for each line of the cell in this place, with the other cells of its own row around it."""
    lines = []
    outer = []
    for row in range(len(grid)):
        cells = grid.row(row)
        before = cells[:place].to_list()
        after = cells[place + 1 :].to_list()
        for frame in dialect.unquote(cells[place : place + 1]).str.join().item().strip().split("\n"):
            lines.append(dialect.separator.join([*before, frame, *after]))
            outer.append(row)
    flat = dialect.split("\n".join(lines))
    return replace(flat, lines=grid.lines[np.array(outer, int)[flat.lines]])
