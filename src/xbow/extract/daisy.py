"""DAISY (Tola et al., 2010) with scikit-image's values, computed at the points of the grid alone.

A Gaussian blur is a matrix on each side of the image, and only the rows at the grid's points are needed.
"""

import math
from functools import lru_cache

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.extract.options import ExtractOptions
from xbow.extract.pictures import Descriptors

N_RINGS = 3
N_POINTS = 8  # on each ring
N_ORIENTATIONS = 8
BAND_LINES = 8  # of the grid, in one product: more would multiply mostly zeros


class Daisy(Descriptors):
    pixel_bytes = 150

    def describe(self, grey: Floats) -> tuple[Floats, Ints]:
        radius = self.options.radius
        rows, columns = (range(radius, side - radius, self.options.step) for side in grey.shape)
        height, width = grey.shape
        gradients = _by_orientation(grey).reshape(height, -1)
        descriptors = np.empty((len(rows), len(columns), 1 + N_RINGS * N_POINTS, N_ORIENTATIONS), np.float32)
        place = 0
        for ring in range(1, N_RINGS + 1):
            sigma = radius * ring / (2 * N_RINGS)
            offsets = [(0, 0)] * (ring == 1) + _ring(radius * ring / N_RINGS)
            blurred = {dy: _blurred(gradients, sigma, rows, dy) for dy in {dy for dy, _ in offsets}}
            for dy, dx in offsets:
                histograms = _blurred(blurred[dy].reshape(-1, width).T, sigma, columns, dx)
                descriptors[:, :, place] = histograms.reshape(len(columns), len(rows), -1).swapaxes(0, 1)
                place += 1
        frames = descriptors.reshape(len(rows) * len(columns), -1)
        frames += np.float32(1e-10)
        frames /= frames.sum(axis=1, keepdims=True)
        return frames, np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)


def _ring(radius: float) -> list[tuple[int, int]]:
    angles = 2 * np.pi * np.arange(N_POINTS) / N_POINTS
    return [(round(radius * math.sin(angle)), round(radius * math.cos(angle))) for angle in angles]


def _by_orientation(grey: Floats) -> Floats:
    """Spread each gradient's length over the orientations. The result has the shape (height, n_orientations, width)."""
    dy = np.diff(grey, axis=0, append=grey[-1:])
    dx = np.diff(grey, axis=1, append=grey[:, -1:])
    lengths = np.sqrt(dx * dx + dy * dy)[:, None]
    directions = np.stack([dx, dy], axis=1) / np.maximum(lengths, np.float32(1e-30))
    angles = 2 * np.pi * np.arange(N_ORIENTATIONS) / N_ORIENTATIONS - np.pi
    axes = N_ORIENTATIONS / np.pi * np.column_stack([np.cos(angles), np.sin(angles)])
    shares = axes.astype(np.float32) @ directions
    np.exp(shares, out=shares)
    shares *= lengths
    return shares


def _blurred(lines: Floats, sigma: float, grid: range, shift: int) -> Floats:
    """Blur along the first axis, and return the lines of the shifted grid."""
    result = np.empty((len(grid), lines.shape[1]), np.float32)
    for first in range(0, len(grid), BAND_LINES):
        own = grid[first : first + BAND_LINES]
        start, matrix = _blur(len(lines), sigma, range(own.start + shift, own.stop + shift, own.step))
        np.matmul(matrix, lines[start : start + matrix.shape[1]], out=result[first : first + BAND_LINES])
    return result


@lru_cache(maxsize=4096)
def _blur(side: int, sigma: float, pixels: range) -> tuple[int, Floats]:
    """Return the first pixel that these reach, and their weights for all from there. The ends are mirrors."""
    reach = int(4 * sigma + 0.5)
    steps = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * (steps / sigma) ** 2)
    sources = np.add.outer(pixels, steps) % (2 * side)
    sources = np.minimum(sources, 2 * side - 1 - sources)
    matrix = np.zeros((len(pixels), np.ptp(sources) + 1))
    np.add.at(matrix, (np.arange(len(pixels))[:, None], sources - sources.min()), weights / weights.sum())
    return int(sources.min()), matrix.astype(np.float32)


def load(options: ExtractOptions, revision: str | None) -> Daisy:
    n_features = (1 + N_RINGS * N_POINTS) * N_ORIENTATIONS
    return Daisy(options, n_features, smallest_side=2 * options.radius + 1)
