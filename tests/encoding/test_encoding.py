"""Bags against slow, obvious versions of their definitions."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture
from support import pipeline_of

from xbow import BagOfWords
from xbow.encoding import pooling
from xbow.reading.finding import are_paths


def recordings(seed, n_frames=120):
    """Two names, in shuffled order, with a gap in time, an energy and a word for each frame."""
    rng = np.random.default_rng(seed)
    times = np.tile(np.arange(n_frames // 2) * 0.05, 2)
    columns = {"name": ["a"] * (n_frames // 2) + ["b"] * (n_frames // 2), "time": times + (times > 1) * 1.5}
    columns |= {f"f{n}": rng.normal(size=n_frames).astype("f") * 3 for n in range(3)}
    return pl.DataFrame(columns).with_columns(text=rng.choice(["x", "y z", ""], n_frames))[rng.permutation(n_frames)]


def features(table):
    return table.select("f0", "f1", "f2").to_numpy()


def ranked(frames, words):
    squares = ((frames[:, None].astype(float) - words) ** 2).sum(axis=2)
    return squares.argsort(axis=1, kind="stable"), np.sort(squares, axis=1)


def windows(table, width, hop):
    width, hop = np.float32(width), np.float32(hop)
    for (name,), own in table.group_by("name", maintain_order=True):
        times = table["time"].to_numpy().astype("f")
        for number in itertools.count():
            if (centre := hop * np.float32(number)) >= float(np.float32(own["time"].max())) + 1e-4:
                break
            inside = (times >= max(0, centre - width / 2)) & (times <= centre + width / 2)
            yield inside & (table["name"] == name).to_numpy()


@given(
    st.integers(0, 100),
    st.sampled_from([0.01, 0.1, 0.3, 1, 20]),
    st.sampled_from([0.04, 0.1, 0.7]),
    st.sampled_from([0, 0.5]),
    st.sampled_from([200, 1 << 20]),
)
def test_windows_hold_their_audible_frames_and_their_text(block_bytes, monkeypatch, seed, width, hop, gaussian, size):
    block_bytes(size)
    monkeypatch.setattr(pooling, "MERGE_BYTES", 100)
    table = recordings(seed)
    encoder = BagOfWords(size=5, assignments=2, gaussian=gaussian, energy=(3, -2), window=(width, hop)).fit(table)
    nearest, squares = ranked(features(table), pipeline_of(encoder).word_encodings[0].codebook.words)
    weights = np.zeros((len(table), 5))
    np.put_along_axis(weights, nearest[:, :2], np.exp(-squares[:, :2] / 0.5) if gaussian else 1, axis=1)
    rows = np.hstack([[[term in text for term in "xyz"] for text in table["text"]], weights])
    members = [inside & (table["f0"] >= -2).to_numpy() for inside in windows(table, width, hop)]
    expected = [rows[inside].sum(axis=0) if inside.any() else [0] * 3 + [0.001] * 5 for inside in members]
    assert_allclose(encoder.transform_windows(table).bags.toarray(), np.float32(expected), rtol=1e-6, atol=1e-44)


@pytest.mark.parametrize("window", [None, (0.6, 0.2)])
@pytest.mark.parametrize(("assignments", "size"), [(1, 200), (2, 1 << 20)])
def test_runs_are_the_most_frequent_among_consecutive_audible_frames(block_bytes, window, assignments, size):
    block_bytes(size)
    table = recordings(0).drop("text")
    table = table if window else table.sort("name", "time")
    parameters = {"size": (4, 3), "assignments": assignments, "bigram": 6, "trigram": (9, 0), "energy": (3, -4)}
    encoder = BagOfWords(attributes="nt112", window=window, **parameters).fit(table)
    bags = encoder.transform_windows(table).bags if window else encoder.transform(table)

    order = table.with_row_index().sort("name", "time")["index"].to_list()
    members = list(windows(table, *window)) if window else [(table["name"] == name).to_numpy() for name in "ab"]
    expected = []
    for number, columns, length, n_runs in [(0, [0, 1], 2, 6), (0, [0, 1], 3, 9), (1, [2], 2, 6)]:
        nearest = ranked(features(table)[:, columns], pipeline_of(encoder).word_encodings[number].codebook.words)[0][
            :, :assignments
        ]
        runs = {}
        for start in range(len(order) - length + 1):
            frames = order[start : start + length]
            if table[frames]["name"].n_unique() == 1 and table[frames]["f0"].min() >= -4:
                runs[frames[0]] = Counter(itertools.product(*nearest[frames].tolist()))
        total = sum(runs.values(), Counter())
        for run in sorted(sorted(total, key=lambda run: (-total[run], run))[:n_runs]):
            counts = [sum(found[run] for frame, found in runs.items() if inside[frame]) for inside in members]
            heard = [(inside & (table["f0"] >= -4).to_numpy()).any() for inside in members]
            expected.append(np.where(heard, counts, 0.001))
    assert_array_equal(bags, np.float32(expected).T)


def test_runs_never_need_a_table_of_all_triples():
    frames = np.random.default_rng(0).normal(size=(6000, 2))
    assert BagOfWords(size=5000, method="random", trigram=10).fit_transform([frames]).shape == (1, 10)


@given(
    st.lists(st.text("abßé .,\t\n\u00a0'", max_size=15), min_size=1, max_size=6),
    st.sampled_from(
        [{}, {"n_gram": 3}, {"n_char_gram": 1}, {"n_char_gram": 3}, {"stop_chars": ""}, {"stop_chars": "a"}]
    ),
)
def test_text_bags_count_the_terms(texts, parameters):
    assume(not are_paths(texts))
    encoder, texts = BagOfWords(**parameters), [*texts, "b b b b"]

    def terms(text):
        tokens = "".join(char for char in text if char not in encoder.stop_chars).upper().split()
        if n := encoder.n_char_gram:
            return ["".join(tokens)[start : start + n] for start in range(len("".join(tokens)) - n + 1)]
        return [" ".join(tokens[i : i + n]) for n in range(1, encoder.n_gram + 1) for i in range(len(tokens) - n + 1)]

    bags = encoder.fit_transform(texts)
    dictionary = sorted({term for text in texts for term in terms(text)})
    assert encoder.terms_ == dictionary
    assert bags.toarray().tolist() == [[terms(text).count(term) for term in dictionary] for text in texts]


@pytest.mark.parametrize("scaling", ["standardize_output", "normalize_output", "log"])
@pytest.mark.parametrize("kind", [0, 1, 2, 3, "l1", "l2"])
def test_sparse_bags_are_weighted_by_the_formulas(kind, scaling):
    texts = ["a a b", "b c", "", "c c c a"]
    values = np.array([[2, 1, 0], [0, 1, 1], [0, 0, 0], [1, 0, 3.0]])
    values = (np.log10(values + 1) if scaling == "log" else values) * np.log10(4 / 2)
    sums, lengths = values.sum(axis=1), np.linalg.norm(values, axis=1)
    divisors = {0: np.ones(4), 1: np.ones(4) / 3, 2: sums / 3, 3: lengths / 3, "l1": sums, "l2": lengths}[kind]
    values = values / np.where(divisors, divisors, 1)[:, None]
    if scaling == "standardize_output":
        values = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    bags = BagOfWords(idf=True, norm=kind, **{scaling: True}).fit_transform(texts)
    assert isinstance(bags, np.ndarray) == (scaling == "standardize_output")
    expected = values / values.max(axis=0) if scaling == "normalize_output" else values
    assert_allclose(bags if isinstance(bags, np.ndarray) else bags.toarray(), expected, atol=1e-6)


def unit(vectors):
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1)


def signed_root(values):
    return np.sign(values) * np.sqrt(np.abs(values))


def posteriors(frames, encoding):
    book = encoding.codebook
    densities = norm.pdf(frames[:, None], book.words, np.sqrt(book.mixture.variances)).prod(axis=2)
    weighted = densities * (book.mixture.priors if encoding.gmm == 2 else 1)
    return weighted / weighted.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    "parameters", [{}, {"assignments": 3}, {"assignments": 3, "gaussian": 2}, {"method": "em", "gmm": 1}]
)
def test_vlad_equals_the_formula_in_windows(block_bytes, parameters):
    block_bytes(500)
    table = recordings(1).drop("text")
    encoder = BagOfWords(**{"size": 4, "method": "kmeans", "encode": "vlad"} | parameters).fit(table)
    [encoding] = pipeline_of(encoder).encodings
    book, frames = encoding.codebook, features(table).astype(float)
    if encoding.gmm:
        weights = posteriors(frames, encoding)
    else:
        nearest, squares = (values[:, : encoding.n_nearest] for values in ranked(frames, book.words))
        weights = np.zeros((len(frames), 4))
        np.put_along_axis(weights, nearest, np.exp(-squares / 8) if encoding.gaussian else 1, axis=1)
    residuals = (weights / weights.sum(axis=1, keepdims=True))[:, :, None] * (frames[:, None] - book.words)
    expected = [unit(unit(signed_root(residuals[inside].sum(axis=0))).ravel()) for inside in windows(table, 2, 0.5)]
    assert_allclose(encoder.transform_windows(table, 2, 0.5).bags, expected, atol=1e-5)


def test_fisher_vectors_equal_the_formula_and_scikit_image():
    bags = np.split(features(recordings(2, 300)), 3)
    encoder = BagOfWords(size=3, method="em++", encode="fisher").fit(bags)
    [encoding] = pipeline_of(encoder).encodings
    book = encoding.codebook
    priors, variances = book.mixture.priors.astype(float), book.mixture.variances.astype(float)
    theirs = GaussianMixture(3, covariance_type="diag")
    theirs.weights_, theirs.means_, theirs.covariances_ = priors, book.words.astype(float), variances
    theirs.precisions_cholesky_ = 1 / np.sqrt(variances)
    for frames, vector in zip(bags, encoder.transform(bags), strict=True):
        weights, z = posteriors(frames, encoding)[:, :, None], (frames[:, None] - theirs.means_) / np.sqrt(variances)
        first = (weights * z).mean(axis=0) / np.sqrt(priors)[:, None]
        second = (weights * (z**2 - 1)).mean(axis=0) / np.sqrt(2 * priors)[:, None]
        assert_allclose(vector, unit(signed_root(np.concatenate([first, second]).ravel())), atol=1e-4)
        oracle = fisher_vector(frames.astype(float), theirs)[3:] * np.repeat([1, -1], 9)
        assert_allclose(vector, unit(signed_root(oracle)), atol=1e-4)


def test_indexes_of_a_mixture_are_its_likeliest_components(xbow, inputs):
    xbow("-i llds.csv -size 4 -c em++ -gmm 2 -a 2 -oi indexes -B book")
    frames = np.loadtxt("llds.csv", delimiter=";", usecols=range(1, 7))
    expected = np.argsort(-posteriors(frames, pipeline_of(BagOfWords.load("book")).encodings[0]))[:, :2]
    assert_array_equal(np.loadtxt("indexes", delimiter=";"), expected)


def test_counts_stay_exact_beyond_float32(monkeypatch, block_bytes):
    monkeypatch.setattr(pooling, "EXACT_FLOAT32", 50)
    block_bytes(200)
    table = recordings(3).drop("text")
    bags = BagOfWords(size=3).fit_transform(table)
    assert bags.dtype == np.float32
    assert bags.sum(axis=1).tolist() == [60, 60]


def test_supervised_words_come_from_the_audible_frames(xbow):
    Path("in.csv").write_text("name;f;label\na;1;x\na;-9;x\na;3;x\nb;7;y\n")
    xbow("-i in.csv -e 2 0 -supervised -c kmeans -size 2 -B book")
    assert pipeline_of(BagOfWords.load("book")).word_encodings[0].codebook.words.tolist() == [[2], [7]]


def test_supervised_windows_learn_from_each_class(xbow):
    Path("in.csv").write_text("".join(f"a;{time};{time * 10}\n" for time in range(8)))
    Path("labels.csv").write_text("a;0;low\na;2;low\na;6;high\n")
    xbow("-i in.csv -attributes nt1 -t 2 2 -l labels.csv -supervised -c kmeans -size 2 -B book")
    assert pipeline_of(BagOfWords.load("book")).word_encodings[0].codebook.words.tolist() == [[14], [60]]


@pytest.mark.parametrize(
    "options",
    [
        "-encode fisher",
        "-encode vlad -log",
        "-encode vlad -norm 1",
        "-c em -gmm 1 -gaussian 2",
        "-c em -gmm 1 -bigram 2",
        "-c em -gmm 1 -reduce 0.9",
        "-bigram 3 -off 2",
        "-c tree -reduce 0.9",
        "-nGram 2 -nCharGram 2",
        "-standardizeOutput -normalizeOutput",
    ],
)
def test_combinations_without_meaning_are_refused_before_the_rows_are_read(xbow, inputs, options):
    result = xbow.refuses(f"-i long_row.csv -size 4 {options} -o out.csv", options.split()[0].replace("-c", "-"))
    assert "line 141" not in result.err
