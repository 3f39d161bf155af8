"""Groups of uneven size, cut into tiles of one size, so that one call of numpy serves many groups."""

import numpy as np

from xbow.core.arrays import Ints, Mask

TILES_A_GROUP = 3  # a group's last tile is half empty on average, so this wastes a sixth


class Tiles:
    """Each tile has `size` rows of one group. `groups` has each tile's group, in ascending order.

    >>> Tiles(np.array([1, 0, 1, 1]), n_groups=2, least=2, most=2).rows(slice(None))[0].tolist()
    [[1, 1], [0, 2], [3, 3]]
    """

    def __init__(self, groups: Ints, n_groups: int, *, least: int, most: int) -> None:
        self.size = max(least, min(len(groups) // (TILES_A_GROUP * n_groups), most))
        self.order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")  # short types sort faster
        counts = np.bincount(groups, minlength=n_groups)
        n_tiles = -(-counts // self.size)
        self.groups = np.repeat(np.arange(n_groups), n_tiles)
        self.stops = np.cumsum(counts)[self.groups]
        n_earlier = np.arange(len(self.groups)) - self.groups.searchsorted(self.groups)
        self.starts = self.stops - counts[self.groups] + self.size * n_earlier

    def __len__(self) -> int:
        return len(self.groups)

    def rows(self, tiles: slice) -> tuple[Ints, Mask]:
        """Return the row numbers (n_tiles, size), and which of them only repeat a group's last row to fill its tile."""
        places = self.starts[tiles, None] + np.arange(self.size)
        lasts = self.stops[tiles, None] - 1
        return self.order[np.minimum(places, lasts)], places > lasts
