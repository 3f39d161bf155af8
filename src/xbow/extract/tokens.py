"""Texts into frames: each token becomes its word vector."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames
from xbow.encode.terms import split_tokens
from xbow.engine.corpus import Corpus
from xbow.extract.files import with_names
from xbow.formats.tables import table
from xbow.formats.word_vectors import read_word_vectors
from xbow.kernels.parallel import slices
from xbow.learn.dictionary import term_counts

log = logging.getLogger(__name__)


def tokenised(corpus: Corpus, stop_chars: str) -> tuple[Corpus, pl.DataFrame]:
    """Return the corpus with each row's tokens in order, and each token's `key` and `count`, most frequent first."""
    corpus = corpus.keep(partial(_tokenise, stop_chars))
    counts = term_counts(corpus)
    if counts.is_empty():
        raise XbowError("The input has no tokens. Check -i, -attributes and -stopChar.")
    return corpus, counts.sort("count", "key", descending=[True, False])


def _tokenise(stop_chars: str, block: Frames) -> Frames:
    assert isinstance(block.text, pl.DataFrame)
    cells = block.text.select(pl.concat_str(pl.all(), separator=" ")).to_series()
    return replace(block, text=split_tokens(cells, stop_chars))


def token_frames(corpus: Corpus, path: str, stop_chars: str) -> Iterator[pl.DataFrame]:
    """Yield a frame for each token that has a vector in the file, with its row's name, time and labels.

    A name without any such token gets one frame of zeros, or it would have no bag.
    """
    corpus, counts = tokenised(corpus, stop_chars)
    known = read_word_vectors(path, counts["key"])
    _report_unknown(counts, known.words, path)
    vectors = np.vstack([known.vectors, np.zeros_like(known.vectors[:1])])
    headings = [f"vector_{n}" for n in range(vectors.shape[1])]
    lookup = pl.Enum(known.words)
    blanks = _blank_rows(list(corpus.map("looking up", partial(_names_with_words, lookup))))
    for block, rows, words in corpus.map("extracting", partial(_look_up, lookup), blanks):
        for part in slices(len(rows), vectors[0].nbytes, table.BLOCK_BYTES):
            frames = pl.DataFrame(vectors[words[part]], headings, orient="row")
            if block.times is not None:
                frames.insert_column(0, pl.Series("time", block.times[rows[part]]))
            yield with_names(frames, block.names[block.owners[rows[part]]])


def _report_unknown(counts: pl.DataFrame, words: list[str], path: str) -> None:
    unknown = counts.filter(~pl.col("key").is_in(words))
    examples = ", ".join(map(shown, unknown["key"][:3]))
    if not words:
        raise XbowError(f"{path} has no vector for any token, such as {examples}. Use vectors of the text's language.")
    n_unknown, n_tokens = int(unknown["count"].sum()), int(counts["count"].sum())
    most = f", most often {examples}" if examples else ""
    log.info(f"{n_unknown:,} of {n_tokens:,} tokens ({n_unknown / n_tokens:.1%}) are unknown{most}")


def _names_with_words(lookup: pl.Enum, block: Frames) -> pl.DataFrame:
    """Return the block's names, each with its first row and whether it has a known token here."""
    tokens = block.terms
    owners, firsts = np.unique(block.owners, return_index=True)
    known = block.owners[tokens.frames[tokens.terms.cast(lookup, strict=False).is_not_null().to_numpy()]]
    return pl.DataFrame({"name": block.names["name"][owners], "row": firsts, "known": np.isin(owners, known)})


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


def _look_up(lookup: pl.Enum, block: Frames, blanks: Ints) -> tuple[Frames, Ints, Ints]:
    """Return the block, and the row and the word of each frame that it gives. The zeros are word -1."""
    tokens = block.terms
    words = tokens.terms.cast(lookup, strict=False).to_physical().cast(pl.Int32)
    rows = tokens.frames[words.is_not_null().to_numpy()]
    places = rows.searchsorted(blanks)
    return block, np.insert(rows, places, blanks), np.insert(words.drop_nulls().to_numpy(), places, -1)
