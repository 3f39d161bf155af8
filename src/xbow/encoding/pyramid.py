"""Pyramids (Lazebnik et al., CVPR 2006): words are added up in the whole bag, and again in each of some cells of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from xbow.core.arrays import Floats, Ints, Matrix, reshaped
from xbow.core.errors import XbowError, counted
from xbow.core.frames import Frames
from xbow.core.limits import MAX_CELLS
from xbow.core.options import as_list
from xbow.core.settings import Settings
from xbow.encoding.step import Encoding, Line, Step
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines

AXES = {"time": ("time",), "picture": ("x", "y")}


@dataclass(eq=False)
class Pyramid(Step):
    """A level of n has n cells along each axis. Each overlaps half of the next, so a small shift changes little.

    >>> Pyramid("time", (3,)).bounds.tolist()
    [[0.0, 1.0], [0.0, 0.5], [0.25, 0.75], [0.5, 1.0]]
    """

    along: str  # a key of AXES
    levels: tuple[int, ...]
    keywords = ("xbowPyramid",)

    @classmethod
    def of(cls, stream: Stream, settings: Settings) -> Self | None:
        if not (levels := tuple(sorted(set(as_list(settings.pyramid)) - {1}))):
            return None
        return cls("picture" if stream.has_places else "time", levels)

    @property
    def sizes(self) -> list[int]:
        """The number of cells in each level, the whole bag first."""
        return [1, *(level * len(AXES[self.along]) for level in self.levels)]

    @cached_property
    def _cells(self) -> list[tuple[int, float, float]]:
        """Each cell's axis, start and end."""
        axes = range(len(AXES[self.along]))
        return [(0, 0.0, 1.0)] + [
            (axis, cell / (n + 1), (cell + 2) / (n + 1)) for n in self.levels for axis in axes for cell in range(n)
        ]

    @property
    def bounds(self) -> Floats:
        return np.array(self._cells)[:, 1:]

    def titles(self) -> list[str]:
        return ["", *(f"{AXES[self.along][axis]} {low:.0%}-{high:.0%}/" for axis, low, high in self._cells[1:])]

    def add_up(self, encoding: Encoding, block: Frames, rows: Ints, n_rows: int, known: Any, *, sparse: bool) -> Matrix:
        """Return the sums of a picture's cells side by side. Their edges cut it into tiles, each added up once."""
        from scipy.sparse import eye_array, kron

        if block.places is None and len(block):
            raise XbowError(
                f"The codebook has a pyramid over the picture, but the frames of {block.origin} do not say where they "
                "lie. Give the images, or a Parquet file as xbow extract writes it."
            )
        edges = np.unique(self.bounds)[:-1]
        x, y = edges.searchsorted(np.zeros((0, 2)) if block.places is None else block.places, side="right").T - 1
        corners = edges[np.indices((len(edges),) * 2).reshape(2, -1)]
        are_inside = np.array(
            [(low <= corners[axis]) & (corners[axis] < high) for axis, low, high in self._cells], np.float32
        )
        n_tiles = n_rows * len(edges) ** 2
        tiles = np.minimum((rows * len(edges) + x) * len(edges) + y, n_tiles)
        sums = encoding.add_up(block, tiles, n_tiles, known, sparse=sparse)
        of_cells = kron(eye_array(n_rows, dtype=np.float32), are_inside, format="csr") @ sums
        return reshaped(of_cells, n_rows, len(are_inside) * sums.shape[1])

    def lines(self) -> Iterator[Line]:
        yield ";".join([self.keywords[0], self.along, *map(str, self.levels)])

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> Self:
        if len(values) < 2 or values[0] not in AXES:
            raise lines.unexpected("time or picture, and the levels")
        return cls(values[0], tuple(lines.whole(text, "a number of cells", 2, MAX_CELLS) for text in values[1:]))

    def sentences(self) -> Iterator[str]:
        cells = counted(sum(self.sizes) - 1, "overlapping cell")
        yield f"Words are added up in the whole bag, and in {cells} along {' and '.join(AXES[self.along])} (-pyramid)."

    def options(self) -> dict[str, Any]:
        return {"pyramid": self.levels}
