"""A sketch of wide frames: their coordinates on a few principal axes, in which k-means is cheap."""

import numpy as np

from xbow.codebooks.clusters import Clusters
from xbow.core.arrays import Floats, Ints
from xbow.kernels.groups import RowSource, subset
from xbow.kernels.nearest import Searcher, nearest_with_errors, squared_distances
from xbow.kernels.parallel import for_slices

N_AXES = 64  # more make the rounds dear, and fewer merge clumps that the words should tell apart
FEWEST_FEATURES = 128  # on narrower frames, a round in all features costs little more
SKETCH_BYTES = 128 << 20  # holds the default sample of 500,000 frames
N_FITTED, N_POWER_STEPS = 4096, 3  # frames and steps for the axes, which need only be roughly right
N_PROBES = 1024  # frames on which a sketch is checked
SAMPLE_BYTES = 32 << 20  # of very wide frames, fewer are fitted and probed
# A sketch must have the nearest word among its own first SHORTLIST for this share of the probes. Speech and image
# embeddings reach 0.95 with 500 words.
TRUSTED_SHARE, SHORTLIST = 0.9, 4
# The seeds must leave no more than this share of a sketch's variance. Otherwise it is mostly noise, and whether the
# words find clumps under that noise can hang on the little that the sketch drops.
MOST_UNEXPLAINED = 0.6
# Clusters from a sketch are dropped if a search in all features would save more than this share of their error.
# On speech and image embeddings it saves about 1%.
MOST_MISPLACED = 0.02


def sketch(frames: RowSource, words: Floats) -> tuple[Floats, Floats] | None:
    """Return the frames and the words on the principal axes, or None if that would not pay or would mislead."""
    n_frames, n_features = frames.shape
    pays = n_features >= FEWEST_FEATURES and len(words) > N_AXES  # fewer words are searched as fast as projected
    if not pays or 4 * n_frames * N_AXES > SKETCH_BYTES:
        return None
    n_held = SAMPLE_BYTES // (4 * n_features)
    centre, axes = _principal_axes(frames[_evenly(n_frames, min(N_FITTED, n_held))])

    def project(rows: RowSource) -> Floats:
        result = np.empty((len(rows), N_AXES), np.float32)
        for_slices(lambda part: np.matmul(rows[part] - centre, axes, out=result[part]), len(rows), 8 * n_features)
        return result

    probes = frames[_evenly(n_frames, min(N_PROBES, n_held))]
    sketched_words = project(words)
    if not _is_trusted(probes, words, project(probes), sketched_words):
        return None
    return project(frames), sketched_words


def holds_in_full(clusters: Clusters, seeds: Floats) -> bool:
    """Tell whether clusters that were found on a sketch are nearly as right in all the features."""
    means = clusters.means(seeds)
    places = _evenly(len(clusters.labels), N_PROBES)
    probes = subset(clusters.frames, places)
    error = squared_distances(probes, means, clusters.labels[places, None]).sum()
    return bool(nearest_with_errors(probes, means)[1].sum() >= (1 - MOST_MISPLACED) * error)


def _is_trusted(probes: Floats, words: Floats, sketched_probes: Floats, sketched_words: Floats) -> bool:
    shortlists = Searcher(sketched_words).nearest(sketched_probes, (1, SHORTLIST))
    is_listed = (shortlists == Searcher(words).nearest(probes)).any(axis=1)
    error = squared_distances(sketched_probes, sketched_words, shortlists[:, :1]).mean()
    variance = sketched_probes.var(axis=0, dtype=np.float64).sum()
    return bool(is_listed.mean() >= TRUSTED_SHARE and error <= MOST_UNEXPLAINED * variance)


def _evenly(n_rows: int, n_wanted: int) -> Ints:
    return np.linspace(0, n_rows - 1, n_wanted).astype(np.intp)


def _principal_axes(sample: Floats) -> tuple[Floats, Floats]:
    """Return the centre and orthonormal axes (n_features, N_AXES), by subspace iteration. The sample is changed."""
    centre = sample.mean(axis=0)
    sample -= centre
    axes = np.linalg.qr(sample[_evenly(len(sample), N_AXES)].T)[0]
    for _ in range(N_POWER_STEPS):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return centre, axes
