"""Words drawn from the frames: `random` and `random++`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.core.progress import track
from xbow.kernels.java_random import JavaRandom
from xbow.kernels.nearest import Searcher, extend, rounding, squared_distances
from xbow.kernels.parallel import CACHE_BYTES, for_slices, imap, slices

SAME_WITHIN = 1e-4
SEQUENCE_UP_TO = 50_000  # frames; beyond, random++ keeps openXBOW's distribution but not its draws
N_PROPOSALS = 512


def too_few_frames(n_distinct: int, n_words: int) -> XbowError:
    return XbowError(
        f"Cannot learn {n_words} words from {n_distinct} distinct frames. Lower -size, or learn from more frames."
    )


def random_words(frames: Floats, n_words: int, rng: JavaRandom) -> Floats:
    """Draw frames, skipping any that lies within SAME_WITHIN of an earlier word in every feature."""
    chosen: list[int] = []
    seen: set[bytes] = set()
    # Frames that are the same have nearly the same signature, so few words need a full comparison.
    weights = np.linspace(1, 2, frames.shape[1])
    signatures, words = np.empty(n_words), np.empty((n_words, frames.shape[1]))
    for index in _candidates(len(frames), chosen, rng):
        frame = frames[index]
        if frame.tobytes() in seen:
            continue
        seen.add(frame.tobytes())
        signature = frame @ weights
        near = np.flatnonzero(np.abs(signatures[: len(chosen)] - signature) <= 2 * SAME_WITHIN * len(weights))
        if not (np.abs(words[near] - frame) < SAME_WITHIN).all(axis=1).any():
            signatures[len(chosen)], words[len(chosen)] = signature, frame
            chosen.append(index)
            if len(chosen) == n_words:
                return frames[chosen]
    raise too_few_frames(len(chosen), n_words)


def _candidates(n_frames: int, chosen: list[int], rng: JavaRandom) -> Iterator[int]:
    """Yield openXBOW's draws, which depend on the number of words chosen so far."""
    moved: dict[int, int] = {}
    for n_left in range(n_frames, 0, -1):
        position = rng.next_int(n_left)
        yield (index := moved.get(position, position))
        last = n_frames - len(chosen) - 1
        moved[position], moved[last] = moved.get(last, last), index
    yield from range(n_frames)  # those swaps hide some frames from the draws


@np.errstate(over="ignore")
def spread_words(frames: Floats, n_words: int, rng: JavaRandom) -> Floats:
    """Draw each word with a probability in proportion to D², the squared distance to the nearest word so far.

    This is k-means++ seeding (Arthur and Vassilvitskii, SODA 2007).
    """
    first = rng.next_int(len(frames))
    draws = _in_sequence(frames, first, rng) if len(frames) <= SEQUENCE_UP_TO else _by_rejection(frames, first, rng)
    chosen = [index for _, index in zip(track(range(n_words), "drawing words"), draws, strict=False)]
    if len(chosen) < n_words:
        raise too_few_frames(len(chosen), n_words)
    return frames[chosen]


def _in_sequence(frames: Floats, index: int, rng: JavaRandom) -> Iterator[int]:
    """Update D² after each word and spend one number on the next, as openXBOW does.

    A float32 product picks out the few frames that the new word may be nearer to, and only they are measured.
    """
    rows, squares = extend(frames, frames.mean(axis=0, dtype=np.float64).astype(np.float32))
    columns = np.ascontiguousarray(rows.T)
    del rows
    distances, totals = np.full((2, len(frames)), np.inf)
    limits = np.full(len(frames), np.inf, np.float32)  # a word that scores higher is no nearer
    parts = slices(len(frames), frames[0].nbytes, 16 * CACHE_BYTES)

    @np.errstate(all="ignore")  # a score that overflows only makes its frame be measured
    def update(folded: Floats, part: slice) -> None:
        near = part.start + np.flatnonzero(~(folded @ columns[:, part] > limits[part]))
        distances[near] = lowest = np.minimum(distances[near], _to_word(frames[near], frames[index]))
        scores = (lowest - squares[near]).astype(np.float32)
        limits[near] = scores + rounding(squares[near], scores, frames.shape[1])

    while True:
        yield index
        folded = -2 * columns[:, index]
        folded[-1] = squares[index]
        list(imap(partial(update, folded), parts))
        if not np.cumsum(distances, out=totals)[-1]:
            return
        index = int(totals.searchsorted(rng.next_double() * totals[-1], side="right"))


def _by_rejection(frames: Floats, first: int, rng: JavaRandom) -> Iterator[int]:
    """Propose frames by a D² of the past, and accept each with probability (D² now) / (that D²).

    This gives exactly the same distribution without a pass over the frames for each word.
    """
    yield first
    kept, recent = np.full(len(frames), np.inf), [first]
    while True:
        np.minimum(kept, _to_nearest(frames, frames[recent]), out=kept)
        totals, recent, n_proposed = np.cumsum(kept), [], 0
        if not totals[-1]:
            return
        while n_proposed < len(frames) / 2 or not recent:  # by then, a fresh D² is cheaper than more proposals
            n_proposed += N_PROPOSALS
            proposed = totals.searchsorted(rng.doubles(N_PROPOSALS) * totals[-1], side="right")
            bars = rng.doubles(N_PROPOSALS) * kept[proposed]
            now = _to_nearest(frames[proposed], frames[recent]) if recent else kept[proposed]
            alive = now > bars
            while len(proposed := proposed[alive]):
                recent.append(int(proposed[0]))
                yield recent[-1]
                bars = bars[alive]
                alive = _to_word(frames[proposed], frames[recent[-1]]) > bars


def _to_word(frames: Floats, word: Floats) -> Floats:
    differences = frames.astype(np.float64)
    differences -= word.astype(np.float64)
    return np.einsum("ij,ij->i", differences, differences)


def _to_nearest(frames: Floats, words: Floats) -> Floats:
    searcher, distances = Searcher(words), np.empty(len(frames))

    def measure(rows: slice) -> None:
        distances[rows] = squared_distances(frames[rows], words, searcher.nearest(frames[rows]))[:, 0]

    for_slices(measure, len(frames), frames[0].nbytes, 4 * CACHE_BYTES)
    return distances
