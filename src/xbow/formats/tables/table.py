"""What every kind of input looks like to the rest of xbow: a head, and chunks of rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from xbow.core.errors import XbowError, first_difference, shown
from xbow.core.frames import Frames
from xbow.core.layout import Layout

BLOCK_BYTES = 8 << 20


def block_bytes(layout: Layout) -> int:
    """Text swells when it is tokenised, so its blocks are smaller. Wide ones are larger: each column has a cost."""
    return max(BLOCK_BYTES, len(layout.roles) * BLOCK_BYTES >> 11) if layout.groups else BLOCK_BYTES // 4


class Kind(Enum):
    """What a column holds, as declared or as its first rows show."""

    WHOLE = auto()
    FRACTIONS = auto()
    DURATIONS = auto()
    WORDS = auto()
    EMPTY = auto()
    NOMINAL = auto()  # ARFF: one of a declared set of words
    NOMINAL_NUMBERS = auto()


@dataclass(frozen=True)
class Head:
    kinds: tuple[Kind, ...]
    headings: tuple[str, ...] | None = None
    arff: bool = False
    array: bool = False
    added_name: bool = False  # the first column is not in the data: it stands for the array's or the table's name
    counted: bool = False  # the first column starts 0, 1, as a row counter does
    classes: tuple[int, ...] = ()  # columns of a few single words, beside one of sentences
    title: str | None = None  # an ARFF file's relation


@dataclass(frozen=True)
class Reading:
    """What to take from the rows."""

    layout: Layout  # with the times and labels that are not needed marked as ignored
    energy: tuple[int, float] | None = None
    missing: str = "refuse"
    by_file: bool = False  # a name in two files makes two bags

    @property
    def numbers(self) -> list[int]:
        """The columns to read as numbers: the features, then the energy if it is none of them."""
        features = self.layout.features
        return features if not self.energy or self.energy[0] in features else [*features, self.energy[0]]

    @property
    def others(self) -> list[int]:
        return [column for column, role in enumerate(self.layout.roles) if role in "ntc0"]


@dataclass(frozen=True)
class Chunk:
    """Whole rows of one input, which any thread or worker can load."""

    origin: str
    size: int  # in bytes
    load: Callable[[], Any]
    first: Callable[[], int]  # the number of its first line or row; only asked for an error message
    file: int = 0  # the input's place among the inputs
    name: str = ""  # for frames that have none


class Form(Protocol):
    """A way of writing rows. Chunks of equal forms are parsed together, so that small files cost little."""

    def parse(self, chunks: Sequence[Chunk], reading: Reading) -> Frames: ...


@dataclass(frozen=True)
class Table:
    origin: str
    head: Head
    form: Form
    chunks: Callable[[Layout], Iterable[Chunk]]


def check_agreement(table: Table, head: Head, origin: str) -> None:
    own, problem = table.head, ""
    if len(own.kinds) != len(head.kinds) or own.array != head.array:
        problem = f"has {len(own.kinds) - own.array} columns where {origin} has {len(head.kinds) - head.array}"
    elif own.headings and head.headings and own.headings != head.headings:
        ours, theirs = first_difference(own.headings, head.headings)
        problem = f"has the column {shown(ours)} where {origin} has {shown(theirs)}"
    elif not own.headings and not {Kind.WHOLE, Kind.FRACTIONS} & set(own.kinds) and Kind.FRACTIONS in head.kinds:
        problem = f"has no numbers where {origin} has, so it may be a header without rows"
    if problem:
        raise XbowError(f"{table.origin} {problem}. All inputs of one run need the same columns in the same order.")
