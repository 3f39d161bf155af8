"""The plan of the bags: which there are, what is known of each, and which frames of each stream it holds."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints, Mask
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Roster
from xbow.core.index import key_columns, label_columns, metadata_columns
from xbow.core.labels import UNKNOWN, settled_labels
from xbow.core.record import record
from xbow.encode.align import align_names, lacking_error, merged_remarks
from xbow.encode.labels import Labels, NoMatch, attach_labels, check_unit
from xbow.encode.segments import Segments
from xbow.encode.spans import Ranges, Spans, Whole
from xbow.encode.windows import Windows
from xbow.kernels.groups import factorise


@record
class Plan:
    index: pl.DataFrame
    ranges: dict[str, Ranges]  # for each stream
    is_written: Mask  # the others only take part in learning the weighting
    label_names: tuple[str, ...] = ()

    def take(self, rows: Ints) -> "Plan":
        ranges = {name: own.take(rows) for name, own in self.ranges.items()}
        return Plan(self.index[rows], ranges, self.is_written[rows], self.label_names)


def spans_for(window: tuple[float, float] | None, labels: Labels | None) -> Spans:
    if labels and labels.has_segments:
        if window:
            raise XbowError(
                f"{labels.origin} has segments, and -t makes windows. Each cuts the recordings: leave one out."
            )
        return Segments(labels)
    return Windows(*window) if window else Whole()


def plan_bags(rosters: Mapping[str, Roster], spans: Spans, labels: Labels | None, missing: Mapping[str, str]) -> Plan:
    """`missing` says for each stream what becomes of a recording that it lacks."""
    for roster in rosters.values():
        _check_remarks(roster)
    joint, places = _joint_roster(rosters)
    _check_shared(joint.names["name"], places)
    for stream, own in places.items():
        _report_lacking(stream, joint.names["name"].filter(own < 0), missing[stream])
    if labels and spans.needs_times:
        check_unit(labels, joint)
    index, ranges = spans.plan(joint)
    if labels and not labels.has_segments:
        try:
            index = attach_labels(index, labels, spans.hop if isinstance(spans, Windows) else None)
        except NoMatch:
            if not labels.is_optional:
                raise
    if labels and labels.keeps_unlisted:
        index = index.with_columns(pl.col(label_columns(index)).fill_null(UNKNOWN))
    index = index.with_columns(
        settled_labels(index[column], labels.origin if labels else joint.origin) for column in label_columns(index)
    )

    is_written, by_stream = _are_listed(index, labels), {}
    for stream, roster in rosters.items():
        owners = places[stream][ranges.owners]
        is_own = (
            owners >= 0 if len(rosters) == 1 else (owners >= 0) & spans.are_within(index, roster.last_times[owners])
        )
        by_stream[stream] = replace(ranges, owners=owners, is_own=is_own)
        if missing[stream] == "drop":
            is_written = is_written & (owners >= 0)
    if not is_written.any():
        raise XbowError("No recording is in all streams and has a label. Spell the names alike.")
    return Plan(index, by_stream, is_written)


def _check_remarks(roster: Roster) -> None:
    """Refuse a name whose frames disagree in a label or a fact."""
    names, keys = roster.names, key_columns(roster.names)
    if names.width == len(keys) or len(factorise(names.select(keys))[0]) == len(names):
        return
    name = names.filter(pl.struct(keys).is_duplicated())["name"][0]
    own = names.filter(name=name)
    column = next(column for column in label_columns(own) + metadata_columns(own) if own[column].n_unique() > 1)
    first, second = own[column].unique(maintain_order=True)[:2]
    what = "labels" if column in label_columns(own) else f"values of {column.removeprefix('meta:')}"
    raise XbowError(
        f"{roster.origin}: the frames of {shown(name)} have two {what}, {shown(first)} and {shown(second)}. Say with "
        "-name which columns tell the bags apart, give `-name '{row}'` for a bag of each row, or drop the column with "
        "-ignore. Labels that change from window to window come from -l, which may be this very file."
    )


def _joint_roster(rosters: Mapping[str, Roster]) -> tuple[Roster, dict[str, Ints]]:
    """Return the names of all streams, and each stream's place for each. A recording lasts as long as its longest."""
    first = next(iter(rosters.values()))
    if len(rosters) == 1:
        return first, dict.fromkeys(rosters, np.arange(len(first)))
    names, places = align_names({stream: roster.names["name"] for stream, roster in rosters.items()})
    indexes, last_times = {}, np.zeros(len(names), np.float32)
    for stream, roster in rosters.items():
        rows = pl.Series(places[stream]).replace(-1, None)
        indexes[f"The stream {stream}"] = roster.names.select(pl.all().gather(rows))
        last_times = np.maximum(last_times, np.where(places[stream] < 0, 0, roster.last_times[places[stream]]))
    return Roster(first.origin, pl.DataFrame([names, *merged_remarks(names, indexes)]), last_times), places


def _check_shared(names: pl.Series, places: Mapping[str, Ints]) -> None:
    """-missing is for a few recordings. A stream that has none of the others' spells them in another way."""
    n_streams = sum(own >= 0 for own in places.values())
    for stream, own in places.items():
        if len(places) > 1 and not ((own >= 0) & (n_streams > 1)).any():
            raise XbowError(
                f"The stream {stream} has names such as {shown(names.filter(own >= 0)[0])}, and none of the other "
                "streams'. Spell them alike, or shorten the files' names with -trimStem."
            )


def _report_lacking(stream: str, names: pl.Series, action: str) -> None:
    if names.is_empty():
        return
    if action == "refuse":
        remedy = "Give this stream `-missing drop` to leave those out, or `-missing zero` for empty bags."
        raise lacking_error(f"The stream {stream}", names, remedy)
    outcome = "are left out" if action == "drop" else "have empty bags there"
    log.warning(f"the stream {stream} lacks {len(names):,} recordings, such as {shown(names[0])}, which {outcome}")


def _are_listed(index: pl.DataFrame, labels: Labels | None) -> Mask:
    columns = label_columns(index)
    is_listed = index[columns[0]].is_not_null().to_numpy() if labels and columns else np.ones(len(index), bool)
    if n_left := len(index) - int(is_listed.sum()):
        log.warning(f"leaving out {n_left:,} of {len(index):,} bags: the labels file does not list them")
    return is_listed
