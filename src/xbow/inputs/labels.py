"""The labels of -l: files, or a table, a mapping or a list in Python."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from xbow.columns.clock import units_a_second
from xbow.columns.labels import LabelColumns, goes_by_place, label_columns_of
from xbow.columns.reading import Needs
from xbow.core import log
from xbow.core.arrays import Floats
from xbow.core.cells import as_text, seconds
from xbow.core.errors import XbowError, shown, some
from xbow.core.labels import as_labels
from xbow.core.layout import heading_of
from xbow.core.record import record
from xbow.encode.labels import Labels
from xbow.formats.files import find_files
from xbow.formats.paths import Watch, as_paths
from xbow.formats.readers.registry import READERS
from xbow.formats.readers.table import Head, Request, Rows, Table, check_agreement, piece_of
from xbow.formats.readers.typed import data_frame_table
from xbow.inputs.finding import are_paths, file_tables
from xbow.inputs.objects import is_data_frame, to_polars
from xbow.inputs.options import InputOptions

HEAD_BYTES = 1 << 20  # most labels files are judged whole
NO_END = ["", "?", "na", "nan", "nat", "none", "null"]


def label_files(given: Any) -> list[str]:
    return find_files(as_paths(given), READERS) if given is not None and are_paths(given) else []


def read_labels(given: Any, options: InputOptions, needs: Needs, *, is_for_list: bool = False) -> Labels:
    """`needs` says which facts are wanted beside the labels. The bags of a list have places, and no names."""
    if paths := label_files(given):
        watch, files = Watch(paths), file_tables(paths, options, head_bytes=HEAD_BYTES)
        labels = _of_tables(list(files.open()), files.stems, options, needs, by_place=False)
        watch.check()
        return labels
    if is_data_frame(given):
        table = data_frame_table(to_polars(given), "The table of labels")
        return _of_tables([table], [""], options, needs, by_place=is_for_list and goes_by_place(table))
    return _of_values(given, is_named=isinstance(given, Mapping) or (not is_for_list and _has_names_as_index(given)))


def _has_names_as_index(given: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(given, pandas.Series):
        return False
    if given.index.name or given.index.dtype.kind == "O":
        return True
    if not given.index.equals(pandas.RangeIndex(len(given))):
        raise XbowError(
            "The labels have an index of numbers, which may be the bags' names or not. To go by name, give "
            "labels.to_dict(). To go by place, give labels.to_list()."
        )
    return False


def _of_values(given: Any, *, is_named: bool) -> Labels:
    values = np.asarray([value for _, value in given.items()] if is_named else given, object)
    if values.ndim != 1 or not len(values):
        raise XbowError("Expected the labels as paths, a table, a mapping from names, or a list with one for each bag.")
    names = [str(name) for name, _ in given.items()] if is_named else [""] * len(values)
    texts = ["" if value is None or str(value) in ("nan", "<NA>") else str(value) for value in values]
    table = pl.DataFrame({"name": as_text(pl.Series(names)), "label_0": as_labels(pl.Series(texts))})
    return Labels("The list of labels", table.with_row_index("row"), ("",), "label {}".format, is_by_place=not is_named)


def _of_tables(
    tables: list[Table], stems: Sequence[str], options: InputOptions, needs: Needs, *, by_place: bool
) -> Labels:
    first = next((table for table in tables if table.head.headings), tables[0])
    columns, head = label_columns_of(first, options, needs, len(tables), by_place=by_place), first.head
    remarks = {f"label_{number}": column for number, column in enumerate(columns.labels)} | columns.facts
    name = [] if columns.name is None else [columns.name]
    request = Request(values=sorted({*name, *remarks.values(), *columns.times.values()}))
    for table in tables:
        check_agreement(table.origin, table.head, first.origin, head)
    parsed = _Parsed([table.form.parse(list(table.chunks(sys.maxsize >> 2, True)), request) for table in tables])

    own_stems = pl.Series(stems, dtype=pl.String).gather(np.repeat(np.arange(len(tables)), parsed.sizes))
    cells = {"name": parsed.text(name[0]) if name else own_stems}
    cells |= _times(parsed, columns, head, options)
    cells |= {key: as_labels(parsed.text(column)) for key, column in remarks.items()}
    rows = pl.DataFrame(cells).with_row_index("row")
    if head.headings and name and not columns.times:  # a first row is a header only if its name matches no bag
        above = {key: as_labels(pl.Series([head.headings[column]])) for key, column in remarks.items()}
        rows = pl.concat([rows[:1].with_columns(name=pl.lit(head.headings[name[0]]), **above), rows])

    origin = first.origin if len(tables) == 1 else f"{tables[0].origin} and the other labels files"
    log.info(f"{origin}: {_summary(columns, head)}")
    label_names = tuple(head.headings[column] if head.headings else "" for column in columns.labels)
    return Labels(origin, rows, label_names, parsed.locate, is_by_place=by_place)


@record
class _Parsed:
    """The rows of all files, one after the other."""

    files: list[Rows]

    @property
    def sizes(self) -> list[int]:
        return [len(rows.numbers) for rows in self.files]

    def text(self, column: int) -> pl.Series:
        return as_text(pl.concat([rows.cells[column].cast(pl.String) for rows in self.files]))

    def locate(self, row: int) -> str:
        file, own_row = piece_of(row, self.sizes)
        return self.files[file].locate(own_row, 0).where


def _times(parsed: _Parsed, columns: LabelColumns, head: Head, options: InputOptions) -> dict[str, pl.Series]:
    """Return the time, or the start and the end, in seconds. Start 0 with no end is the whole recording."""
    times: dict[str, Floats] = {}
    for key, column in columns.times.items():
        cells = parsed.text(column)
        values = seconds(cells)
        is_open = cells.str.to_lowercase().is_in(NO_END).to_numpy() & (key != "time")
        if len(wrong := np.flatnonzero(~np.isfinite(values) & ~is_open)):
            found = shown(cells[int(wrong[0])])
            raise XbowError(f"{parsed.locate(int(wrong[0]))}: expected a time in seconds, found {found}. Mend the row.")
        # -timeUnit is about the frames. Labels share it if they can: milliseconds have no fractions.
        is_whole = not ((values[~is_open] % 1).any() or cells.str.contains(":").any())
        unit = options.label_time_unit or (options.time_unit if is_whole else None)
        times[key] = values / units_a_second(heading_of(head.headings, column), unit)
    if "duration" in times:
        times["end"] = np.nan_to_num(times["start"]) + times.pop("duration")
    if "start" in times:
        times["start"] = np.nan_to_num(times["start"])
        if not times["start"].any() and np.isnan(times["end"]).all():
            times = {}
        elif len(wrong := np.flatnonzero(times["end"] < times["start"])):
            raise XbowError(f"{parsed.locate(int(wrong[0]))}: the segment ends before it starts. Mend the row.")
    if options.label_delay and columns.labels and not times:
        raise XbowError(f"-labelDelay shifts the times of labels, but {parsed.files[0].origin} has none. Leave it out.")
    return {key: pl.Series(np.round(values - options.label_delay, 9)).fill_nan(None) for key, values in times.items()}


def _summary(columns: LabelColumns, head: Head) -> str:
    parts = {"name": "the file" if columns.name is None else heading_of(head.headings, columns.name)}
    parts |= {key: heading_of(head.headings, column) for key, column in columns.times.items()}
    parts |= {"label": some([heading_of(head.headings, column) for column in columns.labels]) or "none"}
    return "; ".join(f"{role}: {headings}" for role, headings in parts.items())
