"""The bytes of a text file, as UTF-8, cut into chunks at the ends of records."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from xbow.core import limits
from xbow.core.errors import XbowError, advice, flag
from xbow.io.dialect import Dialect
from xbow.io.paths import STANDARD

HEAD_BYTES = 1 << 16
HEAD_LINES = 8
GZIP = b"\x1f\x8b"


@dataclass(eq=False)
class Chunk:
    """Whole rows of one input, which any thread or worker can load."""

    origin: str
    size: int  # in bytes
    load: Callable[[], Any]
    first: Callable[[], int]  # the number of its first line or row; only asked for an error message
    file: int = 0  # the input's place among the inputs
    stem: str = ""  # the input's name, for frames that have none


class Pipe(io.RawIOBase):
    """The unpacked bytes of an input that can be read only once. Looking at its `start` uses none of them up."""

    def __init__(self, path: str) -> None:
        self.blocks = self._read(path)
        self.start = self.unread = next(self.blocks, b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.unread = self.unread or next(self.blocks, b"")
        n_bytes = io.BytesIO(self.unread).readinto(buffer)
        self.unread = self.unread[n_bytes:]
        return n_bytes

    @staticmethod
    def _read(path: str) -> Iterator[bytes]:
        with opened(path, origin_of(path)) as file:
            yield from iter(partial(file.read, HEAD_BYTES), b"")


class PlainSource:
    """A UTF-8 file. Its chunks are ranges of bytes, which each worker reads for itself."""

    def __init__(self, path: str, origin: str | None = None) -> None:
        self.origin = origin or path
        self.path = Path(path).absolute()

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return _head(file, size)

    def chunks(
        self, skipped: bytes, size: int, dialect: Dialect | None = None, *, prose: bool = True
    ) -> Iterator[Chunk]:
        """Cut what follows `skipped`, between the records of a dialect or else between lines."""
        start = len(skipped)
        end = self.path.stat().st_size
        while start < end:
            stop = self._cut(start, size, end, dialect, prose)
            load = partial(_read, self.path, start, stop)
            yield Chunk(self.origin, stop - start, load, partial(_line_at, self.path, start))
            start = stop

    def _cut(self, start: int, size: int, end: int, dialect: Dialect | None, prose: bool) -> int:
        while start + size < end:
            with self.path.open("rb") as file:
                file.seek(start + size)
                stop = start + size + len(file.readline())
            if dialect is None or stop >= end:
                return stop
            # Names and labels are short, so among numbers a look at the last lines can spare reading all.
            if not prose and not dialect.may_end_in_cell(_read(self.path, max(start, stop - HEAD_BYTES), stop)):
                return stop
            if n_bytes := dialect.n_whole_bytes(_read(self.path, start, stop)):
                return start + n_bytes
            if size >= limits.MAX_CELL_BYTES:
                raise cell_too_long(self.origin, _line_at(self.path, start))
            size = min(2 * size, limits.MAX_CELL_BYTES)
        return end


class StreamSource:
    """A compressed file, a pipe, or text in another encoding or with other line ends. It is read once, in order."""

    def __init__(self, path: str | Pipe, encoding: str, origin: str) -> None:
        self.origin = origin
        self.blocks = self._decode(path, encoding)
        self.start = b""

    def head(self, size: int) -> bytes:
        while len(self.start) <= size and (block := next(self.blocks, b"")):
            self.start += block
        return _head(io.BytesIO(self.start), size)

    def chunks(
        self, skipped: bytes, size: int, dialect: Dialect | None = None, *, prose: bool = True
    ) -> Iterator[Chunk]:
        line = 1 + count(skipped, b"\n")
        data = b""
        start = self.start[len(skipped) :]
        self.start = b""
        for block in chain([start], self.blocks, [None]):
            if len(data) > limits.MAX_CELL_BYTES:
                raise cell_too_long(self.origin, line)
            data += block or b""
            n_bytes = dialect.n_whole_bytes(data) if dialect and block else len(data)
            if n_bytes:
                whole = data[:n_bytes]
                data = data[n_bytes:]
                yield Chunk(self.origin, n_bytes, partial(bytes, whole), partial(int, line))
                line += count(whole, b"\n")

    def _decode(self, path: str | Pipe, encoding: str) -> Iterator[bytes]:
        try:
            # Bad bytes are passed on, to the parser that knows their line.
            with opened(path, self.origin) as binary, io.TextIOWrapper(binary, encoding, "surrogateescape") as file:
                while text := file.read(limits.BLOCK_BYTES) + file.readline():
                    yield text.encode("utf-8", "surrogateescape")
        except UnicodeError as error:
            raise XbowError(
                f"{self.origin} is not {encoding} text ({error}). Name its encoding with {flag('-encoding')}."
            ) from error


Source = PlainSource | StreamSource


def origin_of(path: str) -> str:
    return "standard input" if path == STANDARD else path


def open_source(path: str, encoding: str, origin: str | None = None) -> Source:
    origin = origin or origin_of(path)
    if codecs.lookup(encoding).name == "utf-8" and Path(path).is_file():
        with Path(path).open("rb") as file:
            start = file.readline(HEAD_BYTES)
        if b"\r" not in start[:-2] and not start.startswith(GZIP):
            return PlainSource(path, origin)
    return StreamSource(path, encoding, origin)


@contextmanager
def opened(path: str | Pipe, origin: str) -> Iterator[IO[bytes]]:
    """Open a file or standard input, and unpack it if it is in gzip."""
    if isinstance(path, Pipe):
        yield io.BufferedReader(path)
        return
    if path == STANDARD and sys.stdin is None:
        raise XbowError(f"Standard input is closed. Pipe the frames in, or give {flag('-i')} a file.")
    with open(sys.stdin.fileno() if path == STANDARD else path, "rb", closefd=path != STANDARD) as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file  # type: ignore[misc]
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise XbowError(f"{origin}: the gzip data is damaged ({error}). Make or copy the file again.") from error


def cell_too_long(origin: str, line: int) -> XbowError:
    return XbowError(
        f"{origin}, line {line}: a quote opens a cell that is not closed within the limit of "
        f"{limits.MAX_CELL_BYTES >> 20} MB. Remove the quote if it is a stray one, or save the table as Parquet."
    )


def decode(data: bytes, origin: str, first_line: Callable[[], int] = lambda: 1, option: str = "-encoding") -> str:
    """Return UTF-8 text with plain line ends, or name the first line that is no such text."""
    try:
        text = data.decode()
        place = data.find(b"\0")
    except UnicodeDecodeError as error:
        text = ""
        place = error.start
    if place >= 0:
        line = first_line() + data.count(b"\n", 0, place)
        raise XbowError(
            f"{origin}, line {line}: the byte {data[place]:#04x} is not UTF-8 text. Save the file as UTF-8 text, or "
            f"name its encoding, as in {advice(option, 'cp1252')} or {advice(option, 'utf-16')}."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_all(source: Source, option: str = "-encoding") -> str:
    data = b"".join(chunk.load() for chunk in source.chunks(b"", sys.maxsize))
    return decode(data, source.origin, option=option).removeprefix("\ufeff")


def count(data: bytes, byte: bytes) -> int:
    """Like data.count(byte), but several times as fast and without the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def _head(file: IO[bytes], size: int) -> bytes:
    return b"".join([file.read(size), *(file.readline() for _ in range(1 + HEAD_LINES))])


def _read(path: Path, start: int, stop: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(stop - start)


def _line_at(path: Path, offset: int) -> int:
    size = limits.BLOCK_BYTES
    return 1 + sum(count(_read(path, start, min(start + size, offset)), b"\n") for start in range(0, offset, size))
