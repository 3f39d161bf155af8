"""Texts into frames: each token becomes its word vector."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from xbow.core import limits, log
from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames
from xbow.encoding.terms import split_tokens
from xbow.engine.blocks import KeptBlocks, same
from xbow.extract.cbow import token_counts
from xbow.extract.interface import TextExtractor, TextJob, digest_of_files
from xbow.extract.options import ExtractOptions
from xbow.io.word_vectors import n_dimensions_of, read_word_vectors
from xbow.kernels.parallel import slices

ZEROS = -1  # the word of a name that has no known token


class WordVectorFrames(TextExtractor):
    def __init__(self, options: ExtractOptions) -> None:
        super().__init__(options)
        self.headings = [f"vector_{number}" for number in range(n_dimensions_of(self.name))]
        self.settled = {"checksum": _checksum(self.name), "digest": digest_of_files([self.name])}

    def jobs(self, texts: KeptBlocks) -> Iterator[TextJob]:
        """A name without any token that has a vector gets one frame of zeros, or it would have no bag."""
        counts = token_counts(texts, self.options.stop_chars)
        known = read_word_vectors(self.name, counts["key"])
        _report_unknown(counts, known.words, self.name)
        vectors = np.vstack([known.vectors, np.zeros_like(known.vectors[:1])])
        look_up = partial(_look_up, self.options.stop_chars, pl.Enum(known.words))
        blanks = _blank_rows(list(texts.map("looking up", partial(_names_with_words, look_up))))
        for block, rows, words in texts.map("extracting", partial(_with_blanks, look_up), blanks):
            for part in slices(len(rows), vectors[0].nbytes, limits.BLOCK_BYTES):
                yield TextJob(block, rows[part], partial(same, vectors[words[part]]))


def load(options: ExtractOptions, revision: str | None) -> WordVectorFrames:
    return WordVectorFrames(options)


def _checksum(path: str) -> str:
    """Digest the file's bytes. Its values would all have to be parsed, and only those of the texts' tokens are."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _report_unknown(counts: pl.DataFrame, words: list[str], path: str) -> None:
    unknown = counts.filter(~pl.col("key").is_in(words))
    examples = ", ".join(map(shown, unknown["key"][:3]))
    if not words:
        raise XbowError(f"{path} has no vector for any token, such as {examples}. Use vectors of the text's language.")
    n_unknown = int(unknown["count"].sum())
    n_tokens = int(counts["count"].sum())
    most = f", most often {examples}" if examples else ""
    log.info(f"{n_unknown:,} of {n_tokens:,} tokens ({n_unknown / n_tokens:.1%}) are unknown{most}")


def _look_up(stop_chars: str, lookup: pl.Enum, block: Frames) -> tuple[Ints, Ints]:
    """Return the row and the word of each known token."""
    tokens = split_tokens(block.joined_texts(), stop_chars)
    words = tokens.terms.cast(lookup, strict=False).to_physical().cast(pl.Int32)
    return tokens.frames[words.is_not_null().to_numpy()], words.drop_nulls().to_numpy()


def _names_with_words(look_up: Callable[[Frames], tuple[Ints, Ints]], block: Frames) -> pl.DataFrame:
    """Return the block's names, each with its first row and whether it has a known token here."""
    recordings, firsts = np.unique(block.recordings, return_index=True)
    has_word = np.isin(recordings, block.recordings[look_up(block)[0]])
    return pl.DataFrame({"name": block.names["name"][recordings], "row": firsts, "known": has_word})


def _blank_rows(blocks: list[pl.DataFrame]) -> list[Ints]:
    """Return for each block the rows that start a name which has no known token in any block."""
    names = pl.concat(block.with_columns(block=number) for number, block in enumerate(blocks))
    blank = names.filter(~pl.col("known").any().over("name"), pl.col("name").is_first_distinct())
    if len(blank):
        log.warning(
            f"{len(blank):,} of {names['name'].n_unique():,} texts, such as {shown(blank['name'][0])}, have no known "
            "token. Each gets one frame of zeros, so that it has a bag"
        )
    return np.split(blank["row"].to_numpy(), blank["block"].to_numpy().searchsorted(np.arange(1, len(blocks))))


def _with_blanks(
    look_up: Callable[[Frames], tuple[Ints, Ints]], block: Frames, blanks: Ints
) -> tuple[Frames, Ints, Ints]:
    rows, words = look_up(block)
    places = rows.searchsorted(blanks)
    return block, np.insert(rows, places, blanks), np.insert(words, places, ZEROS)
