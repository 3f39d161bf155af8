"""Text into terms, and the encoding that counts those of a dictionary."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from xbow.core.arrays import Ints, Mask, Sparse
from xbow.core.errors import XbowError, counted, flag, shown, some
from xbow.core.frames import Frames, TokenisedFrames, Tokens
from xbow.core.limits import MAX_GRAM
from xbow.core.settings import Settings
from xbow.encoding.step import Encoding, Line
from xbow.engine.blocks import KeptBlocks
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines
from xbow.kernels.groups import add_counts, spread

BYTES_A_TEXT = 256  # about what the sparse counts of a short text take


class Tokeniser(NamedTuple):
    stop_chars: str
    n_gram: int = 1
    n_char_gram: int = 0
    splits_signs: bool = False  # each character that is no letter or digit is a token

    @classmethod
    def of(cls, settings: Settings) -> "Tokeniser":
        return cls(settings.stop_chars, settings.n_gram, settings.n_char_gram, settings.tfidf)


def split_tokens(cells: pl.Series, stop_chars: str) -> Tokens:
    """Remove the stop characters, put in capitals and split at white space.

    >>> split_tokens(pl.Series(["Yes,  and no."]), ".,").terms.to_list()
    ['YES', 'AND', 'NO']
    """
    if stop_chars:
        codes = "".join(f"\\x{{{ord(char):x}}}" for char in unicodedata.normalize("NFC", stop_chars))
        cells = cells.str.replace_all(f"[{codes}]", "")
    lists = cells.str.to_uppercase().str.replace_all(r"[\s&&[^ ]]", " ").str.split(" ")
    tokens = lists.explode()
    frames = np.repeat(np.arange(len(cells), dtype=np.int32), lists.list.len().to_numpy())
    real = tokens != ""
    return Tokens(tokens.filter(real), frames[real.to_numpy()])


def split_terms(cells: pl.Series, tokeniser: Tokeniser) -> list[Tokens]:
    """Return the tokens of each cell and their n-grams, or its n-grams of characters."""
    if tokeniser.splits_signs:
        cells = cells.str.replace_all("_", " ", literal=True).str.replace_all(r"[^\w\s]", " $0 ")
    tokens = split_tokens(cells, tokeniser.stop_chars)
    if length := tokeniser.n_char_gram:
        table = pl.DataFrame({"frame": tokens.frames, "token": tokens.terms})
        joined = table.group_by("frame", maintain_order=True).agg(pl.col("token").str.join())
        counts = joined["token"].str.len_chars().to_numpy().astype(np.int64)
        starts = spread(np.cumsum(counts) - counts, np.cumsum(counts) - np.minimum(counts, length - 1))
        characters = joined["token"].str.split("").explode()
        return [_ngrams(Tokens(characters, np.repeat(joined["frame"].to_numpy(), counts)), starts, length, "")]
    found = [tokens]
    for length in range(2, tokeniser.n_gram + 1):
        is_within_cell = tokens.frames[: 1 - length] == tokens.frames[length - 1 :]
        found.append(_ngrams(tokens, np.flatnonzero(is_within_cell), length, " "))
    return found


def _ngrams(units: Tokens, starts: Ints, length: int, separator: str) -> Tokens:
    parts = pl.DataFrame({str(step): units.terms.gather(starts + step) for step in range(length)})
    return Tokens(parts.select(pl.concat_str(pl.all(), separator=separator)).to_series(), units.frames[starts])


def terms_of(block: Frames, tokeniser: Tokeniser) -> Tokens:
    """Return the terms of all of a block's text cells, which a tokenised block has already."""
    if isinstance(block, TokenisedFrames):
        return block.terms
    found = [terms for cells in block.texts for terms in split_terms(cells, tokeniser)]
    return Tokens(pl.concat([part.terms for part in found]), np.concatenate([part.frames for part in found]))


def tokenise(tokeniser: Tokeniser, block: Frames) -> TokenisedFrames:
    return TokenisedFrames.of(block, terms_of(block, tokeniser))


def term_counts(blocks: KeptBlocks, tokeniser: Tokeniser) -> pl.DataFrame:
    """Return each term as `key`, with its `count`."""
    return add_counts(blocks.map("counting terms", partial(_count, tokeniser)))


def _count(tokeniser: Tokeniser, block: Frames) -> pl.DataFrame:
    return terms_of(block, tokeniser).terms.alias("key").value_counts().cast({"count": pl.Int64})


@dataclass(eq=False)
class Terms(Encoding):
    """Counts the terms of a dictionary, into a sparse array."""

    tokeniser: Tokeniser
    terms: pl.Series

    keywords: ClassVar[tuple[str, ...]] = ("codebookText", "xbowText")
    version = 1
    number = 0
    when_empty = 0
    has_dense_sums = False
    bytes_a_bag = BYTES_A_TEXT

    @classmethod
    def fit(cls, stream: Stream, settings: Settings) -> Self:
        """Keep the terms whose counts lie within the limits, sorted by code point."""
        tokeniser = Tokeniser.of(settings)
        return cls(tokeniser, cls.within_limits(term_counts(stream.blocks, tokeniser), stream, settings)["key"].sort())

    @staticmethod
    def within_limits(counts: pl.DataFrame, stream: Stream, settings: Settings) -> pl.DataFrame:
        kept = counts.filter(pl.col("count").is_between(settings.min_term_freq, settings.max_term_freq or float("inf")))
        if kept.is_empty() and not stream.groups:
            raise XbowError(
                f"No term of the text is within {flag('-minTermFreq')} and {flag('-maxTermFreq')}. Widen those limits."
            )
        return kept

    @property
    def n_columns(self) -> int:
        return len(self.terms)

    @cached_property
    def lookup(self) -> pl.Enum:
        return pl.Enum(self.terms)

    def add_up(self, block: Frames, rows: Ints, n_rows: int, known: None = None, *, sparse: bool = True) -> Sparse:
        from scipy.sparse import csr_array

        terms, frames = terms_of(block, self.tokeniser)
        columns = terms.cast(self.lookup, strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        listed = np.flatnonzero(columns >= 0)
        # One sort of (row, column) pairs counts the terms and puts them in CSR order.
        pairs, counts = np.unique_counts(rows[frames[listed]] << 32 | columns[listed])
        offsets = pairs.searchsorted(np.arange(n_rows + 1) << 32).astype(np.int32)
        parts = counts[: offsets[-1]].astype(np.float32), pairs[: offsets[-1]].astype(np.int32), offsets
        return csr_array(parts, (n_rows, self.n_columns))

    @property
    def are_telling(self) -> Mask:
        """Which columns show that a text is in the dictionary's language."""
        return np.ones(self.n_columns, bool)

    def n_found(self, block: Frames) -> int:
        """Count the block's terms, known or not."""
        return len(terms_of(block, self.tokeniser).terms)

    def meanings(self) -> pl.Series:
        return "term " + self.terms

    def options(self) -> dict[str, Any]:
        return dict(zip(("stop_chars", "n_gram", "n_char_gram", "tfidf"), self.tokeniser, strict=True))

    def lines(self) -> Iterator[Line]:
        yield "xbowText"
        yield from map(str, (*self.tokeniser[:3], len(self.terms)))
        if len(self.terms):
            yield self.terms.str.join("\n").item()

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        stop_chars = lines.take(1, "stop characters")[0]
        n_gram, n_char_gram = (
            lines.whole(lines.take(1, what)[0], what, 0, MAX_GRAM) for what in ("nGram", "nCharGram")
        )
        terms = lines.take(lines.whole(lines.take(1, "terms")[0], "the number of terms"), "terms")
        if len(known := set(terms)) < len(terms):
            line = lines.n_read - len(terms) + 1 + pl.Series(terms).is_first_distinct().arg_min()  # type: ignore[operator]
            raise lines.error("this term stands in the dictionary twice", line)
        if 2 * sum(term != term.strip() for term in terms) > len(terms):
            raise lines.error("the terms start or end with spaces, so no text would have them")
        if not lines.is_own:  # openXBOW keeps text as typed, and xbow compares it in NFC
            for place, term in enumerate(terms):
                if (normal := unicodedata.normalize("NFC", term)) not in known:
                    terms[place] = normal
                    known.add(normal)
        return cls(Tokeniser(stop_chars, n_gram, n_char_gram), pl.Series(terms, dtype=pl.String))

    def sentences(self) -> Iterator[str]:
        tokeniser = self.tokeniser
        terms = self.terms
        examples = terms.gather(np.unique(np.linspace(0, len(terms) - 1, 6 * bool(len(terms)), dtype=int)))
        yield counted(len(terms), "term") + (f", such as {some(list(map(shown, examples)))}." if len(terms) else ".")
        if tokeniser.n_char_gram:
            yield f"A term is a sequence of {counted(tokeniser.n_char_gram, 'character')} (-nCharGram)."
        elif tokeniser.n_gram > 1:
            yield f"A term is a sequence of up to {tokeniser.n_gram} tokens (-nGram)."
        yield "Text is put in capitals" + (
            f", less the characters {shown(tokeniser.stop_chars)}." if tokeniser.stop_chars else "."
        )
