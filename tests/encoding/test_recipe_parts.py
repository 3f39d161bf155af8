"""Each part of the default recipe, against a slow and obvious version."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.linalg import logm
from scipy.special import softmax
from scipy.stats import norm
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from support import pipeline_of

import xbow as package
from xbow import BagOfWords, XbowError, bag

RNG = np.random.default_rng(0)
BAGS = [np.float32(RNG.normal(size=(n, 4)) * [1, 5, 0.1, 2] + [0, 50, 0, n / 9]) for n in (41, 3, 1, 77, 120)]
TABLE = pl.concat(
    pl.DataFrame(own, list("abcd")).select(pl.lit(f"r{n}").alias("name"), pl.all(), time=pl.int_range(pl.len()) / 8)
    for n, own in enumerate(BAGS)
)
TEXTS = ["Good film, good cast!", "bad film", "so good", "not so bad :)", "snake_case", "naïve 好的电影"]


def test_gaussianized_features_are_normal_whatever_their_unit_ties_and_outliers():
    skewed = RNG.lognormal(0, 3, 5000)
    frames = np.column_stack([skewed, 1e30 * skewed, np.where(skewed < 1, 0, skewed), np.full(5000, 7)])
    encoder = BagOfWords(gaussianize_input=True, size=1, encode="moments").fit([frames])
    mapped = encoder.transform(list(frames[:, None]))[:, :4]
    assert_allclose(mapped.mean(axis=0), 0, atol=1e-4)
    assert_allclose(mapped.std(axis=0), [1, 1, 1, 0], atol=1e-4)
    assert_allclose(mapped[:, 0], mapped[:, 1], atol=1e-4)
    assert_allclose(np.quantile(mapped[:, 0], [0.1, 0.3, 0.8]), norm.ppf([0.1, 0.3, 0.8]), atol=0.06)
    [step] = pipeline_of(encoder).frame_steps
    expected = [np.interp(*own) for own in zip(np.float32(frames.T), step.quantiles, step.values, strict=True)]
    assert_allclose(mapped.T, expected, atol=1e-5)


def test_pca_is_scikit_learns():
    ours = BagOfWords(pca=2, size=1, encode="moments").fit_transform(BAGS)
    theirs = PCA(2).fit(np.vstack(BAGS, dtype=float))
    expected = [np.r_[own.mean(axis=0), own.std(axis=0)] for own in map(theirs.transform, BAGS)]
    assert_allclose(ours, expected, atol=1e-4)


def test_covariance_and_functionals_follow_their_formulas():
    ours = BagOfWords(standardize_input=True, encode="functionals+covariance", axes=3).fit_transform(BAGS)
    frames = np.vstack(BAGS).astype(float)
    scaled = [(own - frames.mean(axis=0)) / frames.std(axis=0, ddof=1) for own in (frames, *BAGS)]
    pca = PCA(3).fit(scaled[0])
    factors = pca.transform(scaled[0]).var(axis=0) ** -0.25
    factors /= np.sqrt((pca.transform(scaled[0]) * factors).var(axis=0).mean())
    for values, raw, own in zip(ours, BAGS, scaled[1:], strict=True):
        z = np.column_stack([pca.transform(own) * factors, np.ones(len(own))])
        matrix = logm(z.T @ z / len(z) + 0.2 * np.eye(4)) * (np.eye(4) + np.sqrt(2) * (1 - np.eye(4)))
        assert_allclose(values, [*raw.mean(axis=0), *raw.std(axis=0), *matrix[np.triu_indices(4)]], atol=1e-4)


def test_a_temperature_softens_the_posteriors_and_smoothing_widens_the_components():
    encoder = BagOfWords(method="em-kmeans++", size=3, gmm=2, temperature=4, smoothing=0.5).fit(BAGS)
    book = pipeline_of(encoder).encodings[0].codebook
    priors, variances = book.mixture
    logs = norm.logpdf(BAGS[0][:, None], book.words, np.sqrt(variances)).sum(axis=2) + np.log(priors)
    assert_allclose(encoder.transform(BAGS)[0], softmax(logs / 4, axis=1).sum(axis=0), rtol=1e-4)
    assert (variances > 0.5 * np.vstack(BAGS).var(axis=0)).all()


def test_encodings_side_by_side_share_their_words():
    each = [BagOfWords(size=3, encode=name).fit_transform(BAGS) for name in ("count", "vlad")]
    assert_array_equal(BagOfWords(size=3, encode="count+vlad").fit_transform(BAGS), np.hstack(each))


def in_cells(frames, places, levels):
    cells = [(cell / (n + 1), (cell + 2) / (n + 1)) for n in levels for cell in range(n)]
    return [frames[(low - 1e-6 <= places) & (places <= high + 1e-6)] for low, high in [(0, 1), *cells]]


@pytest.mark.parametrize("size", [200, 8 << 20])
@pytest.mark.parametrize("cut", ["order", "time", "windows", "segments"])
def test_a_pyramid_counts_the_words_of_each_cell_in_time(block_bytes, size, cut):
    block_bytes(size)
    spans = [(f"r{n}", 0, 99) for n in range(5)]
    table = TABLE.drop("time") if cut == "order" else TABLE.sample(fraction=1, shuffle=True, seed=0)
    options = {"window": (3, 1)} if cut == "windows" else {}
    if cut == "segments":
        spans = [("r0", 0.01, 4.01), ("r0", 2.01, 9.01), ("r4", 1.01, 14.01)]
        options["labels"] = pl.DataFrame(spans, ["name", "start", "end"], orient="row").with_columns(label=pl.lit("x"))
    bags = bag(table, size=5, pyramid=[2, 3], **options)
    if cut == "windows":
        spans = [(name, time - 1.5, time + 1.5) for name, time in zip(bags.names, bags.times, strict=True)]
    words = bags.model.streams[""].encodings[0].codebook.words
    for values, (name, start, end) in zip(
        bags.values, sorted(spans, key=lambda own: bags.names.index(own[0])), strict=True
    ):
        own = TABLE.filter(pl.col("name") == name, pl.col("time").is_between(start, end))
        nearest = np.square(own.select(*"abcd").to_numpy()[:, None] - words).sum(axis=2).argmin(axis=1)
        places = np.linspace(0, 1, len(own))
        cells = in_cells(nearest, places, [2, 3]) if len(own) > 1 else [nearest] * 6
        assert_array_equal(values, np.concatenate([np.bincount(cell, minlength=5) for cell in cells]))


@pytest.mark.parametrize("output", ["bags.csv", "bags.libsvm"])
def test_a_pyramid_over_the_picture_survives_extraction(xbow, output):
    for number in range(3):
        Image.fromarray(RNG.integers(0, 255, (70 + 9 * number, 90), np.uint8)).save(f"{number}.png")
    xbow("extract -i . -features daisy -o frames.parquet")
    xbow(f"-i '*.png' -features daisy -size 200 -c pdf -pyramid 2 -B book -o {output}")
    values = package.read_bags(output).values
    values = values if isinstance(values, np.ndarray) else values.toarray()
    assert_array_equal(bag("frames.parquet", codebook="book").values[:, : values.shape[1]], values)
    units = BagOfWords.load("book").transform_units(["2.png"])[0]
    y, x = np.meshgrid(np.arange(15, 73, 8) / 88, np.arange(15, 75, 8) / 90, indexing="ij")
    cells = [*in_cells(units, x.ravel(), [2]), *in_cells(units, y.ravel(), [2])[1:]]
    expected = np.concatenate([np.bincount(cell, minlength=200) for cell in cells])
    assert_array_equal(values[2], expected[: values.shape[1]])
    xbow("extract -i '*.png' -features daisy -o frames.csv")
    xbow.refuses("-i frames.csv -b book -o other.csv", "pyramid over the picture", "Parquet")


def test_balance_gives_each_part_the_same_variance():
    encoder = BagOfWords(size=2, encode="functionals+count", pyramid=2, balance=True)
    values = encoder.fit_transform(BAGS)
    assert_allclose(values.mean(axis=0), 0, atol=1e-5)
    assert_allclose(
        [values[:, part.columns].var(axis=0).sum() for part in encoder.model_.parts], [0.5, 0.5, 1, 1], rtol=1e-5
    )
    assert_allclose(values[:, :8].var(axis=0), 1 / 8, rtol=0.2)


def test_the_mean_of_a_delta_is_not_blown_up_in_a_part_of_a_recording():
    levels = np.random.default_rng(0).normal(size=(20, 200))
    levels[:, [0, -1]] *= 1e-3  # silence at both ends
    bags = [np.column_stack([own[1:], np.diff(own)]) for own in levels]
    encoder = BagOfWords(encode="functionals", balance=True).fit(bags)
    assert np.abs(encoder.transform([own[50:150] for own in bags])).max() < 5


def test_tfidf_is_scikit_learns():
    ours = BagOfWords(tfidf=True, n_gram=2, subwords=4, stop_chars="").fit_transform(TEXTS).toarray()
    words = TfidfVectorizer(token_pattern=r"[^\W_]+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)
    tokens = words.build_tokenizer()

    def subwords(text):
        padded = [f"<{token.upper()}>" for token in tokens(text)]
        return [own[start : start + n] for own in padded for n in (2, 3, 4) for start in range(len(own) - n + 1)]

    each = (words, TfidfVectorizer(analyzer=subwords, sublinear_tf=True))
    assert_allclose(ours, np.hstack([own.fit_transform(TEXTS).toarray() for own in each]), atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"auto": True},
        {"auto": True, "pca": 3, "size": 2},
        {"use": ["a,b", "b,c,d"], "pca": 2, "encode": ["covariance", "vlad+functionals"], "size": 2, "pyramid": 2},
    ],
)
def test_a_saved_model_gives_the_same_bags_and_options(xbow, options):
    table = TABLE.with_columns(text=pl.Series(TEXTS).gather(np.arange(len(TABLE)) % len(TEXTS)))
    bags = bag(table, save_to="book", text="text", **options)
    again = bag(table.select(reversed(table.columns)), codebook="book")
    assert_array_equal(again.values.toarray(), bags.values.toarray())
    assert again.fingerprint == bags.fingerprint
    assert again.meanings.n_unique() == bags.values.shape[1]
    stored = BagOfWords.load("book").changed()
    refit = bag(table, text="text", **(stored | options | {"auto": options.get("auto", False)}))
    assert refit.values.shape == bags.values.shape
    assert "principal axes" in str(package.inspect("book", table))


@pytest.mark.parametrize(
    "options, words",
    [
        ({"encode": "count+count"}, "joined by +"),
        ({"encode": "covariance", "log": True}, "signed"),
        ({"encode": "covariance", "pyramid": 2}, "have none"),
        ({"temperature": 2}, "posteriors"),
        ({"subwords": 3}, "tfidf"),
    ],
)
def test_options_without_meaning_are_refused(options, words):
    with pytest.raises(XbowError, match=words):
        BagOfWords(size=2, **options).fit(BAGS)


def test_one_feature_with_nearly_all_variance_gets_a_warning(xbow):
    TABLE.with_columns(pl.col("b") * 100).write_csv("in.csv")
    assert xbow.advice("-i in.csv -size 5 -o -") == ["-standardizeInput"]
    assert "'b'" in xbow("-i in.csv -size 5 -o -").err
    assert xbow.advice("-i in.csv -size 5 -o - -standardizeInput") == xbow.advice("-i in.csv -auto -o -") == []
