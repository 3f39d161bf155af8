"""Expectation-maximisation for a diagonal Gaussian mixture."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.model import Codebook, Mixture
from xbow.core.progress import track
from xbow.kernels.groups import sum_groups
from xbow.kernels.nearest import Searcher
from xbow.kernels.parallel import CACHE_BYTES, imap, slices
from xbow.kernels.posteriors import Posteriors, powers, split_sums
from xbow.kernels.scaling import combine, summarise

VARIANCE_FLOOR = 1e-6  # times the feature's variance over all frames
TOLERANCE = 1e-3  # stop when a round adds less to the mean log likelihood of a frame


def fit_mixture(frames: Floats, words: Floats, max_iter: int) -> Codebook:
    """Start from the clusters of the words and run EM until the likelihood levels off."""
    previous = -np.inf
    for likelihood, fitted in track(islice(rounds(frames, words), max_iter), "EM"):  # noqa: B007
        if likelihood - previous < TOLERANCE:
            break
        previous = likelihood
    means, variances, priors = (values.astype(np.float32) for values in fitted)
    return Codebook(means, mixture=Mixture(priors, np.maximum(variances, np.finfo(np.float32).tiny)))


def rounds(frames: Floats, words: Floats) -> Iterator[tuple[float, tuple[Floats, Floats, Floats]]]:
    """Yield for each round the mean log likelihood before it, and the means, variances and priors after it."""
    parts = slices(len(frames), 8 * (2 * frames.shape[1] + len(words)), 16 * CACHE_BYTES)
    overall = combine(imap(lambda rows: summarise(frames[rows], "standardize"), parts), "standardize")
    spread = np.square(overall.divisors, dtype=np.float64)
    labels = Searcher(words).nearest(frames)[:, 0]

    def maximise(sums: Floats, centre: Floats, means: Floats) -> tuple[Floats, Floats, Floats]:
        weights, firsts, seconds = split_sums(sums)
        used = weights > 1e-10  # a component without frames keeps its mean, and is as wide as the data
        weights = np.maximum(weights, 1e-10)
        variances = np.where(used, seconds / weights - np.square(firsts / weights), spread)
        means = np.where(used, centre + firsts / weights, means)
        return means, np.maximum(variances, VARIANCE_FLOOR * spread), weights[:, 0] / weights.sum()

    start = imap(lambda rows: sum_groups(powers(frames[rows], overall.shifts), labels[rows], len(words)), parts)
    fitted = maximise(np.asarray(sum(start)), overall.shifts, words)
    while True:
        posteriors = Posteriors(*fitted)
        likelihood, sums = 0.0, np.zeros((len(words), len(posteriors.weights)))
        for more_likelihood, more_sums in imap(partial(_expect, posteriors), (frames[rows] for rows in parts)):
            likelihood += more_likelihood
            sums += more_sums
        fitted = maximise(sums, posteriors.centre, fitted[0])
        yield likelihood / len(frames), fitted


def _expect(posteriors: Posteriors, frames: Floats) -> tuple[float, Floats]:
    likelihood, sums = 0.0, np.zeros(posteriors.weights.T.shape)
    for part in slices(len(frames), 8 * sum(posteriors.weights.shape), 2 * CACHE_BYTES):
        weights, likelihoods, rows = posteriors(frames[part])
        likelihood += likelihoods.sum()
        sums += weights.T @ rows
    return likelihood, sums
