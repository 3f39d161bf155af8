"""DAISY (Tola et al., 2010) on a grid, row by row."""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.extract.options import ExtractOptions
from xbow.extract.pictures import Descriptors


class Daisy(Descriptors):
    def describe(self, grey: Floats) -> tuple[Floats, Ints]:
        step = self.options.step
        radius = self.options.radius
        grid = self.skimage.daisy(grey, step=step, radius=radius)
        points = radius + step * np.indices(grid.shape[:2]).reshape(2, -1).T
        return grid.reshape(-1, grid.shape[2]).copy(), points  # a view would keep every pixel's descriptor alive


def load(options: ExtractOptions, revision: str | None) -> Daisy:
    return Daisy(options, n_features=200, smallest_side=2 * options.radius + 1)
