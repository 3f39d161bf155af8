"""From the sums of cells to one stream's unweighted bags."""

from typing import NamedTuple

import numpy as np

from xbow.core import log
from xbow.core.arrays import Floats, Ints, Mask, Matrix, side_by_side, to_sparse
from xbow.core.encodings import ENCODINGS
from xbow.core.limits import check_bags
from xbow.core.model import Codebook, StoredModel
from xbow.encode.encodings.interface import encoding_of
from xbow.encode.runs import count_runs
from xbow.encode.segments import Segments
from xbow.encode.spans import Ranges, Spans
from xbow.encode.sums import FRAMES, TERMS, Part, Sums
from xbow.encode.windows import Windows
from xbow.kernels.groups import sum_ranges
from xbow.kernels.parallel import for_slices

EMPTY = 0.001  # what openXBOW puts in each numeric column of a bag without frames


class Counted(NamedTuple):
    values: Matrix  # (n_bags, n_columns), float32: text first, then each numeric codebook
    frame_counts: Floats  # (n_bags,)


def form_bags(sums: Sums, ranges: Ranges, spans: Spans, model: StoredModel, *, may_use_up: bool) -> Counted:
    """With `may_use_up`, the bags may be the sums themselves, which weighting will then change."""
    starts, stops = sums.cells.of_bags(ranges)
    is_one_to_one = np.array_equal(starts, np.arange(len(sums.cells))) and np.array_equal(stops, starts + 1)

    def by_bag(cells: Matrix) -> Matrix:
        if may_use_up and is_one_to_one:
            return cells
        if isinstance(cells, np.ndarray):
            check_bags(len(starts), cells.shape[1], cells.itemsize)
        return sum_ranges(cells, starts, stops)

    frame_counts = by_bag(sums.matrices[FRAMES])[:, 0]
    if isinstance(spans, Segments) and model.codebooks:
        spans.check_filled((frame_counts == 0)[ranges.is_own])
    _warn_of_empty_bags(frame_counts == 0, ranges, sums, spans)
    pieces = [by_bag(sums.matrices[TERMS])] if model.dictionary else []
    for place, codebook in enumerate(model.codebooks):
        part = Part("words", place, codebook.n_nearest)
        if codebook.runs:
            piece = by_bag(count_runs(sums.trail, sums.traced_words(part), codebook, len(sums.cells)))
        else:
            piece = _finish(by_bag(sums.matrices[part]), codebook)
        _warn_of_zero_bags(piece, frame_counts > 0, codebook)
        pieces.append(_filled(piece.astype(np.float32, copy=False), np.flatnonzero(frame_counts == 0)))
    values = side_by_side(pieces).astype(np.float32, copy=False)
    if not isinstance(values, np.ndarray):
        values.sort_indices()
    return Counted(values, frame_counts)


def _finish(sums: Matrix, codebook: Codebook) -> Matrix:
    if ENCODINGS[codebook.encode].is_count:
        return sums
    encoding, vectors = encoding_of(codebook), np.empty((sums.shape[0], codebook.n_columns), np.float32)

    def finish(rows: slice) -> None:
        vectors[rows] = encoding.finish(sums[rows])

    for_slices(finish, len(vectors), 8 * sums.shape[1])
    return vectors


def _filled(values: Matrix, empty: Ints) -> Matrix:
    if isinstance(values, np.ndarray):
        values[empty] = EMPTY
        return values
    check_bags(len(empty), values.shape[1], 8)
    is_empty = np.zeros((values.shape[0], 1), np.float32)
    is_empty[empty] = 1
    return values + to_sparse(is_empty) @ to_sparse(np.full((1, values.shape[1]), EMPTY, np.float32))


def _warn_of_empty_bags(is_empty: Mask, ranges: Ranges, sums: Sums, spans: Spans) -> None:
    tally = sums.tally
    if tally.n_early and isinstance(spans, Windows):
        log.warning(f"{tally.n_early:,} frames have a time before 0, and are in no window")
    if not is_empty.any():
        return
    if not (is_empty & ranges.is_own).any():
        cause = "this stream ends before another"
    elif tally.n_silent:
        cause = f"-e calls {tally.n_silent:,} of {tally.n_frames:,} frames silent"
    elif isinstance(spans, Windows):
        cause = "the times have gaps, start late, or are not in seconds"
    elif spans.needs_times:
        cause = "their segments lie outside the frames' times"
    else:
        cause = "the input has none for them, or `-missing drop` left none"
    log.warning(f"{is_empty.sum():,} of {len(is_empty):,} bags have no frames: {cause}")


def _warn_of_zero_bags(values: Matrix, has_frames: Mask, codebook: Codebook) -> None:
    if not (codebook.gaussian or codebook.off):
        return
    is_zero = has_frames & (np.asarray((values.astype(np.float32, copy=False) != 0).sum(axis=1)) == 0)
    if is_zero.any():
        limit = f"`-off {codebook.off:g}`" if codebook.off else f"`-gaussian {codebook.gaussian:g}`"
        log.warning(
            f"{is_zero.sum():,} of {len(is_zero):,} bags are all zero: their frames lie too far from every word for "
            f"{limit}. Raise it, or scale the features with -standardizeInput"
        )
