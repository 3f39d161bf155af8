"""Digests by which copies of a recording are known, whatever their names and the order of their frames.

A bag's index gets two for each stream. Short recordings, and above all short texts, are also alike by chance.
"""

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Matrix, to_sparse
from xbow.core.frames import Frames, TokenisedFrames
from xbow.engine.corpus import Stream

ALIKE, COPY = "alike:", "copy:"  # and the stream: a digest that is rarely shared by chance, and one that never is
FOR_ALIKE, FOR_A_COPY = 1, 30  # the evidence that each needs
OF_A_FRACTION, OF_A_WHOLE_NUMBER, OF_A_TERM = 6, 0.1, 0.03  # their worth as evidence
FEWEST_TERMS = 3  # from which texts are alike


def of_frames(name: str, stream: Stream) -> list[pl.Series]:
    """Return the digests of each bag's recording."""
    n_recordings = len(stream.blocks.index) + 1  # the last stands for one that the stream lacks
    digests = np.zeros(n_recordings, np.uint64)
    evidence = np.zeros((n_recordings, 2))
    for ids, own_digests, own_evidence in stream.blocks.map("comparing", _of_block):
        digests[ids] += own_digests
        evidence[ids] += own_evidence
    of_numbers, n_terms = evidence[stream.ranges.recordings].T
    total = np.maximum(of_numbers + OF_A_TERM * n_terms, FOR_ALIKE * (n_terms >= FEWEST_TERMS))
    return _columns(name, digests[stream.ranges.recordings], total)


def of_bags(values: Matrix, recordings: Ints) -> list[pl.Series]:
    """Where the frames are gone, all of a recording's bags stand for them."""
    sparse = to_sparse(values)
    rows = np.repeat(np.arange(len(recordings)), np.diff(sparse.indptr))
    of_rows = _added(rows, _bits(sparse.data) * _factors(sparse.shape[1])[sparse.indices], len(recordings))
    digests = _added(recordings, _mixed(of_rows), len(recordings))
    # Weighting makes fractions of counts, and a bag without frames has the same in every column.
    is_new = np.diff(sparse.data, prepend=0) != 0
    evidence = OF_A_WHOLE_NUMBER * np.bincount(recordings[rows], is_new, len(recordings))
    return _columns("", digests[recordings], evidence[recordings])


def _of_block(block: Frames) -> tuple[Ints, Ints, Floats]:
    features = block.features
    n_names = len(block.names)
    hashes = _mixed(_bits(features) @ _factors(features.shape[1]))
    n_fractions = np.count_nonzero(features != np.rint(features), axis=1)
    of_numbers = OF_A_FRACTION * n_fractions + OF_A_WHOLE_NUMBER * (np.count_nonzero(features, axis=1) - n_fractions)
    digests = _added(block.recordings, hashes, n_names)
    n_terms = np.zeros(n_names)
    if isinstance(block, TokenisedFrames):
        recordings = block.recordings[block.terms.frames]
        digests += _added(recordings, block.terms.terms.hash().to_numpy(), n_names)
        n_terms += np.bincount(recordings, minlength=n_names)
    return block.ids, digests, np.column_stack([np.bincount(block.recordings, of_numbers, n_names), n_terms])


def _columns(stream: str, digests: Ints, evidence: Floats) -> list[pl.Series]:
    least = {ALIKE: FOR_ALIKE, COPY: FOR_A_COPY}
    return [pl.Series(kind + stream, digests).set(pl.Series(evidence < least[kind]), None) for kind in least]


def _bits(values: Floats) -> np.ndarray:
    return values.astype(np.float32, copy=False).view(np.uint32).astype(np.uint64)


def _factors(n_columns: int) -> np.ndarray:
    return _mixed(np.arange(n_columns, dtype=np.uint64)) | np.uint64(1)


def _mixed(hashes: np.ndarray) -> np.ndarray:
    return pl.Series(hashes).hash().to_numpy()


def _added(places: Ints, hashes: np.ndarray, n_places: int) -> np.ndarray:
    sums = np.zeros(n_places, np.uint64)
    np.add.at(sums, places, hashes)
    return sums
