"""The bytes of a text file, as UTF-8, cut into chunks at the ends of records."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, AnyStr

import numpy as np

from xbow.core.errors import XbowError
from xbow.core.limits import MAX_CELL_BYTES
from xbow.formats.staging import STANDARD
from xbow.formats.tables import table
from xbow.formats.tables.table import Chunk

HEAD_BYTES = 1 << 16
HEAD_LINES = 8


class PlainSource:
    """A UTF-8 file. Its chunks are ranges of bytes, which each worker reads for itself."""

    def __init__(self, path: str) -> None:
        self.origin, self.path = path, Path(path).absolute()

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return _head(file, size)

    def chunks(self, skipped: bytes, size: int, *, quoted_lines: bool) -> Iterator[Chunk]:
        """Cut what follows `skipped`. Only a file whose cells may hold line breaks is read to find the cuts."""
        start, end = len(skipped), self.path.stat().st_size
        with self.path.open("rb") as file:
            while start < end:
                stop = end
                if start + size < end:
                    file.seek(start if quoted_lines else start + size)
                    _records(file, size if quoted_lines else 0, b'"' if quoted_lines else None)
                    stop = file.tell()
                load = partial(_read, self.path, start, stop)
                yield Chunk(self.origin, stop - start, load, partial(_line_at, self.path, start))
                start = stop


class StreamSource:
    """A compressed file, a pipe, or text in another encoding or with other line ends. It is read once, in order."""

    def __init__(self, path: str, encoding: str) -> None:
        self.origin = "standard input" if path == STANDARD else path
        self.blocks, self.start = self._decode(path, encoding), b""

    def head(self, size: int) -> bytes:
        while len(self.start) <= size and (block := next(self.blocks, b"")):
            self.start += block
        return _head(io.BytesIO(self.start), size)

    def chunks(self, skipped: bytes, size: int, *, quoted_lines: bool) -> Iterator[Chunk]:
        line, data, self.start = 1 + count(skipped, b"\n"), self.start[len(skipped) :], b""
        while data := data or next(self.blocks, b""):
            yield Chunk(self.origin, len(data), partial(bytes, data), partial(int, line))
            line, data = line + count(data, b"\n"), b""

    def _decode(self, path: str, encoding: str) -> Iterator[bytes]:
        opener = gzip.open if path.lower().endswith(".gz") else open
        try:
            binary = open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD else opener(path, "rb")  # noqa: SIM115
            # Bad bytes are passed on, to the parser that knows their line.
            with io.TextIOWrapper(binary, encoding, "surrogateescape") as file:
                while text := _records(file, table.BLOCK_BYTES, '"'):
                    yield text.encode("utf-8", "surrogateescape")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise XbowError(f"{path}: the gzip data is damaged ({error}). Make or copy the file again.") from error
        except UnicodeError as error:
            raise XbowError(
                f"{self.origin} is not {encoding} text ({error}). Name its encoding with -encoding."
            ) from error


Source = PlainSource | StreamSource


def open_source(path: str, encoding: str) -> Source:
    if codecs.lookup(encoding).name == "utf-8" and not path.lower().endswith(".gz") and Path(path).is_file():
        with Path(path).open("rb") as file:
            start = file.readline(HEAD_BYTES)
        if b"\r" not in start[:-2]:
            return PlainSource(path)
    return StreamSource(path, encoding)


def decode(data: bytes, origin: str, first_line: Callable[[], int] = lambda: 1, flag: str = "-encoding") -> str:
    """Return UTF-8 text with plain line ends, or name the first line that is no such text."""
    try:
        text, place = data.decode(), data.find(b"\0")
    except UnicodeDecodeError as error:
        text, place = "", error.start
    if place >= 0:
        line = first_line() + data.count(b"\n", 0, place)
        raise XbowError(
            f"{origin}, line {line}: the byte {data[place]:#04x} is not UTF-8 text. Save the file as UTF-8 text, or "
            f"name its encoding, as in {flag} cp1252 or {flag} utf-16. If it is no text at all, see the formats in -h."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_all(source: Source, flag: str = "-encoding") -> str:
    return decode(source.head(sys.maxsize), source.origin, flag=flag).removeprefix("\ufeff")


def count(data: bytes, byte: bytes) -> int:
    """Like data.count(byte), but several times as fast and without the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def _head(file: IO[bytes], size: int) -> bytes:
    return b"".join([*file.readlines(size), *(file.readline() for _ in range(HEAD_LINES))])


def _records(file: IO[AnyStr], size: int, quote: AnyStr | None) -> AnyStr:
    """Read to the end of a line after `size`, and on while a quote is open. After MAX_CELL_BYTES, it is a stray one."""
    parts, size = [file.read(size), file.readline()], MAX_CELL_BYTES
    is_open = quote and (parts[0].count(quote) + parts[1].count(quote)) % 2
    while quote and is_open and size > 0 and (line := file.readline()):
        parts.append(line)
        is_open, size = not line.count(quote) % 2, size - len(line)
    return parts[0][:0].join(parts)


def _read(path: Path, start: int, stop: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(stop - start)


def _line_at(path: Path, offset: int) -> int:
    size = table.BLOCK_BYTES
    return 1 + sum(count(_read(path, start, min(start + size, offset)), b"\n") for start in range(0, offset, size))
