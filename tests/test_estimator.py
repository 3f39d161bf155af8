import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import get_tags
from support import INPUTS
from threadpoolctl import threadpool_info

from xbow import BagOfWords, Extractor, XbowError, bag

TABLE = pl.read_csv(INPUTS / "llds_labels.csv", separator=";").sort("name", maintain_order=True)
PARTS = TABLE.partition_by("name")
ARRAYS = [part.drop("name", "label").to_numpy() for part in PARTS]
OPTIONS = "-attributes n1[3]2[3] -size 6,4 -a 2 -e 2 0 -standardizeInput -log -idf -norm 1"
PARAMETERS = {"size": [6, 4], "assignments": 2, "energy": (2, 0), "standardize_input": True, "log": True, "idf": True}


def test_class_and_command_share_results_and_codebooks(xbow, inputs):
    TABLE.drop("label").write_csv("llds.csv", include_header=False)
    xbow(f"-i llds.csv {OPTIONS} -B command -o out.npz")
    expected = np.load("out.npz")["bags"]
    encoder = BagOfWords(attributes="1[3]2[3]", norm=1, **PARAMETERS)
    assert_array_equal(encoder.fit_transform(ARRAYS), expected)
    encoder.save("class")
    xbow("-i llds.csv -b class -o again.npz")
    assert_array_equal(np.load("again.npz")["bags"], expected)
    loaded = BagOfWords.load("command")
    assert_array_equal(loaded.transform(ARRAYS), expected)
    assert loaded.get_params().items() >= (PARAMETERS | {"assignments": [2, 2]}).items()


@pytest.mark.parametrize(
    "data",
    [
        TABLE,
        TABLE.to_pandas().astype({"name": "category", "f1": "Float64"}),
        TABLE.to_pandas().set_index("name"),
        pd.read_parquet(INPUTS / "opensmile.parquet").sort_index(),
        PARTS,
        [pd.DataFrame(array) for array in ARRAYS],
        pd.Series(ARRAYS),
        [array.tolist() for array in ARRAYS],
    ],
    ids=["polars", "pandas", "indexed", "opensmile", "tables", "bare tables", "series", "lists"],
)
def test_every_kind_of_input_gives_the_same_bags(data):
    encoder = BagOfWords(size=8, standardize_input=True)
    expected = clone(encoder).fit_transform(ARRAYS)
    assert_array_equal(encoder.fit_transform(data), expected)
    assert_array_equal(encoder.transform(data), expected)
    assert_array_equal(encoder.transform(ARRAYS), expected)


def test_attributes_leave_out_the_name_that_a_bare_table_lacks():
    encoder = BagOfWords(size=2, attributes="1[3]2[3]")
    assert_array_equal(encoder.fit_transform([pd.DataFrame(ARRAYS[0])]), encoder.fit_transform(ARRAYS[:1]))


def test_an_empty_array_keeps_its_row(block_bytes):
    block_bytes(300)
    bags = BagOfWords(size=1).fit_transform([np.empty((0, 6)), *ARRAYS, np.empty((0, 6))])
    assert bags[:, 0].tolist() == pytest.approx([0.001, *map(len, ARRAYS), 0.001])


def test_grid_search_over_a_pipeline():
    rng, classes = np.random.default_rng(0), np.arange(24) % 2
    bags = [rng.normal(3 * label, size=(rng.integers(20, 40), 3)) for label in classes]
    pipeline = make_pipeline(BagOfWords(norm="l2", supervised=False), LinearSVC())
    search = GridSearchCV(pipeline, {"bagofwords__size": [1, 6]}, cv=2, error_score="raise").fit(bags, classes)
    assert (search.best_params_, search.best_score_) == ({"bagofwords__size": 6}, 1)


@pytest.mark.parametrize("data", [ARRAYS, ["one two", "two three"]], ids=["arrays", "texts"])
def test_pickle_keeps_the_model_and_clone_drops_it(data):
    encoder = BagOfWords(size=5, log=True)
    bags = encoder.fit_transform(data)
    assert (pickle.loads(pickle.dumps(encoder)).transform(data) != bags).sum() == 0
    assert repr(clone(encoder)) == "BagOfWords(log=True, size=5)"
    with pytest.raises(NotFittedError):
        clone(encoder).transform(data)


def test_set_output_gives_a_row_for_each_bag():
    encoder = BagOfWords(size=2).set_output(transform="pandas")
    bags = encoder.fit_transform(TABLE.to_pandas())
    assert bags.columns.tolist() == encoder.get_feature_names_out().tolist() == ["W(0)", "W(1)"]
    assert bags.index.tolist() == TABLE["name"].unique(maintain_order=True).to_list()
    assert_array_equal(encoder.set_output(transform="polars").transform(TABLE), bags)
    assert encoder.set_output(transform="pandas").fit_transform(["a b", "b"]).values.tolist() == [[1, 1], [0, 1]]


@pytest.fixture
def shuffled(xbow):
    """A table whose row n has a text of n words, and a file with that text, and a file with n frames."""
    Path("vectors.txt").write_text("good 1 0\n")
    for n in range(1, 5):
        Path(f"{n}.txt").write_text("good " * n)
        np.save(f"{n}.npy", np.full((n, 2), n))
    rows = [(n, "good " * n, f"{n}.txt", f"{n}.npy", np.ones((n, 2))) for n in range(1, 5)]
    return pd.DataFrame(rows, columns=["n", "text", "text_file", "frames_file", "frames"]).iloc[[2, 0, 3, 1]]


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [0, 2, 2, 1, 0]], ids=["shuffled", "bootstrap"])
@pytest.mark.parametrize(
    ("column", "is_extracted"),
    [
        ("text", False),
        (["text"], False),
        ("frames", False),
        ("frames_file", False),
        ("text", True),
        ("text_file", True),
    ],
)
def test_bags_stay_beside_their_rows_of_a_pandas_table(shuffled, rows, column, is_extracted):
    table = shuffled.iloc[rows]
    steps = [Extractor(features="vectors.txt")] * is_extracted + [BagOfWords(size=1)]
    columns = ColumnTransformer([("bags", make_pipeline(*steps), column), ("own", "passthrough", ["n"])])
    joined = clone(columns.set_output(transform="pandas")).fit_transform(table)
    assert joined.index.equals(table.index)
    assert joined.values.tolist() == [[n, n] for n in table["n"]]


def test_a_file_that_is_listed_twice_counts_twice(shuffled):
    files = ["3.npy", "3.npy", "1.npy", "4.npy", "3.npy"]
    arrays = list(map(np.load, files))
    ours, theirs = (BagOfWords(size=2, method="kmeans++", idf=True).fit(data) for data in (files, arrays))
    assert_array_equal(ours.words_, theirs.words_)
    assert_array_equal(ours.transform(files), theirs.transform(arrays))
    assert list(map(len, ours.transform_units(files))) == [3, 3, 1, 4, 3]
    texts = ["2.txt", "2.txt", "1.txt"]
    assert BagOfWords(features="vectors.txt", size=1).fit_transform(texts).tolist() == [[2], [2], [1]]
    with pytest.raises(XbowError, match="given twice"):
        bag(files, size=1)


@pytest.mark.parametrize("container", [list, pd.Series, iter])
@pytest.mark.parametrize(
    "paths",
    [["data/train", "data/devel"], ["data\\train"], ["my data/train", "my data/devel"], ["train", "devle"]],
)
def test_mistyped_folders_are_no_texts(shuffled, paths, container):
    Path("my data").mkdir()
    Path("train").mkdir()
    Path("1.npy").rename("train/1.npy")
    with pytest.raises(FileNotFoundError):
        bag(container(paths))


@pytest.mark.parametrize("text", ["n/a", "10/10", "https://example.org/a", "good and/or bad", "/s", "\\o/"])
def test_a_text_with_a_slash_is_no_path(xbow, text):
    assert bag([text]).values.sum() >= 1


def test_windows_come_with_names_and_times(xbow, inputs):
    xbow("-i timed.csv -t 1 0.1 -b timed.codebook -o out.npz")
    expected, encoder = np.load("out.npz"), BagOfWords.load("timed.codebook")
    table = pd.read_csv("timed-opensmile-python.csv", dtype={"file": str})
    table = table.assign(start=pd.to_timedelta(table["start"])).set_index(["file", "start", "end"])
    bags, names, times = encoder.transform_windows(table, 1, 0.1)
    assert_array_equal(bags, expected["bags"])
    assert (names, times.tolist()) == (expected["names"].tolist(), expected["times"].tolist())


@pytest.mark.parametrize("attributes", [None, "11r[4]"])
def test_arrays_get_their_times_from_the_frame_step(attributes):
    encoder = BagOfWords(size=1, attributes=attributes).fit(ARRAYS)
    bags, names, times = encoder.transform_windows([ARRAYS[0][:5]], 1, 1, frame_step=0.5)
    assert (bags.tolist(), names, times.tolist()) == ([[2], [3], [2]], ["0"] * 3, [0, 1, 2])


def test_input_and_thread_settings_stay_as_they_were():
    arrays, before = [np.float32(array) for array in ARRAYS], threadpool_info()
    for array in arrays:
        array.flags.writeable = False
    encoder = BagOfWords(size=4, standardize_input=True, method="kmeansnorm")
    with ThreadPoolExecutor(3) as executor:
        results = list(executor.map(lambda _: clone(encoder).fit_transform(arrays).tolist(), range(6)))
    assert results == results[:1] * 6
    assert threadpool_info() == before


@pytest.mark.parametrize(
    ("parameters", "data", "message"),
    [
        ({}, ARRAYS[0], r"\[X\]"),
        ({}, [], "empty"),
        ({}, {"a": ARRAYS[0]}, r"a: .*\[X\]"),
        ({}, TABLE.to_pandas().groupby("name"), "a list"),
        ({}, ["a", None], r"X\[1\]"),
        ({}, [ARRAYS[0], ARRAYS[1][:, :2]], r"X\[1\] has 2 columns"),
        ({}, [ARRAYS[0], ARRAYS[1][0]], r"X\[1\].*shape"),
        ({}, [ARRAYS[0], np.full((3, 6), np.nan)], r"X\[1\]\[0\]"),
        ({}, TABLE.with_columns(pl.col("f2").shift()), "row 1, column 3"),
        ({"size": 2.5}, ARRAYS, "whole number"),
        ({"log": "no"}, ARRAYS, "`log` takes True or False"),
        ({"method": "kmean"}, ARRAYS, "kmeans"),
        ({"supervised": True}, ARRAYS, "label"),
        ({"window": (1, 1)}, ARRAYS, "transform_windows"),
    ],
)
def test_bad_input_raises_our_error(parameters, data, message):
    with pytest.raises(XbowError, match=message):
        BagOfWords(**{"size": 2} | parameters).fit_transform(data)


def test_large_whole_names_stay_apart():
    table = pd.DataFrame({"name": pd.array(10**18 + np.arange(24) // 2, "Int64"), "f": np.cos(np.arange(24) * 2.0)})
    assert BagOfWords(size=1).fit_transform(table).tolist() == [[2]] * 12


def test_a_masked_value_is_a_missing_one():
    masked = [np.ma.masked_equal([[1.0], [-99], [2]], -99)]
    assert BagOfWords(size=1, missing="drop").fit_transform(masked).tolist() == [[2]]
    with pytest.raises(XbowError, match=r"X\[0\]\[1\].*missing='drop'"):
        BagOfWords(size=1).fit(masked)


def test_load_warns_of_a_parameter_that_the_file_overrules(tmp_path, caplog):
    BagOfWords(size=4).fit(ARRAYS).save(tmp_path / "book")
    assert BagOfWords.load(tmp_path / "book", assignments=3).assignments == 1
    assert caplog.messages == ["ignoring `assignments`: the codebook was learned with 1"]


def test_a_list_of_paths_is_read_as_files(tmp_path):
    paths = [str(tmp_path / f"take {place}.npy") for place in range(len(ARRAYS))]
    for path, array in zip(paths, ARRAYS, strict=True):
        np.save(path, array)
    for given in (paths, np.array(paths), pd.Series(paths)):
        assert_array_equal(BagOfWords(size=4).fit_transform(given), BagOfWords(size=4).fit_transform(ARRAYS))
    with pytest.raises(FileNotFoundError):
        BagOfWords().fit(["missing/a.npy", "missing/b.npy"])


def test_a_table_of_texts_has_a_bag_for_each_row():
    encoder = BagOfWords()
    assert encoder.fit_transform(pd.DataFrame({"text": ["a b", "b"], "mood": ["x", "y"]})).toarray().tolist() == [
        [1, 1],
        [0, 1],
    ]
    assert (encoder.terms_, encoder.words_) == (["A", "B"], [])


def test_the_tags_say_what_it_takes():
    tags = get_tags(BagOfWords(supervised=True))
    assert (tags.input_tags.two_d_array, tags.input_tags.string, tags.target_tags.required) == (False, True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_process_is_told_to_spawn():
    script = (
        "import multiprocessing, xbow\n"
        "def run(text): return xbow.BagOfWords().fit_transform([text])\n"
        "run('a b')\n"
        "multiprocessing.get_context('fork').Pool(1).map(run, ['c d'])\n"
    )
    assert "spawn" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60).stderr
