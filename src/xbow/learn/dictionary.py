"""The dictionary of a text, and the check that what was taken for text is text."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import polars as pl

from xbow.core.errors import shown
from xbow.core.frames import Frames
from xbow.core.layout import IGNORED, Layout, likely_label
from xbow.core.model import Dictionary, Tokeniser
from xbow.engine.corpus import Corpus

log = logging.getLogger(__name__)

MERGE_ROWS = 2_000_000


def learn_dictionary(corpus: Corpus, tokeniser: Tokeniser, min_count: int, max_count: int) -> Dictionary:
    """Keep the terms of a tokenised corpus whose counts lie within the limits, sorted by code point."""
    totals = term_counts(corpus)
    kept = totals.filter(pl.col("count") >= min_count, pl.col("count") <= (max_count or float("inf")))
    return Dictionary(tokeniser, kept["key"].sort())


def term_counts(corpus: Corpus) -> pl.DataFrame:
    """Return each term of a tokenised corpus as `key`, with its `count`."""
    return add_counts(corpus.map("counting terms", _count))


def _count(block: Frames) -> pl.DataFrame:
    return block.terms.terms.alias("key").value_counts().cast({"count": pl.Int64})


def add_counts(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Add up tables of `key` and `count`, in memory that grows with the distinct keys only."""
    pending: list[pl.DataFrame] = []
    for table in tables:
        pending.append(table)
        if sum(map(len, pending[1:])) > max(MERGE_ROWS, len(pending[0])):
            pending = [pl.concat(pending).group_by("key").sum()]
    return pl.concat(pending).group_by("key").sum()


def settle_text(corpus: Corpus, layout: Layout) -> Layout:
    """Decide on the doubtful columns of words: ignore a constant, refuse a likely label, keep the rest as text."""
    for column in layout.doubtful:
        blocks = pl.concat(corpus.map("checking text", partial(_values_by_name, str(column))))
        bags = blocks.group_by("name").agg(
            pl.col("value").first(),
            pl.col("len").sum(),
            varies=pl.col("varies").any() | (pl.col("value").n_unique() > 1),
        )
        if bags["varies"].any():
            continue
        if bags["value"].n_unique() == 1:
            log.warning(f"ignoring {layout.describe(column)}: it holds {shown(bags['value'][0])} throughout")
            layout = layout.with_role(IGNORED, [column])
        elif (bags["len"] > 1).any():
            raise likely_label(blocks["origin"][0], layout, column)
    return replace(layout, doubtful=())


def _values_by_name(column: str, block: Frames) -> pl.DataFrame:
    assert isinstance(block.text, pl.DataFrame)
    table = pl.DataFrame({"name": block.names["name"].gather(block.owners), "value": block.text[column]})
    bags = table.group_by("name").agg(pl.col("value").first(), pl.len(), varies=pl.col("value").n_unique() > 1)
    return bags.with_columns(origin=pl.lit(block.origin))
