"""From parsed columns to a block of frames: the rules for cells that hold for every format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.bags import UNKNOWN
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames
from xbow.core.layout import LABEL, NAME, TEXT, TIME, Layout
from xbow.formats.tables.table import Chunk, Reading
from xbow.kernels.groups import factorise

NAMELESS = "unknown"  # what openSMILE calls a recording unless it is told a name
DURATION = r"^(?:(\d+) days?,? )?(\d+):(\d\d):(\d\d(?:\.\d+)?)$"


@dataclass(frozen=True)
class Rows:
    numbers: Floats  # (n_rows, len(reading.numbers)), float32, not finite where a cell is bad
    others: pl.DataFrame  # reading.others, under their columns' numbers
    counts: Sequence[int]  # how many rows each source gave
    sources: pl.DataFrame  # for each source, its `file` and the `name` of frames that have none


def sources_of(chunks: Sequence[Chunk]) -> pl.DataFrame:
    return pl.DataFrame({"name": [chunk.name for chunk in chunks], "file": [chunk.file for chunk in chunks]})


class BadCell(Exception):
    """Raised by row and column. The format knows the line and the content."""

    def __init__(self, row: int, column: int) -> None:
        self.row, self.column = row, column

    def place(self, counts: Sequence[int]) -> tuple[int, int]:
        """Return the source, and the row within it."""
        source = int(np.cumsum(counts).searchsorted(self.row, side="right"))
        return source, self.row - sum(counts[:source])

    def explain(self, where: str, content: object, layout: Layout) -> XbowError:
        found = shown(content) if content not in ("", None) else "an empty cell"
        problem = {
            NAME: f"expected a name, found {found}. Every frame needs the name of its bag.",
            TIME: f"expected a time in seconds, found {found}. Mark the right column t in -attributes.",
        }.get(
            layout.roles[self.column],
            f"expected a finite number, found {found}. Mend the cell, or give -missing drop or -missing zero. "
            "If this column is no feature, mark it r, c or 0 in -attributes.",
        )
        return XbowError(f"{where}, {layout.describe(self.column)}: {problem}")


def to_frames(
    rows: Rows, origin: str, reading: Reading, unquote: Callable[[pl.Series], pl.Series] = lambda x: x
) -> Frames:
    layout, numbers = reading.layout, rows.numbers
    bad = None if np.isfinite(numbers).all() else ~np.isfinite(numbers)
    if bad is not None and reading.missing == "refuse":
        row, place = divmod(int(bad.argmax()), bad.shape[1])
        raise BadCell(row, reading.numbers[place])
    names, owners = _names(rows, reading, unquote)
    keep: slice | np.ndarray = slice(None)
    if bad is not None and reading.missing == "drop":
        keep = np.asarray(~bad.any(axis=1))
    elif bad is not None:
        numbers = np.where(bad, 0, numbers)

    times = None
    for column in layout.columns(TIME):
        cells = rows.others[str(column)]
        times = seconds(unquote(cells) if cells.dtype == pl.String else cells)
        if len(wrong := np.arange(len(times))[keep][~np.isfinite(times[keep])]):
            raise BadCell(int(wrong[0]), column)
        times = times[keep]
    numbers, audible, text = numbers[keep], None, None
    if reading.energy:
        audible = numbers[:, reading.numbers.index(reading.energy[0])] >= np.float32(reading.energy[1])
    if columns := layout.columns(TEXT):
        text = pl.DataFrame([as_text(unquote(rows.others[str(column)])) for column in columns])
        text = text if isinstance(keep, slice) else text.filter(keep)
    n_missing = 0 if bad is None else int(bad.any(axis=1).sum())
    return Frames(origin, names, owners[keep], numbers[:, : len(layout.features)], times, audible, text, n_missing)


def _names(rows: Rows, reading: Reading, unquote: Callable[[pl.Series], pl.Series]) -> tuple[pl.DataFrame, Ints]:
    """Return the distinct names with their labels, and each row's. Only rows that differ from the last are read."""
    layout, n_rows = reading.layout, len(rows.numbers)
    named = [column for column in layout.columns(NAME) if str(column) in rows.others]
    firsts = np.cumsum(rows.counts) - rows.counts
    changes = np.zeros(n_rows + 1, bool)
    changes[firsts] = True
    for column in named + layout.columns(LABEL):
        cells = rows.others[str(column)]
        changes[1:n_rows] |= cells[1:].ne_missing(cells[:-1]).to_numpy()
    # An array without frames still has its name, and so its bag.
    starts = np.flatnonzero(changes[:-1]) if named or layout.columns(LABEL) else firsts
    sources = rows.sources if starts is firsts else rows.sources[firsts.searchsorted(starts, side="right") - 1]

    def values(column: int) -> pl.Series:
        return as_text(unquote(rows.others[str(column)].gather(starts)))

    name = sources["name"]
    if named:
        own = values(named[0])
        if len(empty := (own == "").arg_true()):
            raise BadCell(int(starts[empty[0]]), named[0])
        name = own.zip_with(own != NAMELESS, name)
    table = {"name": name}
    if reading.by_file:
        table["file"] = sources["file"]
    table |= {f"label_{number}": as_labels(values(column)) for number, column in enumerate(layout.columns(LABEL))}
    names, places = factorise(pl.DataFrame(table))
    return names, np.repeat(places, np.diff(starts, append=n_rows))


def as_text(cells: pl.Series) -> pl.Series:
    """Return strings in NFC. Normalising is slow, and ASCII needs none."""
    cells = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String).fill_null("")
    wide = (cells.str.len_bytes() != cells.str.len_chars()).arg_true()
    return cells.clone().scatter(wide, cells.gather(wide).str.normalize("NFC")) if len(wide) else cells


def as_labels(cells: pl.Series) -> pl.Series:
    """Keep labels as typed, less a final .0 on a number. An empty one is unknown.

    >>> as_labels(pl.Series(["2.0", "0.50", "v2.0", ""])).to_list()
    ['2', '0.50', 'v2.0', '?']
    """
    return cells.str.replace(r"^([-+]?[0-9]+)\.0$", "$1").str.replace("^$", UNKNOWN)


def seconds(cells: pl.Series, dtype: type[np.floating] = np.float32) -> Floats:
    """Read numbers, durations, or durations as pandas writes them. What is none of these becomes NaN."""
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_nanoseconds() / 1e9
    elif not cells.dtype.is_numeric():
        text = cells.cast(pl.String)
        cells = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if cells.has_nulls():
            days, hours, minutes, rest = (
                text.str.extract_groups(DURATION).struct.unnest().cast(pl.Float64, strict=False)
            )
            cells = cells.fill_null(days.fill_null(0) * 86400 + hours * 3600 + minutes * 60 + rest)
    with np.errstate(over="ignore"):
        return cells.to_numpy().astype(dtype)


def counts_rows(cells: pl.Series) -> bool:
    return cells.head(2).cast(pl.String).to_list() in (["0"], ["0", "1"])


def likely_classes(words: dict[int, pl.Series]) -> tuple[int, ...]:
    """Among columns of words with one of sentences, return those that repeat a few single words."""
    if len(words) < 2 or not any(cells.str.contains(" ").sum() > len(cells) / 2 for cells in words.values()):
        return ()
    few = (column for column, cells in words.items() if 1 < cells.n_unique() <= min(20, len(cells) / 3))
    return tuple(column for column in few if words[column].str.contains(r"^\S+$").sum() > 0.9 * len(words[column]))


def as_numbers(table: pl.DataFrame, columns: list[int]) -> Floats:
    """Return these columns as a float32 matrix, with NaN for what is no number."""
    if not columns:
        return np.empty((len(table), 0), np.float32)
    series = table.get_columns()
    chosen = (series[column] for column in columns)
    return pl.DataFrame([s if s.dtype == pl.Float32 else _as_floats(s) for s in chosen]).to_numpy(order="c")


def _as_floats(cells: pl.Series) -> pl.Series:
    plain = cells if cells.dtype.is_numeric() or cells.dtype == pl.Boolean else cells.cast(pl.String, strict=False)
    return plain.cast(pl.Float32, strict=False)
