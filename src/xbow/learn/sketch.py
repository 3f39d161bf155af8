"""A sketch of wide frames: their coordinates on a few principal axes, in which k-means is cheap."""

import numpy as np

from xbow.core.arrays import Floats
from xbow.kernels.nearest import Searcher, squared_distances
from xbow.kernels.parallel import for_slices
from xbow.kernels.rows import Rows

MOST_AXES, FEWEST_AXES = 64, 16  # more make the rounds dear, and fewer seldom tell words apart
FEATURES_AN_AXIS = 4  # a sketch that is less narrow than this saves too little
SKETCH_BYTES = 128 << 20
N_FITTED, FITTED_BYTES = 4096, 32 << 20  # the most frames that the axes are fitted to
N_POWER_STEPS = 3
N_PROBES = 1024
# A sketch must have the nearest word among its own first SHORTLIST for this share of the probes. Speech and image
# embeddings reach 0.95 with 500 words.
TRUSTED_SHARE, SHORTLIST = 0.9, 4
# The seeds must leave no more than this share of a sketch's variance. Otherwise it is mostly noise, and whether the
# words find clumps under that noise can hang on the little that the sketch drops.
MOST_UNEXPLAINED = 0.6


def sketch(frames: Rows, words: Floats) -> tuple[Floats, Floats] | None:
    """Return the frames and the words on the principal axes, or None if that would not pay or would mislead."""
    n_frames, n_features = frames.shape
    n_axes = min(MOST_AXES, n_features // FEATURES_AN_AXIS, SKETCH_BYTES // (4 * n_frames))
    if n_axes < FEWEST_AXES or len(words) <= n_axes:  # with so few words, projecting costs as much as searching
        return None
    centre, axes = _principal_axes(_evenly(frames, min(N_FITTED, FITTED_BYTES // (4 * n_features))), n_axes)

    def project(rows: Rows) -> Floats:
        result = np.empty((len(rows), axes.shape[1]), np.float32)
        for_slices(lambda part: np.matmul(rows[part] - centre, axes, out=result[part]), len(rows), 8 * n_features)
        return result

    probes, sketched_words = _evenly(frames, min(N_PROBES, FITTED_BYTES // (4 * n_features))), project(words)
    if not _is_trusted(probes, words, project(probes), sketched_words):
        return None
    return project(frames), sketched_words


def _is_trusted(probes: Floats, words: Floats, sketched_probes: Floats, sketched_words: Floats) -> bool:
    shortlists = Searcher(sketched_words).nearest(sketched_probes, (1, SHORTLIST))
    is_listed = (shortlists == Searcher(words).nearest(probes)).any(axis=1)
    error = squared_distances(sketched_probes, sketched_words, shortlists[:, :1]).mean()
    variance = sketched_probes.var(axis=0, dtype=np.float64).sum()
    return bool(is_listed.mean() >= TRUSTED_SHARE and error <= MOST_UNEXPLAINED * variance)


def _evenly(frames: Rows, n_wanted: int) -> Floats:
    return frames[np.linspace(0, len(frames) - 1, n_wanted).astype(np.intp)]


def _principal_axes(sample: Floats, n_axes: int) -> tuple[Floats, Floats]:
    """Return the centre and orthonormal axes (n_features, n_axes), by subspace iteration. The sample is changed."""
    centre = sample.mean(axis=0)
    sample -= centre
    axes = np.linalg.qr(_evenly(sample, n_axes).T)[0]
    for _ in range(N_POWER_STEPS):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return centre, axes
