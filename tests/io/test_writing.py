import csv
import json
import re
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_svmlight_file

from xbow import read_bags
from xbow.io.writers.numbers import dense_rows, sparse_rows

AWKWARD = st.text("a1 '\",;\\%{}?\t\né語=-@", min_size=1, max_size=6)


def write_frames(names, labels):
    pl.DataFrame({"name": names, "f": np.cos(np.arange(len(names)) + 1), "label": labels}).write_parquet("in.parquet")


@given(arrays(np.float32, (3, 4), elements=st.floats(allow_nan=False, allow_infinity=False, width=32)))
def test_numbers_read_back_the_same(values):
    assert_array_equal(np.float32([row.decode().split(", ") for row in dense_rows(values, ", ")]), values)
    for matrix in (values, scipy.sparse.csr_array(values)):
        pairs = [[entry.split(":") for entry in row.decode().split()] for row in sparse_rows(matrix)]
        expected = [{column + 1: value for column, value in enumerate(row) if value} for row in values]
        assert [{int(index): np.float32(value) for index, value in row} for row in pairs] == expected


@given(st.dictionaries(AWKWARD, AWKWARD.filter(lambda label: label != "?"), min_size=1, max_size=4))
def test_arff_is_read_back_by_liac_arff_and_by_xbow(xbow, labels):
    write_frames(list(labels), list(labels.values()))
    xbow("-i in.parquet -size 1 -writeName -o out.arff")
    assert arff.loads(Path("out.arff").read_text("utf-8"))["data"] == [[n, 1.0, label] for n, label in labels.items()]
    xbow("-i out.arff -size 1 -o again.parquet")
    assert pl.read_parquet("again.parquet").select("name", "label").rows() == list(labels.items())


@given(st.dictionaries(AWKWARD, AWKWARD, min_size=1, max_size=4), st.sampled_from(";,\t"))
def test_csv_is_read_back_by_pandas_and_holds_no_formula(xbow, labels, separator):
    write_frames(list(labels), list(labels.values()))
    xbow(["-i", "in.parquet", "-size", "1", "-writeName", "-csvHeader", "-csvSep", separator, "-o", "out.csv"])
    table = pd.read_csv("out.csv", sep=separator, quotechar="'", dtype=str, keep_default_na=False)
    for written, typed in zip([*table["name"], *table["label"]], [*labels, *labels.values()], strict=True):
        armed = re.search(r'[;,\t\n][\s"]*[-+=@]', typed)
        assert written.replace("'", "") == typed.replace("'", "") if armed else written == typed
    with open("out.csv", encoding="utf-8", newline="") as file:
        cells = [cell.strip() for row in csv.reader(file, delimiter=separator) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@")) and not re.fullmatch("-1+", cell)] == []


def test_negative_labels_stay_numbers_and_formulas_become_text(xbow):
    write_frames(["a", "=b"], ["-0.5", "=SUM(A1)"])
    assert xbow("-i in.parquet -size 1 -writeName -o -").out == "'a';1.0;-0.5\n'=b';1.0;'=SUM(A1)'\n"


@pytest.mark.parametrize("line", ["-i llds.csv -l labels_int.csv -size 9 -log", "-i texts.csv -attributes ncr0 -idf"])
def test_every_format_holds_the_same_bags(xbow, inputs, line):
    xbow(f"{line} -o a.csv,a.arff,a.libsvm,a.parquet,a.npz")
    table = np.loadtxt("a.csv", np.float32, delimiter=";")
    values, labels = table[:, :-1], table[:, -1]
    assert_array_equal(np.float32(arff.loads(Path("a.arff").read_text())["data"]), table)
    sparse, classes = load_svmlight_file("a.libsvm", n_features=values.shape[1], dtype=np.float32)
    assert_array_equal(np.column_stack([sparse.toarray(), classes]), table)
    assert_array_equal(pd.read_parquet("a.parquet").drop(columns="name").astype(np.float32), table)
    stored = np.load("a.npz")
    assert_array_equal(scipy.sparse.load_npz("a.npz").toarray() if "text" in line else stored["bags"], values)
    assert_array_equal(stored["labels"][:, 0].astype(float), labels)
    assert len(stored["names"]) == len(values)


def test_unknown_labels_alone_give_a_valid_arff(xbow, inputs):
    xbow("-i llds_target.arff -attributes n1[6]c -size 2 -o out.arff")
    assert {row[-1] for row in arff.loads(Path("out.arff").read_text())["data"]} == {None}


def test_a_label_outside_arff_labels_is_refused(xbow, inputs):
    xbow.refuses("-i llds_labels.csv -size 2 -arffLabels sad,calm -o out.arff", "angry", "-arffLabels")


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [("a.csv", ["-0.450;0"]), ("a.csv,b.csv", ["-0.450", "0"]), ("x.arff,a.csv,b.csv", ["-0.450", "0"])],
)
def test_labels_are_shared_out_among_files(xbow, inputs, outputs, expected):
    xbow(f"-i llds.csv -l labels_two.csv -size 1 -o {outputs}")
    found = [Path(path).read_text().split("\n")[0].partition(";")[2] for path in outputs.split(",") if "csv" in path]
    assert found == expected


@pytest.mark.parametrize("ending", ["csv", "arff", "libsvm"])
def test_appending_parts_equals_one_run(xbow, ending):
    Path("a.csv").write_text("name;f;label\na;1;7\n")
    Path("b.csv").write_text("name;f;label\nb;2;3\n")
    options = "-writeName -csvHeader -b book"
    xbow("-i a.csv b.csv -size 2 -B book")
    xbow(f"-i a.csv b.csv {options} -o whole.{ending}")
    xbow(f"-i a.csv {options} -o parts.{ending} -append")
    Path(f"parts.{ending}").write_bytes(Path(f"parts.{ending}").read_bytes()[:-1])  # as some editors leave it
    xbow(f"-i b.csv {options} -o parts.{ending} -append")
    assert Path(f"parts.{ending}").read_bytes() == Path(f"whole.{ending}").read_bytes()


@pytest.mark.parametrize(
    ("ending", "second"),
    [("csv", "-size 3 -writeName"), ("csv", "-size 5"), ("arff", "-size 5"), ("libsvm", "-size 2"), ("npz", "-size 4")],
)
def test_appending_other_columns_is_refused(xbow, inputs, ending, second):
    xbow(f"-i llds.csv -size 4 -o out.{ending}")
    xbow.refuses(f"-i llds.csv {second} -o out.{ending} -append", f"out.{ending}")


def test_two_class_predictions_are_the_logistic_function(xbow):
    Path("in.csv").write_text("a;0\na;0\nb;9\n")
    Path("book").write_text("codebookNumeric\n2;1;1;0.0;0.0\n0\n9\n")
    Path("m.model").write_text("solver_type L2R_LR\nnr_class 2\nlabel 5 -1\nnr_feature 2\nbias 2\nw\n1 \n-3 \n0.5 \n")
    xbow("-i in.csv -b book -svmModel m.model")
    records = json.loads(Path("m.json").read_text())
    assert [record["Prediction"] for record in records] == [5, -1]
    assert_allclose([record["Class5prob"] for record in records], 1 / (1 + np.exp([-3, 2])), rtol=1e-6)
    Path("m.model").write_text(Path("m.model").read_text().replace("-3", "x"))
    xbow.refuses("-i in.csv -b book -svmModel m.model", "m.model, line 8", "'x'")


@pytest.mark.parametrize("header", ["", "-csvHeader"])
def test_a_name_with_a_line_break_is_read_back_from_csv(xbow, header):
    write_frames(names := ["two\nlines", "it's", "a;b\n\nc"], ["x", "y", "x"])
    xbow(f"-i in.parquet -size 2 -writeName {header} -o out.csv")
    assert read_bags("out.csv").names == names
