"""Word vectors as text: on each line a word and its numbers.

word2vec and fastText start with a line that counts the words and the dimensions, and GloVe does not.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from xbow.core import limits
from xbow.core.arrays import Floats
from xbow.core.cells import NUMBER, as_text
from xbow.core.errors import XbowError, shown
from xbow.core.log import track
from xbow.io.source import Chunk, Source, open_source
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.numbers import dense_rows
from xbow.kernels.parallel import imap, slices

ADVICE = "Give word vectors in the text format of word2vec, GloVe or fastText, as UTF-8."
MOST_BROKEN = 0.01  # the share of the lines; with more, the file is of another kind


@dataclass(frozen=True)
class WordVectors:
    """Words with a vector each, as `Cbow.train` returns them.

    Parameters
    ----------
    words
        The words, in capitals, as xbow's tokens are.
    vectors
        A float32 array of shape (n_words, n_dimensions).

    Examples
    --------
    >>> WordVectors(["GOOD"], np.float32([[1, 0.5]])).save("vectors.txt")
    >>> print(open("vectors.txt").read().strip())
    1 2
    GOOD 1.0 0.5
    """

    words: list[str]
    vectors: Floats

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write word2vec's text format to `path`, which ends in .txt or .vec."""
        check_vectors_path(path := os.fspath(path))
        with Staging() as staging, staging.open(path) as file:
            file.write(b"%d %d\n" % self.vectors.shape)
            for rows in slices(len(self.words), self.vectors[:1].nbytes):
                lines = zip(self.words[rows], dense_rows(self.vectors[rows], " "), strict=True)
                file.writelines(b"%b %b\n" % (word.encode(), numbers) for word, numbers in lines)


def check_vectors_path(path: str, inputs: Iterable[str] = ()) -> None:
    """Refuse an ending that promises another format. In a .csv, a spreadsheet would take words for formulas."""
    check_outputs([path], inputs)
    if os.path.splitext(path)[1].lower() not in ("", ".txt", ".vec"):
        raise XbowError(f"{path}: word vectors are written as plain text. End the name in .txt or .vec.")


class _Start(NamedTuple):
    """What the first line says."""

    n_dimensions: int
    n_words: int | None  # None if it is the first word's line
    skipped: bytes


def n_dimensions_of(path: str) -> int:
    return _read_start(open_source(path, "utf-8")).n_dimensions


def _read_start(source: Source) -> _Start:
    data = source.head(1)
    line = next(iter(data.removeprefix(b"\xef\xbb\xbf").lstrip().splitlines()), b"")
    fields = line.split()
    if len(fields) == 2 and all(field.isdigit() and len(field) < 10 for field in fields) and int(fields[1]):
        return _Start(int(fields[1]), int(fields[0]), data[: data.index(line) + len(line)])
    if len(fields) < 2 or not re.fullmatch(NUMBER.encode(), fields[-1]):
        found = shown(line.decode(errors="replace"))
        raise XbowError(
            f"{source.origin}: expected a word and its numbers with spaces between them, found {found}. {ADVICE}"
        )
    return _Start(len(fields) - 1, None, b"")


def read_word_vectors(path: str, wanted: pl.Series) -> WordVectors:
    """Return the vectors of the wanted tokens only, since published files take gigabytes.

    Words are put in capitals. Of those that then agree the first wins: such files start with the most frequent.
    """
    start = _read_start(source := open_source(path, "utf-8"))
    chunks = source.chunks(start.skipped, limits.BLOCK_BYTES)
    parts = list(track(imap(partial(_parse, start.n_dimensions, wanted.implode()), chunks), "reading vectors"))
    n_words = sum(n_lines for n_lines, _, _ in parts)
    if start.n_words is not None and (not n_words or n_words != start.n_words):
        raise XbowError(
            f"{path} announces {start.n_words:,} words and holds {n_words:,}. Copy it again or, if it was cut on "
            "purpose, remove its first line."
        )
    words = pl.concat(words for _, words, _ in parts)
    first = words.is_first_distinct()
    return WordVectors(words.filter(first).to_list(), np.vstack([part[2] for part in parts])[first.to_numpy()])


def _parse(n_dimensions: int, wanted: pl.Series, chunk: Chunk) -> tuple[int, pl.Series, Floats]:
    """Return how many words the chunk has, and the wanted ones with their vectors."""

    def error(line: int, problem: str) -> XbowError:
        return XbowError(f"{chunk.origin}, line {chunk.first() + line}: {problem}. {ADVICE}")

    data = chunk.load()
    if b"\0" in data:
        raise error(data.count(b"\n", 0, data.find(b"\0")), "found binary data")
    # Published files have the odd broken line. It matters only if it is that of a word that is wanted.
    lines = pl.Series(data.decode(errors="replace").split("\n")).str.strip_chars(" \t\r\ufeff")
    if lines.str.contains("\t|  ").any():
        lines = lines.str.replace_all("[ \t]+", " ")
    rows = pl.DataFrame({"line": lines}).with_row_index("number").filter(pl.col("line") != "")
    words = as_text(rows["line"].str.extract("^([^ ]*)")).str.to_uppercase()
    n_words = len(rows)
    rows = rows.with_columns(word=words, width=pl.col("line").str.count_matches(" ", literal=True))
    is_broken = (rows["width"] != n_dimensions) | rows["line"].str.contains("\ufffd")
    if is_broken.sum() > max(1, n_words * MOST_BROKEN) and rows["line"].filter(is_broken).str.contains("\ufffd").any():
        raise error(rows.filter(is_broken)["number"][0], "found binary data or another encoding")

    # GloVe has a few words with spaces in them, such as ". . .", which no token can equal.
    is_phrase = (pl.col("width") > n_dimensions) & ~pl.col("line").str.contains(
        r"^\S+ [-+]?\d*\.\d|^\S+ [-+]?\d+ [-+]?\d+(?: |$)"
    )
    rows = rows.filter(pl.col("word").is_in(wanted), ~is_phrase)
    for number, line, _, n_numbers in rows.filter(pl.col("width") != n_dimensions).iter_rows():
        raise error(number, f"expected a word and {n_dimensions} numbers, found {n_numbers} in {shown(line)}")
    cells = rows["line"].str.split(" ").list.slice(1).explode(empty_as_null=False)
    vectors = cells.cast(pl.Float32, strict=False).to_numpy().reshape(-1, n_dimensions)
    if len(wrong := np.flatnonzero(~np.isfinite(vectors))):
        place = int(wrong[0])
        raise error(rows["number"][place // n_dimensions], f"expected a finite number, found {shown(cells[place])}")
    return n_words, rows["word"], vectors
