"""Reading recordings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, import_extra

SHORTEST = 0.06  # seconds: the longest window of any descriptor
NO_LENGTH = 0x7F000000  # a program that writes to a pipe puts a length above this into the header

_STATED_LENGTH = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)


def duration(path: str) -> float:
    with _opened(path) as sound:
        return sound.frames / sound.samplerate


def read_sound(path: str, rate: int, start: int = 0, stop: int | None = None) -> Floats:
    """Return the mean of the channels at this rate, from second `start` to second `stop`, within full scale."""
    with _opened(path) as sound:
        own_rate, n_samples = sound.samplerate, sound.frames
        _check_whole(sound, path)
        if n_samples < SHORTEST * own_rate:
            raise XbowError(f"it lasts {n_samples / own_rate:.3f} s, and a frame needs {SHORTEST} s. Remove it")
        n_wanted = min(n_samples, n_samples if stop is None else stop * own_rate) - start * own_rate
        if start:
            sound.seek(start * own_rate)
        channels = sound.read(n_wanted, dtype="float32", always_2d=True)
    # An MP3 file without a header of its length has an estimate.
    if len(channels) < (0.99 if path.lower().endswith(".mp3") else 1) * n_wanted:
        raise _cut_short()
    if not np.isfinite(peak := max(channels.max(), -channels.min())):
        raise XbowError("some of its samples are no finite numbers. Export it again")
    channels /= max(peak, 1)  # files of floats may exceed full scale
    signal = channels.mean(axis=1)
    if own_rate == rate:
        return signal
    from scipy.signal import resample_poly

    return resample_poly(signal, rate, own_rate).clip(-1, 1)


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
    if is_short or (sound.format == "OGG" and not _has_last_page(path)):
        raise _cut_short()


def _has_last_page(path: str) -> bool:
    """An Ogg stream ends in a whole page that is flagged as its last. The log may be full before it says so."""
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, 2) - (1 << 16), 0))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) > 26 and bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def _cut_short() -> XbowError:
    return XbowError("it is cut short: it holds less sound than it says. Copy or export it again")
