"""What a run needs from a table, and the schema that says how it is read."""

from dataclasses import dataclass, field
from enum import Enum, auto

import polars as pl

from xbow.core.layout import TEXT, Layout
from xbow.io.readers.table import Request
from xbow.schema.choice import Naming
from xbow.schema.clock import Clock


class Content(Enum):
    FRAMES = auto()
    TEXTS = auto()  # the text is wanted, and numbers are unused
    BAGS = auto()  # each row is a bag


@dataclass(eq=False)
class Needs:
    content: Content = Content.FRAMES
    needs_times: bool = False  # for windows or segments
    takes_times: bool = False  # if there are any
    takes_labels: bool = True  # there is no label sheet
    metadata: tuple[str, ...] = ()  # the headings of columns that the bags' index needs
    keeps_metadata: bool = False  # all unused columns that have one value in each bag go into that index too
    is_scored: bool = False  # a column of people is no label, and copies of a recording are looked for
    has_own_labels: bool = False  # a sheet of people alone then says who they are, and is not what is to be predicted
    has_folder_labels: bool = (
        False  # they have been asked for, so a sheet replaces them only by what is plainly a label
    )
    by_file: bool = False  # a name in two files makes two bags
    checks_names: bool = True  # it matters which rows make a bag
    sheet_headings: tuple[str, ...] = ()  # of all columns of -l
    sheet_labels: tuple[str, ...] = ()  # of those that are labels
    sheet: pl.DataFrame | None = None  # its names, times and labels


@dataclass(eq=False)
class Schema:
    """The role of each column, and what to take from the rows."""

    layout: Layout
    naming: Naming
    features: list[int] | None = None  # in the order in which a stored model takes them, if there is one
    labels: tuple[int, ...] = ()  # the label columns that are read
    metadata: dict[str, int] = field(default_factory=dict)  # for each such column of the index, the table's column
    clock: Clock | None = None  # if times are read
    frame_step: float | None = None  # frames are timed by their place within their name
    success: int | None = None  # a column whose 0 marks a row that is no frame
    energy: tuple[int, float] | None = None  # a frame is silent if this column is below this threshold
    missing: str = "refuse"
    by_file: bool = False
    has_real_unknown: bool = False  # in the first file, `unknown` would be one name among others
    watched: tuple[int, ...] = ()  # the columns that the first rows cannot settle
    watches_names: bool = False  # where each name's rows are is checked

    @property
    def has_times(self) -> bool:
        return bool(self.clock or self.frame_step)

    @property
    def numbers(self) -> list[int]:
        """The columns to read as float32: the features, then the energy if it is none of them."""
        features = self.features or self.layout.features
        return features if not self.energy or self.energy[0] in features else [*features, self.energy[0]]

    @property
    def name_columns(self) -> list[int]:
        return [part for part in self.naming if isinstance(part, int)]

    def request(self) -> Request:
        numbers = self.numbers
        texts = self.layout.columns(TEXT)
        values = {*self.name_columns, *self.labels, *self.metadata.values()}
        doubles = {column for column in (self.clock and self.clock.column, self.success) if column is not None}
        needed = {*numbers, *texts, *values, *doubles} - set(self.watched)
        values |= set(self.watched) - set(numbers)
        return Request(numbers, sorted(values), sorted(doubles - values), texts, n_needed=1 + max(needed, default=0))
