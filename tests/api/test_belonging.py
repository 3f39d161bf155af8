"""Bags that do not belong together are not put together, and bags without meaning are counted aloud."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import dump_svmlight_file

from xbow import read_bags

pytestmark = pytest.mark.usefixtures("inputs")


@pytest.mark.parametrize("ending", ["csv", "arff", "libsvm"])
def test_appending_needs_the_codebook_once_there_are_rows(xbow, ending):
    xbow(f"-i llds.csv -size 4 -B book -append -o out.{ending}")
    xbow.refuses(f"-i test.csv -size 4 -append -o out.{ending}", "-b")
    xbow(f"-i test.csv -b book -append -o out.{ending}")
    assert len(read_bags(f"out.{ending}")) == 8 + 4


WITHOUT_FLOCK = """
import errno, fcntl, filelock
def flock(*_):
    raise OSError(errno.{}, "no flock here")
fcntl.flock = flock
"""


@pytest.mark.parametrize("lack", ["", "ENOSYS", "ENOLCK"])
def test_runs_that_append_side_by_side_lose_no_row(xbow, lack):
    if lack:
        pytest.importorskip("fcntl")
    xbow("-i llds.csv -size 4 -B book")
    call = "xbow.bag('test.csv', codebook='book', output=['o.csv', 'o.arff'], append=True)"
    script = f"{lack and WITHOUT_FLOCK.format(lack)}import xbow\nfor _ in range(10): {call}"
    runs = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    assert len(read_bags("o.csv")) == len(read_bags("o.arff")) == 4 * 10 * 4
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("ending", ["parquet", "npz"])
def test_bags_of_another_codebook_or_label_are_no_test(xbow, ending):
    Path("both.csv").write_text("name;mood;loud\n" + "".join(f"clip0{n}.wav;{n % 2};{n // 5}\n" for n in range(1, 9)))
    xbow(f"-i llds.csv -l both.csv -label mood -size 4 -B book -o train.{ending}")
    xbow(f"-i llds.csv -l both.csv -label mood -size 4 -seed 1 -o test.{ending}")
    line = f"score -train train.{ending} -test test.{ending}"
    xbow.refuses(line, "different codebooks")
    xbow(f"-i llds.csv -l both.csv -label loud -b book -o test.{ending}")
    xbow.refuses(line, "'loud'", "'mood'")
    xbow(f"{line} -l both.csv -label mood")


def test_a_test_arff_declares_the_training_sets_classes(xbow):
    xbow("-i llds.csv -l labels_int.csv -size 4 -B book -o train.arff")
    Path("few.csv").write_text("".join(Path("labels_int.csv").read_text().splitlines(keepends=True)[:2]))
    xbow("-i llds.csv -l few.csv -b book -o test.arff")
    train, test = (Path(name).read_text().partition("@data")[0] for name in ("train.arff", "test.arff"))
    assert test == train


@pytest.mark.parametrize("ending", ["csv", "arff", "parquet", "npz"])
def test_units_that_were_trained_on_their_labels_are_not_cross_validated(xbow, ending):
    xbow("-i llds.csv -l labels.csv -size 4 -writeName -o bags.arff")
    xbow(f"harmonium -real bags.arff -rounds 1 -B model -o train.{ending}")
    xbow.refuses(f"score -train train.{ending} -folds 2", "trained on its own labels")
    xbow("-i llds.csv -l labels.csv -size 4 -a 2 -writeName -o others.arff")
    xbow(f"harmonium -real others.arff -b model -o test.{ending}")
    assert set(read_bags(f"test.{ending}").index.columns) == {"name", "label_0", "prediction"}
    assert "accuracy" in xbow(f"score -train train.{ending} -test test.{ending}").out


def test_supervised_bags_are_not_cross_validated(xbow):
    xbow("-i llds.csv -l labels.csv -size 6 -supervised -o bags.parquet")
    xbow.refuses("score -train bags.parquet -folds 2", "trained on its own labels")


def test_libsvm_from_scikit_learn_counts_from_zero(xbow):
    values, classes = np.eye(3)[np.arange(12) % 3], np.arange(12) % 3
    dump_svmlight_file(values, classes, "train.libsvm")
    dump_svmlight_file(values[classes > 0], classes[classes > 0], "test.libsvm")  # no index 0 shows in it
    assert "100.0%" in xbow("score -train train.libsvm -test test.libsvm").out.splitlines()[5]


def test_the_way_round_an_unknown_label_in_libsvm(xbow):
    Path("some.csv").write_text("clip01.wav;1\nclip02.wav;?\n")
    assert xbow.advice("-i llds.csv -l some.csv -size 1 -o out.libsvm") == ["-noLabels"]
    xbow("-i llds.csv -l some.csv -size 1 -o out.libsvm -noLabels")
    assert Path("out.libsvm").read_text() == "0 1:30.0 \n0 1:55.0 \n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-i llds.csv -e 2 100", "8 of 8 bags have no frames: -e calls 277 of 277 frames silent"),
        ("-i timed.csv -t 0.001 0.013", "bags have no frames: the times have gaps"),
        ("-i llds.csv -c pdf -off 0.001", "8 of 8 bags are all zero"),
        ("-i llds.csv -c pdf -gaussian 0.001", "8 of 8 bags are all zero"),
    ],
)
def test_empty_bags_are_counted_with_their_cause(xbow, options, words):
    assert words in xbow(f"{options} -size 4 -o out.csv -quiet").err


def test_frames_far_outside_the_stored_scaling_are_reported(xbow):
    xbow("-i llds_labels.csv -size 4 -standardizeInput -B book")
    assert xbow("-i llds_labels.csv -b book -o out.csv -quiet").err == ""
    pl.read_csv("llds_labels.csv", separator=";").with_columns(pl.col("f3") * 1000).write_csv("loud.csv")
    assert "in 1 of 6 features, such as column 4 ('f3')" in xbow("-i loud.csv -b book -o out.csv").err


@pytest.mark.parametrize(
    "line",
    [
        "-i llds.csv -size 2 -B {stem}.book",
        "extract -i texts.csv -features vectors.txt -o {stem}.parquet",
        "embed -i texts.csv -o {stem}.txt",
        "score -i llds.csv -l labels_int.csv -size 2 -folds 2 -o {stem}.csv",
        "sweep -i llds.csv -sizes 2 -o {stem}",
    ],
)
def test_stem_is_never_taken_for_a_files_name(xbow, line):
    Path("vectors.txt").write_text("good 1 0\n")
    xbow.refuses(line, "{stem} works only in the main job's -o")


SCORE = "score -i llds.csv -l labels_int.csv -folds 2"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{SCORE} -size 2,4", "`-sizes 2,4`"),
        (f"{SCORE} -size 4 -a 1,2", "`-assignments 1,2`"),
        (f"{SCORE} -size 2 -encode count,vlad", "-encode has 2 values"),
        (f"{SCORE} -size 2,3,4 -attributes n1[3]2[3]", "2 numeric codebooks"),
        ("sweep -i llds.csv -size 2,4 -o grid", "`-sizes 2,4`"),
        ("sweep -size 2,4 -o grid -stream a -i llds.csv -stream b -i llds.csv", "1 numeric codebook"),
    ],
)
def test_spare_values_are_refused_where_they_would_pass_for_a_grid(xbow, line, words):
    xbow.refuses(line, words)


def test_the_main_job_warns_of_spare_values(xbow):
    result = xbow("-i llds.csv -size 2,4 -B book -o -")
    assert result.out == xbow("-i llds.csv -size 2 -o -").out
    assert result.err.count("warning: -size has 2 values") == 1
    assert "warning: -a has 2 values" in xbow("-i llds.csv -b book -a 1,2 -o -").err


def test_no_value_is_spare_that_one_stream_uses(xbow):
    streams = "-stream a -i llds.csv -attributes n1[3]2[3] -stream b -i llds.csv"
    assert "warning" not in xbow(f"sweep -size 2,4 -o grid {streams}").err
