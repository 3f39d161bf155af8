"""Word vectors as text: on each line a word and its numbers.

word2vec and fastText start with a line that counts the words and the dimensions, and GloVe does not.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, shown
from xbow.core.progress import track
from xbow.formats.output.numbers import dense_rows
from xbow.formats.source import open_source
from xbow.formats.staging import Staging, check_outputs
from xbow.formats.tables import table
from xbow.formats.tables.blocks import as_text
from xbow.formats.tables.table import Chunk
from xbow.kernels.parallel import imap, slices

ADVICE = "Give word vectors in the text format of word2vec, GloVe or fastText, as UTF-8."


@dataclass(frozen=True)
class WordVectors:
    words: list[str]  # in capitals, as xbow's tokens are
    vectors: Floats  # (n_words, n_dimensions), float32

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write word2vec's text format."""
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


def read_word_vectors(path: str, wanted: pl.Series) -> WordVectors:
    """Return the vectors of the wanted tokens only, since published files take gigabytes.

    Words are put in capitals. Of those that then agree the first wins: such files start with the most frequent.
    """
    source = open_source(path, "utf-8")
    start = re.match(rb"(?:\xef\xbb\xbf)?\s*([^\r\n]*)", source.head(1))
    assert start
    fields = start[1].split()
    has_counts = len(fields) == 2 and all(field.isdigit() and len(field) < 10 for field in fields)
    n_dimensions = int(fields[1]) if has_counts else len(fields) - 1
    if n_dimensions < 1:
        found = shown(start[1].decode(errors="replace"))
        raise XbowError(f"{path}: expected a word and its numbers with spaces between them, found {found}. {ADVICE}")
    chunks = source.chunks(start[0] if has_counts else b"", table.BLOCK_BYTES, quoted_lines=False)
    parts = list(track(imap(partial(_parse, n_dimensions, wanted.implode()), chunks), "reading vectors"))
    n_words = sum(n_lines for n_lines, _, _ in parts)
    if not n_words or (has_counts and n_words != int(fields[0])):
        raise XbowError(
            f"{path} announces {int(fields[0]):,} words and holds {n_words:,}. Copy it again or, if it was cut on "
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
    try:
        lines = pl.Series(data.decode().split("\n")).str.strip_chars(" \t\r\ufeff")
    except UnicodeDecodeError as bad:
        raise error(data.count(b"\n", 0, bad.start), "found binary data or another encoding") from bad
    if lines.str.contains("\t|  ").any():
        lines = lines.str.replace_all("[ \t]+", " ")
    rows = pl.DataFrame({"line": lines}).with_row_index("number").filter(pl.col("line") != "")
    n_words, width = len(rows), pl.col("line").str.count_matches(" ", literal=True)
    rows = rows.with_columns(width=width, word=pl.col("line").str.extract("^([^ ]*)"))

    for number, line, n_numbers, _ in rows.filter(pl.col("width") != n_dimensions).iter_rows():
        # GloVe has a few words with spaces in them, such as ". . .", which no token can equal.
        if n_numbers < n_dimensions or re.fullmatch(r"[-+]?\d*\.?\d+(e.*)?", line.split(" ")[-n_dimensions - 1]):
            raise error(number, f"expected a word and {n_dimensions} numbers, found {n_numbers} in {shown(line)}")
    rows = rows.with_columns(word=as_text(rows["word"]).str.to_uppercase())
    # The first line is always parsed, so that a file of something else is not taken for one of unknown words.
    is_wanted = pl.col("word").is_in(wanted)
    rows = rows.filter(is_wanted | (pl.row_index() == 0), width=n_dimensions).with_columns(is_wanted=is_wanted)
    cells = rows["line"].str.split(" ").list.slice(1).explode(empty_as_null=False)
    vectors = cells.cast(pl.Float32, strict=False).to_numpy().reshape(-1, n_dimensions)
    if len(wrong := np.flatnonzero(~np.isfinite(vectors))):
        place = int(wrong[0])
        raise error(rows["number"][place // n_dimensions], f"expected a finite number, found {shown(cells[place])}")
    return n_words, rows["word"].filter(rows["is_wanted"]), vectors[rows["is_wanted"].to_numpy()]
