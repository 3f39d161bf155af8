"""What a run needs from a table, and the decision on how to read it."""

from dataclasses import field
from enum import Enum, auto

from xbow.columns.choice import Naming
from xbow.core.layout import LABEL, TEXT, TIME, Layout
from xbow.core.model import Energy, Model
from xbow.core.record import compared_record, record
from xbow.formats.readers.table import Head, Request


class Content(Enum):
    FRAMES = auto()
    TEXTS = auto()  # the text is wanted, and numbers are unused
    BAGS = auto()  # each row is a bag


@record
class Needs:
    content: Content = Content.FRAMES
    needs_times: bool = False  # for windows or segments
    takes_times: bool = False  # if there are any
    takes_labels: bool = True  # there is no labels file
    facts: tuple[str, ...] = ()  # the headings of columns that the bags' index needs
    listed_labels: tuple[str, ...] = ()  # the headings of the labels of -l, which are never features or text
    takes_group: bool = False  # a column of speakers, if there is one
    by_file: bool = False  # a name in two files makes two bags
    checks_names: bool = True  # one name in two files is refused


@compared_record
class Reading:
    """What to take from the rows."""

    layout: Layout  # with the times and labels that are not needed marked as ignored
    naming: Naming
    facts: dict[str, int] = field(default_factory=dict)  # for each such column of the index, the table's column
    units_a_second: int = 1
    frame_step: float | None = None  # frames are timed by their place within their name
    success: int | None = None  # a column whose 0 marks a row that is no frame
    energy: Energy | None = None
    missing: str = "refuse"
    by_file: bool = False
    has_real_unknown: frozenset[int] = frozenset()  # the files in which `unknown` is one name among others
    # What the decision is checked by. It is the same decision, whatever these are.
    watched: dict[int, bool] = field(default_factory=dict, compare=False)  # columns, each with: is it numeric?
    watches_bags: bool = field(default=True, compare=False)
    watches_files: bool = field(default=False, compare=False)  # for one name in two of them

    @property
    def numbers(self) -> list[int]:
        """The columns to read as float32: the features, then the energy if it is none of them."""
        features = self.layout.features
        return features if not self.energy or self.energy.column in features else [*features, self.energy.column]

    @property
    def name_columns(self) -> list[int]:
        return [part for part in self.naming if isinstance(part, int)]

    def request(self) -> Request:
        layout, numbers = self.layout, self.numbers
        values = {*self.name_columns, *layout.columns(LABEL), *self.facts.values()}
        values |= {column for column, is_numeric in self.watched.items() if not is_numeric} - set(numbers)
        doubles = {*layout.columns(TIME), *self.watched} - set(numbers) - set(layout.columns(TEXT))
        doubles |= set(layout.columns(TIME)) | ({self.success} if self.success is not None else set())
        return Request(numbers, sorted(values), sorted(doubles - values), layout.columns(TEXT))


@record
class Verdict:
    model: Model  # with the table's layout
    reading: Reading
    head: Head  # of the first table
    label_names: tuple[str, ...] = ()
    has_times: bool = False
    warnings: tuple[str, ...] = ()
