"""Extractor: the one way from files to frames, for the command and for Python."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl

from xbow.core.errors import XbowError
from xbow.extract.audio import Recordings
from xbow.extract.files import Paths, file_frames, given_paths, name_files
from xbow.extract.images import Images
from xbow.extract.settings import AUDIO, KINDS, ExtractSettings
from xbow.extract.tokens import token_frames
from xbow.formats.output.frames import frame_writer
from xbow.formats.paths import find_files
from xbow.formats.staging import Staging, check_outputs
from xbow.formats.tables.texts import are_tables, read_plain, read_text_columns
from xbow.kernels.parallel import n_cores, threads

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Extractor(ExtractSettings):
    """Turn recordings, images or texts into frames.

    The parameters are the options of `xbow extract` under their Python names (docs/options.md).
    `inputs` is a file, a folder or a pattern, or a list of them.
    """

    encoding: str = "utf-8"
    threads: int | None = None

    def frames(self, inputs: Paths) -> pl.DataFrame:
        """Return a table that BagOfWords takes: name, time if there is one, float32 features, and any labels."""
        with threads(self.threads):
            return pl.concat(self._open(given_paths(inputs))[1])

    def write(self, inputs: Paths, path: str | os.PathLike[str]) -> None:
        """Write the same table as Parquet or CSV, without holding it in memory."""
        write = frame_writer(path := os.fspath(path))
        read, blocks = self._open(given_paths(inputs))
        check_outputs([path], read)
        with threads(self.threads), Staging() as staging:
            first = next(blocks)  # this reads the texts, whose errors must not pass for the output's
            with staging.open(path) as file:
                write(file, _counted(chain([first], blocks)))
        log.info(f"wrote {path}")

    def _open(self, given: list[str]) -> tuple[list[str], Iterator[pl.DataFrame]]:
        """Return the files that will be read, and their frames, which are made only as they are drawn."""
        self.check()
        features = os.fspath(self.features)
        if features in KINDS:
            medium = Recordings(self) if features in AUDIO else Images(self)
            paths = find_files(given, medium.endings)
            names = name_files(paths, given, labelled=self.label_from_folder)
            n_processes = (self.threads or n_cores()) if features == "sift" else 0  # SIFT alone holds the GIL
            return paths, file_frames(medium.frames, paths, names, skip=self.skip_unusable, n_processes=n_processes)
        paths = find_files(given, skip=[features])
        if not are_tables(paths, self.attributes):
            corpus = read_plain(paths, name_files(paths, given, labelled=self.label_from_folder), self.encoding)
        elif self.label_from_folder:
            raise XbowError(f"-labelFromFolder is for plain texts, but {paths[0]} is a table. Give it a label column.")
        else:
            corpus = read_text_columns(paths, self.attributes, self.encoding, text_only=False)
        return [*paths, features], token_frames(corpus, features, self.stop_chars)


def _counted(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    n_frames = 0
    for block in blocks:
        n_frames += len(block)
        yield block
    n_features = block.dtypes.count(pl.Float32()) - ("time" in block.columns)
    log.info(f"{n_frames:,} frames of {n_features:,} features")
