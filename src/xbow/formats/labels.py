"""The labels file of -l: name;label... or, for windows, name;time;label..."""

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.core.layout import NAME
from xbow.encode.labels import Labels
from xbow.formats.source import open_source, read_all
from xbow.formats.tables.blocks import as_labels, as_text, seconds
from xbow.formats.tables.columns import HEADINGS
from xbow.formats.tables.csv_head import split_table, usual


def read_labels(path: str, encoding: str, *, timed: bool) -> Labels:
    """Read every row. A header needs no detection: like any row whose name matches no bag, it goes unused."""
    dialect, grid = split_table(read_all(open_source(path, encoding)), path)
    n_keys = 2 if timed else 1
    grid = grid[int(np.argmax(grid.widths > n_keys)) :]  # past a title
    n_columns = int(grid.used[grid.widths == usual(grid.widths)].max())
    if n_columns <= n_keys:
        form = "name;time;label, because of -t" if timed else "name;label"
        raise XbowError(
            f"{path}, line {grid.lines[0] + 1}: expected {form}, found {_row(grid.row(0), dialect.separator)}. "
            "Add the missing column."
        )
    if len(wrong := np.flatnonzero((grid.widths < n_columns) | (grid.used > n_columns))):
        raise XbowError(
            f"{path}, line {grid.lines[wrong[0]] + 1}: expected {n_columns} columns, found {grid.widths[wrong[0]]} in "
            f"{_row(grid.row(wrong[0]), dialect.separator)}. Mend the row."
        )
    columns = [as_text(dialect.names(grid.column(column))) for column in range(n_columns)]
    headings = [cells[0].lower() for cells in columns]
    if headings[0] in ("", "unnamed: 0") and n_columns > n_keys + 1:  # pandas' index
        del columns[0], headings[0]
    names = columns.pop(next((place for place, heading in enumerate(headings) if HEADINGS.get(heading) == NAME), 0))
    table = {"line": pl.Series(grid.lines + 1), "name": names}
    if timed:
        cells = columns.pop(0)
        times = seconds(cells, np.float64)
        if len(wrong := 1 + np.flatnonzero(~np.isfinite(times[1:]) & (cells[1:] != cells[0]).to_numpy())):
            raise XbowError(
                f"{path}, line {grid.lines[wrong[0]] + 1}: expected a time in seconds after the name, found "
                f"{shown(cells[int(wrong[0])])}. With -t, each row is name;time;label."
            )
        table["time"] = pl.Series(times).fill_nan(None)
    return Labels(path, pl.DataFrame(table | {f"label_{n}": _labels(cells) for n, cells in enumerate(columns)}))


def _labels(cells: pl.Series) -> pl.Series:
    """Among numbers, the NA of R and the NaN of numpy are unknown labels. Among words they could be classes."""
    gaps = cells.str.to_lowercase().is_in(["na", "nan"])
    if gaps.any() and cells[1:].filter(~gaps[1:]).cast(pl.Float64, strict=False).is_not_null().any():
        cells = cells.set(gaps, "")
    return as_labels(cells)


def _row(cells: pl.Series, separator: str) -> str:
    return shown(separator.join(cells))
