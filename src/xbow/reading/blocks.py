"""From parsed rows to a block of frames: the rules for cells and names, which hold for every format."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.bags import key_columns
from xbow.core.cells import as_numbers, as_text, seconds
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.frames import Frames
from xbow.core.labels import as_labels
from xbow.core.layout import TEXT
from xbow.core.names import NAMELESS
from xbow.engine.blocks import Block, Loader
from xbow.io.readers.table import Form, Place, Rows
from xbow.io.source import Chunk
from xbow.kernels.groups import factorise, places_in_groups, run_starts
from xbow.reading.name_check import name_spans
from xbow.schema.choice import ROW, STEM
from xbow.schema.schema import Schema


class Named(NamedTuple):
    names: pl.DataFrame  # as in Frames
    recordings: Ints
    renamed_files: frozenset[int]  # those whose stem has replaced a name that names nothing
    named_files: frozenset[int]  # those with any other name


def name_rows(rows: Rows, schema: Schema, row_numbers: Ints | None = None) -> Named:
    """`row_numbers` has each row's number in its file, if the names need it."""
    remarks = {f"label_{number}": column for number, column in enumerate(schema.labels)} | schema.metadata
    columns = [column for column in (*schema.name_columns, *remarks.values()) if column in rows.cells]
    starts, pieces = _changes(rows, columns, at_every_row=row_numbers is not None)

    def cells(column: int) -> pl.Series:
        return as_text(rows.cells[column].gather(starts)) if column in rows.cells else as_text(pieces["name"])

    parts = []
    renamed = frozenset[int]()
    named = frozenset[int]()
    for part in schema.naming:
        if part == STEM:
            parts.append(pieces["stem"])
        elif part == ROW:
            parts.append(pl.Series(row_numbers).cast(pl.String))
        elif isinstance(part, int):
            names = cells(part)
            if len(empty := (names == "").arg_true()):
                where = rows.locate(int(starts[empty[0]]), part).where
                raise XbowError(
                    f"{where}, {schema.layout.describe(part)}: expected a name, found an empty cell. Every frame "
                    "needs the name of its bag."
                )
            if part in rows.cells and len(schema.naming) == 1:
                names, renamed, named = _with_stems(names, pieces, schema.has_real_unknown)
            parts.append(names)

    table = {"name": _joined(parts)} | ({"file": pieces["file"]} if schema.by_file else {})
    table |= {key: as_labels(cells(column)) for key, column in remarks.items()}
    distinct, places = factorise(pl.DataFrame(table))
    return Named(distinct, np.repeat(places, np.diff(starts, append=len(rows.numbers))), renamed, named)


def _changes(rows: Rows, columns: list[int], *, at_every_row: bool) -> tuple[Ints, pl.DataFrame]:
    """Return the rows that differ from the one before, and the piece of each. Only those need to be read."""
    firsts = np.cumsum(rows.counts, dtype=np.int64) - np.array(rows.counts, np.int64)
    if not (columns or at_every_row):
        return firsts, rows.pieces  # an array without frames still has its name, and so its bag
    is_change = np.full(len(rows.numbers) + 1, at_every_row)
    is_change[firsts] = True
    for column in columns:
        is_change[:-1] |= run_starts(rows.cells[column])
    starts = np.flatnonzero(is_change[:-1])
    return starts, rows.pieces[firsts.searchsorted(starts, side="right") - 1]


def _with_stems(
    names: pl.Series, pieces: pl.DataFrame, has_real_unknown: bool
) -> tuple[pl.Series, frozenset[int], frozenset[int]]:
    """A column that says `unknown` throughout a file names nothing. Among other names, that is a name."""
    is_nameless = names.is_in(NAMELESS)
    files = pieces["file"]
    named = frozenset(files.filter(~is_nameless).unique())
    if not is_nameless.any():
        return names, frozenset(), named
    is_renamed = is_nameless & ~files.is_in([*named, *[0] * has_real_unknown])
    return pieces["stem"].zip_with(is_renamed, names), frozenset(files.filter(is_renamed).unique()), named


def _joined(parts: list[pl.Series]) -> pl.Series:
    name, *others = parts
    for part in others:
        name = name + "/" + part
    return name


UNTRACKED = "leaving out {:,} rows in which OpenFace found no face (success 0)"
MISSING = f"{flag('-missing')} applied to {{:,}} frames with a cell that is no finite number"
KEPT_RUNS = 1000  # of a watched column: enough to tell whether its values are few


class Findings(NamedTuple):
    """What a block shows beside its frames."""

    n_rows: int
    n_names: int
    runs: dict[int, pl.DataFrame]  # for each watched column, the bag, the cell and the length of its runs
    varying: frozenset[int]  # the watched columns that have two values in one bag
    gaps: dict[int, str]  # for a watched column with a cell that is no number, what to say if it is a feature
    spans: pl.DataFrame | None  # of each file's names, if those are checked
    renamed_files: frozenset[int]
    named_files: frozenset[int]
    tally: Mapping[str, int]  # warnings, each with a count to put at its {}


def read_block(form: Form, chunks: Sequence[Chunk], schema: Schema) -> Block:
    rows = form.parse(chunks, schema.request())
    return _block(rows, schema, name_rows(rows, schema), None)


def is_counted(schema: Schema) -> bool:
    """Tell whether a block's names or times depend on the rows before it."""
    return ROW in schema.naming or schema.frame_step is not None or bool(schema.clock and schema.clock.is_absolute)


def counted_loaders(parsed: Iterable[Rows], schema: Schema) -> Iterator[Loader]:
    """Number the rows of each file, and time the frames of each name, from one block to the next."""
    n_rows = Counter[int]()
    n_frames = Counter[tuple[object, ...]]()
    first_times: dict[tuple[object, ...], float] = {}
    for rows in parsed:
        row_numbers = None
        if ROW in schema.naming:
            row_numbers = 1 + _continued(n_rows, rows.pieces["file"].to_list(), _piece_of_each(rows))
        named = name_rows(rows, schema, row_numbers)
        times = None
        if schema.frame_step:
            keys = named.names.select(key_columns(named.names)).rows()
            times = _continued(n_frames, keys, named.recordings) * schema.frame_step
        elif schema.clock and schema.clock.is_absolute:
            times = _since_first_frame(first_times, named, _seconds(rows, schema), rows.origin)
        yield partial(_block, rows, schema, named, times)


def _continued(counts: Counter, keys: list, groups: Ints) -> Ints:  # type: ignore[type-arg]
    """Return each row's place in its group, after the rows that `counts` has for the group's key. Add these to it."""
    before = np.zeros(len(keys), np.int64)
    for group, (key, size) in enumerate(zip(keys, np.bincount(groups, minlength=len(keys)).tolist(), strict=True)):
        before[group] = counts[key]
        counts[key] += size
    return before[groups] + places_in_groups(groups)


def _since_first_frame(
    first_times: dict[tuple[object, ...], float], named: Named, times: Floats, origin: str
) -> Floats:
    """Count the times from the first of each name. Add those of new names to `first_times`."""
    earliest = np.full(len(named.names), np.inf)
    np.fmin.at(earliest, named.recordings, times)
    for place, key in enumerate(named.names.select(key_columns(named.names)).rows()):
        if earliest[place] < first_times.setdefault(key, earliest[place]):
            raise XbowError(
                f"{origin}: the times of {shown(key[-1])} count from its first frame, but a later row has an earlier "
                "time. Sort the rows by their time."
            )
        earliest[place] = first_times[key]
    return np.round(times - earliest[named.recordings], 6)  # float64 has no more digits of an epoch time


def _block(rows: Rows, schema: Schema, named: Named, times: Floats | None) -> Block:
    layout = schema.layout
    numbers = rows.numbers
    n_rows = len(rows.numbers)
    is_frame = np.ones(n_rows, bool)
    if schema.success is not None:
        is_frame = as_numbers(rows.cells[schema.success]).to_numpy() != 0
    tally = {**rows.tally, UNTRACKED: n_rows - int(np.count_nonzero(is_frame))}

    gaps = {}
    if not np.isfinite(numbers).all():
        is_bad = ~np.isfinite(numbers) & is_frame[:, None]
        for place in np.flatnonzero(np.isin(schema.numbers, schema.watched) & is_bad.any(axis=0)):
            gaps[schema.numbers[place]] = int(is_bad[:, place].argmax())
            is_bad[:, place] = False  # it may turn out to be no feature
        if schema.missing == "refuse" and is_bad.any():
            raise _bad_number(rows, schema, *divmod(int(is_bad.argmax()), is_bad.shape[1]))
        tally[MISSING] = int(is_bad.any(axis=1).sum())
        numbers = np.where(is_bad, 0, numbers)
        is_frame = is_frame & ~is_bad.any(axis=1) if schema.missing == "drop" else is_frame

    audible = np.ones(n_rows, bool)
    if schema.energy:
        column, threshold = schema.energy
        audible = numbers[:, schema.numbers.index(column)] >= np.float32(threshold)
    texts = pl.DataFrame({str(column): as_text(rows.cells[column]) for column in layout.columns(TEXT)})
    times = _checked_times(rows, schema, _seconds(rows, schema) if times is None else times, is_frame)
    frames = Frames(
        rows.origin,
        named.names,
        named.recordings,
        numbers[:, : len(layout.features)],
        times,
        audible,
        texts,
        rows.places,
    )
    dropped = np.flatnonzero(~is_frame)
    has_gaps = numbers is not rows.numbers
    reread = rows.reread and partial(_features_again, rows.reread, len(layout.features), dropped, has_gaps=has_gaps)
    return Block(frames.take(is_frame), _findings(rows, schema, named, gaps, tally), reread)


def _features_again(reread: Callable[[], Floats], n_features: int, dropped: Ints, *, has_gaps: bool) -> Floats:
    features = reread()[:, :n_features]
    if len(dropped):
        features = np.delete(features, dropped, axis=0)
    return np.where(np.isfinite(features), features, 0) if has_gaps else features


def _seconds(rows: Rows, schema: Schema) -> Floats:
    clock = schema.clock
    return (
        seconds(rows.cells[clock.column]) / clock.units_a_second if clock else np.zeros(len(rows.numbers), np.float32)
    )


@np.errstate(over="ignore")
def _checked_times(rows: Rows, schema: Schema, times: Floats, is_frame: Mask) -> Floats:
    times = times.astype(np.float32, copy=False)
    if schema.clock and len(wrong := np.flatnonzero(is_frame & ~np.isfinite(times))):
        remedy = f"Name the right column with {flag('-time')}."
        raise _bad_cell(rows, schema, int(wrong[0]), schema.clock.column, "a time in seconds", remedy)
    return times


def _findings(rows: Rows, schema: Schema, named: Named, gaps: dict[int, int], tally: dict[str, int]) -> Findings:
    """`gaps` has the first row in which each watched column has no number."""
    n_rows = len(rows.numbers)
    spans = None
    if schema.watches_names and n_rows:
        spans = name_spans(named.names["name"], named.recordings, rows.pieces["file"].to_numpy()[_piece_of_each(rows)])
    runs, varying = _watched_runs(rows, schema, named) if schema.watched and n_rows else ({}, frozenset[int]())
    problems = {column: _gap(rows, schema, row, column, runs[column]) for column, row in gaps.items()}
    renamed = named.renamed_files
    with_names = named.named_files
    return Findings(n_rows, len(named.names), runs, varying, problems, spans, renamed, with_names, tally)


def _gap(rows: Rows, schema: Schema, row: int, column: int, runs: pl.DataFrame) -> str:
    if runs["cell"].is_null().all():  # finding the line takes a second parse, which an empty column is spared
        nowhere = Place(f"{rows.origin}, in many rows", "")
        rows = replace(rows, locate=lambda *_: nowhere)
    return _bad_number(rows, schema, row, schema.numbers.index(column)).marked


def _watched_runs(rows: Rows, schema: Schema, named: Named) -> tuple[dict[int, pl.DataFrame], frozenset[int]]:
    bags = named.names.select(key_columns(named.names)).hash_rows().to_numpy()[named.recordings]
    starts_bag = np.append(True, bags[1:] != bags[:-1])
    places = {column: place for place, column in enumerate(schema.numbers)}
    runs = {}
    varying = set()
    for column in schema.watched:
        if column in places:
            values = np.ascontiguousarray(rows.numbers[:, places[column]])
            cells = pl.Series(np.where(np.isfinite(values), values, np.nan), nan_to_null=True)
        else:
            cells = rows.cells[column]
        changes = run_starts(cells)
        starts = np.flatnonzero(changes | starts_bag)
        lengths = np.diff(starts, append=len(cells))
        if not cells.has_nulls() and (changes & ~starts_bag).any():
            varying.add(column)
            starts = starts[:KEPT_RUNS]
            lengths = lengths[:KEPT_RUNS]
        runs[column] = pl.DataFrame({"bag": bags[starts], "cell": cells.gather(starts), "length": lengths})
    return runs, frozenset(varying)


def _piece_of_each(rows: Rows) -> Ints:
    return np.repeat(np.arange(len(rows.counts)), rows.counts)


def _bad_number(rows: Rows, schema: Schema, row: int, place: int) -> XbowError:
    column = schema.numbers[place]
    remedy = (
        f"Mend the cell, or give {advice('-missing', 'drop')} or {advice('-missing', 'zero')}. If this column is no "
        f"feature, give {advice('-ignore', schema.layout.heading(column))}."
    )
    return _bad_cell(rows, schema, row, column, "a finite number", remedy)


def _bad_cell(rows: Rows, schema: Schema, row: int, column: int, expected: str, remedy: str) -> XbowError:
    where, content = rows.locate(row, column)
    found = "an empty cell" if content in ("", None) else shown(content)
    return XbowError(f"{where}, {schema.layout.describe(column)}: expected {expected}, found {found}. {remedy}")
