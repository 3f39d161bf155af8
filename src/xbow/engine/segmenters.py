"""The ways to cut a name's frames into bags: not at all, into windows, or into the segments of a labels file.

The edges of all of a name's bags cut its time into stretches, numbered by how many edges lie before them. A bag is a
range of stretches, so each frame is counted once, however much the bags overlap.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.frames import Frames, RecordingIndex
from xbow.core.limits import MAX_TIME, MAX_WINDOWS, check_memory
from xbow.core.names import bare_names
from xbow.engine.labels import SLACK, Labels, for_names
from xbow.kernels.groups import distinct, spread

STRETCH_BITS = 32
STRETCH_MASK = (1 << STRETCH_BITS) - 1


@dataclass(eq=False)
class Ranges:
    """Which of one stream's frames each bag holds."""

    recordings: Ints  # the bag's name, as its row in the stream's index; -1 if the stream lacks it
    firsts: Ints  # its first stretch
    stops: Ints  # the one after its last
    is_own: Mask  # the stream would have this bag if it were alone

    def __len__(self) -> int:
        return len(self.recordings)

    def take(self, rows: Ints) -> "Ranges":
        return Ranges(self.recordings[rows], self.firsts[rows], self.stops[rows], self.is_own[rows])

    def bounds(self) -> tuple[Ints, Ints]:
        """Return each bag's first cell and the one after its last, as keys."""
        return cell_keys(self.recordings, self.firsts), cell_keys(self.recordings, self.stops)


class Cutter(ABC):
    """Cuts recordings into stretches."""

    needs_times: ClassVar[bool] = True

    @abstractmethod
    def stretches(self, block: Frames) -> Ints:
        """Return the stretch of each frame."""


class Segmenter(Cutter):
    """Says which frames make a bag."""

    why_empty: ClassVar[str]  # the likely reason for a bag without frames
    hop = 0.0  # of windows

    @abstractmethod
    def plan(self, index: RecordingIndex) -> tuple[pl.DataFrame, Ranges]:
        """Return the index of the bags of these names, and their frames."""

    def are_within(self, bags: pl.DataFrame, last_times: Floats) -> Mask:
        """Tell which of these bags there would be if their names' frames ended at these times."""
        return np.ones(len(bags), bool)

    def check(self, is_empty: Mask, n_early: int) -> None:
        """Warn or refuse, given which bags have no frames, and how many frames have a time before 0."""


class Whole(Segmenter):
    """A bag for each name."""

    needs_times = False
    why_empty = f"the input has none for them, or {advice('-missing', 'drop')} left none"

    def stretches(self, block: Frames) -> Ints:
        return np.zeros(len(block), np.int64)

    def plan(self, index: RecordingIndex) -> tuple[pl.DataFrame, Ranges]:
        zeros = np.zeros(len(index), np.int64)
        return index.names, Ranges(np.arange(len(index)), zeros, zeros + 1, zeros == 0)


def cell_keys(recordings: Ints, stretches: Ints) -> Ints:
    """Number each pair of a name and a stretch, so that the numbers sort as the pairs do."""
    return recordings.astype(np.int64) << STRETCH_BITS | stretches


INDEX_BYTES = 100  # for each window


@dataclass(eq=False)
class Windows(Segmenter):
    """Centres and edges are float32, as in openXBOW, which decides the frames on a boundary."""

    width: float
    hop: float = field()
    why_empty = "the times have gaps, start late, or are not in seconds"

    def stretches(self, block: Frames) -> Ints:
        times = block.times
        latest = float(times.max(initial=0))
        if self._is_too_late(latest):
            self._refuse(block.names["name"][int(block.recordings[times.argmax()])], latest)
        _, lows, highs = self._edges(latest)
        return lows.searchsorted(times, side="right") + highs.searchsorted(times, side="left")

    def plan(self, index: RecordingIndex) -> tuple[pl.DataFrame, Ranges]:
        if self._is_too_late(latest := float(index.last_times.max())):
            self._refuse(index.names["name"][int(index.last_times.argmax())], latest)
        counts = self._count(index.last_times)
        check_memory(INDEX_BYTES * counts.sum(), f"{index.origin}: {counts.sum():,} windows", "Use a longer hop.")
        recordings = np.repeat(np.arange(len(index)), counts)
        numbers = spread(np.zeros_like(counts), counts)
        firsts, stops = self._ranges(int(counts.max()))
        bags = index.names[recordings].with_columns(time=pl.Series(np.round(numbers * self.hop, 9)))
        return bags, Ranges(recordings, firsts[numbers], stops[numbers], recordings >= 0)

    def are_within(self, bags: pl.DataFrame, last_times: Floats) -> Mask:
        return np.rint(bags["time"].to_numpy() / self.hop) < self._count(last_times)

    def _is_too_late(self, time: float) -> bool:
        return time > MAX_TIME or (time + self.width / 2) / self.hop > MAX_WINDOWS

    def _refuse(self, name: str, time: float) -> None:
        raise XbowError(
            f"The recording {shown(name)}: time {time:,.0f} with "
            f"{advice('-t', format(self.width, 'g'), format(self.hop, 'g'))} is past the limit of {MAX_TIME:,.0f} "
            f"seconds or {MAX_WINDOWS:,} windows a name. Windows start at 0: if these are clock times, subtract each "
            "recording's start; otherwise use a longer hop."
        )

    def check(self, is_empty: Mask, n_early: int) -> None:
        if n_early:
            log.warning(f"{n_early:,} frames have a time before 0, and are in no window")

    def _count(self, last_times: Floats) -> Ints:
        """Return the number of windows of names whose frames end at these times."""
        centres, _, _ = self._edges(float(last_times.max()))
        return centres.astype(np.float64).searchsorted(last_times.astype(np.float64) + SLACK)

    def _ranges(self, n_windows: int) -> tuple[Ints, Ints]:
        """Return the first stretch of each window, and the one after its last."""
        _, lows, highs = self._edges(n_windows * self.hop + self.width / 2)
        own_edges = np.arange(1, n_windows + 1)
        firsts = own_edges + highs.searchsorted(lows[:n_windows])
        return firsts, own_edges + lows.searchsorted(highs[:n_windows], side="right")

    def _edges(self, time: float) -> tuple[Floats, Floats, Floats]:
        """Return centres, lower and upper edges, at least of the windows that open by this time."""
        n_windows = int((time + self.width / 2 + SLACK) / self.hop * (1 + 1e-6)) + 2
        centres = np.float32(self.hop) * np.arange(n_windows, dtype=np.float32)
        half = np.float32(self.width) / np.float32(2)
        return centres, np.maximum(centres - half, 0), centres + half


class Segments(Segmenter):
    """A bag for each row of a label sheet, from the frames with start <= time < end.

    Frames are cut before it is known which row is whose, so all names that could match share their edges.
    """

    why_empty = "their segments lie outside the frames' times"

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        table = labels.table if labels.all_rows is None else labels.all_rows  # so that partitions can be joined
        names = bare_names(table["name"])
        self.lookup = pl.Enum(names.unique(maintain_order=True))
        self.edges = distinct(np.concatenate([self._keys(names, table[bound]) for bound in ("start", "end")]))

    def stretches(self, block: Frames) -> Ints:
        places = self._places(bare_names(block.names["name"]))[block.recordings]
        stretches = self.edges.searchsorted(cell_keys(places, in_order(block.times)), side="right")
        return np.where(places < 0, 0, stretches)

    def plan(self, index: RecordingIndex) -> tuple[pl.DataFrame, Ranges]:
        names = index.names.select("name", *(["file"] if "file" in index.names else [])).with_row_index("owner")
        rows = for_names(self.labels, names["name"]).join(names, on="name", maintain_order="left")
        if len(left := names["name"].filter(~names["owner"].is_in(rows["owner"].implode()))):
            log.warning(
                f"leaving out {len(left):,} of {len(names):,} recordings, such as {shown(left[0])}: the labels file "
                "has no segment of them"
            )
        recordings = rows["owner"].to_numpy().astype(np.int64)
        bare = bare_names(rows["name"])
        firsts, stops = (
            self.edges.searchsorted(self._keys(bare, rows[bound]), side="right") for bound in ("start", "end")
        )
        last_times = pl.Series(index.last_times[recordings]).cast(pl.String).cast(pl.Float64)
        rows = rows.with_columns(end=rows["end"].fill_null(last_times)).drop("row", "owner")
        others = index.names.drop(rows.columns, strict=False)
        return rows.hstack(others[recordings]) if others.width else rows, Ranges(
            recordings, firsts, stops, recordings >= 0
        )

    def check(self, is_empty: Mask, n_early: int) -> None:
        if 2 * is_empty.sum() > len(is_empty):
            raise XbowError(
                f"{self.labels.origin}: {is_empty.sum():,} of {len(is_empty):,} segments hold no frame. If its rows "
                f"label whole recordings, give {advice('-labelTimes', 'none')}. If not, check {flag('-labelTimes')} "
                f"and {flag('-labelTimeUnit')}."
            )

    def _places(self, bare: pl.Series) -> Ints:
        return bare.cast(self.lookup, strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

    def _keys(self, bare: pl.Series, times: pl.Series) -> Ints:
        """A segment without an end goes on for ever."""
        return cell_keys(self._places(bare), in_order(times.fill_null(np.inf).cast(pl.Float32).to_numpy()))


def in_order(times: Floats) -> Ints:
    """Return whole numbers of 32 bits that sort as the float32 times do."""
    bits = (times + np.float32(0)).view(np.int32).astype(np.int64)  # adding 0 turns -0.0 into 0.0
    return np.where(bits < 0, ~bits, bits + (1 << 31))


def keys_of(block: Frames, segmenter: Cutter) -> Ints:
    """Return the cell of each frame of a kept block, among those of all blocks."""
    return cell_keys(block.ids[block.recordings], segmenter.stretches(block))


@dataclass(eq=False)
class Marks:
    """A number for each frame: that of the last bag that holds it, or else that of its name."""

    segmenter: Segmenter
    edges: Ints
    between_edges: Ints  # the mark of the cells before the first edge, between each two, and after the last
    of_names: Ints

    @classmethod
    def of(cls, segmenter: Segmenter, ranges: Ranges, marks: Ints, of_names: Ints) -> "Marks":
        """`marks` has a number from 0 for each bag."""
        firsts, stops = ranges.bounds()
        edges = distinct(np.concatenate([firsts, stops]))
        lows = edges.searchsorted(firsts, side="right")
        highs = edges.searchsorted(stops, side="right")
        between_edges = np.full(len(edges) + 1, -1)
        between_edges[spread(lows, highs)] = np.repeat(marks, highs - lows)
        return cls(segmenter, edges, between_edges, of_names)

    def __call__(self, block: Frames) -> Ints:
        keys = keys_of(block, self.segmenter)
        marks = self.between_edges[self.edges.searchsorted(keys, side="right")]
        return np.where(marks < 0, self.of_names[keys >> STRETCH_BITS], marks)
