"""Continuous bag-of-words vectors (Mikolov et al., 2013), trained by gensim on xbow's tokens."""

import logging
import os
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from xbow.core.errors import XbowError, import_extra
from xbow.core.frames import Frames
from xbow.core.limits import check_memory
from xbow.core.option import check_options
from xbow.core.progress import track
from xbow.engine.corpus import Corpus
from xbow.extract.files import Paths, given_paths, name_files
from xbow.extract.settings import CbowSettings
from xbow.extract.tokens import tokenised
from xbow.formats.paths import find_files
from xbow.formats.staging import Staging
from xbow.formats.tables.texts import are_tables, read_plain, read_text_columns
from xbow.formats.word_vectors import WordVectors
from xbow.kernels.parallel import n_cores, threads

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Cbow(CbowSettings):
    """Learn a vector for each word by predicting it from the mean of its neighbours' vectors.

    The parameters are the options of `xbow embed` under their Python names (docs/options.md).
    A run is repeatable with `threads=1` only.
    """

    encoding: str = "utf-8"
    threads: int | None = None

    def train(self, inputs: Paths) -> WordVectors:
        """Return the vectors, most frequent word first. `inputs` is one or more files, folders or patterns."""
        check_options(self)
        model = import_extra("gensim.models", "text").Word2Vec(
            vector_size=self.dimensions,
            window=self.context,
            min_count=self.min_count,
            negative=self.negative,
            hs=int(not self.negative),
            sample=self.subsample,
            seed=self.seed,
            workers=self.threads or n_cores(),
        )
        # gensim reads a file of tokens without the GIL, which it cannot do with a stream of Python lists.
        with tempfile.TemporaryDirectory(prefix="xbow-") as folder:
            path = os.path.join(folder, "tokens")
            with threads(self.threads):
                counts = self._write_tokens(self._read(find_files(given_paths(inputs))), path)
            n_tokens = self._set_vocabulary(model, counts)
            for start, end in track(pairwise(np.linspace(self.rate, 0, self.rounds + 1)), "training", self.rounds):
                model.train(corpus_file=path, total_words=n_tokens, epochs=1, start_alpha=start, end_alpha=end)
        if not np.isfinite(model.wv.vectors).all():
            raise XbowError(f"The training diverged at -rate {self.rate}. Lower it.")
        return WordVectors(model.wv.index_to_key, model.wv.vectors)

    def _read(self, paths: list[str]) -> Corpus:
        if are_tables(paths, self.attributes):
            return read_text_columns(paths, self.attributes, self.encoding, text_only=True)
        return read_plain(paths, name_files(paths, [], labelled=False), self.encoding)

    def _write_tokens(self, corpus: Corpus, path: str) -> pl.DataFrame:
        """Write a line for each row that has tokens, and return their counts."""
        corpus, counts = tokenised(corpus, self.stop_chars)
        n_lines = 0
        with Staging() as staging, staging.open(path) as file:
            for lines in corpus.map("preparing", _lines):
                lines.write_csv(file, include_header=False, quote_style="never")
                n_lines += len(lines)
        if n_lines == counts["count"].sum():
            raise XbowError("No line or row has two tokens, so no token has a context. Put a sentence on each.")
        return counts

    def _set_vocabulary(self, model: Any, counts: pl.DataFrame) -> int:
        """Give the model its words, and return the number of tokens."""
        kept, n_tokens = counts.filter(pl.col("count") >= self.min_count), int(counts["count"].sum())
        if len(kept) < 2:
            raise XbowError(
                f"Training needs two tokens that occur at least {self.min_count:,} times; found {len(kept)}. "
                "Lower -minCount, or give more text."
            )
        check_memory(8 * len(kept) * self.dimensions, f"{len(kept):,} vectors", "Raise -minCount or lower -dimensions.")
        log.info(f"{n_tokens:,} tokens; {len(kept):,} of {len(counts):,} distinct ones reach -minCount")
        model.build_vocab_from_freq(dict(kept.iter_rows()))
        return n_tokens


def _lines(block: Frames) -> pl.DataFrame:
    tokens = block.terms
    table = pl.DataFrame({"row": tokens.frames, "token": tokens.terms})
    return table.group_by("row", maintain_order=True).agg(pl.col("token").str.join(" ")).drop("row")
