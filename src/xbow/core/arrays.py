"""Names for the array types that travel through xbow."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
# Floats, or a scipy CSR array where text is involved. scipy is slow to import, so tell them apart with is_dense.
Matrix: TypeAlias = Any


def is_dense(matrix: Matrix) -> bool:
    return isinstance(matrix, np.ndarray)


def to_dense(matrix: Matrix) -> Floats:
    return matrix if is_dense(matrix) else matrix.toarray()


def is_mostly_zero(values: Matrix) -> bool:
    """Tell whether the values are better held in a sparse array."""
    return bool(np.count_nonzero(values if is_dense(values) else values.data) < 0.1 * math.prod(values.shape))


def n_bytes(matrix: Matrix) -> int:
    return matrix.nbytes if is_dense(matrix) else matrix.data.nbytes + matrix.indices.nbytes
