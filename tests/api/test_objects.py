"""Objects go where paths go."""

import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, ShuffleSplit

import xbow as api
from xbow import XbowError

Y, SPEAKERS = np.arange(24) % 2, np.arange(24) // 6
FRAMES = [np.random.default_rng(n).normal(3 * label, size=(30, 4)) for n, label in enumerate(Y)]


def scored(**options):
    return api.score(FRAMES, **{"labels": Y, "size": 4, "folds": 2, "costs": [1]} | options)


def test_a_model_goes_wherever_its_file_does(xbow):
    bags, encoder = api.bag(FRAMES, size=4, log=True), api.BagOfWords(size=4, log=True).fit(FRAMES)
    bags.model.save("book")
    for model in (bags.model, encoder, "book"):
        assert_array_equal(api.bag(FRAMES, codebook=model), bags)
        assert_array_equal(api.BagOfWords.load(model).transform(FRAMES), bags)
        assert str(api.inspect(model, FRAMES)) == str(api.inspect("book", FRAMES))
    with pytest.raises(XbowError, match="no model that predicts"):
        api.predict(encoder, FRAMES)
    with pytest.raises(XbowError, match="once it is fitted"):
        api.bag(FRAMES, codebook=api.BagOfWords())


def test_the_model_of_a_score_is_the_one_that_it_saves(xbow):
    scored(save_to="saved").model.save("own")
    assert Path("own").read_bytes() == Path("saved").read_bytes()
    with pytest.raises(XbowError, match="no model"):
        scored(with_model=False).model.save("none")


@pytest.mark.parametrize("labels", [Y, Y + 10, Y.astype(bool), Y.astype(float), Y.astype(str), list(Y), pd.Series(Y)])
def test_predictions_have_the_type_of_the_labels(xbow, labels):
    score = scored(labels=labels, save_to="model")
    for table in (score.predictions, api.predict(score.model, FRAMES), api.predict("model", FRAMES)):
        assert table["prediction"].to_list() == list(labels)
        assert table["prediction"].to_numpy().dtype.kind.replace("O", "U") == np.asarray(labels).dtype.kind
    assert (score.predictions["prediction"] == score.predictions["label"]).all()


@pytest.mark.parametrize(
    "groups", [SPEAKERS, list(SPEAKERS), pd.Series(SPEAKERS), {n: SPEAKERS[n] for n in reversed(range(24))}]
)
@pytest.mark.parametrize("folds", [4, LeaveOneGroupOut(), GroupKFold(4)])
def test_groups_are_values_and_folds_a_splitter(groups, folds):
    numbers = scored(groups=groups, folds=folds).predictions["fold"].to_numpy().reshape(4, 6)
    assert sorted(map(set, numbers), key=min) == [{1}, {2}, {3}, {4}]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"groups": SPEAKERS, "folds": KFold(3)}, "too high"),
        ({"folds": ShuffleSplit(3, random_state=0)}, "bag once"),
        ({"folds": LeaveOneGroupOut()}, "'groups' parameter"),
        ({"groups": SPEAKERS[1:]}, "23 values for 24"),
        ({"groups": {"0": 1}}, "have no group"),
    ],
)
def test_folds_that_would_mislead_are_refused(options, words):
    with pytest.raises(XbowError, match=words):
        scored(**options)


def test_a_series_of_groups_goes_by_its_index_as_labels_do():
    table = pd.concat(pd.DataFrame(own, columns=list("abcd")).assign(name=100 + n) for n, own in enumerate(FRAMES))
    sheet = pd.DataFrame({"y": Y, "g": SPEAKERS}, pd.Index(range(100, 124), name="name")).sample(frac=1, random_state=0)
    score = api.score(table, labels=sheet["y"], groups=sheet["g"], size=4, folds=4)
    assert_array_equal(score.predictions["fold"], SPEAKERS + 1)


def test_a_splitter_gives_scikit_learns_own_folds():
    groups = np.arange(24) // 2
    numbers = scored(groups=groups, folds=GroupKFold(3)).predictions["fold"].to_numpy()
    for number, (_, test) in enumerate(GroupKFold(3).split(Y, Y, groups), 1):
        assert_array_equal(np.flatnonzero(numbers == number), test)


def test_a_masked_label_is_not_known():
    assert scored(labels=np.ma.array(Y, mask=np.arange(24) < 2)).n_test == 22


def test_samples_in_memory_give_the_frames_of_their_files(xbow):
    samples = (np.random.default_rng(0).normal(size=(2, 8000, 2)) * 3000).astype(np.int16)
    for place, own in enumerate(samples):
        soundfile.write(f"{place}.wav", own, 16000)
    expected = api.bag(pd.Series(["0.wav", "1.wav"]), features="mfcc", size=3)
    for recordings in (samples, samples.transpose(0, 2, 1) / 32768):
        assert_array_equal(api.bag([(own, 16000) for own in recordings], features="mfcc", size=3), expected)
    with pytest.raises(XbowError, match=r"^X\[1\]: it lasts"):
        api.bag([(samples[0], 16000), (samples[1][:10], 16000)], features="mfcc", size=3)


def test_a_notebook_shows_the_interval_and_the_baseline():
    shown = scored()._repr_html_()
    assert "95% interval" in shown
    assert "baseline" in shown


def test_fuse_returns_what_the_command_writes(xbow):
    bags = api.bag(FRAMES, labels=Y, size=6)
    bags.save("view.parquet")
    printed = xbow("harmonium -binary view.parquet -units 2 -o hidden.parquet").out
    fusion = api.fuse(binary=[bags], units=2)
    assert printed.strip() == str(fusion)
    assert_array_equal(fusion.hidden, api.read_bags("hidden.parquet"))


def test_messages_respell_options_and_not_the_users_text(xbow):
    Path("in.csv").write_text("name;f\n" + "".join(f"a;{n * 7 % 5}.5\n" for n in range(9)) + "a;x -log `-a 2` y\n")
    with pytest.raises(XbowError) as caught:
        api.bag("in.csv", attributes="n1", size=1)
    assert all(words in str(caught.value) for words in ("x -log `-a 2` y", "missing='drop'"))
    assert "`-missing drop`" in caught.value.message


def test_each_option_is_in_the_signature():
    assert inspect.signature(api.bag).parameters["size"].default == 500
    assert "folds" in inspect.signature(api.score).parameters


def test_mypy_catches_a_wrong_option(tmp_path):
    pytest.importorskip("mypy")
    calls = ["bag('a', size=[5, 6], log=True).save('b', write_name=True)", "score('a', sizes=[5], folds=2).measures"]
    calls += ["bag('a', sise=5)", "score('a', folds=2.5)", "BagOfWords(size='5')", "bag('a').save('b', log=True)"]
    calls += ["BagOfWords(sise=5)"]
    (tmp_path / "use.py").write_text("import xbow\n" + "".join(f"xbow.{call}\n" for call in calls))
    line = [sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py"]
    found = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stdout
    assert {int(own.split(":")[1]) for own in found.splitlines() if ": error:" in own} == {4, 5, 6, 7, 8}
