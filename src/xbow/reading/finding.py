"""From what the user gives as an input to its tables: files of frames, media, texts, or Python objects."""

import glob
import os
import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from xbow.core.cells import printable
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.intake import Intake
from xbow.core.options import as_list
from xbow.core.settings import ColumnOptions
from xbow.extract.interface import FileExtractor
from xbow.extract.options import ENDINGS
from xbow.io.files import find_files
from xbow.io.paths import (
    as_paths,
    ending,
    file_stems,
    from_common_folder,
    is_paths,
    trimmed,
)
from xbow.io.readers.registry import READERS, open_table
from xbow.io.readers.table import Opening, Table
from xbow.io.readers.text import open_plain
from xbow.io.readers.typed import data_frame_table
from xbow.io.source import HEAD_BYTES, origin_of
from xbow.kernels.parallel import n_cores
from xbow.reading.media import folder_of, media_tables
from xbow.reading.objects import are_sounds, is_data_frame, items_of, list_tables, to_polars, write_sound
from xbow.reading.options import InputOptions
from xbow.reading.recipes import extractor_for
from xbow.reading.tables import Input
from xbow.schema.header import given_headings, is_header

JUDGED_ITEMS = 20  # of a list of strings, to tell paths from texts
_FILE_ENDINGS = {*READERS, ".txt", *(own for endings in ENDINGS.values() for own in endings)}
# One word with a slash, such as data/train. Neither a web address nor a text such as n/a or 10/10 is one.
_PATH_LIKE = re.compile(r"(?!.*://)(?=.*[^\W\d]{3})\S*(?:/|\w\\\w)\S*")


def find_input(data: Any, options: InputOptions, stored: Intake | None = None, skip: Collection[str] = ()) -> Input:
    """`stored` is the model that will be applied. `skip` are files of the run that a folder may also hold."""
    if data is None:
        raise XbowError(f"{flag('-i')} is missing. Give {advice('-i', 'PATH')}, for each stream if there are several.")
    if not (is_paths(data) or is_data_frame(data)):
        data = items_of(data)  # a series, an array or an iterator may hold paths too
    if are_sounds(data):
        return _sounds(data, options, stored)
    given = as_paths(data) if are_paths(data) else []
    tables = [] if given else _object_tables(data)
    extractor = extractor_for(
        options, stored, given, lambda: tables[0] if tables else _first_table(given, options, skip)
    )
    if isinstance(extractor, FileExtractor):
        return _media(as_paths(data), options, extractor, stored, skip)
    if not given:
        origins = [table.origin for table in tables]
        is_list = not is_data_frame(data)
        return Input(options, iter(tables), origins, ["X"] * len(tables), text_extractor=extractor, is_list=is_list)
    if extractor:
        return replace(find_texts(data, options, [*skip, extractor.name]), text_extractor=extractor)
    paths = find_files(given, READERS, skip)
    return table_input(paths, options)


def find_texts(data: Any, options: InputOptions, skip: Collection[str] = ()) -> Input:
    """A file is a table by its ending, or because the options speak of its columns. Any other is plain text."""
    if not are_paths(data):
        return find_input(data, options)
    paths = find_files(given := as_paths(data), READERS, skip)
    has_columns = bool(options.attributes or options.text)
    by_kind = {has_columns or ending(path) in READERS: path for path in paths}
    if len(by_kind) > 1:
        raise XbowError(f"{by_kind[True]} is a table and {by_kind[False]} is plain text. Give inputs of one kind.")
    if True in by_kind and options.label_from_folder:
        raise XbowError(
            f"{flag('-labelFromFolder')} is for plain texts, but {paths[0]} is a table. Give it a label column."
        )
    if True in by_kind:
        return table_input(paths, options)

    def open_all() -> Iterator[Table]:
        for path in paths:
            yield open_plain(path, options.encoding, folder_of(path) if options.label_from_folder else None)

    return Input(options, open_all(), paths, _with_endings(paths, given, options), paths)


def table_input(
    paths: list[str], options: InputOptions, *, head_bytes: int = HEAD_BYTES, headings: Sequence[object] = ()
) -> Input:
    """`headings` are those that other options name, beside the options on columns."""
    opening = Opening(options.encoding, partial(is_header, given_headings(options, *headings)), head_bytes)
    is_plain = all(os.path.isfile(path) and not path.lower().endswith((".gz", ".parquet")) for path in paths)
    n_bytes = sum(map(os.path.getsize, paths)) if is_plain else 0
    stems = _trimmed(file_stems(paths), options)
    tables = (open_table(path, opening) for path in paths)
    return Input(options, tables, list(map(origin_of, paths)), stems, paths, n_bytes=n_bytes, copies=opening)


def are_paths(data: object) -> bool:
    """A single string is a path. So are those of a list if most of them exist or look like paths."""
    if not is_paths(data):
        return False
    items = as_list(data)[:JUDGED_ITEMS]
    if not isinstance(data, list | tuple) or any(isinstance(item, os.PathLike) for item in items):
        return True

    def is_path(text: str) -> bool:
        is_file_name = ending(text) in _FILE_ENDINGS and len(text.split()) == 1
        is_in_folder = os.path.isdir(os.path.dirname(text).rstrip("/."))  # a text may start with / or ./
        is_pattern = os.sep in text and "\0" not in text and bool(glob.glob(text))
        return is_file_name or os.path.exists(text) or is_in_folder or is_pattern or bool(_PATH_LIKE.fullmatch(text))

    n_paths = sum(map(is_path, items))
    if 2 * n_paths == len(items):  # such as two folders, of which one is mistyped
        return all(len(text.split()) == 1 for text in items)
    return 2 * n_paths > len(items)


def _object_tables(data: Any) -> list[Table]:
    return [data_frame_table(to_polars(data), "X")] if is_data_frame(data) else list_tables(items_of(data))


def _first_table(given: list[str], options: InputOptions, skip: Collection[str]) -> Table | None:
    path = find_files(given, READERS, skip)[0]
    return table_input([path], options).first if ending(path) in READERS and os.path.isfile(path) else None


def _media(
    given: list[str], options: InputOptions, extractor: FileExtractor, stored: Intake | None, skip: Collection[str]
) -> Input:
    paths = find_files(given, ENDINGS[extractor.medium], skip, otherwise=ENDINGS["video"])
    n_processes = 0 if options.scheduler else options.threads or n_cores()
    tables = media_tables(extractor, paths, paths, stored, n_processes)
    return Input(options, tables, paths, _with_endings(paths, given, options), paths)


def _sounds(items: list[Any], options: InputOptions, stored: Intake | None) -> Input:
    """Samples in memory are read as the files that they would make."""
    folder = tempfile.TemporaryDirectory(prefix="xbow-")
    paths = [write_sound(item, os.path.join(folder.name, f"{place}.wav"), place) for place, item in enumerate(items)]
    extractor = extractor_for(options, stored, paths, lambda: None)
    if not isinstance(extractor, FileExtractor) or extractor.medium != "audio":
        raise XbowError(f"X holds recordings. Say which features to take, as in {advice('-features', 'compare')}.")
    names = [str(place) for place in range(len(items))]
    origins = [f"X[{place}]" for place in range(len(items))]
    return Input(
        options, media_tables(extractor, paths, origins, stored, 0), origins, names, paths, is_list=True, copies=folder
    )


def _with_endings(paths: Sequence[str], given: Sequence[str], options: ColumnOptions) -> list[str]:
    """Name each file by its path, with its ending, from the folder that holds all that was given."""
    names = from_common_folder(paths, [path for path in given if os.path.isdir(path)])
    return _trimmed(list(map(printable, names)), options)


def _trimmed(names: list[str], options: ColumnOptions) -> list[str]:
    short = [trimmed(name, as_list(options.trim_stem)) for name in names]
    if len(set(short)) < len(set(names)):
        [(name, _)] = Counter(short).most_common(1)
        raise XbowError(
            f"{flag('-trimStem')} would give two files the name {shown(name)}. Give one kind of file a stream."
        )
    return short
