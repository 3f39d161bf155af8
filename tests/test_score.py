import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from xbow.analysis.linear import predict
from xbow.analysis.measures import measure
from xbow.analysis.score import Search, score_folds, score_partition, split
from xbow.analysis.targets import Samples

SEARCH = Search(("none", "standardize"), (0.1, 10), 0)


def write(path, values, *labels, names=None):
    names = [f"{path}{row}" for row in range(len(values))] if names is None else names
    header = ["name", *(f"W({n})" for n in range(values.shape[1])), *(f"label_{n}" for n in range(len(labels)))]
    rows = [header, *([name, *row, *own] for name, row, *own in zip(names, values, *labels, strict=True))]
    Path(path).write_text("".join(";".join(map(str, row)) + "\n" for row in rows))


def blobs(seed=0, n_bags=30, n_columns=4, gap=8):
    classes = np.arange(n_bags) % 3
    return np.random.default_rng(seed).normal(size=(n_bags, n_columns)) + gap * np.eye(3, n_columns)[classes], classes


def samples(values, labels):
    return Samples(values, labels, np.arange(len(labels)))


def scores(xbow, line):
    return json.loads(xbow(f"score {line} -json -").out)


def test_measures_equal_the_textbook_ones():
    rng = np.random.default_rng(0)
    truth, predicted = rng.choice(["a", "b", "c"], (2, 50), p=[0.6, 0.3, 0.1])
    found = measure(truth, predicted)
    assert found.accuracy == metrics.accuracy_score(truth, predicted)
    assert found.uar == pytest.approx(metrics.balanced_accuracy_score(truth, predicted))
    assert found.confusion == metrics.confusion_matrix(truth, predicted).tolist()
    x, y = rng.normal(size=(2, 50)).cumsum(axis=0) + np.array([[0], [1]])
    r = np.corrcoef(x, y)[0, 1]
    assert measure(x, y).ccc == pytest.approx(2 * r * x.std() * y.std() / (x.var() + y.var() + (x - y).mean() ** 2))
    assert measure(x, np.zeros(50)).pearson == 0


@pytest.mark.parametrize("n_columns", [4, 100])
def test_the_model_is_scikit_learns_on_scaled_bags(n_columns):
    (values, classes), (others, _) = blobs(0, 30, n_columns, 2), blobs(1, 60, n_columns, 2)
    known, unknown = ((part - values.mean(0)) / values.std(0) / n_columns**0.5 for part in (values, others))
    svm = LinearSVC(C=2, dual=False, class_weight="balanced").fit(known, classes.astype(str))
    assert_array_equal(
        predict(samples(values, classes.astype(str)), others, "standardize", [2])[0], svm.predict(unknown)
    )
    ridge = Ridge(0.25).fit(known, classes)
    assert_allclose(predict(samples(values, classes * 1.0), others, "standardize", [2])[0], ridge.predict(unknown))


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_sparse_and_dense_bags_score_alike(share):
    rng = np.random.default_rng(0)
    values, numbers = np.float32(rng.random((40, 60)) < share), rng.random(40)
    dense, sparse = (predict(samples(v, numbers), v, "standardize", [1]) for v in (values, csr_array(values)))
    assert_array_equal(dense, sparse)


def test_the_test_bags_have_no_say_in_the_choice_or_the_scaling():
    values, classes = blobs(gap=1.5)
    train, others = samples(values, classes.astype(str)), blobs(1, gap=1.5)[0]
    tests = (samples(others, train.labels), samples(others * 100, train.labels[::-1]))
    assert len({score_partition(train, test, SEARCH).choices[0] for test in tests}) == 1
    alone, among = (predict(train, v, "standardize", [1])[0][:30] for v in (others, np.vstack([others, others * 100])))
    assert_array_equal(alone, among)


def test_standardising_is_chosen_when_loud_noise_hides_the_classes():
    values, classes = blobs(n_bags=60, n_columns=6)
    result = score_folds(samples(values * [1, 1, 1, 1e4, 1e4, 1e4], classes.astype(str)), 3, SEARCH)
    assert {choice.scaling for choice in result.choices} == {"standardize"}
    assert result.scores.accuracy == 1


def test_random_labels_score_at_chance():
    values, classes = blobs(n_bags=90, n_columns=200, gap=0)
    assert score_folds(samples(values, classes.astype(str)), 3, SEARCH).scores.accuracy < 0.5


@pytest.mark.parametrize("kind", [str, float])
def test_the_windows_of_a_name_stay_in_one_fold(kind):
    groups = np.arange(60) // 5
    folds = split(Samples(None, (groups % 2).astype(kind), groups), 4, 0)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(60))
    assert not any(set(groups[kept]) & set(groups[held]) for kept, held in folds)


def test_classes_get_accuracy_uar_and_confusion(xbow):
    values, classes = blobs()
    write("train.csv", values, np.array(["x", "y", "z"])[classes])
    write("test.csv", values[[0, 3, 6, 1, 2]], ["x", "x", "x", "z", "?"])
    result = xbow("score -train train.csv -test test.csv -json s.json")
    found = json.loads(Path("s.json").read_text())
    assert (found["accuracy"], found["uar"], found["n_test"]) == (0.75, 0.5, 4)
    assert found["confusion"] == [[3, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert "accuracy  75.0%\nUAR       50.0%" in result.out
    assert "leaving out 1 of 5" in result.err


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
    xbow(f"-i llds.csv -l labels_int.csv -size 6 -log -o {','.join(paths)}")
    found = [scores(xbow, f"-train {path} -folds 2 -threads {1 + n % 2}") for n, path in enumerate(paths)]
    assert all(one == found[0] for one in found)


def test_a_labels_file_labels_named_bags_and_cannot_leak(xbow):
    values, classes = blobs()
    Path("labels.csv").write_text("".join(f"b.csv{row};{classes[row]}\n" for row in range(29, -1, -1)))
    write("b.csv", values)
    xbow.refuses("score -train b.csv -folds 3", "no labels", "n1[3]c")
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
        ("-train b.csv -test words.csv", "none of b.csv"),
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
    lines = xbow("sweep -i llds.csv -apply llds.arff -l labels.csv -sizes 2,4 -assignments 1,2 -o g -score").out
    header, *rows, _, best = (line.split() for line in lines.splitlines())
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
        ("-i llds.csv -apply test.csv -score", "llds.csv has none"),
        ("-i llds_labels.csv -apply test.csv -score", "test.csv has none"),
        ("-i llds.csv -apply llds.arff -l labels_two.csv -score", "-label"),
        ("-i llds.csv -apply test.csv -task classes", "an option of -score"),
    ],
)
def test_a_sweep_that_cannot_be_scored_is_refused_before_reading(xbow, inputs, line, words):
    assert "columns read" not in xbow.refuses(f"sweep {line} -sizes 4 -o g", words).err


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
