"""Several inputs in one run."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from xbow import BagOfWords, bag, read_bags

RECIPES = {
    "audio": {"size": 4, "standardize_input": True, "idf": True},
    "video": {"size": 3, "standardize_output": True},
}
FUSED = "-stream audio -i audio.csv -size 4 -log -stream video -i video.csv -size 3 -stream words -i words.csv"


def stream(lengths, rate, seed=0, suffix=""):
    rng = np.random.default_rng(seed)
    parts = [
        pl.DataFrame(
            {"name": name + suffix, "time": np.arange(n) / rate, "p": rng.normal(size=n), "q": rng.normal(size=n)}
        )
        for name, n in lengths.items()
    ]
    return pl.concat(parts)


@pytest.fixture
def corpus(xbow):
    stream({"a": 100, "b": 150}, 50, suffix=".wav").write_csv("audio.csv")
    stream({"b": 60, "a": 95}, 30, seed=1).write_csv("video.csv")
    Path("words.csv").write_text("name;time;text\na;0.5;good day\nb;0.2;bad day\nb;1.5;day\n")


LENGTHS = st.permutations("abc").flatmap(
    lambda names: st.fixed_dictionaries({name: st.integers(12, 60) for name in names})
)


@given(
    LENGTHS,
    LENGTHS,
    st.sampled_from([100, 30, 7]),
    st.sampled_from([25, 10]),
    st.sampled_from([None, (0.5, 0.2), (2, 1)]),
)
def test_fused_bags_equal_the_single_runs_side_by_side(first, second, first_rate, second_rate, window):
    inputs = {"audio": stream(first, first_rate, suffix=".wav"), "video": stream(second, second_rate, seed=1)}
    fused, start = bag(inputs, streams=RECIPES, window=window), 0
    keys = [(name[0], time) for name, time in zip(fused.names, fused.times if window else [0] * 3, strict=True)]
    covered = set()
    for name, frames in inputs.items():
        alone = bag(frames, window=window, **RECIPES[name])
        own = [(name[0], time) for name, time in zip(alone.names, alone.times if window else [0] * 3, strict=True)]
        assert_array_equal(fused.values[list(map(keys.index, own)), start : start + alone.n_columns], alone.values)
        start, covered = start + alone.n_columns, covered | set(own)
    assert (set(keys), len(keys)) == (covered, len(covered))


def test_a_codebook_keeps_the_order_of_its_streams(xbow, corpus):
    learned = xbow(f"-t 1 0.5 -writeName -B book -o - {FUSED}")
    assert "audio: 3 of 13 bags have no frames" not in learned.err
    assert "words: " in learned.err
    assert Path("book").read_text().startswith("xbow;version;2\n")
    line = "-t 1 0.5 -b book -stream words -i words.csv -stream video -i video.csv -stream audio -i audio.csv"
    assert xbow(f"{line} -writeName -o -").out == learned.out
    xbow.refuses("-t 1 0.5 -b book -i audio.csv -o out.csv", "audio, video, words")
    assert "video: Codebook 1\n  3 words" in xbow(f"inspect book {line[17:]} -plot p.png").out


def test_columns_say_their_stream_and_their_word(xbow, corpus):
    xbow(f"{FUSED} -o bags.parquet,bags.npz")
    expected = [*(f"audio/word {n}" for n in range(4)), *(f"video/word {n}" for n in range(3))]
    expected += ["words/term BAD", "words/term DAY", "words/term GOOD"]
    assert read_bags("bags.parquet").columns == read_bags("bags.npz").columns == expected
    assert json.loads(pl.read_parquet_metadata("bags.parquet")["xbow"])["columns"] == expected
    assert pl.read_parquet("bags.parquet").columns[1] == "W(0)"


def test_a_recording_that_a_stream_lacks(xbow, corpus):
    Path("words.csv").write_text("name;text\nb;bad day\n")
    xbow.refuses(f"{FUSED} -o out.csv", "stream words lacks 'a.wav'")
    drop, zero = (xbow(f"{FUSED} {remedy} -writeName -o -") for remedy in xbow.advice(f"{FUSED} -o -"))
    assert [line[:3] + line[-8:] for line in zero.out.split()] == ["'a.;0.0;0.0", "'b.;1.0;1.0"]
    assert drop.out.split() == zero.out.split()[1:]


def test_options_before_the_streams_are_defaults(xbow, corpus):
    own = "-stream audio -i audio.csv -size 4 -standardizeInput -stream video -i video.csv -size 2 -normalizeInput"
    shared = "-size 4 -standardizeInput -stream audio -i audio.csv -stream video -i video.csv -size 2 -normalizeInput"
    assert xbow(f"{shared} -o -").out == xbow(f"-o - {own}").out
    Path("recipe").write_text("size = 4\nstandardizeInput\nstream = audio\nstream = video\nsize = 2\nnormalizeInput\n")
    assert (
        xbow("-props recipe -stream audio -i audio.csv -stream video -i video.csv -o -").out == xbow(f"{own} -o -").out
    )
    xbow.refuses("-stream audio -i audio.csv -t 1 1 -stream video -i video.csv -t 2 1 -o out.csv", "-t is for all")
    xbow.refuses("-stream audio -i audio.csv -stream video -o out.csv", "video: -i is missing")


def test_a_sweep_takes_streams(xbow, corpus):
    line = "-stream audio -i audio.csv -apply video.csv -stream words -i words.csv -apply words.csv"
    xbow(f"sweep -sizes 2,5 -assignments 1,2 -log -o grid {line}")
    single = xbow("-size 5 -a 2 -log -o - -B book -stream audio -i audio.csv -stream words -i words.csv").out
    assert Path("grid/size5_a2/audio.csv").read_text() == single
    assert Path("grid/size5_a2/codebook").read_text() == Path("book").read_text()


def test_a_transformer_takes_streams(tmp_path):
    rng, classes = np.random.default_rng(0), np.arange(24) % 4
    X = [
        {"audio": rng.normal(5 * (label % 2), size=(20, 2)), "words": ["no way", "yes sir"][label // 2]}
        for label in classes
    ]
    encoder = BagOfWords(streams={"audio": {"size": 2, "method": "kmeans++", "norm": "l2"}})
    assert cross_val_score(make_pipeline(encoder, LinearSVC()), X, classes, cv=2).mean() == 1
    bags = encoder.fit_transform({name: [item[name] for item in X] for name in ("audio", "words")})
    assert encoder.get_feature_names_out()[[1, 2]].tolist() == ["audio/word 1", "words/term NO"]
    assert (encoder.terms_["words"][0], encoder.words_["audio"][0].shape) == ("NO", (2, 2))
    encoder.save(tmp_path / "book")
    assert_array_equal(BagOfWords.load(tmp_path / "book").transform(X).toarray(), bags.toarray())
