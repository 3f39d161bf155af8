import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from xbow import score


def write(path, values, *labels, names=None):
    names = [f"{path}{row}" for row in range(len(values))] if names is None else names
    header = ["name", *(f"W({n})" for n in range(values.shape[1])), *(f"label_{n}" for n in range(len(labels)))]
    rows = [header, *([name, *row, *own] for name, row, *own in zip(names, values, *labels, strict=True))]
    Path(path).write_text("".join(";".join(map(str, row)) + "\n" for row in rows))


def blobs(seed=0, n_bags=30, n_columns=4, gap=8):
    classes = np.arange(n_bags) % 3
    return np.random.default_rng(seed).normal(size=(n_bags, n_columns)) + gap * np.eye(3, n_columns)[classes], classes


def scores(xbow, line):
    return json.loads(xbow(f"score {line} -json -").out)


def test_the_test_bags_have_no_say_in_the_choice_or_in_each_others_predictions(xbow):
    (values, classes), others = blobs(gap=1.5), blobs(1, gap=1.5)[0]
    write("train.csv", values, classes)
    write("alone.csv", others, classes)
    write("among.csv", np.vstack([others, others * 100]), np.tile(classes[::-1], 2))
    alone, among = (score(train="train.csv", test=test) for test in ("alone.csv", "among.csv"))
    assert alone.choices == among.choices
    assert alone.predictions.drop("name", "label").equals(among.predictions.drop("name", "label")[:30])


def test_standardising_is_chosen_when_loud_noise_hides_the_classes(xbow):
    values, classes = blobs(n_bags=60, n_columns=6)
    write("b.csv", values * [1, 1, 1, 1e4, 1e4, 1e4], classes)
    result = score(train="b.csv", folds=3, costs=[0.1, 10])
    assert {choice["scaling"] for choice in result.choices} == {"standardize"}
    assert result.measures["accuracy"] == 1


def test_random_labels_score_at_chance(xbow):
    write("b.csv", *blobs(n_bags=90, n_columns=200, gap=0))
    assert score(train="b.csv", folds=3, costs=[0.1, 10]).measures["accuracy"] < 0.5


def test_classes_get_accuracy_uar_and_confusion(xbow):
    values, classes = blobs()
    write("train.csv", values, np.array(["x", "y", "z"])[classes])
    write("test.csv", values[[0, 3, 6, 1, 2]], ["x", "x", "x", "z", "?"])
    result = xbow("score -train train.csv -test test.csv -json s.json")
    found = json.loads(Path("s.json").read_text())
    assert (found["accuracy"], found["uar"], found["n_test"]) == (0.75, 0.5, 4)
    assert found["confusion"] == [[3, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert [line.split()[:2] for line in result.out.splitlines()[6:8]] == [["accuracy", "75.0%"], ["UAR", "50.0%"]]
    assert "1 of 5 bags" in result.err


def test_fractions_are_numbers_and_a_few_whole_numbers_classes(xbow):
    values, classes = blobs()
    write("b.csv", values, classes, values[:, 0] / 2 + 5, np.round(values[:, 1] * 100))
    xbow.refuses("score -train b.csv -folds 3", "-label")
    xbow.refuses("score -train b.csv -folds 3 -label 4", "-label")
    xbow.refuses("score -train b.csv -folds 3 -label 3", "-task")
    assert scores(xbow, "-train b.csv -folds 3 -label 1")["accuracy"] == 1
    for choice in ("-label 1 -task numbers", "-label 2", "-label 3 -task numbers"):
        assert scores(xbow, f"-train b.csv -folds 3 {choice}")["ccc"] > 0.95


def test_every_format_and_number_of_threads_gives_the_same_scores(xbow, inputs):
    paths = ["b.arff", "b.csv", "b.libsvm", "b.parquet", "b.npz"]
    xbow(f"-i llds.csv -l labels_int.csv -size 6 -log -csvHeader -o {','.join(paths)}")
    found = [scores(xbow, f"-train {path} -folds 2 -threads {1 + n % 2}") for n, path in enumerate(paths)]
    assert len({str([one[key] for key in ("accuracy", "uar", "confusion", "choices")]) for one in found}) == 1


def test_a_labels_file_labels_named_bags_and_cannot_leak(xbow):
    values, classes = blobs()
    Path("labels.csv").write_text("".join(f"b.csv{row};{classes[row]}\n" for row in range(29, -1, -1)))
    write("b.csv", values)
    xbow.refuses("score -train b.csv -folds 3", "no labels", "-label")
    assert scores(xbow, "-train b.csv -folds 3 -l labels.csv")["accuracy"] == 1
    write("b.csv", np.column_stack([values, classes]))
    xbow.refuses("score -train b.csv -folds 3 -l labels.csv", "column 5", "is the label")


def test_tiny_and_constant_bags_are_scored(xbow):
    write("b.csv", np.ones((2, 3)), ["x", "y"])
    assert scores(xbow, "-train b.csv -test b.csv")["accuracy"] == 0.5
    assert scores(xbow, "-train b.csv -folds 2")["accuracy"] == 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("-train b.csv", "either -test"),
        ("-train b.csv -test b.csv -folds 2", "either -test"),
        ("-train b.csv -folds 31", "there are 30"),
        ("-train b.csv -test narrow.csv", "3 columns of values where b.csv has 4"),
        ("-train b.csv -test words.csv", "none of the training"),
        ("-train words.csv -folds 2", "every training bag has the label 'x'"),
        ("-train words.csv -folds 2 -task numbers", "expected a number"),
        ("-train b.csv -folds 2 -json b.csv", "also the input"),
        ("-train b.csv -folds 2 -C 0", "-C takes a number"),
        ("-train nowhere.npz -folds 2", "no such file"),
    ],
)
def test_what_cannot_be_scored_is_refused(xbow, line, words):
    values, classes = blobs()
    write("b.csv", values, classes)
    write("narrow.csv", values[:, :3], classes)
    write("words.csv", values, ["x"] * 30)
    xbow.refuses(f"score {line}", words)


def test_a_sweep_prints_what_score_finds_in_its_files(xbow, inputs):
    xbow.refuses("sweep -i llds.csv -apply llds.arff -size 2 -o g -score -l labels.csv labels.csv", "training set too")
    frames = pl.read_csv("llds.csv", separator=";", has_header=False)
    frames.with_columns(pl.col(pl.Float64) + 0.01).write_csv("other.csv", include_header=False)
    lines = xbow(
        "sweep -i llds.csv -apply other.csv -sizes 2,4 -assignments 1,2 -o g -score -l labels.csv labels.csv"
    ).out
    header, *rows, _, best = (line.split() for line in lines.splitlines()[:7])
    assert all(words in lines for words in ("optimistic", "95% interval", "chance", "baseline", "Kept apart"))
    assert header == ["size", "a", "accuracy", "UAR", "scaling", "C"]
    assert len(rows) == 4
    for size, a, accuracy, uar, *_ in rows:
        train, test = sorted(Path(f"g/size{size}_a{a}").glob("*.csv"))
        found = scores(xbow, f"-train {train} -test {test}")
        assert [accuracy, uar] == [f"{found[key]:.1%}" for key in ("accuracy", "uar")]
    assert best[-3::2] == max(rows, key=lambda row: float(row[3][:-1]))[:2]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("-i llds.csv -l labels.csv -score", "-apply"),
        ("-i llds.csv -apply test.csv -score", "llds.csv has no labels"),
        ("-i llds_labels.csv -apply test.csv -score", "test.csv has none"),
        ("-i llds.csv -apply llds.arff -l labels_two.csv -score", "-label"),
        ("-i llds.csv -apply test.csv -task classes", "an option of -score"),
    ],
)
def test_a_sweep_that_cannot_be_scored_is_refused(xbow, inputs, line, words):
    xbow.refuses(f"sweep {line} -sizes 4 -o g", words)


def test_columns_of_other_tools_are_matched_by_heading(xbow):
    table = pl.DataFrame({"name": list("abcdef"), "x": [0.0, 9] * 3, "y": [9.0, 0] * 3, "label": list("pq") * 3})
    table.write_csv("train.csv")
    table.select("label", "y", "x", "name").write_csv("test.csv")
    assert "100.0%" in xbow("score -train train.csv -test test.csv").out
    xbow("harmonium -real train.csv -units 2 -B model")
    assert "100.0%" in xbow("harmonium -real test.csv -b model").out
    table.rename({"x": "z"}).write_csv("test.csv")
    xbow.refuses("score -train train.csv -test test.csv", "'z'", "'x'")


def test_folds_warn_of_bags_without_names(xbow):
    Path("bags.csv").write_text("W(0);label\n" + "1.0;a\n5.0;b\n" * 4)
    assert "-writeName" in xbow("score -train bags.csv -folds 2").err
