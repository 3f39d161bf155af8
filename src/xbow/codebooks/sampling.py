"""Choosing the training frames."""

from collections import deque
from functools import partial

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.errors import flag
from xbow.core.frames import Frames
from xbow.core.layout import Positions, width_of
from xbow.core.limits import check_memory
from xbow.engine.blocks import KeptBlocks
from xbow.kernels.java_random import JavaRandom
from xbow.kernels.parallel import imap

DEFAULT_FRAMES, DEFAULT_FRAMES_A_WORD = 500_000, 64
SMALL_SAMPLE = 25_000  # frames, which are enough for quantiles and principal axes


def sample_size(n_train: int | None, n_words: int, n_frames: int) -> int:
    wanted = max(DEFAULT_FRAMES, DEFAULT_FRAMES_A_WORD * n_words) if n_train is None else n_train
    return min(wanted or n_frames, n_frames)


def sample(n_frames: int, n_wanted: int) -> Ints:
    """Return the first n_wanted distinct draws of a generator seeded 0, as openXBOW does, or all frames in order."""
    if n_wanted >= n_frames:
        return np.arange(n_frames)
    rng = JavaRandom(0)
    taken = np.zeros(n_frames, bool)
    batches = []
    n_missing = n_wanted
    n_draws = 1 << 14
    while n_missing:
        draws = rng.ints(n_frames, n_draws)
        draws = draws[~taken[draws]]
        # Sorted with their places in the low bits, repeats come right after their first draw.
        marked = np.sort(draws * n_draws + np.arange(len(draws)))
        repeats = marked[1:][marked[1:] // n_draws == marked[:-1] // n_draws] % n_draws
        batches.append(np.delete(draws, repeats)[:n_missing])
        taken[batches[-1]] = True
        n_missing -= len(batches[-1])
    return np.concatenate(batches)


def small_sample(blocks: KeptBlocks, positions: Positions) -> Floats:
    return gather(blocks, sample(sum(blocks.sizes), SMALL_SAMPLE), positions)


def gather(blocks: KeptBlocks, chosen: Ints, positions: Positions) -> Floats:
    """Return the features at `positions` of the chosen frames, in their order."""
    width = width_of(positions)
    check_memory(
        6 * len(chosen) * width, f"Learning from {len(chosen):,} frames", f"Take a sample with {flag('-numTrain')}."
    )
    order = np.argsort(chosen)
    starts = np.cumsum([0, *blocks.sizes])
    places = np.split(order, np.searchsorted(chosen[order], starts[1:-1]))
    rows = [chosen[place] - start for place, start in zip(places, starts, strict=False)]
    frames = np.empty((len(chosen), width), np.float32)
    # Touching fresh memory is most of the cost, so all threads share that too.
    deque(imap(frames.__setitem__, places, blocks.map("sampling", partial(_take, positions), rows)), maxlen=0)
    return frames


def _take(positions: Positions, block: Frames, rows: Ints) -> Floats:
    own = block.features[:, positions]
    return own if len(rows) == len(own) else own[rows]
