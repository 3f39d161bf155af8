"""Names for the array types that travel through xbow."""

import hashlib
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

if TYPE_CHECKING:  # scipy is slow to import, so it is loaded only where sparse values arise
    from scipy.sparse import csr_array

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]  # numpy.typing would slow the start
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.integer[Any]]]
Mask: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
Sparse: TypeAlias = "csr_array"
Matrix: TypeAlias = Union[Floats, "csr_array"]

SPARSE_BELOW = 0.1  # the share of values that are not zero


def to_dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def to_sparse(matrix: Matrix) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array(matrix)


def held_values(matrix: Matrix) -> Floats:
    """Return a flat view of all values of a dense matrix, or of those that a sparse one holds."""
    return matrix.reshape(-1) if isinstance(matrix, np.ndarray) else matrix.data


def is_mostly_zero(matrix: Matrix) -> bool:
    """Tell whether the values are better held in a sparse array."""
    return bool(np.count_nonzero(held_values(matrix)) < SPARSE_BELOW * math.prod(matrix.shape))


def n_bytes(matrix: Matrix) -> int:
    return matrix.nbytes if isinstance(matrix, np.ndarray) else matrix.data.nbytes + matrix.indices.nbytes


def reshaped(matrix: Matrix, n_rows: int, n_columns: int) -> Matrix:
    result = matrix.reshape(n_rows, n_columns)
    return result if isinstance(result, np.ndarray) else to_sparse(result)


def side_by_side(pieces: list[Matrix]) -> Matrix:
    """Join the columns of matrices. The result is sparse if any of them is, and a single one is not copied."""
    if len(pieces) == 1:
        return pieces[0]
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.hstack(pieces)
    from scipy.sparse import hstack

    return hstack([to_sparse(piece) for piece in pieces], format="csr")


def stacked(pieces: list[Matrix]) -> Matrix:
    """Join the rows of matrices. The result is sparse if any of them is."""
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.vstack(pieces)
    from scipy.sparse import vstack

    return vstack([to_sparse(piece) for piece in pieces], format="csr")


def digest(items: Iterable[object]) -> str:
    """Return 16 hexadecimal digits for arrays and plain values."""
    total = hashlib.blake2b(digest_size=8)
    for item in items:
        total.update(item.astype(np.float32).tobytes() if isinstance(item, np.ndarray) else repr(item).encode())
    return total.hexdigest()
