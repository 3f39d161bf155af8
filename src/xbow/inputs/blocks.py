"""From parsed rows to a block of frames: the rules for cells, which hold for every format."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.columns.choice import ROW
from xbow.columns.column import Undecided
from xbow.columns.evidence import Evidence, observe
from xbow.columns.name_check import name_spans
from xbow.columns.reading import Reading
from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.cells import as_numbers, as_text, seconds
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames
from xbow.core.index import key_columns
from xbow.core.layout import TEXT, TIME
from xbow.core.spelling import advice
from xbow.engine.corpus import Block, Part
from xbow.formats.readers.sample import Sample
from xbow.formats.readers.table import Form, Rows
from xbow.formats.source import Chunk
from xbow.inputs.names import Named, name_rows
from xbow.kernels.groups import places_in_groups

UNTRACKED = "leaving out {:,} rows in which OpenFace found no face (success 0)"
MISSING = "-missing applied to {:,} frames with a cell that is no finite number"


class Findings(NamedTuple):
    """What a block shows beside its frames."""

    n_rows: int
    n_names: int
    evidence: Evidence | None  # of the watched columns
    spans: pl.DataFrame | None  # of each file's names, if those are checked
    renamed_files: frozenset[int]
    named_files: frozenset[int]
    tally: Mapping[str, int]  # warnings, each with a count to put at its {}


def read_block(form: Form, chunks: Sequence[Chunk], reading: Reading) -> Block:
    rows = form.parse(chunks, reading.request())
    return _block(rows, reading, name_rows(rows, reading), None)


def is_counted(reading: Reading) -> bool:
    """Tell whether a block's names or times depend on how many rows came before it."""
    return ROW in reading.naming or reading.frame_step is not None


def counted_parts(parsed: Iterable[Rows], reading: Reading) -> Iterator[Part]:
    """Number the rows of each file, and the frames of each name, from one block to the next."""
    n_rows, n_frames = Counter[int](), Counter[tuple[object, ...]]()
    for rows in parsed:
        row_numbers = None
        if ROW in reading.naming:
            row_numbers = 1 + _continued(n_rows, rows.pieces["file"].to_list(), _piece_of_each(rows))
        named, times = name_rows(rows, reading, row_numbers), None
        if reading.frame_step:
            keys = named.names.select(key_columns(named.names)).rows()
            times = _continued(n_frames, keys, named.owners) * reading.frame_step
        yield partial(_block, rows, reading, named, times)


def _continued(counts: Counter, keys: list, groups: Ints) -> Ints:  # type: ignore[type-arg]
    """Return each row's place in its group, after the rows that `counts` has for the group's key. Add these to it."""
    before = np.zeros(len(keys), np.int64)
    for group, (key, size) in enumerate(zip(keys, np.bincount(groups, minlength=len(keys)).tolist(), strict=True)):
        before[group] = counts[key]
        counts[key] += size
    return before[groups] + places_in_groups(groups)


def _block(rows: Rows, reading: Reading, named: Named, times: Floats | None) -> Block:
    layout, numbers, n_rows = reading.layout, rows.numbers, len(rows.numbers)
    is_frame = np.ones(n_rows, bool)
    if reading.success is not None:
        is_frame = as_numbers(rows.cells[reading.success]).to_numpy() != 0
    tally = {**rows.tally, UNTRACKED: n_rows - int(np.count_nonzero(is_frame))}

    if not np.isfinite(numbers).all():
        is_bad = ~np.isfinite(numbers) & is_frame[:, None]
        if reading.missing == "refuse" and is_bad.any():
            raise _bad_number(rows, reading, *divmod(int(is_bad.argmax()), is_bad.shape[1]))
        tally[MISSING] = int(is_bad.any(axis=1).sum())
        numbers = np.where(is_bad, 0, numbers)
        is_frame = is_frame & ~is_bad.any(axis=1) if reading.missing == "drop" else is_frame

    audible = np.ones(n_rows, bool)
    if energy := reading.energy:
        audible = numbers[:, reading.numbers.index(energy.column)] >= np.float32(energy.threshold)
    texts = pl.DataFrame({str(column): as_text(rows.cells[column]) for column in layout.columns(TEXT)})
    times = _times(rows, reading, is_frame) if times is None else times.astype(np.float32)
    frames = Frames(rows.origin, named.names, named.owners, numbers[:, : len(layout.features)], times, audible, texts)
    dropped, has_gaps = np.flatnonzero(~is_frame), numbers is not rows.numbers
    reread = rows.reread and partial(_features_again, rows.reread, len(layout.features), dropped, has_gaps=has_gaps)
    return Block(frames.take(is_frame), _findings(rows, reading, named, tally), reread)


def _features_again(reread: Callable[[], Floats], n_features: int, dropped: Ints, *, has_gaps: bool) -> Floats:
    features = reread()[:, :n_features]
    if len(dropped):
        features = np.delete(features, dropped, axis=0)
    return np.where(np.isfinite(features), features, 0) if has_gaps else features


def _times(rows: Rows, reading: Reading, is_frame: Mask) -> Floats:
    if TIME not in reading.layout.roles:
        return np.zeros(len(is_frame), np.float32)
    [column] = reading.layout.columns(TIME)
    with np.errstate(over="ignore"):
        times = (seconds(rows.cells[column]) / reading.units_a_second).astype(np.float32)
    if len(wrong := np.flatnonzero(is_frame & ~np.isfinite(times))):
        raise _bad_cell(rows, reading, int(wrong[0]), column, "a time in seconds", "Name the right column with -time.")
    return times


def _findings(rows: Rows, reading: Reading, named: Named, tally: dict[str, int]) -> Findings:
    evidence = spans = None
    if (reading.watched or reading.watches_files) and len(rows.numbers):
        files = rows.pieces["file"].to_numpy()[_piece_of_each(rows)]
        if reading.watched:
            bags = named.names.select(key_columns(named.names)).hash_rows().to_numpy().view(np.int64)[named.owners]
            evidence = observe(_watched_cells(rows, reading), files).in_bags(bags if reading.watches_bags else None)
        if reading.watches_files:
            spans = name_spans(named.names["name"], named.owners, files)
    return Findings(len(rows.numbers), len(named.names), evidence, spans, named.renamed_files, named.named_files, tally)


def _watched_cells(rows: Rows, reading: Reading) -> Sample:
    places = {column: place for place, column in enumerate(reading.numbers)}
    columns = {
        column: rows.cells[column] if column in rows.cells else pl.Series(rows.numbers[:, places[column]])
        for column in reading.watched
    }
    return Sample.of_columns(columns, len(rows.numbers))


def _piece_of_each(rows: Rows) -> Ints:
    return np.repeat(np.arange(len(rows.counts)), rows.counts)


def _bad_number(rows: Rows, reading: Reading, row: int, place: int) -> XbowError:
    column = reading.numbers[place]
    remedy = (
        "Mend the cell, or give `-missing drop` or `-missing zero`. If this column is no feature, give "
        f"{advice('-ignore', reading.layout.heading(column))}."
    )
    return _bad_cell(rows, reading, row, column, "a finite number", remedy)


def _bad_cell(rows: Rows, reading: Reading, row: int, column: int, expected: str, remedy: str) -> XbowError:
    """In a column whose role is still in doubt, such a cell may show that it has another."""
    where, content = rows.locate(row, column)
    found = "an empty cell" if content in ("", None) else shown(content)
    error = Undecided if column in reading.watched else XbowError
    return error(f"{where}, {reading.layout.describe(column)}: expected {expected}, found {found}. {remedy}")
