"""Recordings into frames, by openSMILE.

Its Python class would round the sound to 16 bits, so this drives the library below that class, with the same files.
"""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event, current_thread, main_thread
from typing import Any

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, import_extra
from xbow.core.limits import check_memory
from xbow.extract import sound
from xbow.extract.interface import Extracted, FileExtractor, Header
from xbow.extract.options import ExtractOptions

# For each kind: its configuration among openSMILE's, and the levels that a frame is made of.
CONFIGURATIONS = {
    "compare": ("compare/ComParE_2016.conf", "lld;lld_de"),
    "egemaps": ("egemaps/v02/eGeMAPSv02.conf", "lld"),
    "mfcc": ("mfcc.conf", "mfcc;deltas;accelerations"),
}
FLOAT_SAMPLES = 33  # openSMILE's nBits for them
WAKE_SECONDS = 0.1  # once polars is loaded, Ctrl-C does not end a wait that has no time limit
SOURCE, SINK = "extsource", "extsink"
BYTES_A_SECOND = 300_000  # for the sound in its several forms, and for its frames


class Smile(FileExtractor):
    medium = "audio"

    def __init__(self, options: ExtractOptions) -> None:
        super().__init__(options)
        self.library = import_extra("opensmile.core.lib", "audio")
        self.theirs = Path(self.library.__file__).with_name("config")
        self.ours = Path(__file__).parent
        if not f"{self.theirs}{self.ours}".isascii():
            self._copy_configurations()
        with self._running() as smile:
            n_features = smile.external_sink_get_num_elements(SINK)
            self.headings = [smile.external_sink_get_element_name(SINK, place) for place in range(n_features)]

    def header(self, path: str) -> Header:
        return sound.read_header(path, self.options.sample_rate, self.options.bandwidth)

    def frames(self, path: str, header: Header, piece: None) -> Extracted:
        """Return a frame for every 10 ms, with the time at which its window starts."""
        check_memory(BYTES_A_SECOND * header.seconds, "describing it", "Split it")
        signal = sound.mono(sound.read_sound(path), self.options.sample_rate, header.bandwidth)
        signal = signal * np.float32(32768) / np.float32(32767)  # the decoders' full scale, and openSMILE's
        is_over = Event()
        describe = partial(self._describe, signal, is_over)
        features, times, _ = _aside(describe, is_over) if current_thread() is main_thread() else describe()
        return Extracted(features, np.round(header.start + times, 9))

    def _describe(self, signal: Floats, is_over: Event) -> Extracted:
        rows = []
        times = []

        def collect(values: np.ndarray, about: Any) -> None:
            rows.append(values.copy())
            times.append(about.time)
            if is_over.is_set():
                running.abort()

        with self._running() as smile:
            running = weakref.proxy(smile)  # it keeps the callback, and a cycle would keep the rows
            smile.external_sink_set_callback_ex(SINK, collect)
            smile.external_audio_source_write_data(SOURCE, signal.astype(np.float32).tobytes())
            smile.external_audio_source_set_eoi(SOURCE)
            smile.run()
        return Extracted(np.vstack(rows), np.array(times))

    @contextmanager
    def _running(self) -> Iterator[Any]:
        name, levels = CONFIGURATIONS[self.name]
        shared = self.theirs / "shared"
        settings = {
            "source": shared / "standard_external_wave_input.conf.inc",
            "sink": shared / "standard_external_data_output_single.conf.inc",
            "bufferModeRbConf": shared / "BufferModeRb.conf.inc",
            "bufferModeConf": self.ours / "ring.conf",
            "frameModeFunctionalsConf": self.ours / "seconds.conf",
            "sinkLevel": levels,
            "sampleRate": self.options.sample_rate,
            "nBits": FLOAT_SAMPLES,
        }
        smile = self.library.OpenSMILE()
        smile.initialize(str((self.ours if self.name == "mfcc" else self.theirs) / name), settings)
        try:
            yield smile
        finally:
            smile.free()

    def _copy_configurations(self) -> None:
        """openSMILE takes paths in ASCII only, which that of an installation need not be."""
        self.copies = tempfile.TemporaryDirectory(prefix="xbow-")
        if not self.copies.name.isascii():
            raise XbowError(f"openSMILE cannot open files under {self.theirs}. Point TMPDIR to a path in plain ASCII.")
        shutil.copytree(self.theirs, self.copies.name, dirs_exist_ok=True)
        for path in self.ours.glob("*.conf"):
            shutil.copy(path, self.copies.name)
        self.theirs = self.ours = Path(self.copies.name)


def _aside(describe: Callable[[], Extracted], is_over: Event) -> Extracted:
    """Ctrl-C raises its exception in the main thread. If that were in openSMILE's callback, ctypes would swallow it."""
    with ThreadPoolExecutor(1) as thread:
        try:
            future = thread.submit(describe)
            while wait([future], WAKE_SECONDS).not_done:
                pass
            return future.result()
        finally:
            is_over.set()


def load(options: ExtractOptions, revision: str | None) -> Smile:
    return Smile(options)
