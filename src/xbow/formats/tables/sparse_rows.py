"""ARFF's sparse rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.core.limits import check_memory
from xbow.formats.tables.dialect import Grid
from xbow.formats.tables.table import Chunk
from xbow.kernels.groups import spread


def expand_sparse(grid: Grid, defaults: tuple[str, ...], chunk: Chunk) -> Grid:
    """Write rows of the form {index value, ...} out in full, with the defaults for the other columns."""
    sparse = np.flatnonzero(grid.column(0).str.starts_with("{").to_numpy())
    if not len(sparse):
        return grid
    n_columns = len(defaults)
    owners = np.repeat(np.arange(len(sparse)), grid.widths[sparse])
    cells = grid.cells.gather(spread(grid.starts[sparse], grid.starts[sparse] + grid.widths[sparse]))
    indexes, values = cells.str.extract_groups(r"^\{?\s*([0-9]{1,9})\s+(.*?)\s*\}?$").struct.unnest()
    columns = indexes.cast(pl.Int64).fill_null(n_columns).to_numpy()
    is_last = np.diff(owners, append=len(sparse)) > 0
    given = ~cells.str.contains(r"^\{\s*\}$").to_numpy()
    if len(
        wrong := np.flatnonzero(given & ((columns >= n_columns) | (is_last != cells.str.ends_with("}").to_numpy())))
    ):
        raise XbowError(
            f"{chunk.origin}, line {chunk.first() + grid.lines[sparse[owners[wrong[0]]]]}: expected {{index value, "
            f"...}} with indexes below {n_columns}, found {shown(cells[int(wrong[0])])}. Mend the row."
        )
    check_memory(40 * len(sparse) * n_columns, f"{chunk.origin}, written out,", "Use fewer columns.")
    full = pl.Series(defaults).gather(np.tile(np.arange(n_columns), len(sparse)))
    full.scatter((owners * n_columns + columns)[given], values.filter(given))
    starts, widths, used = grid.starts.copy(), grid.widths.copy(), grid.used.copy()
    starts[sparse] = len(grid.cells) + n_columns * np.arange(len(sparse))
    widths[sparse] = used[sparse] = n_columns
    return replace(grid, cells=pl.concat([grid.cells, full]), starts=starts, widths=widths, used=used)
