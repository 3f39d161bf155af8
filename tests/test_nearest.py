import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from xbow.kernels import nearest
from xbow.kernels.groups import sum_ranges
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
        patch.setattr(nearest, "MIN_ROWS", block)
        patch.setattr(nearest, "CACHE_BYTES", 64)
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
