"""Reading recordings, and the sound of videos.

libsndfile reads the plain formats, such as WAV. In compressed ones it would stop at the length that it finds in the
header or guesses, so FFmpeg reads those. FFmpeg cannot read all: it makes noise of a big-endian WAV, and of some ADPCM.
"""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, import_extra
from xbow.core.limits import check_memory
from xbow.extract import containers
from xbow.extract.interface import Header

SHORTEST = 0.06  # seconds: the longest window of any descriptor
NO_LENGTH = 0x7F000000  # a program that writes to a pipe puts a length above this into the header
PADDING_BYTES = 1 << 13  # a file may have this much after its end
BLOCK_SAMPLES = 1 << 16
SHORTEST_GAP = 0.1  # seconds; a smaller step in the time stamps is their rounding or jitter

# How the plain formats start: WAV unless it holds MP3, RF64, Wave64, AIFF, AU, NIST and CAF.
_PLAIN = re.compile(rb"RIF[FX]....WAVE(?!fmt ....U\0)|RF64|riff|FORM|\.snd|dns\.|NIST|caff", re.DOTALL)
_STATED_LENGTH = re.compile(r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_READ_LENGTH = re.compile(r"^data : (?:\d+ \(should be )?(\d+)", re.MULTILINE)


class Sound(NamedTuple):
    samples: Floats  # (n_samples, n_channels), float32
    rate: int


def read_header(path: str, rate: int, bandwidth: int | None) -> Header:
    """Check what can be checked without decoding. The bandwidth is what is left at this rate, and at most the given."""
    if _is_plain(path):
        with _opened(path) as sound:
            _check_whole(sound, path)
            own_rate = sound.samplerate
            span = containers.Span(0.0, sound.frames / own_rate)
    else:
        with containers.opened(path, "sound") as (container, stream):
            span = containers.span(container, stream)
            own_rate = _recorded_rate(stream.codec_context)
    _check_length(span.end - span.start)
    return Header(*span, bandwidth=min(own_rate // 2, rate // 2, bandwidth or rate))


def blocks(path: str) -> Iterator[Sound]:
    """Yield all of the sound, a few seconds at a time."""
    n_samples = 0
    rate = 1
    for block in _plain_blocks(path) if _is_plain(path) else _decoded_blocks(path):
        if not np.isfinite(block.samples).all():
            raise XbowError("some of its samples are no finite numbers. Export it again")
        n_samples += len(block.samples)
        rate = block.rate
        yield block
    _check_length(n_samples / rate)


def read_sound(path: str) -> Sound:
    parts = list(blocks(path))
    return Sound(np.concatenate([part.samples for part in parts]), parts[0].rate)


def mono(sound: Sound, rate: int, bandwidth: int | None) -> Floats:
    """Return the mean of the channels at this rate, within full scale, and with nothing above the bandwidth."""
    peak = max(sound.samples.max(), -sound.samples.min())
    signal = (sound.samples / peak if peak > 1 else sound.samples).mean(axis=1)  # floats may exceed full scale
    if bandwidth and bandwidth < min(sound.rate, rate) // 2:
        return _resampled(_resampled(signal, sound.rate, 2 * bandwidth), 2 * bandwidth, rate)
    return _resampled(signal, sound.rate, rate)


def _resampled(signal: Floats, own_rate: int, rate: int) -> Floats:
    if own_rate == rate:
        return signal
    from scipy.signal import resample_poly

    return resample_poly(signal, rate, own_rate).clip(-1, 1)


def _check_length(seconds: float) -> None:
    if seconds < SHORTEST:
        raise XbowError(f"it lasts {seconds:.3f} s, and a frame needs {SHORTEST} s. Remove it")


def _is_plain(path: str) -> bool:
    with open(path, "rb") as file:
        return bool(_PLAIN.match(file.read(22)))


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    soundfile = import_extra("soundfile", "audio")
    try:
        with open(path, "rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        raise XbowError(f"no readable recording ({error.error_string.rstrip('.')}). Save it as WAV") from error


def _check_whole(sound: Any, path: str) -> None:
    """libsndfile reads what there is of a file that is cut short, and says so in its log alone."""
    lengths = _STATED_LENGTH.search(sound.extra_info)
    is_short = lengths is not None and int(lengths[2]) + 1 < int(lengths[1]) < NO_LENGTH
    if sound.format == "NIST":
        with open(path, "rb") as file:
            stated = re.search(rb"sample_count -i (\d+)", file.read(1024))
        is_short = stated is not None and sound.frames < int(stated[1])
    if is_short:
        raise containers.cut_short()
    if sound.format in ("WAV", "WAVEX") and _goes_on(sound, path):
        raise XbowError("it holds more than its header says. Mend it with `sox --ignore-length`")


def _goes_on(sound: Any, path: str) -> bool:
    """A recorder that is stopped by force leaves an old length in the header, and libsndfile would end there."""
    n_read = _READ_LENGTH.search(sound.extra_info)
    with open(path, "rb") as file:
        start = file.read(8)
        end = file.seek(8 + int.from_bytes(start[4:], "big" if start.startswith(b"RIFX") else "little"))
        has_tag = file.read(8).lstrip(b"\0").startswith((b"ID3", b"APETAG"))
    return n_read is not None and not has_tag and os.path.getsize(path) - max(end, int(n_read[1])) > PADDING_BYTES


def _plain_blocks(path: str) -> Iterator[Sound]:
    with _opened(path) as sound:
        while len(samples := sound.read(BLOCK_SAMPLES, dtype="float32", always_2d=True)):
            yield Sound(samples, sound.samplerate)


def _recorded_rate(codec: Any) -> int:
    """Opus is always decoded at 48 kHz, but its header has the rate that it was made from."""
    is_opus = (codec.extradata or b"").startswith(b"OpusHead")
    return (is_opus and int.from_bytes(codec.extradata[12:16], "little")) or codec.sample_rate


def _decoded_blocks(path: str) -> Iterator[Sound]:
    """A gap in the time stamps, such as a dropout of a call, becomes silence, so that the rest keeps its times."""
    to_floats = import_extra("av", "audio").AudioResampler(format="flt")
    shapes = set()
    with containers.opened(path, "sound") as (container, stream):
        has_clock = containers.format_of(container) != "ogg"  # there, each link of a chain has its own
        position = math.inf  # where the last frame ended
        for frame in _decoded_frames(container, stream):
            n_channels = frame.layout.nb_channels
            rate = frame.sample_rate
            shapes.add((n_channels, rate))
            if len(shapes) > 1:
                raise XbowError("its sampling rate or its channels change on the way. Save it as WAV")
            if has_clock and frame.time is not None:
                if (gap := frame.time - position) > SHORTEST_GAP:
                    check_memory(4 * gap * rate * n_channels, f"a gap of {gap:,.0f} s in it", "Save it as WAV")
                    yield Sound(np.zeros((round(gap * rate), n_channels), np.float32), rate)
                if abs(gap) > SHORTEST_GAP:
                    position = frame.time
            position += frame.samples / rate
            for floats in to_floats.resample(frame):
                yield Sound(floats.to_ndarray().reshape(-1, n_channels), rate)


def _decoded_frames(container: Any, stream: Any) -> Iterator[Any]:
    av = import_extra("av", "audio")
    if stream.codec_context.name == "flac":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    for packet in container.demux(stream):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if containers.format_of(container) != "mp3":  # there, tags may stand between the frames
                raise
