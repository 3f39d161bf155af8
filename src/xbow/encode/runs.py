"""Runs of words over consecutive frames. A run can cross blocks, so they are counted from the trail of all frames."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.errors import XbowError
from xbow.core.limits import check_bags
from xbow.core.model import Codebook
from xbow.core.record import record
from xbow.kernels.parallel import CACHE_BYTES, imap, slices

T = TypeVar("T")


@record
class Trail:
    """Where every frame is, and which follows which."""

    cells: Ints  # (n_frames,), in input order
    order: Ints  # the frames in the order that runs follow
    owners: Ints  # each frame's name, in that order
    audible: Mask  # in that order


def run_codes(trail: Trail, words: Ints, n_words: int, length: int, use: Callable[[Ints, Ints], T]) -> Iterator[T]:
    """Yield use(cells, codes) for batches of runs: their first frames' cells, and a code for each combination.

    `words` has each frame's nearest words, in input order.
    """
    if n_words**length >= 1 << 63:
        raise XbowError(f"Runs of {length} among {n_words:,} words are too many to number. Lower -size.")
    n_starts = max(len(trail.order) - length + 1, 0)
    is_whole = trail.audible[:n_starts].copy()
    for step in range(1, length):
        later = slice(step, step + n_starts)
        is_whole &= trail.audible[later] & (trail.owners[later] == trail.owners[:n_starts])
    starts = np.flatnonzero(is_whole)

    def batch(part: slice) -> T:
        codes = np.zeros((len(starts[part]), 1), np.int64)
        for step in range(length):
            next_words = words[trail.order[starts[part] + step]]
            codes = (codes[:, :, None] * n_words + next_words[:, None]).reshape(len(codes), -1)
        return use(trail.cells[trail.order[starts[part]]], codes)

    return imap(batch, slices(len(starts), 8 * words.shape[1] ** length, 32 * CACHE_BYTES))


def count_runs(trail: Trail, words: Ints, codebook: Codebook, n_cells: int) -> Floats:
    """Return the counts of the codebook's runs, of shape (n_cells, n_runs)."""
    check_bags(n_cells, codebook.n_columns, 12)
    counts, offset, n_words = np.zeros((n_cells, codebook.n_columns)), 0, len(codebook.words)
    for length, runs in codebook.runs.items():
        wanted = np.ravel_multi_index(tuple(runs.T), (n_words,) * length)
        order = np.argsort(wanted)
        for cells, places in run_codes(trail, words, n_words, length, partial(_find, wanted[order])):
            np.add.at(counts.ravel(), cells * counts.shape[1] + offset + order[places], 1.0)
        offset += len(runs)
    return counts


def _find(wanted: Ints, cells: Ints, codes: Ints) -> tuple[Ints, Ints]:
    """Return the cell of each code that is among the sorted wanted ones, and its place there."""
    hits = np.flatnonzero(pl.Series(codes.ravel()).is_in(pl.Series(wanted).implode()).to_numpy())
    return cells[hits // codes.shape[1]], wanted.searchsorted(codes.ravel()[hits])
