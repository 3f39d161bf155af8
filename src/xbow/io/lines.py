"""Reading a small text format line by line, with errors that name the line."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError, shown
from xbow.io.source import open_source, read_all

T = TypeVar("T")


class Lines:
    is_own = False  # the file has named a version of xbow's format

    def __init__(
        self, path: str, advice: str, *, separator: str = ";", encoding: str = "utf-8", option: str = "-encoding"
    ) -> None:
        self.path = path
        self.advice = advice
        self.separator = separator
        self.lines = read_all(open_source(path, encoding), option).removesuffix("\n").split("\n")
        self.n_read = 0

    def error(self, problem: str, line: int | None = None) -> XbowError:
        """Return an error about a line, by default the last one read."""
        return XbowError(f"{self.path}, line {line or max(self.n_read, 1)}: {problem}. {self.advice}")

    def unexpected(self, expected: str) -> XbowError:
        return self.error(f"expected {expected}, found {shown(self.lines[self.n_read - 1])}")

    def more(self) -> bool:
        """Skip empty lines, and tell whether any other is left."""
        while self.n_read < len(self.lines) and not self.lines[self.n_read].strip():
            self.n_read += 1
        return self.n_read < len(self.lines)

    def take(self, n_lines: int, what: str) -> list[str]:
        """Return the next lines. A count is checked against the file before anything of that size is built."""
        if n_lines > (n_left := len(self.lines) - self.n_read):
            raise self.error(f"expected {n_lines:,} more lines of {what}, but the file ends after {n_left:,}")
        self.n_read += n_lines
        return self.lines[self.n_read - n_lines : self.n_read]

    def fields(self, what: str) -> list[str]:
        return self.take(1, what)[0].strip().rstrip(self.separator).split(self.separator)

    def values(self, key: str) -> list[str]:
        """Return the other fields of the next line, which must start with the key."""
        found, *rest = self.fields(key)
        if found != key:
            raise self.unexpected(key)
        return rest

    def json(self, text: str, expected: str, convert: Callable[[Any], T]) -> T:
        """Return JSON from the last line, converted by a function that fails on anything of another form."""
        try:
            value = json.loads(text)
            json.dumps(value, ensure_ascii=False).encode()  # JSON can spell half of a surrogate pair
            return convert(value)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise self.unexpected(expected) from error

    def check_version(self, text: str, newest: int) -> None:
        self.is_own = True
        if (version := self.whole(text, "a format version", 1)) > newest:
            raise XbowError(
                f"{self.path} has format version {version}, and this xbow reads up to {newest}. Upgrade xbow."
            )

    def whole(self, text: str, what: str, low: int = 0, high: int = 10**18) -> int:
        """Return a field of the last line as a whole number."""
        if not (text.isascii() and text.strip().isdigit() and len(text) < 20 and low <= int(text) <= high):
            raise self.unexpected(f"{what}, a whole number from {low}" + (f" to {high:,}" if high < 10**18 else ""))
        return int(text)

    def number(self, text: str, what: str, low: float = -3e38) -> float:
        value = pl.Series([text.strip()]).cast(pl.Float64, strict=False)[0]
        if value is None or not low <= value < 3e38:
            raise self.unexpected(f"{what}, a finite number" + (f" from {low:g}" if low > -3e38 else ""))
        return value

    def matrix(
        self, n_rows: int, n_columns: int | None, what: str, *, infinite: bool = False, dtype: type = pl.Float32
    ) -> Floats:
        """Return the next lines as finite numbers, n_columns a line or as many as the first has."""
        first = self.n_read + 1
        rows = [line.strip(" \t" + self.separator) for line in self.take(n_rows, what)]
        if not n_rows:
            return np.empty((0, n_columns or 0), np.float32)
        cells = pl.Series(rows).str.split(self.separator)
        widths = cells.list.len().to_numpy()
        n_columns = n_columns or int(widths[0])
        if len(wrong := np.flatnonzero(widths != n_columns)):
            found = f"{widths[wrong[0]]} in {shown(rows[int(wrong[0])])}"
            raise self.error(f"expected {n_columns} numbers of {what}, found {found}", first + wrong[0])
        cells = cells.explode()
        numbers = cells.cast(dtype, strict=False)
        if numbers.has_nulls():  # spaces around a number are rare, and slow to look for
            cells = cells.str.strip_chars()
            numbers = cells.cast(dtype, strict=False)
        values = numbers.to_numpy(writable=True)
        if len(wrong := np.flatnonzero(np.isnan(values) if infinite else ~np.isfinite(values))):
            row, column = divmod(int(wrong[0]), n_columns)
            found = shown(cells[int(wrong[0])])
            raise self.error(f"expected a finite number of {what} in column {column + 1}, found {found}", first + row)
        return values.reshape(n_rows, n_columns)

    def not_negative(self, n_rows: int, n_columns: int, what: str) -> Floats:
        values = self.matrix(n_rows, n_columns, what)
        if len(wrong := np.flatnonzero((values < 0).any(axis=1))):
            raise self.error(f"{what} cannot be below 0", self.n_read - n_rows + 1 + wrong[0])
        return values

    def indexes(self, n_rows: int, n_columns: int, what: str, stop: int | Ints) -> Ints:
        values = self.not_negative(n_rows, n_columns, what)
        if len(wrong := np.flatnonzero(((values >= stop) | (values % 1 > 0)).any(axis=1))):
            raise self.error(f"an index of {what} is out of range", self.n_read - n_rows + 1 + wrong[0])
        return values.astype(np.intp)
