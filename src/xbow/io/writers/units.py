"""The words of each frame, for -oi: as openXBOW lists them, as fairseq's lines of units, or as a table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.core.frames import Units
from xbow.io.paths import ending
from xbow.io.staging import Staging
from xbow.io.writers.numbers import matrix_text, ragged_rows
from xbow.io.writers.tables import table_writer


def units_format(path: str) -> str:
    """Return .km, .parquet, or nothing for openXBOW's form."""
    if (kind := ending(path)) not in (".km", ".parquet"):
        return ""
    if not path.lower().endswith(kind):
        raise XbowError(f"{path}: xbow does not compress its output. End the name in {kind}.")
    return kind


@contextmanager
def units_writer(staging: Staging, path: str, *, collapse: bool) -> Iterator[Callable[[Units], None]]:
    """Yield the function that takes the units of each block, in order."""
    kind = units_format(path)
    repeats = Repeats()
    if kind == ".parquet":
        with table_writer(staging, path) as add:
            yield lambda units: add(units_table(repeats.without(units) if collapse else units))
        return
    with staging.open(path) as file:
        if kind == ".km":
            lines = _Lines(file, path)
            yield lambda units: lines.add(repeats.without(units) if collapse else units)
            file.write(b"\n")
        else:
            yield lambda units: file.writelines([matrix_text(np.hstack(units.words))])


def units_table(units: Units) -> pl.DataFrame:
    """Return name, time if there is one, and each codebook's nearest word."""
    columns = {"name": units.names.gather(units.recordings)}
    if units.times is not None:
        columns["time"] = pl.Series(units.times)
    for number, words in enumerate(units.words, 1):
        columns["word" if len(units.words) == 1 else f"word_{number}"] = pl.Series(words[:, 0], dtype=pl.Int32)
    return pl.DataFrame(columns)


class Repeats:
    """Merges consecutive frames of one name that have the same nearest words, also from one block to the next."""

    def __init__(self) -> None:
        self.last: tuple[object, ...] = ()

    def without(self, units: Units) -> Units:
        if not len(units.recordings):
            return units
        rows = np.column_stack([units.recordings, *(words[:, 0] for words in units.words)])
        first, last = ((units.names[int(row[0])], *row[1:]) for row in (rows[0], rows[-1]))
        is_new = np.concatenate([[first != self.last], (rows[1:] != rows[:-1]).any(axis=1)])
        self.last = last
        times = None if units.times is None else units.times[is_new]
        return Units(units.names, units.recordings[is_new], times, [words[is_new] for words in units.words])


class _Lines:
    """A line for each name. The last one is left open, since the next block may go on with it."""

    def __init__(self, file: IO[bytes], path: str) -> None:
        self.file = file
        self.path = path
        self.seen: set[str] = set()
        self.open_name: str | None = None
        self.is_line_empty = True

    def add(self, units: Units) -> None:
        if len(units.words) > 1:
            raise XbowError(f"{self.path} has room for the words of one codebook. End the name in .parquet.")
        if len(back := np.flatnonzero(np.diff(units.recordings) < 0)):
            raise self._apart(units.names[int(units.recordings[back[0] + 1])])
        offsets = units.recordings.searchsorted(np.arange(len(units.names) + 1))
        for name, line in zip(units.names, ragged_rows(units.words[0][:, 0], offsets), strict=True):
            if name != self.open_name:
                self._start(name)
            self.file.write(line if self.is_line_empty or not line else b" " + line)
            self.is_line_empty = self.is_line_empty and not line

    def _start(self, name: str) -> None:
        if name in self.seen:
            raise self._apart(name)
        self.file.write(b"\n" if self.seen else b"")
        self.seen.add(name)
        self.open_name = name
        self.is_line_empty = True

    def _apart(self, name: str) -> XbowError:
        return XbowError(
            f"{self.path} has a line for each bag, but the frames of {shown(name)} do not follow each other. Sort the "
            "input by name, or end the name in .parquet."
        )
