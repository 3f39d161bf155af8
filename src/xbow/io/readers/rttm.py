"""RTTM, the table of who speaks when: SPEAKER file channel start duration <NA> <NA> speaker <NA> <NA>."""

import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.io.readers.table import Opening, Table
from xbow.io.readers.typed import data_frame_table
from xbow.io.source import origin_of, read_all

FIELDS = {"file": 1, "start": 3, "duration": 4, "speaker": 7}


def open_rttm(path: str, opening: Opening) -> Table:
    """Lines of other types, such as SPKR-INFO, have no segment."""
    origin = origin_of(path)
    rows = []
    for number, line in enumerate(read_all(opening.source(path)).split("\n"), 1):
        cells = line.split()
        if cells[:1] != ["SPEAKER"]:
            continue
        if len(cells) <= FIELDS["speaker"]:
            raise XbowError(f"{origin}, line {number}: expected RTTM's 9 or 10 fields, found {shown(line)}. Mend it.")
        rows.append([cells[place] for place in FIELDS.values()])
    return data_frame_table(pl.DataFrame(rows, dict.fromkeys(FIELDS, pl.String), orient="row"), origin)
