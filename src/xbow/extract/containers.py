"""Compressed sound and video, which FFmpeg reads: opening a file, and finding where its sound or its pictures end."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from xbow.core.errors import XbowError, import_extra

Track = Literal["sound", "pictures"]

SLACK = 0.25  # seconds that a stated length may be too long, by an encoder's delay and padding
MP3_FRAME_BYTES = 1441  # at most

_MP3_FRAME_COUNT = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f]|VBRI.{10})(.{4})", re.DOTALL)


class Span(NamedTuple):
    """When a track plays, in seconds from the start of its file."""

    start: float
    end: float


@dataclass
class _Tally:
    """Of one stream's packets. Times are in its own ticks."""

    n_packets: int = 0
    first_byte: int = 0
    length: int = 0
    end: int = 0

    def add(self, packet: Any) -> None:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            return
        if not self.n_packets:
            self.first_byte = packet.pos or 0
        duration = packet.duration or 0
        self.n_packets += 1
        self.length += duration
        self.end = max(self.end, stamp + duration)


@contextmanager
def opened(path: str, track: Track) -> Iterator[tuple[Any, Any]]:
    """Yield the container, and its first stream of this kind. Cover art is no video."""
    av = import_extra("av", "audio" if track == "sound" else "image")
    try:
        with av.open(Path(path), container_options={"protocol_whitelist": "file"}) as container:
            cover = av.stream.Disposition.attached_pic
            streams = container.streams.audio if track == "sound" else container.streams.video
            streams = [stream for stream in streams if stream.codec_context and not stream.disposition & cover]
            if not streams:
                raise XbowError(f"it has no {track} that can be read. Remove it")
            yield container, streams[0]
    except av.EOFError as error:
        raise cut_short() from error
    except av.FFmpegError as error:
        if track == "sound":
            raise XbowError(f"no readable recording ({error.strerror}). Save it as WAV") from error
        raise XbowError(f"no readable video ({error.strerror}). Save it as MP4") from error


def origin(container: Any) -> float:
    """Return the time stamp at which the first track starts. A transport stream's clock may stand anywhere then."""
    return (container.start_time or 0) / 1e6


def span(container: Any, stream: Any) -> Span:
    """Walk the packets without decoding them, since a header may give no length or a wrong one."""
    tallies: dict[int, _Tally] = defaultdict(_Tally)
    for packet in container.demux():
        if packet.is_corrupt:
            raise cut_short()
        tallies[packet.stream_index].add(packet)
    own = tallies[stream.index]
    if _is_short(container, stream, tallies):
        raise cut_short()
    start = max(0.0, round(_seconds(stream.start_time, stream) - origin(container), 3))
    if format_of(container) == "ogg":  # the time stamps begin anew with each link of a chain
        return Span(start, start + _seconds(own.length, stream))
    return Span(start, max(_seconds(own.end, stream) - origin(container), start))


def format_of(container: Any) -> str:
    return container.format.name.partition(",")[0]


def cut_short() -> XbowError:
    return XbowError("it is cut short: it holds less than it says. Copy or export it again")


def _seconds(ticks: int | None, stream: Any) -> float:
    return (ticks or 0) * float(stream.time_base or 0)


def _is_short(container: Any, stream: Any, tallies: dict[int, _Tally]) -> bool:
    """FFmpeg reads what there is of a file. Where a format states no length, it estimates one, which proves nothing."""
    own = tallies[stream.index]
    match format_of(container):
        case "mp3":
            return own.n_packets < _stated_mp3_frames(container.name, own.first_byte) - 1
        case "flac":
            return own.length < (stream.duration or 0)
        case "ogg":
            return _seconds((stream.duration or 0) - own.length, stream) > SLACK or not _has_last_page(container.name)
        case "mov":
            return _seconds((stream.duration or 0) - own.end, stream) > SLACK
        case "avi":
            return _seconds(stream.frames - own.end, stream) > SLACK
        case "matroska" | "flv" | "asf":
            end = max(_seconds(tallies[other.index].end, other) for other in container.streams)
            return (container.duration or 0) / 1e6 - end > SLACK
    return False


def _stated_mp3_frames(path: str, first_byte: int) -> int:
    """An encoder that can go back writes the count into a silent frame before the sound. Some count that frame too."""
    with open(path, "rb") as file:
        start = file.seek(max(first_byte - MP3_FRAME_BYTES, 0))
        stated = _MP3_FRAME_COUNT.search(file.read(first_byte - start))
    return int.from_bytes(stated[1]) if stated else 0


def _has_last_page(path: str) -> bool:
    """An Ogg stream ends in a whole page that is flagged as its last."""
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, 2) - (1 << 16), 0))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) > 26 and bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
