import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import chisquare
from sklearn.mixture import GaussianMixture
from support import pipeline_of

from xbow import BagOfWords, XbowError
from xbow.codebooks import mixture, plus_plus, seeding
from xbow.codebooks.kmeans import kmeans
from xbow.codebooks.sampling import sample
from xbow.codebooks.words import reduce_words
from xbow.core.settings import METHODS
from xbow.kernels.descent import Descender
from xbow.kernels.java_random import JavaRandom
from xbow.kernels.nearest import Searcher


def clusters(seed, n_frames=600, n_features=4, offset=0.0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(8, n_features)) * 3
    return (centres[rng.integers(8, size=n_frames)] + rng.normal(size=(n_frames, n_features)) + offset).astype("f")


def squares(frames, words):
    return ((frames[:, None].astype(float) - words) ** 2).sum(axis=2)


def codebook(frames, **parameters):
    return pipeline_of(BagOfWords(**parameters).fit([frames])).word_encodings[0].codebook


def test_generator_gives_the_values_of_java_util_random():
    assert JavaRandom(42).next_double() == 0.7275636800328681
    assert JavaRandom(42).gaussians(1)[0] == np.float32(1.1419053154730547)
    assert JavaRandom(0).ints(100, 4).tolist() == [60, 48, 29, 47]


@given(st.integers(-(2**63), 2**63 - 1), st.sampled_from([1, 16, 1000, 2**30 + 1]))
def test_array_draws_equal_single_draws(seed, bound):
    single, many = JavaRandom(seed), JavaRandom(seed)
    assert many.doubles(20).tolist() == [single.next_double() for _ in range(20)]
    drawn = many.ints(bound, 50).tolist()
    assert drawn == [single.next_int(bound) for _ in drawn]


@pytest.mark.parametrize(("n_frames", "n_wanted"), [(10, 9), (64, 5), (30_000, 29_000)])
def test_sample_is_the_first_distinct_draws(n_frames, n_wanted):
    rng, expected = JavaRandom(0), {}
    while len(expected) < n_wanted:
        expected[rng.next_int(n_frames)] = None
    assert sample(n_frames, n_wanted).tolist() == list(expected)


def plain_sequence(frames, n_words, rng):
    chosen, distances = [rng.next_int(len(frames))], np.inf
    while len(chosen) < n_words:
        distances = np.minimum(distances, squares(frames, frames[chosen[-1:]])[:, 0])
        totals = distances.cumsum()
        chosen.append(np.argmax(totals > rng.next_double() * totals[-1]))
    return frames[chosen]


@given(st.integers(0, 1000), st.sampled_from([0, 1e4]), st.sampled_from([1, 1e-25, 1e30]), st.sampled_from([20, 200]))
def test_spread_words_follow_the_plain_sequence(seed, offset, scale, n_words):
    """With 200 words, the later ones go by lists of near frames."""
    frames = clusters(seed, offset=offset) * np.float32(scale)
    expected = plain_sequence(frames, n_words, JavaRandom(seed))
    assert_array_equal(seeding.spread_words(frames, n_words, JavaRandom(seed)), expected)


@pytest.mark.parametrize("limit", ["xbow.kernels.bounds.COPY_BYTES", "xbow.codebooks.plus_plus.LONGEST_LISTS"])
def test_spread_words_are_the_same_when_memory_is_short(monkeypatch, limit):
    monkeypatch.setattr(limit, 20)
    frames = clusters(0, 900, offset=100).round()
    assert_array_equal(seeding.spread_words(frames, 300, JavaRandom(0)), plain_sequence(frames, 300, JavaRandom(0)))


@pytest.mark.parametrize(("n_copies", "n_proposals"), [(1, 2), (40, 3), (40, 64)])
def test_fast_spread_words_have_the_kmeans_plus_plus_distribution(monkeypatch, n_copies, n_proposals):
    """Few copies force refreshes; many make every word be accepted against a D² of the past."""
    monkeypatch.setattr(seeding, "SEQUENCE_UP_TO", 0)
    monkeypatch.setattr(plus_plus, "N_PROPOSALS", n_proposals)
    points = np.float32([[0], [1], [2.5], [4], [6]])
    chances = {}
    for order in itertools.permutations(range(5), 3):
        distances = [squares(points, points[list(order[:n])]).min(axis=1) for n in (1, 2)]
        chances[order] = np.prod([d[index] / d.sum() for d, index in zip(distances, order[1:], strict=True)]) / 5
    frames, rng, n_runs = np.tile(points, (n_copies, 1)), JavaRandom(1), 3000
    seen = Counter(tuple(points[:, 0].searchsorted(seeding.spread_words(frames, 3, rng)[:, 0])) for _ in range(n_runs))
    assert chisquare([seen[order] for order in chances], np.array(list(chances.values())) * n_runs).pvalue > 0.01


@pytest.mark.parametrize("method", [m for m in METHODS if m not in ("pdf", "generic")])
def test_words_need_as_many_distinct_frames(method):
    frames = np.tile(np.float32([[0, 1], [5, 1], [9, 3], [2, 7]]), (3, 1))
    assert sorted(codebook(frames, size=4, method=method).words.round(3).tolist()) == sorted(frames[:4].tolist())
    with pytest.raises(XbowError, match="5 words from 4 distinct"):
        codebook(frames, size=5, method=method)


def test_fast_spread_words_refuse_too_few_distinct_frames(monkeypatch):
    monkeypatch.setattr(seeding, "SEQUENCE_UP_TO", 0)
    with pytest.raises(XbowError, match="4 words from 3 distinct"):
        seeding.spread_words(np.tile(np.float32([[0], [1], [3]]), (900, 1)), 4, JavaRandom(0))


@given(st.integers(0, 1000), st.sampled_from([0, 3e3]), st.sampled_from([1, 2, 40]), st.sampled_from([1, 3, 500]))
def test_kmeans_equals_plain_lloyd(seed, offset, n_words, max_iter):
    frames = clusters(seed, offset=offset)
    words, labels = frames[:n_words].copy(), None
    for _ in range(max_iter):
        labels, previous = squares(frames, words).argmin(axis=1), labels
        if np.array_equal(labels, previous):
            break
        for word in np.unique(labels):
            words[word] = frames[labels == word].mean(axis=0, dtype=float)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("xbow.codebooks.lloyd.KEPT_BYTES", 1000 if seed % 2 else 1 << 20)
        assert_allclose(kmeans(frames, frames[:n_words], max_iter), words, rtol=1e-6, atol=1e-6)


def test_em_rises_each_round_and_ends_level_with_scikit_learn():
    frames = clusters(0, 3000, 130)
    frames = (frames - frames.mean(axis=0)) / frames.std(axis=0)
    words = seeding.spread_words(frames, 12, JavaRandom(0))
    likelihoods = [likelihood for likelihood, _ in itertools.islice(mixture.rounds(frames, words), 30)]
    assert (np.diff(likelihoods) > -1e-9).all()
    assert likelihoods[-1] > likelihoods[0]

    groups = [frames[squares(frames, words).argmin(axis=1) == word].astype(float) for word in range(12)]
    theirs = GaussianMixture(
        12,
        covariance_type="diag",
        weights_init=[len(group) / len(frames) for group in groups],
        means_init=[group.mean(axis=0) for group in groups],
        precisions_init=[1 / (group.var(axis=0) + 1e-6) for group in groups],
    ).fit(frames.astype(float))
    ours = mixture.fit_mixture(frames, words, 500)
    assert_allclose(ours.words, theirs.means_, atol=1e-3)
    assert likelihoods[-1] == pytest.approx(theirs.score(frames.astype(float)), abs=0.02)


def test_em_copes_with_a_constant_feature():
    frames = np.column_stack([clusters(0), np.full(600, 7, "f")])
    bags = BagOfWords(size=8, method="em++", gmm=2).fit_transform([frames])
    assert bags.sum() == pytest.approx(600)
    assert bags.max() > 2 * bags.min()


@given(st.integers(0, 1000), st.sampled_from([0.3, 0.9]))
def test_reduce_equals_the_plain_rule(seed, threshold):
    words = clusters(seed, 30)
    correlations = np.corrcoef(words)
    homes = np.array([next(j for j in range(i + 1) if j == i or correlations[i, j] > threshold) for i in range(30)])
    expected = [words[homes == i].mean(axis=0) for i in range(30) if homes[i] == i]
    assert_allclose(reduce_words(words, threshold), expected, rtol=1e-5, atol=1e-6)


def test_agglomerative_words_are_the_means_of_wards_clusters():
    frames = clusters(0)
    labels = fcluster(linkage(frames, "ward"), 11, "maxclust")
    expected = sorted(frames[labels == label].mean(axis=0).tolist() for label in range(1, 12))
    assert_allclose(sorted(codebook(frames, size=11, method="agglomerative").words.tolist()), expected, atol=1e-5)


def test_divisive_splits_the_cluster_with_the_largest_error():
    frames = np.float32([[0], [1], [100], [101], [110], [111]])
    assert codebook(frames, size=3, method="divisive").words[:, 0].tolist() == [0.5, 100.5, 110.5]


@pytest.mark.parametrize(("size", "branch", "beam"), [(1, 2, 1), (50, 3, 1), (50, 3, 4), (200, 10, 7), (600, 4, 2)])
def test_descent_equals_a_plain_beam_search(size, branch, beam):
    frames = clusters(1)
    book = codebook(frames, size=size, method="tree", branch=branch)
    nodes, parents = np.vstack([book.tree.centres, book.words]), book.tree.parents
    n_inner = len(book.tree.centres)
    assert len(book.words) == size
    assert np.bincount(parents[1:]).max() <= branch

    def descend(frame):
        kept = [0]
        while min(kept) < n_inner:
            below = [
                child for node in kept for child in (np.flatnonzero(parents == node) if node < n_inner else [node])
            ]
            kept = sorted(below, key=lambda node: ((nodes[node] - frame) ** 2).sum())[:beam]
        return [node - n_inner for node in kept]

    assert Descender(book.words, book.tree).nearest(frames[:80], beam).tolist() == list(map(descend, frames[:80]))


def test_a_beam_as_wide_as_the_tree_is_the_flat_search():
    frames = clusters(2)
    book = codebook(frames, size=30, method="tree", branch=3)
    expected = Searcher(book.words).nearest(frames, range(1, 31))
    assert_array_equal(Descender(book.words, book.tree).nearest(frames, 30), expected)


@pytest.mark.parametrize("method", [m for m in METHODS if m not in ("pdf", "generic", "tree")])
def test_supervised_words_are_those_of_each_class(method):
    bags, classes = np.split(clusters(3), 4), ["b", "a", "b", "a"]
    words = (
        pipeline_of(BagOfWords(size=5, method=method, supervised=True).fit(bags, classes))
        .word_encodings[0]
        .codebook.words
    )
    expected = [codebook(np.vstack(bags[start::2]), size=3, method=method).words for start in (0, 1)]
    assert_array_equal(words, np.vstack(expected))


def test_supervised_mixture_weights_classes_by_their_frames():
    frames = clusters(4)
    encoder = BagOfWords(size=4, method="em", gmm=2, supervised=True).fit([frames[:150], frames[150:]], [0, 1])
    assert_allclose(
        pipeline_of(encoder).word_encodings[0].codebook.mixture.priors.reshape(2, 2).sum(axis=1),
        [0.25, 0.75],
        rtol=1e-5,
    )


def test_default_sample_is_reported(xbow, inputs, monkeypatch):
    monkeypatch.setattr("xbow.codebooks.sampling.DEFAULT_FRAMES", 200)
    assert "sample of 200 of the 277 frames" in xbow("-i llds.csv -size 2 -B default").err
    xbow("-i llds.csv -size 2 -numTrain 200 -B given")
    assert Path("default").read_text() == Path("given").read_text()
