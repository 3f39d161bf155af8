"""The dictionary of a text."""

from collections.abc import Iterable
from functools import partial

import polars as pl

from xbow.core.frames import Frames
from xbow.core.model import Dictionary, Tokeniser
from xbow.encode.terms import terms_of
from xbow.engine.corpus import KeptCorpus
from xbow.kernels.groups import Pile

MERGE_ROWS = 2_000_000


def learn_dictionary(corpus: KeptCorpus, tokeniser: Tokeniser, min_count: int, max_count: int) -> Dictionary:
    """Keep the terms whose counts lie within the limits, sorted by code point."""
    totals = term_counts(corpus, tokeniser)
    kept = totals.filter(pl.col("count") >= min_count, pl.col("count") <= (max_count or float("inf")))
    return Dictionary(tokeniser, kept["key"].sort())


def term_counts(corpus: KeptCorpus, tokeniser: Tokeniser) -> pl.DataFrame:
    """Return each term as `key`, with its `count`."""
    return add_counts(corpus.map("counting terms", partial(_count, tokeniser)))


def add_counts(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Add up tables of `key` and `count`, in memory that grows with the distinct keys only."""
    pile = Pile[pl.DataFrame](lambda pending: pl.concat(pending).group_by("key").sum(), len, MERGE_ROWS)
    for table in tables:
        pile.add(table)
    return pile.total()


def _count(tokeniser: Tokeniser, block: Frames) -> pl.DataFrame:
    return terms_of(block, tokeniser).terms.alias("key").value_counts().cast({"count": pl.Int64})
