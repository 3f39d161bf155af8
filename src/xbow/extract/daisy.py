"""DAISY (Tola et al., 2010) with scikit-image's values, computed at the points of the grid alone.

A Gaussian blur is a matrix on each side of the image, and only the rows at the grid's points are needed.
"""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.extract.options import ExtractOptions
from xbow.extract.pictures import Descriptors

N_RINGS = 3
N_POINTS = 8  # on each ring
N_ORIENTATIONS = 8


class Daisy(Descriptors):
    pixel_bytes = 150

    def describe(self, grey: Floats) -> tuple[Floats, Ints]:
        radius = self.options.radius
        rows, columns = (np.arange(radius, side - radius, self.options.step) for side in grey.shape)
        height, width = grey.shape
        gradients = _by_orientation(grey)
        histograms = []
        for ring in range(1, N_RINGS + 1):
            angles = 2 * np.pi * np.arange(N_POINTS) / N_POINTS
            offsets = np.rint(radius * ring / N_RINGS * np.column_stack([np.sin(angles), np.cos(angles)])).astype(int)
            sigma = radius * ring / (2 * N_RINGS)
            down = {dy: _blur(height, sigma, rows + dy) for dy in {0, *offsets[:, 0]}}
            across = {dx: _blur(width, sigma, columns + dx) for dx in {0, *offsets[:, 1]}}
            blurred = {dy: (matrix @ gradients).reshape(-1, width) for dy, matrix in down.items()}
            centre = [(0, 0)] if ring == 1 else []
            histograms += [blurred[dy] @ across[dx].T for dy, dx in (*centre, *offsets)]
        descriptors = np.reshape(histograms, (-1, len(rows) * len(columns))).T + np.float32(1e-10)
        points = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)
        return np.ascontiguousarray(descriptors / descriptors.sum(axis=1, keepdims=True)), points


def _by_orientation(grey: Floats) -> Floats:
    """Spread each gradient's length over the orientations. The result has the shape (n_orientations, height, width)."""
    dy = np.diff(grey, axis=0, append=grey[-1:])
    dx = np.diff(grey, axis=1, append=grey[:, -1:])
    lengths = np.sqrt(dx * dx + dy * dy)
    directions = np.stack([dx, dy]) / np.maximum(lengths, np.float32(1e-30))
    angles = 2 * np.pi * np.arange(N_ORIENTATIONS) / N_ORIENTATIONS - np.pi
    axes = N_ORIENTATIONS / np.pi * np.column_stack([np.cos(angles), np.sin(angles)])
    shares = np.tensordot(axes.astype(np.float32), directions, 1)
    np.exp(shares, out=shares)
    shares *= lengths
    return shares


def _blur(side: int, sigma: float, pixels: Ints) -> Floats:
    """Return the matrix whose product with a line of pixels gives these pixels of its blur. The ends are mirrors."""
    reach = int(4 * sigma + 0.5)
    steps = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * (steps / sigma) ** 2)
    sources = (pixels[:, None] + steps) % (2 * side)
    sources = np.minimum(sources, 2 * side - 1 - sources) + side * np.arange(len(pixels))[:, None]
    matrix = np.bincount(sources.ravel(), np.tile(weights / weights.sum(), len(pixels)), len(pixels) * side)
    return matrix.reshape(-1, side).astype(np.float32)


def load(options: ExtractOptions, revision: str | None) -> Daisy:
    n_features = (1 + N_RINGS * N_POINTS) * N_ORIENTATIONS
    return Daisy(options, n_features, smallest_side=2 * options.radius + 1)
