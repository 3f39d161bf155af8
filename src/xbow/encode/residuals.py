"""VLAD (Jégou et al., CVPR 2010) and Fisher vectors (Perronnin et al., ECCV 2010). Both are sums, like counts."""

import numpy as np

from xbow.core.arrays import Floats, Ints
from xbow.core.model import Codebook
from xbow.kernels.posteriors import powers, split_sums


def add_residuals(sums: Floats, rows: Ints, frames: Floats, weights: Floats, codebook: Codebook) -> None:
    """Add each frame to its row of the sums. `weights` has q, of shape (n_frames, n_words).

    VLAD sums q·(x - word). A Fisher vector sums q·z and q·(z² - 1), with z = (x - mean) / deviation.
    """
    centre = codebook.words.mean(axis=0, dtype=np.float64)
    words, fisher = codebook.words - centre, codebook.encode == "fisher"
    terms = powers(frames, centre)
    order = np.argsort(rows, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(rows[order])) + 1):
        total = sums[rows[members[0]]].reshape(-1, *words.shape)
        if not fisher:
            moments = weights[members].T @ terms[members, : 1 + frames.shape[1]]
            total[0] += moments[:, 1:] - moments[:, :1] * words
            continue
        assert codebook.mixture
        mass, firsts, seconds = split_sums(weights[members].T @ terms[members])
        variances = codebook.mixture.variances
        total[0] += (firsts - mass * words) / np.sqrt(variances, dtype=np.float64)
        total[1] += (seconds - 2 * firsts * words + mass * np.square(words)) / variances - mass


def normalise_residuals(sums: Floats, codebook: Codebook) -> Floats:
    """Turn sums into vectors: the signed square root, for VLAD unit length a word, then unit length.

    The Fisher vector's factor 1 / n_frames is left out, since unit length undoes it.
    """
    blocks = sums.reshape(len(sums), -1, codebook.words.shape[1])
    if codebook.encode == "fisher":
        assert codebook.mixture
        priors = np.maximum(codebook.mixture.priors, 1e-30, dtype=np.float64)
        blocks = blocks / np.sqrt(np.concatenate([priors, 2 * priors]))[:, None]
    blocks = np.copysign(np.sqrt(np.abs(blocks)), blocks)
    if codebook.encode == "vlad":
        blocks = _unit_length(blocks)
    return _unit_length(blocks.reshape(sums.shape))


def _unit_length(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1)
