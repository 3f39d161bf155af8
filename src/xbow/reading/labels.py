"""The labels of -l: files, or a table, a mapping or a list in Python."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Floats
from xbow.core.bags import GIVEN_GROUPS, label_columns, metadata_column, metadata_columns
from xbow.core.cells import as_text, is_missing, seconds
from xbow.core.errors import XbowError, advice, flag, shown, some
from xbow.core.labels import UNKNOWN, LabelColumn, as_labels
from xbow.core.layout import heading_of
from xbow.core.names import match_names
from xbow.engine.labels import Labels, labelled, left_over
from xbow.io.files import find_files
from xbow.io.paths import Watch, as_paths
from xbow.io.readers.registry import READERS
from xbow.io.readers.table import Request, Sample, Table, check_agreement, piece_of
from xbow.io.readers.typed import data_frame_table
from xbow.reading.finding import are_paths, table_input
from xbow.reading.objects import is_data_frame, to_polars
from xbow.reading.options import InputOptions
from xbow.schema import headings
from xbow.schema.choice import STEM
from xbow.schema.clock import units_a_second
from xbow.schema.column import columns_of
from xbow.schema.schema import Needs
from xbow.schema.sheet import NO_TIMES, Sheet, template_headings

HEAD_BYTES = 1 << 20  # most label sheets are judged whole
AUDACITY_FREQUENCIES = "\\"  # starts a line that gives the band of the segment above it
RAVEN_ENDING = r"\.Table\.\d+\.selections$"  # what Raven adds to the name of the recording


def label_files(given: Any) -> list[str]:
    return find_files(as_paths(given), READERS) if given is not None and are_paths(given) else []


def read_labels(given: Any, options: InputOptions, needs: Needs, names: pl.Series | None) -> Labels:
    """`names` are some or all of the input's. The bags of a list have places instead, and give None."""
    is_for_list = names is None
    names = pl.Series([], dtype=pl.String) if names is None else names
    if paths := label_files(given):
        named = [template_headings(options.label_name), options.label_times]
        watch = Watch(paths)
        files = table_input(paths, options, head_bytes=HEAD_BYTES, headings=named)
        labels = _of_files(list(files.tables), files.stems, options, needs, names)
        watch.check()
        return labels
    if is_data_frame(given):
        table = data_frame_table(to_polars(given), "The table of labels")
        goes_by_place = is_for_list and options.label_name is None and not _has_names_or_times(table)
        return _of_tables([table], [""], options, needs, None if goes_by_place else names)
    return labels_of_values(given, is_for_list=is_for_list)


def _of_files(
    tables: list[Table], stems: Sequence[str], options: InputOptions, needs: Needs, names: pl.Series
) -> Labels:
    """One sheet of people may stand beside the labels, as it must where each recording has its own file of ratings."""
    places = [place for place, table in enumerate(tables) if is_of_people(table)]
    if len(places) != 1 or len(tables) == 1:
        return _of_tables(tables, stems, options, needs, names)
    [place] = places
    people = tables[place]
    labels = _of_tables(
        [*tables[:place], *tables[place + 1 :]], [*stems[:place], *stems[place + 1 :]], options, needs, names
    )
    as_metadata = replace(needs, metadata=people.head.headings or ())
    plain = replace(options, label=None, label_name=None, label_times=NO_TIMES, label_delay=0)
    about = (
        _of_tables([people], [stems[place]], plain, as_metadata, names).table.drop("row").unique(maintain_order=True)
    )
    if len(twice := about["name"].filter(about["name"].is_duplicated())):
        raise XbowError(f"{people.origin} has two different rows for {shown(twice[0])}. Keep one of them.")
    listed = labels.table["name"].unique(maintain_order=True)
    rows = pl.Series(match_names(listed, about["name"])).replace(-1, None)
    added = [column for column in metadata_columns(about) if column not in labels.table]
    known = about.select(pl.col(added).gather(rows)).with_columns(name=listed)
    return replace(labels, table=labels.table.join(known, on="name", how="left", maintain_order="left"))


def is_of_people(table: Table) -> bool:
    """Tell whether a table has a column of people, and beside its names nothing that could be a label."""
    written = table.head.headings or ()
    hints = (headings.has_person, headings.has_id, headings.has_design)
    others = [heading for heading in written if not any(hint(heading) for hint in hints)]
    return any(map(headings.has_person, written)) and len(others) <= 1


def _has_names_or_times(table: Table) -> bool:
    hints = (headings.is_name, headings.is_time, headings.is_start)
    return any(hint(heading) for heading in table.head.headings or () for hint in hints)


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


def labels_of_values(given: Any, *, is_for_list: bool) -> Labels:
    """Take a mapping from names, a series or a list."""
    given = given.tolist() if np.ma.is_masked(given) else given
    is_named = isinstance(given, Mapping) or (not is_for_list and _has_names_as_index(given))
    values = np.asarray([value for _, value in given.items()] if is_named else given, object)
    if values.ndim != 1 or not len(values):
        raise XbowError("Expected the labels as paths, a table, a mapping from names, or a list with one for each bag.")
    names = [str(name) for name, _ in given.items()] if is_named else [""] * len(values)
    texts = ["" if value is None or str(value) in ("nan", "<NA>") else str(value) for value in values]
    table = pl.DataFrame({"name": as_text(pl.Series(names)), "label_0": as_labels(pl.Series(texts))})
    return Labels(
        "The list of labels",
        table.with_row_index("row"),
        (LabelColumn(type=_type_of(values)),),
        "label {}".format,
        is_by_place=not is_named,
    )


@dataclass(eq=False)
class GivenGroups:
    """Groups that are given as values. They find their bags as labels do, in one partition after the other."""

    sheet: Labels  # of the rows that are left
    n_left: int  # partitions
    is_first: bool = True

    @classmethod
    def of(cls, groups: Any, n_partitions: int, *, is_for_list: bool) -> "GivenGroups | None":
        if groups is None or isinstance(groups, str):
            return None
        sheet = labels_of_values(groups, is_for_list=is_for_list)
        rows = sheet.table.rename({"label_0": metadata_column(GIVEN_GROUPS)})
        return cls(replace(sheet, origin=flag("-groups"), table=rows, columns=()), n_partitions)

    def added_to(self, index: pl.DataFrame) -> pl.DataFrame:
        self.n_left -= 1
        is_scored = any(index[column].replace(UNKNOWN, None).count() for column in label_columns(index))
        own = replace(self.sheet, is_optional=not (self.is_first or is_scored), has_later_rows=self.n_left > 0)
        names = index.select(pl.col("name").fill_null(pl.int_range(pl.len()).cast(pl.String)))
        grouped = index.hstack(labelled(names, own, 0, own.origin).drop("name"))
        self.sheet = replace(own, table=left_over(own, names["name"]))
        self.is_first = False
        return grouped


def _type_of(values: np.ndarray) -> str:
    known = [value for value in values if value is not None and str(value) not in ("nan", "<NA>")]
    kinds = {"bool": bool | np.bool_, "int": Integral, "float": Real}
    return next((name for name, kind in kinds.items() if all(isinstance(value, kind) for value in known)), "text")


def _of_tables(
    tables: list[Table], stems: Sequence[str], options: InputOptions, needs: Needs, names: pl.Series | None
) -> Labels:
    """Without `names`, the rows are in the order of the bags."""
    sheet, locate = _read_sheet(tables, stems)
    name = None if names is None else options.label_name or sheet.find_name(names)
    times = {} if name is None else sheet.find_times(name, options.label_times, has_windows=bool(options.window))
    labels, metadata = sheet.find_labels(name, times, options.label, needs)
    said = {f"label_{number}": column for number, column in enumerate(labels)} | metadata
    others = sheet.find_others(name, [*said.values(), *times.values()]) if needs.keeps_metadata else {}
    said |= others

    cells = {"name": sheet.names(name or STEM)} | _times(sheet, times, options, locate)
    cells |= {key: as_labels(sheet.cells[column]) for key, column in said.items()}
    rows = pl.DataFrame(cells).with_row_index("row")
    written = sheet.head.headings
    if options.label_delay and labels and "time" not in rows and "start" not in rows:
        raise XbowError(f"{flag('-labelDelay')} shifts the times of labels, but {sheet.origin} has none. Leave it out.")
    if "start" in rows and "View" in (written or ()):  # Raven lists each selection once for each view
        rows = rows.unique([key for key in cells if key not in others], keep="first", maintain_order=True)
    if written and name in written and not times:  # a first row is a header only if its name matches no bag
        above = {key: as_labels(pl.Series([written[column]])) for key, column in said.items()}
        rows = pl.concat([rows[:1].with_columns(name=pl.lit(name), **above), rows])

    parts = {"name": "the file" if name == STEM else name or "the row"}
    parts |= {key: heading_of(written, column) for key, column in times.items()}
    parts |= {"label": some([heading_of(written, column) for column in labels]) or "none"}
    log.info(f"{sheet.origin}: " + "; ".join(f"{role}: {titles}" for role, titles in parts.items()))
    return Labels(
        sheet.origin,
        rows,
        tuple(map(sheet.head.label_column, labels)),
        locate,
        is_by_place=names is None,
        unasked=tuple(others),
        headings=written if written and headings.say_something(written) else (),
        other_names={} if names is None or options.label_name else sheet.candidates,
    )


def _read_sheet(tables: list[Table], stems: Sequence[str]) -> tuple[Sheet, Callable[[int], str]]:
    """Return the rows of all files, one after the other, and the function that says where a row is."""
    first = next((table for table in tables if table.head.headings), tables[0])
    for table in tables:
        check_agreement(table.origin, table.head, first.origin, first.head)
    columns = range(first.head.n_columns)
    parsed = []
    for form, alike in groupby(enumerate(tables), lambda pair: pair[1].form):  # one parse for thousands of small files
        chunks = [replace(chunk, file=file) for file, table in alike for chunk in table.chunks(sys.maxsize >> 2, True)]
        parsed.append(form.parse(chunks, Request(values=columns)))
    sizes = [len(rows.numbers) for rows in parsed]

    cells = [as_text(pl.concat([rows.cells[column].cast(pl.String) for rows in parsed])) for column in columns]
    own_stems = pl.Series(stems, dtype=pl.String).str.replace(RAVEN_ENDING, "")
    own_stems = own_stems.gather(np.concatenate([np.repeat(rows.pieces["file"], rows.counts) for rows in parsed]))
    kept = (cells[0] != AUDACITY_FREQUENCIES).arg_true()
    sample = first.sample()
    if len(kept) < len(own_stems):
        cells = [column.gather(kept) for column in cells]
        own_stems = own_stems.gather(kept)
        sample = Sample.of_columns(dict(enumerate(cells)), len(kept))

    def locate(row: int) -> str:
        part, own_row = piece_of(kept[row], sizes)
        return parsed[part].locate(own_row, 0).where

    origin = first.origin if len(tables) == 1 else f"{tables[0].origin} and the other labels files"
    return Sheet(origin, first.head, columns_of(sample, first.head), cells, own_stems), locate


def _times(
    sheet: Sheet, columns: Mapping[str, int], options: InputOptions, locate: Callable[[int], str]
) -> dict[str, pl.Series]:
    """Return the time, or the start and the end, in seconds. Start 0 with no end is the whole recording."""
    times: dict[str, Floats] = {}
    for key, column in columns.items():
        cells = sheet.cells[column]
        values = seconds(cells)
        is_open = is_missing(cells).to_numpy() & (key != "time")
        if len(wrong := np.flatnonzero(~np.isfinite(values) & ~is_open)):
            raise XbowError(
                f"{locate(int(wrong[0]))}: expected a time in seconds, found {shown(cells[int(wrong[0])])}. Mend the "
                f"row, or say which columns are the times with {flag('-labelTimes')}."
            )
        # -timeUnit is about the frames. Labels share it if they can: milliseconds have no fractions.
        is_whole = not (values[~is_open] % 1).any()
        unit = options.label_time_unit or (options.time_unit if is_whole else None)
        times[key] = values / units_a_second(sheet.columns[column], unit)
    if "duration" in times:
        times["end"] = np.nan_to_num(times["start"]) + times.pop("duration")
    if "start" in times:
        times["start"] = np.nan_to_num(times["start"])
        if not times["start"].any() and np.isnan(times["end"]).all():
            times = {}
        elif len(wrong := np.flatnonzero(times["end"] < times["start"])):
            raise XbowError(
                f"{locate(int(wrong[0]))}: the segment ends before it starts. Mend the row or, if the sheet labels "
                f"whole recordings, give {advice('-labelTimes', 'none')}."
            )
    return {key: pl.Series(np.round(values - options.label_delay, 9)).fill_nan(None) for key, values in times.items()}
