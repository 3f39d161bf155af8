"""The sound around some frames, joined into one short recording."""

from collections.abc import Iterator, Mapping
from typing import IO

import numpy as np
import polars as pl

from xbow.core.arrays import Floats
from xbow.core.errors import import_extra
from xbow.extract import sound

RATE = 16000
LENGTH = int(0.4 * RATE)  # of an excerpt: about a syllable on each side of the frame
FADE = int(0.02 * RATE)
PAUSE = int(0.3 * RATE)


def excerpts(frames: pl.DataFrame, paths: Mapping[str, str]) -> Iterator[tuple[int, Floats]]:
    """Yield each word with the excerpts of its frames, which have `word`, `name` and `time`. Each file is read once."""
    pieces = np.zeros((len(frames), LENGTH + PAUSE), np.float32)
    envelope = np.minimum(np.minimum(np.arange(LENGTH), np.arange(LENGTH)[::-1]) / FADE, 1)
    for (name,), own in frames.with_row_index("row").group_by("name"):
        start = sound.read_header(paths[name], RATE, None).start
        signal = np.pad(sound.mono(sound.read_sound(paths[name]), RATE, None), (LENGTH // 2, LENGTH))
        for row, time in own.select("row", "time").iter_rows():
            pieces[row, :LENGTH] = (
                envelope * signal[int(np.clip((time - start) * RATE, 0, len(signal) - LENGTH)) :][:LENGTH]
            )
    for word in frames["word"].unique(maintain_order=True):
        yield word, pieces[(frames["word"] == word).to_numpy()].ravel()[:-PAUSE]


def write_wav(file: IO[bytes], signal: Floats) -> None:
    import_extra("soundfile", "audio").write(file, signal, RATE, "PCM_16", format="WAV")
