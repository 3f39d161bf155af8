"""Recordings, images and videos as tables of frames, which are extracted as their blocks are read."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.cells import printable
from xbow.core.errors import XbowError, advice, counted, flag, import_extra
from xbow.core.intake import Extraction, Intake, check_extraction, with_bandwidths
from xbow.core.layout import FEATURE, LABEL, NAME, TIME
from xbow.core.log import track
from xbow.extract.interface import Extracted, FileExtractor, Header
from xbow.extract.options import is_video
from xbow.io.readers.table import Head, Place, Request, Rows, Sample, Table, piece_of, pieces_of
from xbow.io.readers.typed import number_matrix
from xbow.io.source import Chunk
from xbow.kernels.parallel import imap

T = TypeVar("T")

# A block has at most this many files, and about this many of their bytes. Extraction is slow, so threads need many.
BLOCK_FILES, BLOCK_BYTES = 16, 1 << 20
PICTURES_A_PROCESS = 8  # fewer do not pay for its start
SKIPPED = "unusable files that are left out, and have no bags: {:,}"
OR_SKIP = f"give {advice('-skipUnusable')} to go on without such files."


class File(NamedTuple):
    """A file as this process has found it."""

    origin: str  # as the user gave it
    path: str  # absolute, since a worker may be in another folder
    n_bytes: int
    header: Header
    problem: str | None = None  # why it is unusable


class Job(NamedTuple):
    """What a chunk loads as."""

    file: File
    piece: Any
    is_whole_file: bool


@dataclass(frozen=True)
class Media:
    extractor: FileExtractor
    n_processes: int
    is_timed: bool

    def parse(self, chunks: Sequence[Chunk], request: Request) -> Rows:
        usable = []
        made = []
        tally = {}
        for chunk in chunks:
            job = chunk.load()
            result = job.file.problem or self._extract(job)
            if isinstance(result, Extracted):
                usable.append(chunk)
                made.append(result)
            elif self.extractor.options.skip_unusable and job.is_whole_file:
                tally[f"leaving out {result}".replace("{", "{{").replace("}", "}}")] = 1
            else:
                raise XbowError(f"{result}, or {OR_SKIP}" if job.is_whole_file else f"{result}.")
        return self._rows(chunks[0].origin, usable, made, request, tally | {SKIPPED: len(tally)})

    def _extract(self, job: Job) -> Extracted | str:
        if self.n_processes < 2:
            return _extract(self.extractor, job)
        # Unlike Python's own pool, scikit-learn's does not run the user's script again in each process.
        loky = import_extra("joblib.externals.loky", "image")
        pool = loky.get_reusable_executor(self.n_processes, initializer=_leave_interrupts_to_parent)
        try:
            return pool.submit(_extract, self.extractor, job).result()
        except BrokenExecutor as error:
            raise XbowError(
                f"A process was killed while {job.file.origin} was being described, most likely for want of memory. "
                f"Lower {flag('-maxSide')} or {flag('-threads')}."
            ) from error

    def _rows(
        self, origin: str, chunks: list[Chunk], made: list[Extracted], request: Request, tally: dict[str, int]
    ) -> Rows:
        extractor = self.extractor
        counts = [len(part.features) for part in made]
        n_features = len(extractor.headings)
        first_feature = 1 + self.is_timed
        features = np.vstack([np.empty((0, n_features), np.float32), *(part.features for part in made)])
        folders = pl.Series([folder_of(chunk.load().file.path) for chunk in chunks], dtype=pl.String)
        others = {first_feature + n_features: folders.gather(np.repeat(np.arange(len(chunks)), counts))}
        if self.is_timed:
            others[1] = pl.Series(np.concatenate([np.empty(0), *(part.times for part in made)]))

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
        places = [part.places for part in made if part.places is not None]
        return Rows(
            origin, numbers, cells, counts, pieces_of(chunks), locate, tally, np.vstack(places) if places else None
        )


def media_tables(
    extractor: FileExtractor, paths: Sequence[str], origins: Sequence[str], stored: Intake | None, n_processes: int
) -> Iterator[Table]:
    """Check all files, and return a table for each, with the columns that `xbow extract` writes."""
    files = _checked_files(extractor, paths, origins)
    extraction = _extraction(extractor, files, stored)
    is_timed = extractor.medium == "audio" or any(map(is_video, paths))
    is_labelled = extractor.options.label_from_folder
    roles = NAME + TIME * is_timed + FEATURE * len(extractor.headings) + LABEL * is_labelled
    headings = ("name", *["time"] * is_timed, *extractor.headings, *["label"] * is_labelled)
    head = Head(len(roles), headings, roles=roles, own_name=0, notes={"extraction": extraction})
    n_pictures = sum(max(file.header.seconds * extractor.options.frame_rate, 1) for file in files)
    n_processes = min(n_processes, int(n_pictures // PICTURES_A_PROCESS)) if extractor.holds_gil else 0
    form = Media(extractor, n_processes, is_timed)
    no_rows = partial(Sample.of_columns, {}, 0)
    return (Table(file.origin, head, form, partial(_chunks, extractor, file), no_rows) for file in files)


def folder_of(path: str) -> str:
    return printable(os.path.basename(os.path.dirname(os.path.abspath(path))))


def _checked_files(extractor: FileExtractor, paths: Sequence[str], origins: Sequence[str]) -> list[File]:
    """Refuse all files with a bad header at once, before the long work."""
    files = list(track(imap(partial(_checked, extractor), paths, origins), "checking the files", len(paths)))
    problems = [file.problem for file in files if file.problem]
    if not problems or extractor.options.skip_unusable:
        return files
    if len(problems) == 1:
        raise XbowError(f"{problems[0]}, or {OR_SKIP}")
    listed = "".join(f"\n  {problem}." for problem in problems)
    raise XbowError(f"{len(problems):,} of {len(files):,} files are unusable. Mend them, or {OR_SKIP}{listed}")


def _checked(extractor: FileExtractor, path: str, origin: str) -> File:
    path = str(Path(path).absolute())
    try:
        n_bytes = _size(path)
        header = _attempt(origin, extractor.header, path)
    except OSError as error:
        header = f"{origin}: {error.strerror}. Make it readable"
    return (
        File(origin, path, n_bytes, header) if isinstance(header, Header) else File(origin, path, 0, Header(), header)
    )


def _extraction(extractor: FileExtractor, files: Sequence[File], stored: Intake | None) -> Extraction:
    """Complete the extractor's recipe with what depends on the files."""
    if extractor.medium == "image":
        has_videos = any(is_video(file.origin) for file in files)
        return {**extractor.extraction, **({"frame_rate": float(extractor.options.frame_rate)} if has_videos else {})}
    by_bandwidth: dict[int, list[str]] = {}
    for file in files:
        if file.header.bandwidth:
            by_bandwidth.setdefault(file.header.bandwidth, []).append(file.origin)
    extraction = with_bandwidths(extractor.extraction, by_bandwidth)
    if len(by_bandwidth) > 1:
        for bandwidth, origins in sorted(by_bandwidth.items()):
            log.info(f"{counted(len(origins), 'recording')} with a bandwidth of {bandwidth:,} Hz, such as {origins[0]}")
    if stored and by_bandwidth:  # here, the message can name the file that is too narrow
        check_extraction(stored, extraction, by_bandwidth[min(by_bandwidth)][0])
    return extraction


def _chunks(extractor: FileExtractor, file: File, size: int, may_hold_prose: bool) -> Iterator[Chunk]:
    try:
        pieces = iter([None] if file.problem else extractor.pieces(file.path, file.header))
        first_two = list(islice(pieces, 2))
        is_whole_file = len(first_two) == 1
        is_slow = not is_whole_file or extractor.holds_gil or is_video(file.path)
        share = 1 if is_slow else max(file.n_bytes / BLOCK_BYTES, 1 / BLOCK_FILES)
        for piece in chain(first_two, pieces):
            yield Chunk(file.origin, int(share * size), partial(Job, file, piece, is_whole_file), int)
    except XbowError as error:
        raise XbowError(f"{file.origin}: {error.marked}, or {OR_SKIP}") from error


def _extract(extractor: FileExtractor, job: Job) -> Extracted | str:
    """Return the frames, or what is wrong with the file. It is not to blame if it is gone or has changed."""
    file = job.file
    try:
        if (n_bytes := _size(file.path)) == file.n_bytes:
            return _attempt(file.origin, extractor.frames, file.path, file.header, job.piece)
        found = f"it has {n_bytes:,} bytes instead of {file.n_bytes:,}"
    except OSError as error:
        found = str(error.strerror)
    raise XbowError(
        f"{file.path} is not as it was when the run began, as seen by {_this_process()}: {found}. Keep the inputs "
        "unchanged, and where every worker finds them under the same path."
    )


def _attempt(origin: str, work: Callable[..., T], *arguments: Any) -> T | str:
    """Return the result, or what is wrong with the file."""
    try:
        return work(*arguments)
    except XbowError as error:
        if isinstance(error.__cause__, ImportError):  # a missing extra is not the file's fault
            raise
        return f"{origin}: {error.marked}"
    except MemoryError:
        return f"{origin}: it does not fit in memory, or its header is damaged. Split it or save it again"


def _size(path: str) -> int:
    """Opening the file also shows that it may be read."""
    with open(path, "rb") as file:
        return os.fstat(file.fileno()).st_size


def _this_process() -> str:
    with suppress(ImportError, ValueError):  # it is no worker
        from distributed import get_worker

        return f"the worker {get_worker().address}"
    return "this process"


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
