"""Some rows of a table in one form for all formats, so that the content of its columns can be judged."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import polars as pl

from xbow.core.arrays import Floats
from xbow.core.cells import as_numbers
from xbow.core.errors import XbowError, first_difference, shown
from xbow.core.intake import difference
from xbow.core.labels import LabelColumn
from xbow.io.source import HEAD_BYTES, Chunk, Pipe, Source, StreamSource, open_source, opened, origin_of


@dataclass(eq=False)
class Sample:
    columns: list[int]  # the table's columns that it has
    numbers: Floats  # (n_rows, len(columns)), float64, NaN where a cell is no number
    strings: dict[int, pl.Series]  # the cells of the first column and of those with words, if they are strings
    written: pl.Series | None = None  # of a CSV file: all cells as they are written, row after row

    def __len__(self) -> int:
        return len(self.numbers)

    @classmethod
    def of_cells(cls, cells: pl.Series, n_columns: int) -> "Sample":
        """Take the strings of whole rows, row after row. This costs little for each column of a wide table."""
        numbers = as_numbers(cells.str.replace(",", ".", literal=True))
        has_words = numbers.is_null().to_numpy().reshape(-1, n_columns).any(axis=0)
        wanted = sorted({0, *np.flatnonzero(has_words).tolist()})
        strings = {column: cells.gather_every(n_columns, column) for column in wanted}
        return cls(list(range(n_columns)), numbers.to_numpy().reshape(-1, n_columns), strings)

    @classmethod
    def of_columns(cls, columns: Mapping[int, pl.Series], n_rows: int) -> "Sample":
        numbers = np.empty((n_rows, len(columns)))
        strings = {}
        for place, (column, cells) in enumerate(columns.items()):
            parsed = as_numbers(cells)
            numbers[:, place] = parsed.to_numpy()
            if cells.dtype == pl.String and (parsed.has_nulls() or column == 0):
                strings[column] = cells.fill_null("")
        return cls(list(columns), numbers, strings)

    def take(self, columns: list[int]) -> "Sample":
        places = np.searchsorted(self.columns, columns)
        strings = {column: self.strings[column] for column in columns if column in self.strings}
        return Sample(columns, self.numbers[:, places], strings)

    def cells(self, column: int) -> pl.Series:
        """Return a column as strings if it has words, and otherwise as numbers."""
        return self.strings.get(column, pl.Series(self.numbers[:, self.columns.index(column)]))


class Declared(Enum):
    """The type that a format states for a column."""

    NUMBERS = auto()
    WORDS = auto()
    CLASSES = auto()  # ARFF: one of a declared set
    DURATIONS = auto()
    DATES = auto()
    NESTED = auto()


@dataclass(eq=False)
class Head:
    n_columns: int
    headings: tuple[str, ...] | None = None
    declared: Mapping[int, Declared] = field(default_factory=dict)
    types: Mapping[int, str] = field(default_factory=dict)  # of the values, as labels would keep them
    roles: str = ""  # as in a Layout, where the format leaves no doubt: an array has nothing but features
    name_column: int | None = None  # the column that the format has for the names of bags
    own_name: int | None = None  # the column that xbow has filled with the names of arrays or files, or a list's places
    has_added_name: bool = False  # that is the first, which is not in the data and does not count among its columns
    shape: tuple[int, ...] = ()  # of an array, or of the first of several
    title: str | None = None  # an ARFF file's relation
    notes: Mapping[str, Any] = field(default_factory=dict)  # what xbow wrote into a Parquet file's metadata

    def label_column(self, column: int) -> LabelColumn:
        return LabelColumn(self.headings[column] if self.headings else "", self.types.get(column, "text"))


@dataclass(eq=False)
class Request:
    """The columns that are wanted, by the form that they are wanted in."""

    numbers: Sequence[int] = ()  # as one float32 matrix
    values: Sequence[int] = ()  # each as a series: names and labels
    doubles: Sequence[int] = ()  # each as a series, which is expected to hold numbers that float32 would round
    texts: Sequence[int] = ()  # each as a series, to the letter
    n_needed: int = 0  # a row may end after this many cells

    @property
    def cells(self) -> list[int]:
        return sorted({*self.values, *self.doubles, *self.texts})


class Place(NamedTuple):
    where: str  # the file and its line or row
    content: object


@dataclass(eq=False)
class Rows:
    """Parsed rows, from one piece or more: chunks of files, or arrays."""

    origin: str
    numbers: Floats  # (n_rows, len(request.numbers)), not finite where a cell is bad
    cells: dict[int, pl.Series]  # the other columns that were asked for, unless a piece's name stands for one
    counts: Sequence[int]  # how many rows each piece gave
    pieces: pl.DataFrame  # for each piece its `file`, that file's `stem`, and its own `name`
    locate: Callable[[int, int], Place]  # finds a row's cell in a column, for a message
    tally: Mapping[str, int] = field(default_factory=dict)  # warnings, each with a count to put at its {}
    places: Floats | None = None  # as in Frames
    reread: Callable[[], Floats] | None = None  # returns `numbers` again, if that needs no parsing


class Form(Protocol):
    """A way of writing rows. Chunks of equal forms are parsed together, so that small files cost little."""

    def parse(self, chunks: Sequence[Chunk], request: Request) -> Rows: ...


@dataclass(eq=False)
class Table:
    origin: str
    head: Head
    form: Form
    chunks: Callable[[int, bool], Iterable[Chunk]]  # given their size in bytes, and whether a cell may be long prose
    sample: Callable[[], Sample]  # returns the first rows
    fits: Callable[[Any], "Table | None"] = lambda _: None  # a short cut for the next file, if it is like this one


HeaderRule: TypeAlias = Callable[[list[str], Sample], bool]  # is this row, above those, a header?


@dataclass(eq=False, repr=False)
class Opening:
    """What opening the files of one input takes and leaves behind."""

    encoding: str
    is_header: HeaderRule
    head_bytes: int = HEAD_BYTES  # how much of a text file to judge it by
    previous: Table | None = None
    copies: dict[str, str] = field(default_factory=dict)
    pipes: dict[str, Pipe] = field(default_factory=dict)  # those whose start has been looked at
    folder: tempfile.TemporaryDirectory[str] | None = None

    def local(self, path: str) -> str:
        return self.copies.get(path, path)

    def source(self, path: str) -> Source:
        """Open a file of text."""
        if path in self.pipes:
            return StreamSource(self.pipes.pop(path), self.encoding, origin_of(path))
        return open_source(self.local(path), self.encoding, origin_of(path))

    def copy(self, path: str) -> None:
        """Unpack a pipe or gzip into a temporary file, which can be read in any order and more than once."""
        if path not in self.copies:
            self.folder = self.folder or tempfile.TemporaryDirectory(prefix="xbow-")
            target = os.path.join(self.folder.name, str(len(self.copies)))
            with opened(self.pipes.pop(path, path), origin_of(path)) as source, open(target, "wb") as file:
                shutil.copyfileobj(source, file)
            self.copies[path] = target


def pieces_of(chunks: Sequence[Chunk], names: Sequence[str] | None = None) -> pl.DataFrame:
    stems = pl.Series([chunk.stem for chunk in chunks], dtype=pl.String)
    own_names = stems if names is None else pl.Series(names, dtype=pl.String)
    return pl.DataFrame(
        {"file": pl.Series([chunk.file for chunk in chunks], dtype=pl.Int64), "stem": stems, "name": own_names}
    )


def piece_of(row: int, counts: Sequence[int]) -> tuple[int, int]:
    """Return the piece that a row is in, and its place there."""
    piece = int(np.cumsum(counts).searchsorted(row, side="right"))
    return piece, row - sum(counts[:piece])


def check_agreement(origin: str, head: Head, first_origin: str, first: Head) -> None:
    """Refuse an input that has other columns than the first."""
    advice = "All inputs of one run need the same columns in the same order."
    if head.n_columns != first.n_columns or head.has_added_name != first.has_added_name:
        ours, theirs = (own.n_columns - own.has_added_name for own in (head, first))
        problem = f"has {ours} columns where {first_origin} has {theirs}"
        if head.shape and head.shape[:1] == first.shape[:1]:
            advice = "They agree in their first axis, but each row must be a frame: transpose the arrays."
    elif head.headings and first.headings and head.headings != first.headings:
        own, other = first_difference(head.headings, first.headings)
        problem = f"has the column {shown(own)} where {first_origin} has {shown(other)}"
    elif ways := difference(head.notes.get("extraction"), first.notes.get("extraction")):
        problem = f"was made with {ways[0]}, and {first_origin} with {ways[1]}"
        advice = "Extract all in the same way."
    else:
        return
    raise XbowError(f"{origin} {problem}. {advice}")
