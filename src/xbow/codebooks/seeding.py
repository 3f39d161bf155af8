"""Words drawn from the frames: `random` and `random++`."""

from collections.abc import Iterator

import numpy as np

from xbow.codebooks.plus_plus import by_rejection, in_sequence
from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, flag
from xbow.core.log import track
from xbow.kernels.groups import RowSource
from xbow.kernels.java_random import JavaRandom

SAME_WITHIN = 1e-4  # as in openXBOW
SEQUENCE_UP_TO = 50_000  # frames; beyond, random++ keeps openXBOW's distribution but not its draws


def too_few_frames(n_distinct: int, n_words: int) -> XbowError:
    return XbowError(
        f"Cannot learn {n_words} words from {n_distinct} distinct frames. Lower {flag('-size')}, or learn from more "
        "frames."
    )


def random_words(frames: Floats, n_words: int, rng: JavaRandom) -> Floats:
    """Draw frames, skipping any that lies within SAME_WITHIN of an earlier word in every feature."""
    chosen: list[int] = []
    seen: set[bytes] = set()
    # Frames that are the same have nearly the same signature, so few words need a full comparison.
    weights = np.linspace(1, 2, frames.shape[1])
    reach = weights.max() * SAME_WITHIN * len(weights)
    signatures = np.empty(n_words)
    words = np.empty((n_words, frames.shape[1]))
    for index in _candidates(len(frames), chosen, rng):
        frame = frames[index]
        if frame.tobytes() in seen:
            continue
        seen.add(frame.tobytes())
        signature = frame @ weights
        near = np.flatnonzero(np.abs(signatures[: len(chosen)] - signature) <= reach)
        is_known = len(near) and (np.abs(words[near] - frame) < SAME_WITHIN).all(axis=1).any()
        if not is_known:
            signatures[len(chosen)] = signature
            words[len(chosen)] = frame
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
        moved[position] = moved.get(last, last)
        moved[last] = index
    yield from range(n_frames)  # those swaps hide some frames from the draws


def spread_words(frames: RowSource, n_words: int, rng: JavaRandom) -> Floats:
    """Draw each word with a probability in proportion to D², the squared distance to the nearest word so far.

    This is k-means++ seeding (Arthur and Vassilvitskii, SODA 2007).
    """
    first = rng.next_int(len(frames))
    is_small = len(frames) <= SEQUENCE_UP_TO
    draws = in_sequence(frames[:], first, n_words, rng) if is_small else by_rejection(frames, first, rng)
    chosen = [index for _, index in zip(track(range(n_words), "drawing words"), draws, strict=False)]
    if len(chosen) < n_words:
        raise too_few_frames(len(chosen), n_words)
    return frames[np.array(chosen)]
