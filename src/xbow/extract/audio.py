"""Recordings into frames, by openSMILE."""

from pathlib import Path

import numpy as np
import polars as pl

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, import_extra
from xbow.extract.settings import ExtractSettings

SHORTEST = 0.06  # seconds: the longest window of any descriptor
LOUDEST = 32767 / 32768  # opensmile converts to 16 bits, where 1.0 would wrap around to -1.0


class Recordings:
    # The last four cannot be read. They are listed so that they are reported and not passed over.
    endings = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".sph", ".m4a", ".aac", ".wma", ".amr")

    def __init__(self, settings: ExtractSettings) -> None:
        opensmile, self.soundfile = import_extra("opensmile", "audio"), import_extra("soundfile", "audio")
        configuration, levels = {
            "compare": (opensmile.FeatureSet.ComParE_2016, "lld;lld_de"),  # both levels in one pass
            "egemaps": (opensmile.FeatureSet.eGeMAPSv02, "lld"),
            "mfcc": (str(Path(__file__).with_name("mfcc.conf")), "mfcc;deltas;accelerations"),
        }[str(settings.features)]
        self.smile, self.rate = opensmile.Smile(configuration, levels), settings.sample_rate

    def frames(self, path: str) -> pl.DataFrame:
        """Return a frame for every 10 ms: the time at which its window starts, and the features."""
        starts, _, features = self.smile.process(self._read(path), self.rate)
        table = pl.DataFrame(features, self.smile.feature_names, orient="row")
        return table.insert_column(0, pl.Series("time", starts.total_seconds().to_numpy(), pl.Float32))

    def _read(self, path: str) -> Floats:
        """Return the mean of the channels, at the common rate and within the range of 16 bits."""
        try:
            with open(path, "rb") as file:
                channels, rate = self.soundfile.read(file.fileno(), dtype="float32", always_2d=True, closefd=False)
        except self.soundfile.LibsndfileError as error:
            raise XbowError(f"no readable recording ({error.error_string.rstrip('.')}). Save it as WAV") from error
        if len(channels) < SHORTEST * rate:
            raise XbowError(f"it lasts {len(channels) / rate:.3f} s, and a frame needs {SHORTEST} s. Remove it")
        if not np.isfinite(peak := max(channels.max(), -channels.min())):
            raise XbowError("some of its samples are no finite numbers. Export it again")
        channels /= max(peak, 1)  # files of floats may exceed full scale
        signal = channels.mean(axis=1)
        if rate != self.rate:
            from scipy.signal import resample_poly

            signal = resample_poly(signal, self.rate, rate)
        return signal.clip(-1, LOUDEST)
