import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from xbow.evaluation.picture import principal_plane

pytestmark = pytest.mark.usefixtures("inputs")


def test_usage_and_error_worked_by_hand(xbow):
    Path("book").write_text("removeLowEnergy;2;-5\ncodebookNumeric\n3;1;2\n0\n10\n100\n")
    Path("frames.csv").write_text("a;-1\na;1\na;-50\nb;0\nb;12\n")
    out = xbow("inspect book -i frames.csv").out
    assert "3 words of 1 feature." in out
    assert "its 2 nearest words" in out
    assert "Of 4 frames, a word is nearest to between 0 and 3 (75.0%)" in out
    assert "Unused: 1 of 3 words, numbered 2." in out
    assert f"a mean squared distance of 1.5, or {1.5 / np.var([-1, 1, 0, 12]):.1%}" in out


def test_the_error_is_that_of_a_plain_search_in_blocks_of_any_size(xbow, block_bytes):
    frames = np.random.default_rng(0).normal(1000, 3, (400, 3)).astype(np.float32)
    np.save("frames.npy", frames)
    xbow("-i frames.npy -size 7 -standardizeInput -B book")
    words = np.loadtxt(Path("book").read_text().splitlines()[-8:-1], delimiter=";")
    scaled = (frames - frames.mean(axis=0, dtype=float)) / frames.std(axis=0, ddof=1, dtype=float)
    error = np.mean([np.square(words - frame).sum(axis=1).min() for frame in scaled])
    whole = xbow("inspect book -i frames.npy").out
    assert f"distance of {error:.4g}, or {error / scaled.var(axis=0).sum():.1%}" in whole
    block_bytes(500)
    assert xbow("inspect book -i frames.npy").out == whole


def test_terms_are_counted(xbow):
    Path("train.csv").write_text("a;good film\nb;bad film\n")
    Path("new.csv").write_text("a;$film$ film, good\nb;film\n")
    xbow("-i train.csv -B book")
    out = xbow("inspect book -i new.csv -plot p.svg").out
    assert "4 terms; 25.0% are not in the dictionary" in out
    assert "Unused: 1 of 3 terms" in out
    assert "Most used: 'FILM' (2), 'GOOD' (1)." in out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-size 1", "1 word of 6 features"),
        ("-size 4 -c em++ -encode fisher", "Fisher vectors"),
        ("-size 4 -c em++ -gmm 1", "with equal priors"),
        ("-size 4 -encode vlad -norm l2", "unit length (-norm l2)"),
        ("-size 8 -c tree -branch 2 -a 2", "up to 2 branches"),
        ("-size 4 -bigram 5", "5 frequent n-grams of 2 words"),
        ("-size 4 -gaussian 2 -off 3 -idf -normalizeOutput", "width 2 (-gaussian)"),
        ("-size 4,2 -attributes n1[5]3", "Codebook 3\n  2 words of 1 feature"),
    ],
)
def test_every_kind_of_codebook_is_described_and_measured(xbow, options, words):
    xbow(f"-i llds.csv {options} -B book")
    out = xbow("inspect book -i llds.csv").out
    assert words in out
    assert "Of 277 frames" in out


def test_openxbows_codebooks_are_described(xbow):
    for path in {*Path().glob("*.codebook"), *Path().glob("*.dictionary")} - {Path("cut.codebook")}:
        assert "neither -attributes nor -norm is stored" in xbow(f"inspect {path}").out
    assert "comes from -a" in xbow("inspect -b old.codebook").out


@pytest.mark.parametrize("line", ["crossmodal.codebook", "crossmodal.codebook -i crossmodal.arff", "one -i llds.csv"])
def test_a_picture_is_drawn(xbow, line):
    xbow("-i llds.csv -size 1 -B one")
    xbow(f"inspect {line} -plot p.PNG")
    assert Path("p.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_map_keeps_the_distances_of_words_in_a_plane():
    rng = np.random.default_rng(0)
    words = rng.normal(size=(9, 2)) @ rng.normal(size=(2, 5)) + 7
    places, shares = principal_plane(words)
    assert_allclose(pdist(places), pdist(words))
    assert shares.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("-i llds.csv", "-b is missing"),
        ("llds.csv", "line 1"),
        ("plain.codebook two.codebook", "unexpected"),
        ("plain.codebook -plot p.gif", ".png"),
        ("plain.codebook -i texts.csv -plot p.png", "needs 6 features"),
        ("plain.codebook -size 4", "unknown option"),
        ("words.dictionary -plot p.png", "give -i"),
    ],
)
def test_bad_calls_are_refused(xbow, line, words):
    xbow.refuses(f"inspect {line}", words)


def test_a_missing_extra_gives_the_install_command(xbow, monkeypatch):
    monkeypatch.delitem(sys.modules, "xbow.evaluation.picture")
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    xbow.refuses("inspect plain.codebook -plot p.png", 'pip install ".[plot]"')
    xbow("inspect plain.codebook -i llds.csv")
