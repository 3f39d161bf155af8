"""Recordings and images as tables of frames, which are extracted as their blocks are read."""

import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from xbow.core.cells import printable
from xbow.core.errors import XbowError, import_extra
from xbow.core.layout import FEATURE, LABEL, NAME, TIME
from xbow.core.record import compared_record
from xbow.extract.interface import Extracted, FileExtractor
from xbow.formats.readers.sample import Sample
from xbow.formats.readers.table import Head, Place, Request, Rows, Table, piece_of, pieces_of
from xbow.formats.readers.typed import number_matrix
from xbow.formats.source import Chunk

# A block has at most this many files, and about this many of their bytes. Extraction is slow, so threads need many.
BLOCK_FILES, BLOCK_BYTES = 16, 1 << 20
FILES_A_PROCESS = 8  # fewer do not pay for its start
SKIPPED = "unusable files that are left out, and have no bags: {:,}"


@compared_record
class Media:
    """A chunk loads as the piece of its file that the extractor is to work on, and whether that is all of it."""

    extractor: FileExtractor
    n_processes: int

    def parse(self, chunks: Sequence[Chunk], request: Request) -> Rows:
        usable, made, tally = [], [], {}
        for chunk in chunks:
            piece, is_whole_file = chunk.load()
            result = self._attempt(chunk.origin, piece)
            if isinstance(result, Extracted):
                usable.append(chunk)
                made.append(result)
            elif self.extractor.options.skip_unusable and is_whole_file:
                tally[f"leaving out {result}".replace("{", "{{").replace("}", "}}")] = 1
            else:
                raise XbowError(result + ", or give `-skipUnusable` to go on without such files." * is_whole_file)
        return self._rows(chunks[0].origin, usable, made, request, tally | {SKIPPED: len(tally)})

    def _attempt(self, path: str, piece: Any) -> Extracted | str:
        if self.n_processes < 2:
            return _attempt(self.extractor, path, piece)
        # Unlike Python's own pool, scikit-learn's does not run the user's script again in each process.
        loky = import_extra("joblib.externals.loky", "image")
        pool = loky.get_reusable_executor(self.n_processes, initializer=_leave_interrupts_to_parent)
        try:
            return pool.submit(_attempt, self.extractor, path, piece).result()
        except BrokenExecutor as error:
            raise XbowError(
                f"A process was killed while {path} was being described, most likely for want of memory. Lower "
                "-maxSide or -threads."
            ) from error

    def _rows(
        self, origin: str, chunks: list[Chunk], made: list[Extracted], request: Request, tally: dict[str, int]
    ) -> Rows:
        extractor, counts = self.extractor, [len(part.features) for part in made]
        n_features, first_feature = len(extractor.headings), 1 + extractor.is_timed
        features = np.vstack([np.empty((0, n_features), np.float32), *(part.features for part in made)])
        folders = pl.Series([folder_of(chunk.origin) for chunk in chunks], dtype=pl.String)
        others = {first_feature + n_features: folders.gather(np.repeat(np.arange(len(chunks)), counts))}
        if extractor.is_timed:
            times = (part.times for part in made if part.times is not None)
            others[1] = pl.Series(np.concatenate([np.empty(0), *times]))

        def cells_of(column: int) -> pl.Series:
            return others[column] if column in others else pl.Series(features[:, column - first_feature])

        numbers = features
        if list(request.numbers) != list(range(first_feature, first_feature + n_features)):
            table = pl.DataFrame([cells_of(column).alias(str(column)) for column in range(1, max(others) + 1)])
            numbers = number_matrix(table, [column - 1 for column in request.numbers])

        def locate(row: int, column: int) -> Place:
            piece, own_row = piece_of(row, counts)
            return Place(f"{chunks[piece].origin}, frame {own_row + 1}", cells_of(column)[row])

        cells = {column: cells_of(column) for column in request.cells if column}
        return Rows(origin, numbers, cells, counts, pieces_of(chunks), locate, tally)


def media_tables(extractor: FileExtractor, paths: Sequence[str], n_processes: int) -> Iterator[Table]:
    """Yield a table for each file, with the columns that `xbow extract` writes."""
    is_labelled = extractor.options.label_from_folder
    roles = NAME + TIME * extractor.is_timed + FEATURE * len(extractor.headings) + LABEL * is_labelled
    headings = ("name", *["time"] * extractor.is_timed, *extractor.headings, *["label"] * is_labelled)
    head = Head(len(roles), headings, roles=roles, own_name=0, notes={"extraction": extractor.extraction})
    form = Media(extractor, min(n_processes, len(paths) // FILES_A_PROCESS) if extractor.holds_gil else 0)
    for path in paths:
        yield Table(path, head, form, partial(_chunks, extractor, path), partial(Sample.of_columns, {}, 0))


def folder_of(path: str) -> str:
    return printable(os.path.basename(os.path.dirname(os.path.abspath(path))))


def _chunks(extractor: FileExtractor, path: str, size: int, may_hold_prose: bool) -> Iterator[Chunk]:
    pieces = extractor.pieces(path)
    n_bytes = os.path.getsize(path) if os.path.exists(path) else 0
    share = 1 if len(pieces) > 1 or extractor.holds_gil else max(n_bytes / BLOCK_BYTES, 1 / BLOCK_FILES)
    return (Chunk(path, int(share * size), partial(tuple, (piece, len(pieces) == 1)), int) for piece in pieces)


def _attempt(extractor: FileExtractor, path: str, piece: Any) -> Extracted | str:
    """Return the frames, or what is wrong with the file."""
    try:
        return extractor.frames(path, piece)
    except XbowError as error:
        return f"{path}: {error.message}"
    except OSError as error:
        return f"{path}: {error.strerror}. Make it readable"
    except MemoryError:
        return f"{path}: it does not fit in memory, or its header is damaged. Split it or save it again"


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
