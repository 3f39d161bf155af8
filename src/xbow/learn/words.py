"""One codebook from its training frames, by any method of -c."""

from dataclasses import replace

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.core.limits import MAX_GENERIC_FEATURES, check_memory
from xbow.core.model import Codebook, Mixture
from xbow.core.recipe import Recipe
from xbow.kernels.groups import sum_groups
from xbow.kernels.java_random import JavaRandom
from xbow.kernels.parallel import CACHE_BYTES, for_slices
from xbow.learn.hierarchy import agglomerative_words, divisive_words, tree_codebook
from xbow.learn.kmeans import kmeans
from xbow.learn.mixture import fit_mixture
from xbow.learn.seeding import random_words, spread_words, too_few_frames

WITHOUT_FRAMES = ("pdf", "generic")


def check_recipe(recipe: Recipe, n_features: int) -> int:
    """Refuse a codebook that cannot be built, before any frame is read. Return the fewest columns it can have."""
    recipe.check()
    if recipe.method == "generic" and n_features > MAX_GENERIC_FEATURES:
        raise XbowError(
            f"-c generic on {n_features} features would make 2^{n_features} words; the limit is "
            f"{MAX_GENERIC_FEATURES} features. Split them over several codebooks with -attributes, or use another -c."
        )
    if recipe.method == "pdf":
        check_memory(32 * recipe.size * n_features, f"A codebook of {recipe.size:,} words", "Lower -size.")
    n_words = 1 if recipe.reduce < 1 else 1 << n_features if recipe.method == "generic" else recipe.size
    return 1 if recipe.runs else n_words * (1 if recipe.encode == "count" else n_features)


def learn_words(frames: Floats, recipe: Recipe) -> Codebook:
    """Learn recipe.size words from frames of shape (n_frames, n_features)."""
    method, n_words, n_features = recipe.method, recipe.size, frames.shape[1]
    rng = JavaRandom(recipe.seed)
    if method == "pdf":
        return Codebook(rng.gaussians(n_words * n_features).reshape(n_words, n_features))
    if method == "generic":
        bits = np.arange(1 << n_features)[:, None] >> np.arange(n_features)[::-1] & 1
        return Codebook(((2 * bits - 1) * recipe.generic_offset).astype(np.float32))
    if len(frames) < n_words:
        raise too_few_frames(len(np.unique(frames, axis=0)), n_words)
    if method == "agglomerative":
        return Codebook(agglomerative_words(frames, n_words))
    if method == "divisive":
        return Codebook(divisive_words(frames, n_words, rng, recipe.max_iter))
    if method == "tree":
        return tree_codebook(frames, n_words, recipe.branch, rng, recipe.max_iter)

    words = (spread_words if "++" in method else random_words)(frames, n_words, rng)
    if method.endswith("norm"):
        ranges = np.ptp(frames, axis=0)
        ranges[ranges == 0] = 1
        words = kmeans(frames / ranges, words / ranges, recipe.max_iter)[0] * ranges
    elif "kmeans" in method:
        words = kmeans(frames, words, recipe.max_iter)[0]
    return fit_mixture(frames, words, recipe.max_iter) if method.startswith("em") else Codebook(words)


def join_classes(codebooks: list[Codebook], sizes: list[int]) -> Codebook:
    """Join the classes' words. A mixture weights each class by its number of frames."""
    joined = replace(codebooks[0], words=np.vstack([codebook.words for codebook in codebooks]))
    mixtures = [codebook.mixture for codebook in codebooks if codebook.mixture]
    if not mixtures:
        return joined
    priors = [mixture.priors * (size / sum(sizes)) for mixture, size in zip(mixtures, sizes, strict=True)]
    return replace(joined, mixture=Mixture(np.concatenate(priors), np.vstack([m.variances for m in mixtures])))


def reduce_words(words: Floats, threshold: float) -> Floats:
    """Merge each word into the first earlier one whose Pearson correlation with it is above the threshold."""
    centred = words - words.mean(axis=1, keepdims=True, dtype=np.float64)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    units = centred / np.where(lengths, lengths, 1)  # a flat word correlates with none
    homes = np.arange(len(words))

    def find_homes(rows: slice) -> None:
        above = np.minimum(units[rows] @ units[: rows.stop].T, 1) > threshold
        above[:, rows] |= np.eye(len(above), dtype=bool)
        homes[rows] = above.argmax(axis=1)

    for_slices(find_homes, len(words), 8 * len(words), 32 * CACHE_BYTES)
    stays = np.flatnonzero(homes == np.arange(len(words)))
    return (sum_groups(words, homes, len(words))[stays] / np.bincount(homes)[stays, None]).astype(np.float32)
