"""The table of readers, and the choice among them: by a file's first bytes, or else by its ending."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from xbow.io.foreign import refuse_foreign
from xbow.io.paths import ending
from xbow.io.readers.arrays import NPY_START, open_npy, open_npz
from xbow.io.readers.rttm import open_rttm
from xbow.io.readers.table import Opening, Table
from xbow.io.readers.text import open_text, open_units
from xbow.io.readers.typed import open_parquet
from xbow.io.source import GZIP, Pipe, opened, origin_of

START_BYTES = 128


class Reader(NamedTuple):
    open: Callable[[str, Opening], Table]
    start: bytes | None = None  # the pattern of a binary format's first bytes


READERS = {
    ".csv": Reader(open_text),
    ".tsv": Reader(open_text),
    ".arff": Reader(open_text),
    ".km": Reader(open_units),
    ".rttm": Reader(open_rttm),
    ".parquet": Reader(open_parquet, rb"PAR1[\x00-\x1f]"),
    ".npy": Reader(open_npy, NPY_START),
    ".npz": Reader(open_npz, rb"PK\x03\x04.{26}[^\x00-\x08]*?\.npy"),
}


def open_table(path: str, opening: Opening) -> Table:
    """Read a file's head. What no other reader claims is taken for text."""
    if os.path.isfile(local := opening.local(path)):
        with open(local, "rb") as file:
            start = file.read(START_BYTES)
        if is_read_in_order := start.startswith(GZIP):
            with opened(local, origin_of(path)) as file:
                start = file.read(START_BYTES)
    else:
        opening.pipes[path] = Pipe(path)
        start = opening.pipes[path].start[:START_BYTES]
        is_read_in_order = True
    claims = (known for known in READERS.values() if known.start and re.match(known.start, start, re.DOTALL))
    reader = next(claims, READERS.get(ending(path), READERS[".csv"]))
    if reader.start is None:
        refuse_foreign(start, origin_of(path))
    elif is_read_in_order:  # the binary formats are not
        opening.copy(path)
    opening.previous = reader.open(path, opening)
    return opening.previous
