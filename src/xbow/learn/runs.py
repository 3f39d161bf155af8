"""Choosing the most frequent runs of words."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from xbow.core.arrays import Ints
from xbow.encode.runs import Trail, run_codes
from xbow.learn.dictionary import add_counts


def frequent_runs(trail: Trail, words: Ints, n_words: int, length: int, n_runs: int) -> Ints:
    """Return the n_runs most frequent runs in index order, of shape (n_runs, length). Lower indexes win a tie."""

    def counts() -> Iterator[pl.DataFrame]:
        # Runs that never occur fill the list if too few do.
        lowest = np.arange(min(n_runs, n_words**length))
        yield pl.DataFrame({"key": lowest, "count": np.zeros_like(lowest)})
        for codes, found in run_codes(trail, words, n_words, length, lambda _, codes: np.unique_counts(codes)):
            yield pl.DataFrame({"key": codes, "count": found})

    chosen = add_counts(counts()).top_k(n_runs, by=["count", "key"], reverse=[False, True])["key"].sort().to_numpy()
    return np.column_stack(np.unravel_index(chosen, (n_words,) * length))
