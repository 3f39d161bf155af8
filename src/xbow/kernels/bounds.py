"""Lower bounds of the squared distances between frames. They tell which few distances are worth measuring.

|x - y|² is |x|² + |y|² - 2 x·y, which in float32 errs by less than (n_features + 4) * eps * (|x|² + |y|²). So both
squares are lessened by twice that share, which leaves room for the centring and the last additions.
"""

import numpy as np

from xbow.core.arrays import Floats
from xbow.kernels.parallel import slices

COPY_BYTES = 96 << 20  # larger frames are used as they are, which is a little slower and loosens the bounds
LARGEST_SQUARE = 1e37  # a product of longer frames may overflow


class Bounds:
    """Bounds for any pairs among frames of shape (n_frames, n_features). A bound may be as low as -inf."""

    @np.errstate(all="ignore")
    def __init__(self, frames: Floats) -> None:
        self.columns = frames.T
        if frames.nbytes <= COPY_BYTES:
            centre = frames.mean(axis=0, dtype=np.float64).astype(np.float32)  # small numbers round less
            self.columns = np.empty(frames.shape[::-1], np.float32)
            for part in slices(len(frames), frames[0].nbytes):
                self.columns[:, part] = (frames[part] - centre).T
        squares = np.einsum("ij,ij->j", self.columns, self.columns)
        precision = np.finfo(np.float32)
        self.squares = squares - 2 * (frames.shape[1] + 4) * (precision.eps * squares + precision.tiny)
        self.may_overflow = not (squares < LARGEST_SQUARE).all()

    def between(self, some: int | slice, others: slice = slice(None)) -> Floats:
        """Return the bounds from one frame, or a row of them from each frame of a slice, to the others."""
        if self.may_overflow:
            return np.full(self.squares[some].shape + self.squares[others].shape, -np.inf, np.float32)
        bounds = (-2 * self.columns[:, some].T) @ self.columns[:, others]
        bounds += self.squares[others]
        bounds += self.squares[some, None]
        return bounds
