"""Continuous bag-of-words vectors (Mikolov et al., 2013), trained by gensim on xbow's tokens."""

import os
import tempfile
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.errors import XbowError, advice, flag, import_extra
from xbow.core.frames import Frames
from xbow.core.limits import check_memory
from xbow.core.log import track
from xbow.encoding.terms import Tokeniser, split_tokens, term_counts
from xbow.engine.blocks import KeptBlocks
from xbow.extract.options import CbowOptions
from xbow.io.staging import Staging
from xbow.io.word_vectors import WordVectors

# gensim adds lines to a batch until it has more tokens than this, and never trains on the surplus.
BATCH_TOKENS = 10_000
LONGEST_LINE = 1000
FILLER = " x"  # tips a full batch over. Tokens are in capitals, so it is no word, and gensim skips it


def token_counts(texts: KeptBlocks, stop_chars: str) -> pl.DataFrame:
    """Return each token as `key`, with its `count`, the most frequent first."""
    counts = term_counts(texts, Tokeniser(stop_chars))
    if counts.is_empty():
        raise XbowError(f"The input has no tokens. Check {flag('-i')}, {flag('-text')} and {flag('-stopChar')}.")
    return counts.sort("count", "key", descending=[True, False])


def learn_word_vectors(texts: KeptBlocks, options: CbowOptions, n_threads: int) -> WordVectors:
    model = import_extra("gensim.models", "text").Word2Vec(
        vector_size=options.dimensions,
        window=options.context,
        min_count=options.min_count,
        negative=options.negative,
        hs=int(not options.negative),
        sample=options.subsample,
        seed=options.seed,
        workers=n_threads,
    )
    counts = token_counts(texts, options.stop_chars)
    n_tokens = int(counts["count"].sum())
    # gensim reads a file of tokens without the GIL, which it cannot do with a stream of Python lists.
    with tempfile.TemporaryDirectory(prefix="xbow-") as folder:
        path = os.path.join(folder, "tokens")
        if _write_lines(texts, options.stop_chars, path) == n_tokens:
            raise XbowError("No line or row has two tokens, so no token has a context. Put a sentence on each.")
        _set_vocabulary(model, counts, options)
        n_written = n_tokens + n_tokens // BATCH_TOKENS
        for start, end in track(pairwise(np.linspace(options.rate, 0, options.rounds + 1)), "training", options.rounds):
            model.train(corpus_file=path, total_words=n_written, epochs=1, start_alpha=start, end_alpha=end)
    if not np.isfinite(model.wv.vectors).all():
        raise XbowError(f"The training diverged at {advice('-rate', options.rate)}. Lower it.")
    return WordVectors(model.wv.index_to_key, model.wv.vectors)


def _write_lines(texts: KeptBlocks, stop_chars: str, path: str) -> int:
    """Write a line for each row that has tokens, and return how many rows have."""
    n_rows = n_written = 0
    with Staging() as staging, staging.open(path) as file:
        for tokens in texts.map("preparing", partial(_tokens, stop_chars)):
            places = pl.lit(pl.Series(n_written + np.arange(len(tokens))))
            # Lines end where a batch does, and long ones more often, since each thread starts its batches elsewhere.
            piece = places // pl.when(pl.len().over("row") > LONGEST_LINE).then(LONGEST_LINE).otherwise(BATCH_TOKENS)
            filler = pl.when((places + 1) % BATCH_TOKENS == 0).then(pl.lit(FILLER)).otherwise(pl.lit(""))
            marked = tokens.with_columns(piece=piece, token=pl.col("token") + filler)
            lines = marked.group_by("row", "piece", maintain_order=True).agg(pl.col("token").str.join(" "))
            lines.select("token").write_csv(file, include_header=False, quote_style="never")
            n_rows = n_rows + tokens["row"].n_unique()
            n_written = n_written + len(tokens)
    return n_rows


def _tokens(stop_chars: str, block: Frames) -> pl.DataFrame:
    tokens = split_tokens(block.joined_texts(), stop_chars)
    return pl.DataFrame({"row": tokens.frames, "token": tokens.terms})


def _set_vocabulary(model: Any, counts: pl.DataFrame, options: CbowOptions) -> None:
    kept = counts.filter(pl.col("count") >= options.min_count)
    if len(kept) < 2:
        raise XbowError(
            f"Training needs two tokens that occur at least {options.min_count:,} times; found {len(kept)}. Lower "
            f"{flag('-minCount')}, or give more text."
        )
    check_memory(
        8 * len(kept) * options.dimensions,
        f"{len(kept):,} vectors",
        f"Raise {flag('-minCount')} or lower {flag('-dimensions')}.",
    )
    log.info(
        f"{counts['count'].sum():,} tokens; {len(kept):,} of {len(counts):,} distinct ones reach {flag('-minCount')}"
    )
    model.build_vocab_from_freq(dict(kept.iter_rows()))
