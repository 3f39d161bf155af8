"""TF-IDF of a text's terms, and of the n-grams of characters within its tokens."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask, Matrix, Sparse, side_by_side, to_sparse
from xbow.core.errors import counted
from xbow.core.frames import Frames
from xbow.core.limits import MAX_GRAM
from xbow.core.settings import Settings
from xbow.encoding.step import Line
from xbow.encoding.terms import Terms, Tokeniser, terms_of
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines
from xbow.kernels.groups import add_counts, spread

MARK = "_ "  # before each subword. No other term starts so, since an underscore is never a token
TELLING_BYTES = 4  # four Latin letters or two Chinese ones; any text has shorter subwords


@dataclass(eq=False)
class TfIdf(Terms):
    """A count c becomes (1 + ln c) · idf. Then the terms get unit length, and so do the subwords that follow them.

    idf is 1 + ln((1 + texts) / (1 + texts that have the term)), where each row of the input is a text.
    """

    idf: Floats
    subwords: int = 0  # the most characters that one has
    keywords = ("xbowTfIdf",)
    version = 3
    bytes_a_bag = 8 * Terms.bytes_a_bag

    @classmethod
    def fit(cls, stream: Stream, settings: Settings) -> Self:
        tokeniser = Tokeniser.of(settings)
        counts = add_counts(stream.blocks.map("counting terms", partial(_counts, tokeniser, settings.subwords)))
        kept = cls.within_limits(counts, stream, settings).sort(pl.col("key").str.starts_with(MARK), "key")
        idf = 1 + np.log((1 + sum(stream.blocks.sizes)) / (1 + kept["texts"].to_numpy()))
        return cls(tokeniser, kept["key"], idf.astype(np.float32), settings.subwords)

    @cached_property
    def widths(self) -> list[int]:
        n_subwords = int(self.terms.str.starts_with(MARK).sum())
        return [len(self.terms) - n_subwords, n_subwords]

    @property
    def are_telling(self) -> Mask:
        n_bytes = self.terms.str.strip_prefix(MARK).str.strip_chars("<>").str.len_bytes()
        return (~self.terms.str.starts_with(MARK) | (n_bytes >= TELLING_BYTES)).to_numpy()

    def n_found(self, block: Frames) -> int:
        return int(_counted(block, self.tokeniser, self.subwords)[1].sum(dtype=np.int64))

    def add_up(self, block: Frames, rows: Ints, n_rows: int, known: None = None, *, sparse: bool = True) -> Sparse:
        terms, counts = _counted(block, self.tokeniser, self.subwords)
        columns = terms.cast(self.lookup, strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        is_known = columns >= 0
        to_columns = _ones(np.flatnonzero(is_known), columns[is_known], (len(terms), self.n_columns))
        return (_ones(rows, np.arange(len(rows)), (n_rows + 1, len(rows))) @ counts @ to_columns)[:-1]

    def finish(self, sums: Matrix) -> Matrix:
        values = to_sparse(sums).astype(np.float32)
        values.data = (1 + np.log(values.data)) * self.idf[values.indices]
        rows = np.repeat(np.arange(values.shape[0]), np.diff(values.indptr))
        halves = 2 * rows + (values.indices >= self.widths[0])
        values.data /= np.sqrt(np.bincount(halves, np.square(values.data)))[halves]
        return values

    def meanings(self) -> pl.Series:
        return ("term " + self.terms).str.replace(f"^term {MARK}", "subword ")

    def lines(self) -> Iterator[Line]:
        _, *of_terms = super().lines()
        yield from (f"xbowTfIdf;{self.subwords}", *of_terms, self.idf[:, None])

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        subwords = lines.whole(";".join(values), "the length of subwords", 0, MAX_GRAM)
        plain = Terms.read(keyword, values, lines)
        idf = lines.matrix(len(plain.terms), 1, "idf")[:, 0]
        return cls(plain.tokeniser._replace(splits_signs=True), plain.terms, idf, subwords)

    def sentences(self) -> Iterator[str]:
        yield from super().sentences()
        yield "Each sign is a token. Counts are weighted by TF-IDF and scaled to unit length (-tfidf)."
        if self.subwords:
            yield (
                f"{counted(self.widths[1], 'term')} are runs of 2 to {self.subwords} characters in a token "
                "(-subwords). They start with _."
            )

    def options(self) -> dict[str, Any]:
        return super().options() | {"subwords": self.subwords}


def _counts(tokeniser: Tokeniser, subwords: int, block: Frames) -> pl.DataFrame:
    terms, counts = _counted(block, tokeniser, subwords)
    n_texts = np.bincount(counts.indices, minlength=len(terms))
    return pl.DataFrame({"key": terms, "count": counts.sum(axis=0, dtype=np.int64), "texts": n_texts})


def _counted(block: Frames, tokeniser: Tokeniser, subwords: int) -> tuple[pl.Series, Sparse]:
    """Return a block's distinct terms and subwords, and their counts in each text. Each token is taken apart once."""
    found, frames = terms_of(block, tokeniser)
    terms, places = _distinct(found)
    counts = _ones(frames, places, (len(block), len(terms)))
    if not subwords:
        return terms, counts
    tokens = np.flatnonzero(~terms.str.contains(" ", literal=True).to_numpy())
    padded = "<" + terms.gather(tokens) + ">"
    lengths = padded.str.len_chars().to_numpy().astype(np.int64)
    sizes = np.arange(2, subwords + 1)
    n_runs = np.maximum(lengths[:, None] - sizes + 1, 0).ravel()
    owners, own_sizes = divmod(np.repeat(np.arange(len(n_runs)), n_runs), len(sizes))
    runs = pl.DataFrame({"token": padded.gather(owners), "start": spread(0 * n_runs, n_runs), "size": sizes[own_sizes]})
    pieces, places = _distinct(runs.select(pl.col("token").str.slice("start", "size")).to_series())
    in_terms = _ones(tokens[owners], places, (len(terms), len(pieces)))
    return pl.concat([terms, (MARK + pieces).alias(terms.name)]), side_by_side([counts, counts @ in_terms])


def _distinct(texts: pl.Series) -> tuple[pl.Series, Ints]:
    distinct = texts.unique()
    return distinct, texts.cast(pl.Enum(distinct)).to_physical().to_numpy()


def _ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape)
