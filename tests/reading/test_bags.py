import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array, save_npz

from xbow import XbowError, read_bags
from xbow.core.arrays import to_dense
from xbow.core.bags import BagBatches, label_columns
from xbow.io.staging import Staging
from xbow.io.writers.registry import write_bags
from xbow.io.writers.target import Style
from xbow.reading.bags import with_columns

pytestmark = pytest.mark.usefixtures("xbow")

COUNTS = np.random.default_rng(0).poisson(2, (12, 9)).astype(np.float32)
VALUES = {"counts": COUNTS, "log": np.log10(COUNTS + 1), "tiny": (COUNTS - 2) * np.float32(1e-7 / 3)}
LABELS = {
    "none": [],
    "words": [["happy", "so; sad", "?"] * 4],
    "whole": [["0", "1", "12"] * 4],
    "fractions": [["0.25", "0.7", "-0.125"] * 4],
    "two": [["0.25", "0.7", "0.125"] * 4, ["a", "b", "c"] * 4],
}


def write(path, values=COUNTS, labels=(), times=None, **style):
    index = pl.DataFrame({"name": ["007"] * 6 + ["it's"] * 6})
    if times is not None:
        index, style["has_times"] = index.with_columns(time=np.round(times, 9)), True
    index = index.with_columns(pl.Series(f"label_{n}", cells) for n, cells in enumerate(labels))
    with Staging() as staging:
        write_bags(staging, [path], BagBatches.of(index, values), Style(**style))
    return index


def labels_of(bags):
    return [bags.index[column].to_list() for column in label_columns(bags.index)]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_what_xbow_writes_is_read_back(labels, values, named, timed):
    times = np.arange(12) % 6 * 0.4 if timed else None
    files = [("b.arff", {}), ("b.parquet", {}), ("b.npz", {}), ("b.csv", {"has_header": True}), ("b.csv", {})]
    for path, style in [*files, ("b.csv", {"separator": ","}), ("b.csv", {"separator": "\t"})]:
        index = write(path, VALUES[values], LABELS[labels], times, has_names=named, **style)
        attributes = None
        if path == "b.csv" and "has_header" not in style and labels in ("fractions", "two"):
            with pytest.raises(XbowError, match="do not prove"):
                read_bags(path)
            attributes = "n" * named + "t" * timed + "1[9]" + "c" * len(LABELS[labels])
        bags = read_bags(path, attributes=attributes)
        assert_array_equal(bags.values, VALUES[values])
        assert labels_of(bags) == LABELS[labels]
        has_names = named or path.endswith(("parquet", "npz"))
        assert bags.index["name"].to_list() == (index["name"].to_list() if has_names else [None] * 12)
        assert bags.index["time"].equals(index["time"]) if timed else "time" not in bags.index


def test_time_stamps_without_a_final_zero_are_no_values():
    write("b.csv", times=np.arange(12) / 2 + 0.25)
    with pytest.raises(XbowError, match=r"'t1\[9\]'"):
        read_bags("b.csv")


@pytest.mark.parametrize("path", ["b.libsvm", "b.npz", "b.arff", "b.csv", "b.parquet"])
def test_sparse_bags_stay_sparse(path, block_bytes):
    block_bytes(100)
    values = csr_array(np.eye(12, 40, 28, dtype=np.float32) * 3)
    write(path, values, LABELS["whole"])
    bags = read_bags(path)
    assert not isinstance(bags.values, np.ndarray)
    assert_array_equal(bags.values.toarray(), values.toarray())
    assert labels_of(bags) == LABELS["whole"]


def test_libsvm_is_filled_to_the_other_files_width_and_never_cut():
    Path("b.libsvm").write_bytes(b"+1 1:2 3:4 # a comment\r\n\r\n-1\r\n")
    bags = read_bags("b.libsvm")
    assert labels_of(bags) == [["1", "-1"]]
    with pytest.raises(XbowError, match="3 columns of values where train has 2"):
        with_columns(bags, "b.libsvm", 2, (), "train")
    assert with_columns(bags, "b.libsvm", 4, (), "train").values.toarray().tolist() == [[2, 0, 4, 0], [0, 0, 0, 0]]


def test_libsvm_without_labels_has_none():
    write("b.libsvm")
    assert labels_of(read_bags("b.libsvm")) == []


def test_arrays_from_numpy_and_scipy_are_bags_without_names():
    np.save("b.npy", COUNTS)
    save_npz("b.npz", csr_array(COUNTS).tocsc())
    for path in ("b.npy", "b.npz"):
        assert_array_equal(to_dense(read_bags(path).values), COUNTS)
        assert read_bags(path).index["name"].null_count() == 12


@pytest.mark.parametrize(
    ("text", "name", "labels"),
    [
        ("id,red,green,label\n7,1.5,0.5,3\n8,2,0.25,4\n", "7", [["3", "4"]]),
        (",name,red,green,mood\n0,a,1.5,0.5,x\n1,b,2,0.25,y\n", "a", [["x", "y"]]),
        (",red,green\na,1.5,0.5\nb,2,0.25\n", "a", []),
        (",red,green\n0,1.5,0.5\n1,2,0.25\n", None, []),
        ("red;green\n1,5;0,5\n2;0,25\n", None, []),
        ("W(10);W(2);class\n0.5;1.5;x\n0.25;2;y\n", None, [["x", "y"]]),
        ("arousal;W(0);W(1)\n0.1;1.5;0.5\n0.2;2;0.25\n", None, [["0.1", "0.2"]]),
    ],
)
def test_headings_decide_in_other_tables(text, name, labels):
    Path("b.csv.gz").write_bytes(gzip.compress(text.encode()))
    bags = read_bags("b.csv.gz")
    assert (bags.values.tolist(), bags.index["name"][0], labels_of(bags)) == ([[1.5, 0.5], [2, 0.25]], name, labels)


def test_a_resaved_file_without_headings_needs_attributes():
    Path("b.csv").write_text("a;0;12;3;1\na;0.4;0;5;2\n")
    with pytest.raises(XbowError, match="could pass for one"):
        read_bags("b.csv")
    assert read_bags("b.csv", attributes="nt1[2]c").values.tolist() == [[12, 3], [0, 5]]


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("b.libsvm", "1 1:2\n\nx 1:2\n", "line 3: expected a number as the label"),
        ("b.libsvm", "1 1:2\n2 1:nan\n", "line 2: expected index:value"),
        ("b.libsvm", "1 1:1\n1 2:2 2:3\n", "line 2: expected indexes that ascend"),
        ("b.libsvm", "", "empty"),
        ("b.npz", "text", "no .npz file of bags"),
        ("b.csv", "1.0;2.0;a\n1.0;oops;b\n3.0;2.0;b\n", "line 2, column 2: expected a finite number"),
        ("b.csv", "'a'|1.0|2.0\n'b'|1.0|2.0\n", "do not prove"),
    ],
)
def test_bad_files_are_refused_with_their_place(path, text, message):
    Path(path).write_text(text)
    with pytest.raises(XbowError, match=message):
        read_bags(path)


@pytest.mark.parametrize(
    "arrays",
    [
        {"other": COUNTS},
        {"bags": COUNTS[0]},
        {"bags": COUNTS * np.nan},
        {"bags": COUNTS, "names": np.array(["a"])},
        {"bags": COUNTS, "names": np.array([None] * 12)},
        {"format": b"csr", "shape": (1, 2), "data": [1.0], "indices": [5], "indptr": [0, 1]},
    ],
)
def test_other_npz_files_are_refused(arrays):
    np.savez("b.npz", **arrays)
    with pytest.raises(XbowError, match=r"no \.npz file of bags"):
        read_bags("b.npz")


@pytest.mark.parametrize("path", ["b.csv", "b.arff", "b.libsvm", "b.npz"])
@given(data=st.data())
def test_a_damaged_file_gives_bags_or_a_message(path, data):
    write(path, COUNTS[:, :3], LABELS["whole"], np.arange(12) * 0.4, has_names=True)
    content = Path(path).read_bytes()
    for _ in range(data.draw(st.integers(1, 3))):
        start, length = data.draw(st.integers(0, len(content))), data.draw(st.sampled_from([0, 1, 4, 10_000]))
        patch = data.draw(st.binary(max_size=2) | st.text("019.:;,e-?' \n", max_size=4).map(str.encode))
        content = content[:start] + patch + content[start + length :]
    Path(path).write_bytes(content)
    try:
        bags = read_bags(path)
    except XbowError:
        return
    assert bags.values.shape[0] == len(bags) > 0
    assert np.isfinite(bags.values.max())
