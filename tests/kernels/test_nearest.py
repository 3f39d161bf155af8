import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from xbow.kernels import nearest, scores
from xbow.kernels.bounds import Bounds
from xbow.kernels.groups import sum_groups, sum_ranges
from xbow.kernels.parallel import imap, threads

SHAPES = {
    "standard": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape),
    "far from zero": lambda rng, shape: rng.normal(size=shape) / 10 + rng.choice([-9000, 9000], (shape[0], 1)),
    "mixed ranges": lambda rng, shape: rng.normal(size=shape) * np.logspace(-4, 8, shape[1]),
    "outliers": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e37,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-30,
}


def brute_force(frames, words):
    differences = frames[:, None].astype(float) - words
    return np.einsum("ijk,ijk->ij", differences, differences).argsort(axis=1, kind="stable")


@settings(max_examples=300)
@given(
    st.sampled_from(list(SHAPES)),
    st.integers(0, 1000),
    st.sampled_from([1, 2, 13, 130]),
    st.integers(1, 70),
    st.sets(st.integers(1, 70), min_size=1, max_size=3),
    st.sampled_from([1, 7, 128]),
)
def test_each_frame_gets_its_true_nearest_words(shape, seed, n_features, n_words, ranks, block):
    frames = SHAPES[shape](np.random.default_rng(seed), (200, n_features)).astype(np.float32)
    words, ranks = frames[-n_words:], sorted({min(rank, n_words) for rank in ranks})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scores, "MIN_ROWS", block)
        patch.setattr(scores, "TABLE_BYTES", 64)
        found = nearest.Searcher(words).nearest(frames, ranks)
    expected = brute_force(frames, words)
    for rank in ranks:
        assert_array_equal(np.sort(found[:, :rank]), np.sort(expected[:, :rank]))


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("shape", ["standard", "ties", "far from zero"])
@pytest.mark.parametrize("n_nearest", [5, 40, 50])
def test_order_is_exact_with_any_number_of_threads(shape, n_nearest, n_threads):
    frames = SHAPES[shape](np.random.default_rng(0), (12_000 if shape == "standard" else 2000, 6)).astype(np.float32)
    with threads(n_threads):
        found = nearest.Searcher(frames[:50]).nearest(frames, range(1, n_nearest + 1))
    assert_array_equal(found, brute_force(frames, frames[:50])[:, :n_nearest])


@given(
    st.sampled_from(list(SHAPES)),
    st.integers(0, 1000),
    st.sampled_from([1, 15, 90, 299, 300]),
    st.sampled_from([1, 30, 400]),
)
def test_counts_are_those_of_the_true_nearest_words(shape, seed, n_nearest, run):
    frames = SHAPES[shape](np.random.default_rng(seed), (400, 13)).astype(np.float32)
    words, rows = frames[:300].copy(), np.arange(400) // run % 5
    words[:100] = words[100:200]  # so that many cuts fall in a tie
    counts, expected = np.ones((2, 5, 300), np.float32)
    with threads(2):
        nearest.Searcher(words).add_counts(counts, frames, rows, n_nearest)
    np.add.at(expected, (rows[:, None], brute_force(frames, words)[:, :n_nearest]), 1)
    assert_array_equal(counts, expected)


@given(st.sampled_from(list(SHAPES)), st.integers(0, 1000), st.sampled_from([1, 13, 130]), st.sampled_from([0, 1e9]))
def test_bounds_are_never_above_the_distances(shape, seed, n_features, copy_bytes):
    frames = SHAPES[shape](np.random.default_rng(seed), (60, n_features)).astype(np.float32)
    distances = np.square(frames[:, None].astype(float) - frames).sum(axis=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("xbow.kernels.bounds.COPY_BYTES", copy_bytes)
        bounds = Bounds(frames).between(slice(None))
    assert (bounds <= distances).all()
    if shape == "standard":
        assert_allclose(bounds, distances, atol=0.02)


@pytest.mark.parametrize(("n_columns", "n_groups"), [(3, 7), (64, 1), (64, 300), (64, 2000)])
def test_group_sums_equal_plain_sums(n_columns, n_groups):
    rng = np.random.default_rng(0)
    rows, groups = rng.normal(size=(4000, n_columns)).astype(np.float32), rng.zipf(1.3, 4000) % n_groups
    expected = [rows[groups == group].sum(axis=0, dtype=float) for group in range(n_groups)]
    assert_allclose(sum_groups(rows, groups, n_groups), expected, atol=1e-10)


def test_parallel_map_keeps_the_order_and_reads_only_a_little_ahead():
    drawn = []
    with threads(2):
        results = imap(lambda number: number * 2, (drawn.append(number) or number for number in range(100)))
        assert next(results) == 0
        assert len(drawn) <= 5
        assert list(results) == list(range(2, 200, 2))


@given(st.integers(0, 1000), st.integers(0, 120))
def test_range_sums_keep_small_values_beside_large_ones(seed, overlap):
    rng = np.random.default_rng(seed)
    rows = 10.0 ** rng.integers(-40, 5, (300, 3)) * (rng.random((300, 3)) < 0.2)
    starts = np.sort(rng.integers(300, size=100))
    stops = np.minimum(np.maximum.accumulate(starts + rng.integers(overlap + 1, size=100)), 300)
    expected = [rows[start:stop].sum(axis=0) for start, stop in zip(starts, stops, strict=True)]
    assert_allclose(sum_ranges(rows, starts, stops), expected, rtol=1e-12, atol=0)
