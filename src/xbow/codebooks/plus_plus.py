"""Two ways to draw frames with a probability in proportion to D², the squared distance to the nearest one so far.

Each yields frame numbers, starting with `first`, until every frame equals one that was drawn.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.kernels.bounds import Bounds
from xbow.kernels.groups import RowSource
from xbow.kernels.java_random import JavaRandom
from xbow.kernels.nearest import nearest_with_errors
from xbow.kernels.parallel import CACHE_BYTES, imap, slices

N_PROPOSALS = 512
# Once a word has been drawn for every LIST_AFTER frames, a frame is nearer than their words to few others. Listing
# those for all frames in one product costs as much as drawing a further word for every LIST_COST frames.
LIST_AFTER, LIST_COST = 32, 8
LONGEST_LISTS = 192  # on average; the lists of 50,000 frames then take 77 MB
BLOCK = 256  # frames whose lists come from one product


def in_sequence(frames: Floats, first: int, n_words: int, rng: JavaRandom) -> Iterator[int]:
    """Update D² after each word and spend one number on the next, as openXBOW does.

    Only the frames that the new word may be nearer to are measured. `n_words` is a hint of how many are wanted.
    """
    bounds = Bounds(frames)
    weights = _Weights(len(frames))
    distances = weights.values
    parts = slices(len(frames), frames[0].nbytes, 16 * CACHE_BYTES)
    lists: dict[int, tuple[Ints, Floats]] = {}
    n_before_lists = len(frames) // LIST_AFTER
    lists_pay = n_words - n_before_lists > len(frames) / LIST_COST

    def update(word: int, near: Ints) -> Ints:
        distances[near] = np.minimum(distances[near], _to_word(frames, near, frames[word]))
        return near

    def scan(word: int, part: slice) -> Ints:
        return update(word, part.start + np.flatnonzero(bounds.between(word, part) < distances[part]))

    word = first
    for n_drawn in range(len(frames)):
        yield word
        if word in lists:
            others, least = lists[word]
            weights.refresh(update(word, others[least < distances[others]]))
        else:
            weights.refresh(np.concatenate(list(imap(partial(scan, word), parts))))
        if lists_pay and n_drawn == n_before_lists:
            lists = _list_nearer(bounds, distances)
        if (drawn := weights.draw(rng)) is None:
            return
        word = drawn


class _Weights:
    """Values to draw by, in rows with a sum each, so that a draw need not add them all up."""

    def __init__(self, n_values: int) -> None:
        self.width = math.isqrt(n_values) + 1
        self.table = np.zeros((self.width, self.width))
        self.values = self.table.ravel()[:n_values]
        self.values[:] = np.inf
        self.sums = np.zeros(self.width)

    def refresh(self, changed: Ints) -> None:
        rows = changed // self.width if len(changed) < self.width else slice(None)
        self.sums[rows] = np.add.reduce(self.table[rows], axis=1)

    def draw(self, rng: JavaRandom) -> int | None:
        """Return the first place at which the running sum exceeds a random share of the total, unless that is 0."""
        totals = self.sums.cumsum()
        if not totals[-1]:
            return None
        target = rng.next_double() * totals[-1]
        row = int(totals.searchsorted(target, "right"))
        within = self.table[row].cumsum()
        column = within.searchsorted(target - totals[row - 1] if row else target, "right")
        if column == self.width:  # rounding left the row's running sum short of the target
            column = within.argmax()
        return row * self.width + int(column)


def _list_nearer(bounds: Bounds, distances: Floats) -> dict[int, tuple[Ints, Floats]]:
    """Return for each frame the frames that it may be nearer to than their words are, with the bounds.

    A block with too many of those, as among equal frames, gets no lists.
    """
    with np.errstate(over="ignore"):
        limits = np.nextafter(distances.astype(np.float32), np.float32(np.inf))

    def list_block(block: slice) -> dict[int, tuple[Ints, Floats]]:
        n_rows = block.stop - block.start
        n_pairs = 0
        pieces = []
        for others in slices(len(limits), 4 * BLOCK, 2 * CACHE_BYTES):
            table = bounds.between(block, others)
            cells = np.flatnonzero(table < limits[others])
            if (n_pairs := n_pairs + len(cells)) > LONGEST_LISTS * BLOCK:
                return {}
            rows, columns = np.divmod(cells, table.shape[1])
            pieces.append((rows.astype(np.uint16), (others.start + columns).astype(np.int32), table.ravel()[cells]))
        rows, near, least = map(np.concatenate, zip(*pieces, strict=True))
        order = np.argsort(rows, kind="stable")
        near = near[order]
        least = least[order]
        edges = rows[order].searchsorted(np.arange(n_rows + 1)).tolist()
        spans = map(slice, edges, edges[1:])
        return {block.start + row: (near[span], least[span]) for row, span in enumerate(spans)}

    blocks = imap(list_block, slices(len(limits), 1, BLOCK))
    return {frame: nearer for lists in blocks for frame, nearer in lists.items()}


def by_rejection(frames: RowSource, first: int, rng: JavaRandom) -> Iterator[int]:
    """Propose frames by a D² of the past, and accept each with probability (D² now) / (that D²).

    This gives exactly the same distribution without a pass over the frames for each word.
    """
    yield first
    past = np.full(len(frames), np.inf)
    recent = [first]
    while True:
        np.minimum(past, nearest_with_errors(frames, frames[np.array(recent)])[1], out=past)
        totals = np.cumsum(past)
        recent = []
        n_proposed = 0
        if not totals[-1]:
            return
        while n_proposed < len(frames) / 2 or not recent:  # by then, a fresh D² is cheaper than more proposals
            n_proposed += N_PROPOSALS
            proposed = totals.searchsorted(rng.doubles(N_PROPOSALS) * totals[-1], side="right")
            bars = rng.doubles(N_PROPOSALS) * past[proposed]
            now = past[proposed]
            if recent:
                _, now = nearest_with_errors(frames[proposed], frames[np.array(recent)])
            passed = now > bars
            for word in _accept(frames, proposed[passed], bars[passed]):
                recent.append(word)
                yield word


def _accept(frames: RowSource, proposed: Ints, bars: Floats) -> Iterator[int]:
    """Yield each proposed frame whose squared distance from all those yielded before is above its bar."""
    if not len(proposed):
        return
    rows = frames[proposed]
    may_fail = np.triu(Bounds(rows).between(slice(None)) <= bars, 1)
    is_alive = np.ones(len(rows), bool)
    for place, row in enumerate(rows):
        if is_alive[place]:
            yield int(proposed[place])
            near = np.flatnonzero(may_fail[place] & is_alive)
            is_alive[near] = _to_word(rows, near, row) > bars[near]


def _to_word(frames: Floats, chosen: Ints, word: Floats) -> Floats:
    """Return the squared distances of the chosen frames from the word, in float64."""
    if len(chosen) > max(CACHE_BYTES // word.nbytes, 1):
        return np.concatenate([_to_word(frames, chosen[part], word) for part in slices(len(chosen), word.nbytes)])
    differences = frames.take(chosen, axis=0).astype(np.float64)
    differences -= word.astype(np.float64)  # faster than letting numpy convert it for each row
    return np.vecdot(differences, differences)
