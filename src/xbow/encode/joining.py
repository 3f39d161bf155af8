"""From the sums of cells to the unweighted bags."""

from functools import partial

import numpy as np

from xbow.core.arrays import Floats, Matrix, is_dense
from xbow.core.bags import Bags
from xbow.core.limits import check_bags
from xbow.core.model import Codebook, Model
from xbow.encode.cells import plan_bags
from xbow.encode.labels import Labels, attach_labels
from xbow.encode.pool import Sums
from xbow.encode.residuals import normalise_residuals
from xbow.encode.runs import count_runs
from xbow.encode.windows import Windows
from xbow.kernels.groups import sum_ranges
from xbow.kernels.parallel import for_slices

EMPTY = 0.001  # what openXBOW puts in each numeric column of a bag without frames


def join_bags(sums: Sums, model: Model, windows: Windows | None, labels: Labels | None) -> tuple[Bags, Floats]:
    """Return the bags, text first and then each numeric codebook, and the number of frames in each bag."""
    index, starts, stops = plan_bags(sums.cells, windows)
    index = attach_labels(index, labels, windows)
    check_bags(len(index), sum(codebook.n_columns for codebook in model.codebooks))
    by_bag = partial(sum_ranges, starts=starts, stops=stops) if windows else lambda rows: rows
    trail = sums.trail if sums.steps else None
    frame_counts = by_bag(sums.parts[0])[:, 0]
    pieces = [by_bag(sums.parts[1])] if model.dictionary else []
    for number, (codebook, part) in enumerate(zip(model.codebooks, sums.parts[1 + len(pieces) :], strict=True)):
        cells = count_runs(trail, number, codebook, len(sums.cells)) if trail and codebook.runs else part
        pieces.append(_finish(by_bag(cells), codebook))
        pieces[-1][frame_counts == 0] = EMPTY
    return Bags(index, _side_by_side(pieces), sums.n_frames, trail.words if trail else None), frame_counts


def _finish(sums: Floats, codebook: Codebook) -> Floats:
    if codebook.encode == "count":
        return sums.astype(np.float32, copy=False)
    vectors = np.empty(sums.shape, np.float32)

    def normalise(rows: slice) -> None:
        vectors[rows] = normalise_residuals(sums[rows], codebook)

    for_slices(normalise, len(sums), 8 * sums.shape[1])
    return vectors


def _side_by_side(pieces: list[Matrix]) -> Matrix:
    if is_dense(pieces[0]):
        return np.hstack(pieces) if len(pieces) > 1 else pieces[0]
    from scipy.sparse import csr_array, hstack

    joined = hstack([csr_array(piece) for piece in pieces], format="csr") if len(pieces) > 1 else pieces[0]
    joined.sort_indices()
    return joined.astype(np.float32, copy=False)
