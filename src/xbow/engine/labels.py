"""Label sheets, and giving their rows to bags."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl

from xbow.core.bags import label_columns, metadata_columns
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.frames import RecordingIndex
from xbow.core.labels import UNKNOWN, LabelColumn, settled_labels
from xbow.core.names import bare_names, match_names

SLACK = 1e-4  # seconds: a time this near a window's centre is that centre
DRIFT = 3e-7  # times that were once float32 are off by up to this share
FAR = 10  # times a recording's length


@dataclass(eq=False)
class Labels:
    origin: str
    table: pl.DataFrame  # row, name; time, or start and end; the labels and the metadata
    columns: tuple[LabelColumn, ...]
    locate: Callable[[int], str]  # says where a row is, for a message
    is_optional: bool = False  # an input that matches no row stays without labels
    keeps_unlisted: bool = False  # a bag without a row has an unknown label, instead of being left out
    is_by_place: bool = False  # the rows have no names, and are in the order of the input's
    has_later_rows: bool = False  # by place, they may go on with those of later partitions
    headings: tuple[str, ...] = ()  # of all the sheet's columns
    other_names: Mapping[str, pl.Series] = field(default_factory=dict)  # those that each value of -labelName would give
    paths: Mapping[str, str] = field(default_factory=dict)  # the names of the input's files, with all their folders
    unasked: tuple[str, ...] = ()  # the columns of metadata that may differ between the rows of one bag
    all_rows: pl.DataFrame | None = None  # if `table` has only those that other partitions have left

    @property
    def has_segments(self) -> bool:
        return "start" in self.table


class NoMatch(XbowError):
    """The labels are of none of the bags."""


def for_names(labels: Labels, names: pl.Series) -> pl.DataFrame:
    """Return the rows that are about these names, with each name spelled as it is there."""
    own = names.unique(maintain_order=True)
    table = labels.table
    if table.is_empty():
        raise NoMatch(f"{labels.origin}: every row is about the training set. Add those of the others.")
    if labels.is_by_place:
        if len(table) < len(own) or (len(table) > len(own) and not labels.has_later_rows):
            raise XbowError(
                f"{labels.origin} has {len(table):,} values for {len(own):,} bags. Give one for each. Those of test "
                "bags follow those of the training bags."
            )
        return table[: len(own)].with_columns(name=own)
    spelling = _spelling(labels, own)
    if len(spelling) < len(own):
        _check_other_names(labels, own, len(spelling))
    if spelling.is_empty():
        raise _no_match(labels, own)
    return table.join(spelling, on="name", maintain_order="left").with_columns(name="own").drop("own")


def _check_other_names(labels: Labels, own: pl.Series, n_matched: int) -> None:
    """The sheet's name column was found by the input's first names. Refuse it if all names show a better one."""
    if labels.is_optional:
        return
    for title, names in labels.other_names.items():
        if names.cast(pl.Int64, strict=False).has_nulls() or not n_matched:  # any counter matches numbered recordings
            n_better = int((match_names(names, own) >= 0).sum())
            if n_better > n_matched:
                raise XbowError(
                    f"{labels.origin}: {n_matched:,} of the input's names match the column that was taken for the "
                    f"name, and {n_better:,} match another. Give {advice('-labelName', title)}."
                )


def _no_match(labels: Labels, own: pl.Series) -> NoMatch:
    listed = labels.table["name"]
    places = match_names(own, bare_names(listed).unique(maintain_order=True))
    if (places >= 0).any():
        name = own.filter(places >= 0)[0]
        other = listed.filter(bare_names(listed) == bare_names(pl.Series([name]))[0])[0]
        return NoMatch(
            f"{labels.origin} has {shown(other)} where the input has {shown(name)}, and the folders say that these "
            f"are other recordings. If they are the same, leave the folders out, as in "
            f"{advice('-labelName', '{HEADING.stem}')}."
        )
    unless_segments = (
        f", and {advice('-labelTimes', 'none')} if its times are not within those recordings" * labels.has_segments
    )
    return NoMatch(
        f"{labels.origin}: no column matches a name of the input, such as {shown(own[-1])}, and neither does the "
        f"file's own name. Its last row was read as {shown(listed[-1])}. Give {flag('-labelName')} a heading or a "
        f"template such as 'dia{{Dialogue}}_utt{{Turn}}'{unless_segments}. {flag('-trimStem')} takes endings off the "
        "files' names."
    )


def left_over(labels: Labels, names: pl.Series) -> pl.DataFrame:
    """Return the rows that these names leave to other partitions. A test bag never gets a training bag's row."""
    own = names.unique(maintain_order=True)
    if labels.is_by_place:
        return labels.table[len(own) :]
    return labels.table.join(_spelling(labels, own), on="name", how="anti", maintain_order="left")


def _spelling(labels: Labels, own: pl.Series) -> pl.DataFrame:
    """Return the names of the labels that match one of the own, each beside it."""
    listed = labels.table["name"].unique(maintain_order=True)
    places = pl.Series(match_names(listed, own, own.replace(labels.paths) if labels.paths else None))
    return pl.DataFrame({"name": listed.filter(places >= 0), "own": own.gather(places.filter(places >= 0))})


def check_unit(labels: Labels, index: RecordingIndex) -> None:
    """Refuse labels that mostly lie far beyond the ends of their recordings."""
    times = labels.table.select("name", pl.col("^time$|^start$"))
    if times.width == 1:
        return
    ends = pl.DataFrame({"own": index.names["name"], "last": index.last_times}).unique("own")
    rows = times.join(_spelling(labels, ends["own"]), on="name").join(ends, on="own")
    later = rows.filter(pl.nth(1) > 0)
    if 2 * (n_far := len(later.filter(pl.nth(1) > FAR * pl.col("last").clip(1)))) > len(later):
        raise XbowError(
            f"{labels.origin}: {n_far:,} of its {len(rows):,} times lie far beyond their recording's last frame. If "
            f"they are milliseconds, give {advice('-labelTimeUnit', 'ms')}. If the rows label whole recordings, give "
            f"{advice('-labelTimes', 'none')}."
        )


def labelled(index: pl.DataFrame, labels: Labels | None, hop: float, origin: str) -> pl.DataFrame:
    """Return the index of some bags with the labels of the sheet if there is one, and all labels settled."""
    if labels and not labels.has_segments:
        try:
            index = _attach(index, labels, hop)
        except NoMatch:
            if not labels.is_optional:
                raise
    if labels and labels.keeps_unlisted:
        index = index.with_columns(pl.col(label_columns(index)).fill_null(UNKNOWN))
    origin = labels.origin if labels and labels.columns else origin
    return index.with_columns(settled_labels(index[column], origin) for column in label_columns(index))


def _attach(index: pl.DataFrame, labels: Labels, hop: float) -> pl.DataFrame:
    """Add labels and metadata to the index of bags or, with a hop, of windows. A bag without a row gets null."""
    table = for_names(labels, index["name"])
    keys = ["name"]
    if "time" in table and hop:
        window = (pl.col("time") / hop).round()
        time = pl.col("time")
        is_centre = (time - window * hop).abs() <= pl.min_horizontal(SLACK + DRIFT * time.abs(), hop / 4)
        named = table
        keys = ["name", "window"]
        index = index.with_columns(window=window.cast(pl.Int64))
        table = table.filter(is_centre).with_columns(window=window.cast(pl.Int64, strict=False))
        table = table.join(index, on=keys, how="semi", maintain_order="left")
        _check_centres(labels, named, table, hop)
    said = label_columns(table) + metadata_columns(table)
    table = table.unique(
        [*keys, *(column for column in said if column not in labels.unasked)], keep="first", maintain_order=True
    )
    if len(twice := table.filter(pl.struct(keys).is_duplicated()).sort(*keys, "row")):
        first, second = map(labels.locate, twice["row"][:2])
        remedy = "Keep one of them."
        if not hop:
            remedy += (
                " If they are of two recordings, give each name its folder. For segments, name their times with "
                f"{flag('-labelTimes')}, and for windows give {flag('-t')}."
            )
        elif "window" not in keys:
            remedy += (
                f" To label each window, give the sheet a column of times, and name it with {flag('-labelTimes')}."
            )
        raise XbowError(f"{first} and {second}: two labels for {shown(twice['name'][0])}. {remedy}")
    said = [column for column in said if column not in labels.unasked or column not in index]
    joined = index.drop(said, strict=False).join(table.select(*keys, *said), on=keys, how="left", maintain_order="left")
    return joined.drop("window", strict=False)


def _check_centres(labels: Labels, named: pl.DataFrame, matched: pl.DataFrame, hop: float) -> None:
    if matched.is_empty():
        raise XbowError(
            f"{labels.locate(named['row'][-1])}: no time is a window's centre, such as {named['time'][-1]:g}. The "
            f"centres are 0, {hop:g}, {2 * hop:g}... Give {flag('-t')} the labels' hop, or shift the times with "
            f"{flag('-labelDelay')}."
        )
