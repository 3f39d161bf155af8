"""A short search for k-means, in which a frame meets only the neighbours of the word that it has."""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.kernels.groups import RowSource, Tiles, gathered
from xbow.kernels.nearest import Searcher, nearest_with_errors, squared_distances
from xbow.kernels.parallel import CACHE_BYTES, for_slices
from xbow.kernels.scores import extend, fold

FEWEST_NEIGHBOURS = 32  # numpy's argmax is at its fastest on multiples of 32
WIDEN, NARROW = 4, 2  # the factors by which the number of neighbours changes
SMALLEST_TILE = 16  # a product of fewer frames spends its time on loading the words
GATHER_COST = 32  # gathering a tile's words takes as long as their product with so many frames
MOST_LISTED = 1 << 24  # neighbours of all the words together, which take 64 MB
N_PROBES = 512  # a loss that is confined to 1% of the error is overlooked once in 170 rounds
# A word far from all others borders on words that have many nearer ones. So its squared distance from any word is
# lessened by a share of that from its own eighth nearest. On speech frames, this halves what the search misses.
LONELINESS_RANK, LONELINESS_SHARE = 8, 0.75


class NeighbourSearch:
    """Searches the frames round after round, among as many neighbours as the caller finds necessary."""

    def __init__(self, frames: RowSource, words: Floats) -> None:
        self.frames = frames
        self.n_words = len(words)
        self.n_neighbours = self.fewest = min(FEWEST_NEIGHBOURS, self.n_words)
        rank = min(LONELINESS_RANK, self.n_words - 1)
        around = Searcher(words).nearest(words, (rank, rank + 1))  # the first is the word itself
        self.discounts = LONELINESS_SHARE * squared_distances(words, words, around[:, -1:])[:, 0]

    def widen(self) -> None:
        self.n_neighbours = min(self.n_neighbours * WIDEN, self.n_words)

    def narrow(self) -> None:
        self.n_neighbours = max(self.n_neighbours // NARROW, self.fewest)

    def __call__(self, words: Floats, labels: Ints) -> tuple[Ints, Floats, float]:
        """Return each frame's new word, its squared distance, and the share of the error that a full search saves."""
        tiles = Tiles(labels, self.n_words, least=SMALLEST_TILE, most=128)
        full_is_cheaper = self.n_neighbours * (1 + GATHER_COST / tiles.size) > self.n_words + 2 * FEWEST_NEIGHBOURS
        if full_is_cheaper or self.n_words * self.n_neighbours > MOST_LISTED:
            return *nearest_with_errors(self.frames, words), 0.0
        labels, errors = self._search(words, self._neighbours(words), tiles)
        return labels, errors, self._missed(words, errors)

    def _neighbours(self, words: Floats) -> Ints:
        """Return a row for each word: itself, so that it wins a tie, and then its neighbours in any order."""
        centre = words.mean(axis=0)
        n_others = self.n_neighbours - 1
        folded = fold(words, centre)
        folded[-1] -= self.discounts
        found = np.empty((self.n_words, self.n_neighbours), np.int32)
        found[:, 0] = np.arange(self.n_words)

        def search(part: slice) -> None:
            scores = extend(words[part], centre)[0] @ folded
            np.fill_diagonal(scores[:, part], np.inf)
            found[part, 1:] = np.argpartition(scores, n_others - 1, axis=1)[:, :n_others]

        for_slices(search, self.n_words, 12 * self.n_words)
        return found

    def _search(self, words: Floats, neighbours: Ints, tiles: Tiles) -> tuple[Ints, Floats]:
        n_frames, n_features = self.frames.shape
        labels = np.empty(n_frames, np.intp)
        errors = np.empty(n_frames, np.float32)

        def search(part: slice) -> None:
            members = tiles.rows(part)[0]
            own = tiles.groups[part]
            # Measured from the tile's own word, all numbers are small, and float32 is precise enough.
            origins = words[own, None]
            candidates = neighbours[own]
            residuals = gathered(self.frames, members)
            residuals -= origins
            offsets = words.take(candidates, axis=0)
            offsets -= origins
            half_gains = residuals @ offsets.mT
            half_gains -= np.vecdot(offsets, offsets)[:, None] / 2
            best = half_gains.argmax(axis=2)
            # Flat places are found faster than take_along_axis finds them.
            labels[members] = candidates.take(best + self.n_neighbours * np.arange(len(best))[:, None])
            gains = 2 * half_gains.take(best + self.n_neighbours * np.arange(best.size).reshape(best.shape))
            errors[members] = np.maximum(np.vecdot(residuals, residuals) - gains, 0)

        tile_bytes = 4 * (tiles.size * n_features + (tiles.size + n_features) * self.n_neighbours)
        for_slices(search, len(tiles), tile_bytes, 6 * CACHE_BYTES)
        return labels, errors

    def _missed(self, words: Floats, errors: Floats) -> float:
        """Search some frames in full. They are picked in proportion to their error, so that costly ones cannot hide."""
        totals = np.cumsum(errors, dtype=np.float64)
        if not totals[-1]:
            return 0.0
        probes = totals.searchsorted((np.arange(N_PROBES) + 0.5) / N_PROBES * totals[-1])
        least = nearest_with_errors(self.frames[probes], words)[1]
        return float(np.maximum(1 - least / errors[probes], 0).mean())
