"""Expectation-maximisation for a diagonal Gaussian mixture."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from xbow.codebooks.codebook import Codebook, Mixture
from xbow.core.arrays import Floats, Ints
from xbow.core.log import track
from xbow.kernels.groups import LazyRows, sum_groups
from xbow.kernels.nearest import Searcher
from xbow.kernels.parallel import CACHE_BYTES, imap, slices
from xbow.kernels.posteriors import Posteriors, powers, split_sums
from xbow.kernels.scaling import combine, summarise

VARIANCE_FLOOR = 1e-6  # times the feature's variance over all frames
TOLERANCE = 1e-3  # stop when a round adds less to the mean log likelihood of a frame
LEAST_WEIGHT = 1e-10  # a component with less than this of a frame has none
MIN_ROWS = 128  # a product of fewer frames spends its time on loading the components


class Components(NamedTuple):
    means: Floats
    variances: Floats
    priors: Floats


def fit_mixture(frames: Floats, words: Floats, max_iter: int, smoothing: float = 0) -> Codebook:
    """Start from the clusters of the words and run EM until the likelihood levels off."""
    previous = -np.inf
    for likelihood, fitted in track(islice(rounds(frames, words, smoothing), max_iter), "EM"):  # noqa: B007
        if likelihood - previous < TOLERANCE:
            break
        previous = likelihood
    means, variances, priors = (values.astype(np.float32) for values in fitted)
    return Codebook(means, mixture=Mixture(priors, np.maximum(variances, np.finfo(np.float32).tiny)))


def rounds(frames: Floats, words: Floats, smoothing: float = 0) -> Iterator[tuple[float, Components]]:
    """Yield for each round the mean log likelihood before it, and the components after it."""
    frame_bytes = 8 * (2 * frames.shape[1] + len(words))
    blocks = [frames[part] for part in slices(len(frames), frame_bytes, max(8 * CACHE_BYTES, MIN_ROWS * frame_bytes))]
    overall = combine(imap(lambda block: summarise(block, "standardize"), blocks), "standardize")
    spread = np.square(overall.divisors, dtype=np.float64)

    sums = _cluster_moments(frames, Searcher(words).nearest(frames)[:, 0], len(words), overall.shifts)
    fitted = _maximise(sums, overall.shifts, words, spread, smoothing)
    while True:
        posteriors = Posteriors(*fitted)
        likelihood = 0.0
        sums = np.zeros_like(sums)
        for more_likelihood, more_sums in imap(posteriors.moments, blocks):
            likelihood += more_likelihood
            sums += more_sums
        fitted = _maximise(sums, posteriors.centre, fitted.means, spread, smoothing)
        yield likelihood / len(frames), fitted


def _cluster_moments(frames: Floats, labels: Ints, n_words: int, centre: Floats) -> Floats:
    terms = LazyRows((len(frames), 1 + 2 * frames.shape[1]), lambda rows: powers(frames[rows], centre))
    return sum_groups(terms, labels, n_words)


def _maximise(sums: Floats, centre: Floats, old_means: Floats, spread: Floats, smoothing: float) -> Components:
    """Fit components to the sums of `powers`. One without frames keeps its mean, and is as wide as the data."""
    weights, firsts, seconds = split_sums(sums)
    is_used = weights > LEAST_WEIGHT
    weights = np.maximum(weights, LEAST_WEIGHT)
    offsets = firsts / weights
    means = np.where(is_used, centre + offsets, old_means)
    variances = np.where(is_used, seconds / weights - np.square(offsets), spread)
    variances = np.maximum(variances, VARIANCE_FLOOR * spread) + smoothing * spread
    return Components(means, variances, weights[:, 0] / weights.sum())
