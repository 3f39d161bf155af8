"""xbow embed."""

import gzip
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from xbow import Cbow

KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors

TOPICS = (["cat", "dog", "cow", "hen", "pig"], ["red", "blue", "green", "grey", "café"])
SMALL = "-dimensions 8 -subsample 0 -rounds 3 -threads 1"


@pytest.fixture
def lines(xbow):
    """Each line of the corpus keeps to one of two topics."""
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(TOPICS[n % 2], 6)).capitalize() + "." for n in range(400)] + ["rare cat"]
    Path("corpus.txt").write_text("\n".join(lines), "utf-8")
    return lines


@pytest.mark.parametrize("objective", ["-negative 5", "-negative 0"])
def test_words_of_one_topic_become_neighbours(xbow, lines, objective):
    xbow(f"embed -i corpus.txt {SMALL} {objective} -o vectors.txt")
    vectors = KeyedVectors.load_word2vec_format("vectors.txt")
    for topic in TOPICS:
        first, *others = (word.upper() for word in topic)
        assert {word for word, _ in vectors.most_similar(first, topn=4)} == set(others)


@pytest.mark.parametrize("threads", [1, 2])
def test_all_of_a_long_line_is_trained_on(xbow, threads):
    """Each stretch has words of its own, whose vectors stay tiny unless it is reached."""
    Path("line.txt").write_text(" ".join(f"w{n // 500}x{n % 5}" for n in range(45_000)))
    learned = Cbow(dimensions=50, subsample=0, rounds=2, threads=threads).train("line.txt")
    assert len(learned.words) == 450
    assert np.linalg.norm(learned.vectors, axis=1).min() > 0.2


def test_the_words_are_the_frequent_tokens_in_order(lines):
    counts = Counter(" ".join(lines).replace(".", "").upper().split())
    learned = Cbow(dimensions=3, rounds=1).train("corpus.txt")
    assert [counts[word] for word in learned.words] == sorted(counts.values(), reverse=True)[:-1]
    assert learned.vectors.shape == (10, 3)
    assert "RARE" in Cbow(rounds=1, min_count=1).train("corpus.txt").words


def test_one_thread_repeats_a_run_from_any_form_of_the_text(xbow, lines, block_bytes):
    def run(options):
        return xbow(f"embed {options} {SMALL} -o -").out

    Path("corpus.txt.gz").write_bytes(gzip.compress("\r\n\r\n".join(lines).encode("utf-16")))
    pl.DataFrame({"name": range(len(lines)), "text": lines, "label": "cat"}).write_csv("corpus.csv")
    expected = run("-i corpus.txt")
    block_bytes(2000)
    assert expected == run("-i corpus.txt") == run("-i corpus.csv") == run("-i corpus.txt.gz -encoding utf-16")
    for change in ("-seed 1", "-context 1", "-rate 0.01", "-negative 1", "-stopChar ''"):
        assert run(f"-i corpus.txt {change}") != expected


def test_saved_vectors_come_back_exactly_as_frames(xbow, lines):
    learned = Cbow(dimensions=4, rounds=1).train([Path("corpus.txt")])
    learned.save(Path("vectors.vec"))
    Path("words.txt").write_text(" ".join(learned.words).lower(), "utf-8")
    xbow("extract -i words.txt -features vectors.vec -o frames.parquet")
    assert_array_equal(pl.read_parquet("frames.parquet").drop("name"), learned.vectors)


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"", "-o v.txt", "no tokens"),
        (b"a\nb\n" * 9, "-o v.txt", "no token has a context"),
        (b"a b c", "-o v.txt", "Lower -minCount"),
        (b"a b\ncaf\xe9", "-o v.txt", "line 2"),
        (b"a b", "-o corpus.txt", "also the input"),
        (b"a b", "-o v.bin", "End the name in .txt or .vec"),
        (b"a b", "-o v.txt -dimensions 0", "-dimensions takes"),
    ],
)
def test_bad_input_is_refused(xbow, content, options, words):
    Path("corpus.txt").write_bytes(content)
    xbow.refuses(f"embed -i corpus.txt {options}", words)


def test_a_missing_extra_gives_the_install_command(xbow, lines, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    xbow.refuses("embed -i corpus.txt -o v.txt", 'pip install ".[text]"')
