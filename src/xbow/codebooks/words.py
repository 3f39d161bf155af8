"""One codebook from its training frames, by any method of -c."""

from dataclasses import replace

import numpy as np

from xbow.codebooks.codebook import Codebook, Mixture
from xbow.codebooks.seeding import random_words, spread_words, too_few_frames
from xbow.core.arrays import Floats
from xbow.core.errors import XbowError, flag
from xbow.core.limits import MAX_GENERIC_FEATURES, check_memory
from xbow.core.settings import Recipe
from xbow.kernels.groups import divided, sum_groups
from xbow.kernels.java_random import JavaRandom
from xbow.kernels.parallel import CACHE_BYTES, for_slices

WITHOUT_FRAMES = ("pdf", "generic")
PDF_BYTES = 32  # for each value of a pdf codebook, with the copies that searching and writing it make


def check_recipe(recipe: Recipe, n_features: int) -> int:
    """Refuse a codebook that cannot be built, before any frame is read. Return the fewest words it can have."""
    if recipe.method == "generic" and n_features > MAX_GENERIC_FEATURES:
        raise XbowError(
            f"{flag('-c')} generic on {n_features} features would make 2^{n_features} words; the limit is "
            f"{MAX_GENERIC_FEATURES} features. Split them over several codebooks with {flag('-attributes')}, or use "
            f"another {flag('-c')}."
        )
    if recipe.method == "pdf":
        check_memory(
            PDF_BYTES * recipe.size * n_features, f"A codebook of {recipe.size:,} words", f"Lower {flag('-size')}."
        )
    if recipe.reduce < 1:
        return 1
    return 1 << n_features if recipe.method == "generic" else recipe.size


def learn_words(frames: Floats, recipe: Recipe) -> Codebook:
    """Learn recipe.size words from frames of shape (n_frames, n_features)."""
    method = recipe.method
    n_words = recipe.size
    n_features = frames.shape[1]
    rng = JavaRandom(recipe.seed)
    if method == "pdf":
        return Codebook(rng.gaussians(n_words * n_features).reshape(n_words, n_features))
    if method == "generic":
        return Codebook(_sign_patterns(n_features, recipe.generic_offset))
    if len(frames) < n_words:
        raise too_few_frames(len(np.unique(frames, axis=0)), n_words)
    if method in ("random", "random++"):
        return Codebook(_drawn_words(frames, recipe, rng))
    return _clustered(frames, recipe, rng)


def _drawn_words(frames: Floats, recipe: Recipe, rng: JavaRandom) -> Floats:
    return (spread_words if "++" in recipe.method else random_words)(frames, recipe.size, rng)


def _clustered(frames: Floats, recipe: Recipe, rng: JavaRandom) -> Codebook:
    # Most runs draw their words or load them, and start sooner without these.
    from xbow.codebooks.hierarchy import agglomerative_words, divisive_words, tree_codebook
    from xbow.codebooks.kmeans import kmeans
    from xbow.codebooks.mixture import fit_mixture

    method = recipe.method
    n_words = recipe.size
    if method == "agglomerative":
        return Codebook(agglomerative_words(frames, n_words))
    if method == "divisive":
        return Codebook(divisive_words(frames, n_words, rng, recipe.max_iter))
    if method == "tree":
        return tree_codebook(frames, n_words, recipe.branch, rng, recipe.max_iter)

    words = _drawn_words(frames, recipe, rng)
    if method.endswith("norm"):
        ranges = np.ptp(frames, axis=0)
        ranges[ranges == 0] = 1  # a constant feature has no differences to divide
        words = kmeans(divided(frames, ranges), words / ranges, recipe.max_iter) * ranges
    elif "kmeans" in method:
        words = kmeans(frames, words, recipe.max_iter)
    if method.startswith("em"):
        return fit_mixture(frames, words, recipe.max_iter, recipe.smoothing)
    return Codebook(words)


def _sign_patterns(n_features: int, offset: float) -> Floats:
    """Return every word of ±offset, in binary order: minus first, and the first feature slowest."""
    numbers = np.arange(1 << n_features)[:, None]
    shifts = np.arange(n_features)[::-1]
    is_plus = (numbers >> shifts) & 1
    return np.where(is_plus, np.float32(offset), np.float32(-offset))


def join_classes(codebooks: list[Codebook], sizes: list[int]) -> Codebook:
    """Join the classes' words. A mixture weights each class by its number of frames."""
    joined = replace(codebooks[0], words=np.vstack([codebook.words for codebook in codebooks]))
    mixtures = [codebook.mixture for codebook in codebooks if codebook.mixture]
    if not mixtures:
        return joined
    priors = [mixture.priors * (size / sum(sizes)) for mixture, size in zip(mixtures, sizes, strict=True)]
    variances = [mixture.variances for mixture in mixtures]
    return replace(joined, mixture=Mixture(np.concatenate(priors), np.vstack(variances)))


def reduce_words(words: Floats, threshold: float) -> Floats:
    """Merge each word into the first earlier one whose Pearson correlation with it is above the threshold."""
    centred = words - words.mean(axis=1, keepdims=True, dtype=np.float64)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    units = centred / np.where(lengths, lengths, 1)  # a flat word correlates with none
    homes = np.arange(len(words))

    def find_homes(rows: slice) -> None:
        correlations = np.minimum(units[rows] @ units[: rows.stop].T, 1)
        above = correlations > threshold
        np.fill_diagonal(above[:, rows], True)  # a word without an earlier home is its own
        homes[rows] = above.argmax(axis=1)

    for_slices(find_homes, len(words), 8 * len(words), 32 * CACHE_BYTES)
    stays = np.flatnonzero(homes == np.arange(len(words)))
    sums = sum_groups(words, homes, len(words))
    counts = np.bincount(homes)
    return (sums[stays] / counts[stays, None]).astype(np.float32)
