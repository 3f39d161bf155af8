"""From what the user gives as an input to its tables: files of frames, media, texts, or Python objects."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import field, replace
from functools import partial
from typing import Any

import polars as pl

from xbow.core.cells import printable
from xbow.core.errors import XbowError, shown
from xbow.core.extraction import check_extraction
from xbow.core.model import StoredModel
from xbow.core.option import as_list
from xbow.core.record import record
from xbow.core.settings import ColumnOptions
from xbow.engine.corpus import Runner
from xbow.extract.interface import FileExtractor, TextExtractor
from xbow.extract.kinds import ENDINGS
from xbow.formats.files import find_files
from xbow.formats.paths import (
    Watch,
    as_paths,
    ending,
    file_stems,
    from_common_folder,
    is_paths,
    trimmed,
    with_folders,
)
from xbow.formats.readers.plain import open_plain
from xbow.formats.readers.registry import READERS, open_table
from xbow.formats.readers.table import Opening, Table
from xbow.formats.readers.typed import data_frame_table
from xbow.formats.source import HEAD_BYTES, origin_of
from xbow.inputs.media import folder_of, media_tables
from xbow.inputs.objects import is_data_frame, items_of, list_tables, to_polars
from xbow.inputs.options import InputOptions
from xbow.inputs.recipes import extractor_for
from xbow.inputs.tables import Source, Tables
from xbow.inputs.texts import token_frames, token_model
from xbow.kernels.parallel import n_cores
from xbow.schema.header import given_headings, is_header
from xbow.schema.schema import Content, Needs

JUDGED_ITEMS = 20  # of a list of strings, to tell paths from texts
_FILE_ENDINGS = {*READERS, ".txt", *(own for endings in ENDINGS.values() for own in endings)}
# One word with a slash, such as data/train. Neither a web address nor a text such as n/a or 10/10 is one.
_PATH_LIKE = re.compile(r"(?!.*://)(?=.*[^\W\d]{3})\S*(?:/|\w\\\w)\S*")


@record
class Input:
    """One stream's input, found but not yet read."""

    options: InputOptions
    tables: Tables
    paths: list[str] = field(default_factory=list)  # none for data in Python
    watch: Watch = field(default_factory=lambda: Watch([]))
    text_extractor: TextExtractor | None = None
    is_list: bool = False  # of arrays or texts, whose bags have places and no names

    @property
    def long_names(self) -> dict[str, str]:
        """The names that the files give to their bags, with all their folders."""
        return {name: with_folders(name, path) for name, path in zip(self.tables.stems, self.paths, strict=False)}

    def first_names(self, stored: StoredModel | None) -> pl.Series | None:
        """Return the names that are known before the long read. The bags of a list have none."""
        if self.is_list:
            return None
        needs = Needs(Content.TEXTS if self.text_extractor else Content.FRAMES, takes_labels=False)
        names = self.tables.decide(self.options, needs, stored).first_names()
        return names if len(names) else pl.Series(self.tables.stems, dtype=pl.String)

    def open(self, needs: Needs, stored: StoredModel | None, runner: Runner) -> Source:
        if stored and self.is_list:  # each item is a bag, however the training files were named
            stored = replace(stored, naming=None)
        extractor, origin = self.text_extractor, self.tables.origins[0]
        if extractor is None:
            return self.tables.open(self.options, needs, stored, runner)
        options = replace(self.options, name=stored.naming) if stored and self.options.name is None else self.options
        check_extraction(stored, extractor.extraction, origin)
        texts = self.tables.open(options, replace(needs, content=Content.TEXTS), None, runner)
        frames = token_frames(extractor, texts.keep())
        texts.audit.schema = replace(texts.schema, watched=())
        return replace(texts, corpus=frames, model=token_model(extractor, texts.model, stored, origin))

    def relation(self, file: int = 0) -> str:
        """Return what ARFF output calls one of the inputs, once it has been read."""
        return self.tables.titles.get(file) or printable(self.tables.origins[file].removesuffix(".csv"))


def find_input(
    data: Any, options: InputOptions, stored: StoredModel | None = None, skip: Collection[str] = ()
) -> Input:
    """`stored` is the model that will be applied. `skip` are files of the run that a folder may also hold."""
    if data is None:
        raise XbowError("-i is missing. Give `-i PATH`, for each stream if there are several.")
    if not (is_paths(data) or is_data_frame(data)):
        data = items_of(data)  # a series, an array or an iterator may hold paths too
    given = as_paths(data) if are_paths(data) else []
    tables = [] if given else _object_tables(data)
    extractor = extractor_for(
        options, stored, given, lambda: tables[0] if tables else _first_table(given, options, skip)
    )
    if isinstance(extractor, FileExtractor):
        return _media(as_paths(data), options, extractor, stored, skip)
    if not given:
        origins = [table.origin for table in tables]
        in_memory = Tables(iter(tables), origins, ["X"] * len(tables))
        return Input(options, in_memory, text_extractor=extractor, is_list=not is_data_frame(data))
    if extractor:
        return replace(find_texts(data, options, [*skip, extractor.name]), text_extractor=extractor)
    paths = find_files(given, READERS, skip)
    return Input(options, file_tables(paths, options), paths, Watch(paths))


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
        raise XbowError(f"-labelFromFolder is for plain texts, but {paths[0]} is a table. Give it a label column.")
    if True in by_kind:
        return Input(options, file_tables(paths, options), paths, Watch(paths))

    def open_all() -> Iterator[Table]:
        for path in paths:
            yield open_plain(path, options.encoding, folder_of(path) if options.label_from_folder else None)

    return Input(options, Tables(open_all(), paths, _with_endings(paths, given, options)), paths, Watch(paths))


def file_tables(
    paths: list[str], options: ColumnOptions, *, head_bytes: int = HEAD_BYTES, headings: Sequence[object] = ()
) -> Tables:
    """`headings` are those that other options name, beside the options on columns."""
    opening = Opening(options.encoding, partial(is_header, given_headings(options, *headings)), head_bytes)
    is_plain = all(os.path.isfile(path) and not path.lower().endswith((".gz", ".parquet")) for path in paths)
    n_bytes = sum(map(os.path.getsize, paths)) if is_plain else 0
    stems = _trimmed(file_stems(paths), options)
    return Tables((open_table(path, opening) for path in paths), list(map(origin_of, paths)), stems, n_bytes, opening)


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
    return file_tables([path], options).first if ending(path) in READERS and os.path.isfile(path) else None


def _media(
    given: list[str], options: InputOptions, extractor: FileExtractor, stored: StoredModel | None, skip: Collection[str]
) -> Input:
    paths = find_files(given, ENDINGS[extractor.medium], skip, otherwise=ENDINGS["video"])
    n_processes = 0 if options.scheduler else options.threads or n_cores()
    tables = Tables(media_tables(extractor, paths, stored, n_processes), paths, _with_endings(paths, given, options))
    return Input(options, tables, paths, Watch(paths))


def _with_endings(paths: Sequence[str], given: Sequence[str], options: ColumnOptions) -> list[str]:
    """Name each file by its path, with its ending, from the folder that holds all that was given."""
    names = from_common_folder(paths, [path for path in given if os.path.isdir(path)])
    return _trimmed(list(map(printable, names)), options)


def _trimmed(names: list[str], options: ColumnOptions) -> list[str]:
    short = [trimmed(name, as_list(options.trim_stem)) for name in names]
    if len(set(short)) < len(set(names)):
        [(name, _)] = Counter(short).most_common(1)
        raise XbowError(f"-trimStem would give two files the name {shown(name)}. Give one kind of file a stream.")
    return short
