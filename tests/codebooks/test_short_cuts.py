"""k-means above 50,000 frames. The limit is lowered here, so that small samples take the short cuts."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from xbow.codebooks.clusters import Clusters
from xbow.codebooks.kmeans import kmeans
from xbow.codebooks.lloyd import lloyd
from xbow.codebooks.neighbours import NeighbourSearch
from xbow.codebooks.relocation import relocate
from xbow.codebooks.seeding import random_words, spread_words
from xbow.codebooks.sketch import holds_in_full, sketch
from xbow.codebooks.words import learn_words
from xbow.core.settings import Settings
from xbow.kernels.java_random import JavaRandom
from xbow.kernels.nearest import nearest_with_errors
from xbow.kernels.parallel import threads

N_FRAMES, N_WORDS = 8000, 120


def clumps(rng, n_clumps, n_features):
    return rng.normal(size=(n_clumps, n_features))[rng.integers(n_clumps, size=N_FRAMES)]


KINDS = {
    "embedding": lambda rng: rng.normal(size=(N_FRAMES, 96)) / np.arange(1, 97) @ rng.normal(size=(96, 256)),
    "noise": lambda rng: rng.normal(size=(N_FRAMES, 256)),
    "plane": lambda rng: rng.normal(size=(N_FRAMES, 2)),
    "clumps": lambda rng: clumps(rng, N_WORDS, 20) + rng.normal(size=(N_FRAMES, 20)) / 5,
    "clumps under noise": lambda rng: np.hstack([rng.normal(size=(N_FRAMES, 100)) * 3, clumps(rng, 20, 200)]),
    "outliers": lambda rng: rng.standard_t(2, (N_FRAMES, 10)),
    "far from zero": lambda rng: rng.normal(size=(N_FRAMES, 8)) / 10 + rng.choice([-9000, 9000], (N_FRAMES, 1)),
    "huge": lambda rng: rng.normal(size=(N_FRAMES // 4, 4)) * 1e30,
    "tiny": lambda rng: rng.normal(size=(N_FRAMES // 4, 4)) * 1e-30,
}


@pytest.fixture(autouse=True)
def short_cuts(monkeypatch):
    monkeypatch.setattr("xbow.codebooks.kmeans.EXACT_UP_TO", 0)
    with threads(1):
        yield


def seeded(kind, draw=spread_words):
    frames = KINDS[kind](np.random.default_rng(0)).astype(np.float32)
    return frames, draw(frames, N_WORDS, JavaRandom(0))


def error(frames, words):
    return nearest_with_errors(frames, words)[1].sum()


@pytest.mark.parametrize("draw", [random_words, spread_words])
@pytest.mark.parametrize("kind", KINDS)
def test_short_cuts_end_within_one_percent_of_lloyds_error(kind, draw):
    if kind == "tiny":
        draw = spread_words  # `random` takes all such frames for one
    frames, seeds = seeded(kind, draw)
    assert error(frames, kmeans(frames, seeds, 500)) < 1.01 * error(frames, lloyd(frames, seeds, 500)[0])


@pytest.mark.parametrize("n_words", [1, 2, 8, 32])
def test_few_words_take_the_short_cuts_on_frames_too_large_to_copy(monkeypatch, n_words):
    monkeypatch.setattr("xbow.codebooks.kmeans.KEPT_BYTES", 0)
    frames, seeds = seeded("embedding")
    seeds = seeds[:n_words]
    assert error(frames, kmeans(frames, seeds, 500)) < 1.01 * error(frames, lloyd(frames, seeds, 500)[0])


@pytest.mark.parametrize("max_iter", [1, 2, 5])
@pytest.mark.parametrize("kind", ["embedding", "noise"])
def test_few_rounds_are_about_as_good_as_lloyds(monkeypatch, kind, max_iter):
    frames, seeds = seeded(kind)
    expected = error(frames, lloyd(frames, seeds, max_iter)[0])
    widths, search = [], NeighbourSearch.__call__
    monkeypatch.setattr(NeighbourSearch, "__call__", lambda *given: widths.append(given[1].shape[1]) or search(*given))
    assert error(frames, kmeans(frames, seeds, max_iter)) < 1.02 * expected
    assert all(widths.count(width) < max_iter for width in widths)


@pytest.mark.parametrize("kind", ["embedding", "clumps under noise"])
def test_words_do_not_depend_on_the_threads(kind):
    frames, seeds = seeded(kind)
    expected = kmeans(frames, seeds, 500)
    with threads(3):
        assert_array_equal(kmeans(frames, seeds, 500), expected)


def test_as_many_distinct_frames_as_words_are_the_words():
    distinct = seeded("embedding")[1]
    frames = np.tile(distinct, (40, 1))
    assert_array_equal(kmeans(frames, distinct, 500), distinct)


def test_a_sketch_is_trusted_only_if_it_ranks_the_words():
    assert sketch(*seeded("embedding"))[0].shape == (N_FRAMES, 64)
    assert sketch(*seeded("noise")) is None
    assert sketch(*seeded("clumps under noise")) is None


def test_a_sketch_that_is_mostly_noise_is_not_trusted():
    rng = np.random.default_rng(0)
    frames = np.hstack([rng.normal(size=(N_FRAMES, 35)) * 3, clumps(rng, 40, 250) * 0.6]).astype(np.float32)
    assert sketch(frames, spread_words(frames, 70, JavaRandom(0))) is None


def test_clusters_from_too_few_features_do_not_hold_in_full():
    frames, seeds = seeded("clumps")
    for n_features, holds in (20, True), (2, False):
        _, labels = lloyd(frames[:, :n_features], seeds[:, :n_features], 20)
        assert holds_in_full(Clusters(frames, labels, N_WORDS), seeds) == holds


def test_a_short_search_knows_what_it_misses():
    frames, words = seeded("noise")
    labels = np.arange(N_FRAMES) % N_WORDS
    found, errors, missed = NeighbourSearch(frames, words)(words, labels)
    assert_allclose(errors, np.square(frames - words[found]).sum(axis=1), atol=1e-3)
    assert (errors <= np.square(frames - words[labels]).sum(axis=1) + 1e-3).all()
    assert missed == pytest.approx(1 - error(frames, words) / errors.sum(), rel=0.2)


def test_a_spare_word_moves_to_where_two_clumps_share_one():
    frames, labels = np.float32([[0], [2], [50], [50], [70], [70]]), np.array([0, 1, 2, 2, 2, 2])
    means = np.float32([[0], [2], [60]])
    words, _, saved = relocate(Clusters(frames, labels, 3), means, np.square(frames - means[labels])[:, 0])
    assert sorted(words[:, 0]) == [1, 50, 70]
    assert saved == 400 - 2


@pytest.mark.parametrize("method", ["kmeans++", "kmeansnorm", "em-kmeans++", "divisive", "tree"])
def test_learning_makes_no_copy_of_a_large_sample(monkeypatch, method):
    monkeypatch.setattr("xbow.codebooks.seeding.SEQUENCE_UP_TO", 0)
    monkeypatch.setattr("xbow.codebooks.lloyd.KEPT_BYTES", 0)
    frames = np.random.default_rng(0).random((40_000, 256), np.float32)
    size = 40 if "kmeans" in method else 2
    recipe = replace(Settings().recipe(1), method=method, size=size, max_iter=2)
    tracemalloc.start()
    try:
        learn_words(frames, recipe)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < frames.nbytes / 2
