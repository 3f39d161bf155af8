import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from xbow import Harmonium, read_bags

RNG, CLASSES = np.random.default_rng(0), np.arange(24) % 3
TEXT, SIFT = (RNG.poisson(0.1 + 3 * np.eye(3, width, width - 3)[CLASSES]) for width in (5, 4))
COLOUR = (RNG.normal(size=(24, 2)) + CLASSES[:, None]).round(2)
VIEWS = "-binary text.csv sift.csv -real colour.csv"
SETTINGS = """cd max iter 2
cd convergence 1e-3
em max iter 3
em convergence 1e-6
class number 3
xdata dimension 5
zdata dimension 2
sift dimension 4
train-data: train.txt
test-data: test.txt
"""


def write(path, values, labels=None, rows=range(24), key="name", name="s{}".format):
    lines = [[key, *(f"W({n})" for n in range(values.shape[1]))] + ["label"] * (labels is not None)]
    lines += [[name(row), *values[row], *([] if labels is None else [labels[row]])] for row in rows]
    Path(path).write_text("".join(";".join(map(str, line)) + "\n" for line in lines))


def write_original(folder, text_start=0, sift_start=0):
    Path(folder).mkdir(exist_ok=True)
    lines = []
    for row in range(24):
        text, sift = (
            [f"{term + start}:{counts[term]}" for term in np.flatnonzero(counts)]
            for counts, start in ((TEXT[row], text_start), (SIFT[row], sift_start))
        )
        lines.append(" ".join(map(str, [row, CLASSES[row], len(text), len(sift), *text, *sift, *COLOUR[row]])) + "\n")
    for name, content in (("settings", SETTINGS), ("train.txt", "".join(lines)), ("test.txt", "".join(lines[:9]))):
        Path(folder, name).write_text(content)


@pytest.fixture(autouse=True)
def views(xbow):
    write("text.csv", TEXT, CLASSES)
    write("sift.csv", SIFT, rows=range(23, -1, -1))
    write("colour.csv", COLOUR, CLASSES, RNG.permutation(24))


def test_views_are_matched_by_name_and_give_what_the_class_gives(xbow):
    assert "on 24 training samples" in xbow(f"harmonium {VIEWS} -units 3 -rounds 3 -B model -o learned.csv").out
    xbow(f"harmonium {VIEWS} -b model -o applied.csv -json scores.json")
    assert Path("learned.csv").read_text().replace("training_label", "label") == Path("applied.csv").read_text()
    values, hidden = np.hstack([TEXT, SIFT, COLOUR]), read_bags("applied.csv")
    model = Harmonium(n_binary=9, units=3, rounds=3).fit(values, CLASSES)
    assert_array_equal(hidden.values, model.transform(values))
    assert_array_equal(hidden.index["label_0"].cast(int), CLASSES)
    assert_array_equal(hidden.index["prediction"].cast(int), model.predict(values))
    assert json.loads(Path("scores.json").read_text())["accuracy"] == model.score(values, CLASSES) > 0.9


def test_samples_without_labels_are_predicted(xbow):
    Path("labels.csv").write_text("".join(f"s{row};c{CLASSES[row]}\n" for row in range(18)))
    assert "6 of 24 samples have no label" in xbow(f"harmonium {VIEWS} -l labels.csv -o h.arff").err
    names, labels, predicted = read_bags("h.arff").index[18:]
    assert (names[0], set(labels)) == ("s18", {"?"})
    assert (predicted.to_numpy() == [f"c{label}" for label in CLASSES[18:]]).sum() >= 5


def test_units_are_learned_without_any_labels(xbow):
    xbow.refuses("harmonium -binary sift.csv -o h.npz", "no labels", "C2")
    xbow("harmonium -binary sift.csv -C2 0 -rounds 1 -B model")
    xbow("harmonium -binary text.csv -attributes n1[4]rc -b model -o h.npz")
    assert read_bags("h.npz").index.columns == ["name", "label_0"]


def test_windows_are_matched_by_name_and_time(xbow):
    for path, values, rows in (("a.csv", TEXT, range(24)), ("b.csv", COLOUR, range(23, -1, -1))):
        write(path, values, CLASSES, rows, "name;time", lambda row: f"r{row // 12};{row % 12 / 8}")
    xbow("harmonium -binary a.csv -real b.csv -rounds 1 -o h.csv")
    assert Path("h.csv").read_text().splitlines()[2].startswith("'r0';0.125;")


def test_libsvm_has_no_names_and_goes_by_order(xbow):
    Path("a.libsvm").write_text("".join(f"{label} {label + 1}:1\n" for label in CLASSES))
    assert "by their order" in xbow("harmonium -binary a.libsvm text.csv -rounds 1 -o h.parquet").err
    xbow.refuses("harmonium -binary a.libsvm text.csv sift.csv -o h.csv", "-writeName")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("-binary text.csv fewer.csv -B m", "fewer.csv lacks 's23'"),
        ("-binary fewer.csv text.csv -B m", "fewer.csv lacks 's23'"),
        ("-binary text.csv twice.csv -B m", "'s0' twice"),
        ("-binary text.csv other.csv -B m", "the label '1' here, and '0' before"),
        ("-binary colour.csv -B m", "-real"),
        ("-real numbers.csv -B m", "needs classes"),
        ("-binary text.csv", "write nothing"),
        ("-B m", "-binary"),
        ("-binary text.csv -o h.txt", "unknown output format"),
        ("-binary text.csv -B text.csv", "also the input"),
        ("-binary text.csv -b model", "2 binary and 1 real views"),
        ("-binary sift.csv text.csv -real colour.csv -b model", "where view 1 of model has 5"),
        (f"{VIEWS} -b text.csv", "line 1: expected xbowHarmonium"),
        (f"{VIEWS} -b later", "upgrade xbow"),
    ],
)
def test_bad_calls_are_refused(xbow, line, words):
    write("fewer.csv", SIFT, rows=range(23))
    write("twice.csv", SIFT, rows=[*range(24), 0])
    write("other.csv", SIFT, CLASSES + 1)
    write("numbers.csv", COLOUR, np.arange(24) / 7)
    xbow(f"harmonium {VIEWS} -rounds 1 -B model")
    Path("later").write_text("xbowHarmonium;2\n")
    xbow.refuses(f"harmonium {line}", words)


@pytest.mark.parametrize("starts", [(0, 0), (1, 1), (0, 5), (1, 6)])
def test_the_original_files_give_the_pipeline_of_the_same_views(xbow, starts):
    write_original("run", *starts)
    assert "on 9 test samples" in xbow("harmonium -settings run/settings -units 3 -B theirs -json s.json").out
    assert json.loads(Path("s.json").read_text())["accuracy"] == 1
    xbow(f"harmonium {VIEWS} -units 3 -rounds 3 -cdSteps 2 -B ours")
    assert Path("theirs").read_text() == Path("ours").read_text()


@pytest.mark.parametrize(
    ("path", "old", "new", "words"),
    [
        ("settings", "class number 3", "class number 2", "train.txt, line 3: the label '2'"),
        ("settings", "class number", "classes", "settings, line 5"),
        ("settings", "test-data: test.txt", "", "without test-data"),
        ("settings", "xdata dimension 5", "xdata dimension 3", "outside the xdata dimension"),
        ("settings", "zdata dimension 2", "zdata dimension 3", "line 1: expected"),
        ("test.txt", "\n", "x\n", "test.txt, line 1: expected a finite real value"),
        ("test.txt", ":", "=", "test.txt, line 1: expected index:value"),
    ],
)
def test_faults_in_the_original_files_are_named(xbow, path, old, new, words):
    write_original(".")
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))
    xbow.refuses("harmonium -settings settings", words)


@pytest.mark.parametrize("path", ["settings", "test.txt", "model"])
@given(data=st.data())
def test_a_damaged_file_gives_a_result_or_a_message(xbow, path, data):
    write_original(".")
    learn = "harmonium -settings settings -units 2 -rounds 1 -cdSteps 1"
    if not Path("whole").exists():
        xbow(f"{learn} -B whole")
    content = Path("whole" if path == "model" else path).read_text()
    start, length = data.draw(st.integers(0, len(content))), data.draw(st.sampled_from([0, 1, 4, 10_000]))
    Path(path).write_text(content[:start] + data.draw(st.text('019.:;e-"[ \n', max_size=3)) + content[start + length :])
    result = xbow.run(f"harmonium {VIEWS} -b model" if path == "model" else learn)
    assert "accuracy" in result.out if result.code == 0 else result.err.count("xbow: error:") == 1
