"""The plan of the bags: which there are, what is known of each, and which frames of each stream it holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints, Mask
from xbow.core.bags import key_columns, label_columns, metadata_columns
from xbow.core.errors import XbowError, advice, counted, flag, shown
from xbow.core.frames import RecordingIndex
from xbow.core.labels import UNKNOWN
from xbow.core.names import match_names
from xbow.engine.labels import Labels, check_unit, labelled
from xbow.engine.segmenters import Ranges, Segmenter, Segments, Whole, Windows
from xbow.kernels.groups import factorise


class Plan(NamedTuple):
    bags: pl.DataFrame  # their index
    ranges: dict[str, Ranges]  # for each stream
    is_listed: Mask


def segmenter_for(window: tuple[float, float] | None, labels: Labels | None) -> Segmenter:
    if labels and labels.has_segments:
        if window:
            raise XbowError(
                f"{labels.origin} has segments, and {flag('-t')} makes windows. Each cuts the recordings: leave one "
                "out."
            )
        return Segments(labels)
    return Windows(*window) if window else Whole()


def plan_bags(
    streams: Mapping[str, RecordingIndex], segmenter: Segmenter, labels: Labels | None, missing: Mapping[str, str]
) -> Plan:
    """`missing` says for each stream what becomes of a recording that it lacks."""
    for own_index in streams.values():
        _check_metadata(own_index)
    joint, places = _joint_index(streams)
    _check_shared(joint.names["name"], places)
    for stream, own in places.items():
        _report_lacking(stream, joint.names["name"].filter(own < 0), missing[stream])
    if labels and segmenter.needs_times:
        check_unit(labels, joint)
    index, ranges = segmenter.plan(joint)
    index = labelled(index, labels, segmenter.hop, joint.origin)

    is_listed = _are_listed(index, labels)
    by_stream = {}
    for stream, own_index in streams.items():
        recordings = places[stream][ranges.recordings]
        is_own = (
            recordings >= 0
            if len(streams) == 1
            else (recordings >= 0) & segmenter.are_within(index, own_index.last_times[recordings])
        )
        by_stream[stream] = replace(ranges, recordings=recordings, is_own=is_own)
        if missing[stream] == "drop":
            is_listed = is_listed & (recordings >= 0)
    if not is_listed.any():
        raise XbowError("No recording is in all streams and has a label. Spell the names alike.")
    return Plan(index, by_stream, is_listed)


def _check_metadata(own_index: RecordingIndex) -> None:
    """Refuse a name whose frames disagree in a label or its metadata."""
    names = own_index.names
    keys = key_columns(own_index.names)
    if names.width == len(keys) or len(factorise(names.select(keys))[0]) == len(names):
        return
    name = names.filter(pl.struct(keys).is_duplicated())["name"][0]
    own = names.filter(name=name)
    column = next(column for column in label_columns(own) + metadata_columns(own) if own[column].n_unique() > 1)
    first, second = own[column].unique(maintain_order=True)[:2]
    what = "labels" if column in label_columns(own) else f"values of {column.removeprefix('meta:')}"
    raise XbowError(
        f"{own_index.origin}: the frames of {shown(name)} have two {what}, {shown(first)} and {shown(second)}. Say "
        f"with {flag('-name')} which columns tell the bags apart, give {advice('-name', '{row}')} for a bag of each "
        f"row, or drop the column with {flag('-ignore')}. Labels that change from window to window come from "
        f"{flag('-l')}, which may be this very file."
    )


def _joint_index(streams: Mapping[str, RecordingIndex]) -> tuple[RecordingIndex, dict[str, Ints]]:
    """Return the names of all streams, and each stream's place for each. A recording lasts as long as its longest."""
    first = next(iter(streams.values()))
    if len(streams) == 1:
        return first, dict.fromkeys(streams, np.arange(len(first)))
    names, places = align_names({stream: own_index.names["name"] for stream, own_index in streams.items()})
    indexes = {}
    last_times = np.zeros(len(names), np.float32)
    for stream, own_index in streams.items():
        rows = pl.Series(places[stream]).replace(-1, None)
        indexes[f"The stream {stream}"] = own_index.names.select(pl.all().gather(rows))
        last_times = np.maximum(last_times, np.where(places[stream] < 0, 0, own_index.last_times[places[stream]]))
    return RecordingIndex(
        first.origin, pl.DataFrame([names, *merged_metadata(names, indexes)]), np.zeros_like(last_times), last_times
    ), places


def _check_shared(names: pl.Series, places: Mapping[str, Ints]) -> None:
    """-missing is for a few recordings. A stream that has none of the others' spells them in another way."""
    n_streams = sum(own >= 0 for own in places.values())
    for stream, own in places.items():
        if len(places) > 1 and not ((own >= 0) & (n_streams > 1)).any():
            raise XbowError(
                f"The stream {stream} has names such as {shown(names.filter(own >= 0)[0])}, and none of the other "
                f"streams'. Spell them alike, or shorten the files' names with {flag('-trimStem')}."
            )


def _report_lacking(stream: str, names: pl.Series, action: str) -> None:
    if names.is_empty():
        return
    if action == "refuse":
        remedy = (
            f"Give this stream {advice('-missing', 'drop')} to leave those out, or {advice('-missing', 'zero')} for "
            "empty bags."
        )
        raise lacking_error(f"The stream {stream}", names, remedy)
    outcome = "are left out" if action == "drop" else "have empty bags there"
    log.warning(
        f"the stream {stream} lacks {counted(len(names), 'recording')}, such as {shown(names[0])}; those {outcome}"
    )


def _are_listed(index: pl.DataFrame, labels: Labels | None) -> Mask:
    columns = label_columns(index)
    is_listed = index[columns[0]].is_not_null().to_numpy() if labels and columns else np.ones(len(index), bool)
    if n_left := len(index) - int(is_listed.sum()):
        log.warning(f"leaving out {n_left:,} of {len(index):,} bags: the labels file does not list them")
    return is_listed


def align_names(sources: Mapping[str, pl.Series]) -> tuple[pl.Series, dict[str, Ints]]:
    """Return all names in order of first appearance, and for each source its place for each of them, or -1.

    Each source is a list of distinct names. They match as those of labels do, and keep their first spelling.
    """
    names = pl.Series("name", [], pl.String)
    found = {}
    for title, own in sources.items():
        places = match_names(names, own)
        new = np.flatnonzero(~np.isin(np.arange(len(own)), places))
        names = pl.concat([names, own.gather(new).alias("name")])
        found[title] = np.concatenate([places, new])
    return names, {
        title: np.pad(places, (0, len(names) - len(places)), constant_values=-1) for title, places in found.items()
    }


def lacking_error(title: str, names: pl.Series, remedy: str) -> XbowError:
    more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return XbowError(f"{title} lacks {shown(names[0])}{more}, which another has. {remedy}")


def merged_metadata(names: pl.Series, indexes: Mapping[str, pl.DataFrame]) -> Sequence[pl.Series]:
    """Take labels and metadata from whichever source has them, and refuse sources whose labels differ.

    The indexes have a row for each name, with nulls where they lack it.
    """
    merged: dict[str, pl.Series] = {}
    for title, index in indexes.items():
        for column in label_columns(index) + metadata_columns(index):
            own = index[column].replace(UNKNOWN, None)
            earlier = merged.get(column, own)
            if column in label_columns(index) and len(wrong := (earlier != own).arg_true()):
                row = wrong[0]
                raise XbowError(
                    f"{title}: {shown(names[row] or row + 1)} has the label {shown(own[row])} here, and "
                    f"{shown(earlier[row])} before. Mend one of them, or give the labels with {flag('-l')}."
                )
            merged[column] = earlier.fill_null(own)
    return [cells.fill_null(UNKNOWN) for cells in merged.values()]
