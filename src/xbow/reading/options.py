"""The options on reading a run's inputs: each stream's own, and those that all streams share."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from xbow.core.errors import XbowError, flag, shown
from xbow.core.options import names_of, option, overridden, with_options
from xbow.core.settings import SINGLE, Headings, Settings, ThreadOptions
from xbow.extract.options import ExtractOptions


@with_options
class StreamOptions(ExtractOptions, Settings):
    """All that shapes one stream's bags."""


# The options that give data. With streams, each has its own.
DATA = ("inputs", "devel", "test", "partitions")
_OF_A_STREAM = {*DATA, *names_of(StreamOptions)} - {"window"}


@with_options
class InputOptions(ThreadOptions, StreamOptions):
    # fmt: off
    inputs: Any = option(
        None, "-i", "Files", "The frames: CSV or ARFF (also as .gz), Parquet, .npy or .npz. With -features, "
        "recordings, images or texts. Takes files, folders and quoted patterns; - is standard input.", "PATH", object,
        many=True)
    labels: Any = option(
        None, "-l", "Files", "Labels of names, of windows or of segments: files, folders and quoted patterns. They "
        "replace the input's, and bags without one are not written. In Python, also a table, a mapping from names, or "
        "a list.", "PATH", object, many=True)
    label_name: str | None = option(
        None, "-labelName", "Input", "The column of -l that has the names, or a template such as 'dia{Dialogue}_"
        "utt{Turn}'. Without it, the column whose values match the input's names, or else the file's own name.",
        "HEADING")
    label_times: Headings | None = option(
        None, "-labelTimes", "Input", "The columns of -l that have each segment's start and end, or a window's time. "
        "none leaves its times unused.", "HEADINGS", object)
    label_delay: float = option(
        0.0, "-labelDelay", "Input", "Give each label to the window that is S seconds before its time.", "S", float)
    label_time_unit: Literal["s", "ms"] | None = option(
        None, "-labelTimeUnit", "Input", "The unit of the times in -l, if it is not that of the frames: s or ms.",
        "UNIT", choices=("s", "ms"))
    streams: Mapping[str, Mapping[str, Any]] | None = option(
        None, "-stream", "Files", "Start the options of one of several inputs, whose bags are joined by name and "
        "time. Options before the first stream are shared, or are defaults. In Python, a mapping from each stream's "
        "name to its own options.", "NAME", object)
    scheduler: str | None = option(
        None, "-scheduler", "Running", "Read, extract and encode on a Dask cluster: its address, as in "
        "tcp://host:8786, or local to start one.", "ADDRESS")
    # fmt: on

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """An option of the whole run counts wherever it stands, such as an output after the last stream."""
        if not given.get("streams"):
            return super().of(given)
        streams = _checked_streams(given["streams"])
        has_labels_file = any(own.get("labels") is not None for own in (given, *streams.values()))
        own_names = _OF_A_STREAM - {"label"} if has_labels_file else _OF_A_STREAM
        shared = dict(given)
        hoisted = set()
        for own in streams.values():
            for name in [name for name in own if name not in own_names]:
                value = own.pop(name)
                if name in hoisted and repr(value) != repr(shared[name]):
                    raise XbowError(f"{cls.flag(name)} is for all streams, but two give it. Give it once.")
                shared[name] = value
                hoisted.add(name)
        return super().of(shared | {"streams": streams})

    def by_stream(self) -> dict[str, Self]:
        """Return each stream's options, with its own data."""
        shared = {name: getattr(self, name) for name in self.given - {"streams"}}
        own_options = _checked_streams(self.streams or {})
        if isinstance(self.inputs, Mapping):
            own_options = _checked_streams({stream: {} for stream in self.inputs} | own_options)
        if not own_options:
            return {SINGLE: self}
        streams = {}
        for stream, own in own_options.items():
            data = {name: _of_stream(shared[name], stream) for name in DATA if name in shared}
            streams[stream] = self.of(overridden(self, shared | data, own))
        return streams


def _checked_streams(streams: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(streams, Mapping) or not all(isinstance(own, Mapping) for own in streams.values()):
        raise XbowError(f"{flag('-stream')} takes a mapping from each stream's name to a mapping of its options.")
    for stream in streams:
        if not isinstance(stream, str) or not stream.strip() or "/" in stream:
            raise XbowError(f"A stream's name is a text without /, such as audio; found {shown(stream)}.")
    return {stream: dict(own) for stream, own in streams.items()}


def _of_stream(data: Any, stream: str) -> Any:
    """Pick a stream's data from a mapping, or from each of a list of them. Other data is for all streams."""
    if isinstance(data, Mapping):
        return data.get(stream)
    is_list_of_mappings = isinstance(data, list | tuple) and data and all(isinstance(item, Mapping) for item in data)
    return [item.get(stream) for item in data] if is_list_of_mappings else data
