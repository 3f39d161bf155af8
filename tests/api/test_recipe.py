"""The default recipe of score, -auto, the classifiers, and the one stop for a folder."""

import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from xbow import BagOfWords, XbowError, bag, predict, recipe, score
from xbow.extract import smile


def signals(kind, n_bags=60, n_frames=60, seed=0):
    """Two classes with the same means and deviations."""
    rng = np.random.default_rng(seed)
    bags = rng.normal(size=(n_bags, n_frames, 4))
    signs = np.resize([1, -1], n_bags)[:, None]
    if kind == "correlation":
        bags[..., 1] += signs * bags[..., 0]
    else:
        bags += 3 * (signs * np.linspace(-1, 1, n_frames))[..., None]
    return list(bags * [1, 1e4, 1e-3, 1]), list(np.resize(["x", "y"], n_bags))


def as_table(bags, labels):
    tables = (
        pl.DataFrame(own, list("abcd")).with_columns(label=pl.lit(label))
        for own, label in zip(bags, labels, strict=True)
    )
    return pl.concat(own.select(pl.lit(f"r{n}").alias("name"), pl.all()) for n, own in enumerate(tables))


@pytest.mark.parametrize("kind", ["correlation", "order"])
def test_the_recipe_sees_what_the_baseline_cannot(kind):
    bags, labels = signals(kind)
    found = score(bags, labels=labels, folds=3)
    assert found.measures["uar"] > 0.95 > 0.75 > found.baseline["uar"]
    assert ("-pyramid" in found.recipe) == (kind == "order")
    assert found.classifier == "ridge"
    shorter = predict(found.model, [own[::3] for own in signals(kind, seed=1)[0]])
    assert (shorter["prediction"] == pl.Series(labels)).mean() > 0.9


def test_the_recipe_keeps_up_with_the_baseline_where_only_the_mean_matters():
    rng = np.random.default_rng(0)
    bags = list(rng.normal(size=(150, 30, 9)) + rng.normal(size=(150, 1, 9)))
    found = score(bags, labels=[own[:, 0].mean() + rng.normal(0, 0.3) for own in bags], folds=3)
    assert found.measures["rmse"] < 1.1 * found.baseline["rmse"]


def test_auto_the_printed_recipe_and_the_saved_model_give_the_same_bags(xbow):
    as_table(*signals("order")).write_parquet("train.parquet")
    as_table(*signals("order", seed=1)).write_parquet("test.parquet")
    report = xbow("score -i train.parquet -test test.parquet -B model -o test.csv").out
    [printed] = [line.removeprefix("Recipe: ") for line in report.splitlines() if line.startswith("Recipe")]
    assert len({xbow(f"-i train.parquet {options} -o -").out for options in ("-auto", printed, "-b model")}) == 1
    assert xbow("predict -b model -i test.parquet -o -").out.startswith(Path("test.csv").read_text())
    assert_array_equal(BagOfWords(auto=True).fit_transform("train.parquet"), bag("train.parquet", auto=True).values)


def test_an_option_on_words_turns_the_recipe_off_for_its_stream_alone():
    bags, labels = signals("correlation", 20)
    found = score({"a": bags, "b": bags}, streams={"b": {"size": 500}}, labels=labels, folds=2)
    assert "fisher" in found.recipe["a"]
    assert found.to_dict()["recipe"]["b"] == "-size 500"
    assert score(bags, labels=labels, folds=2, log=True).classifier == "svm"
    assert "-encode covariance" in score(bags, labels=labels, folds=2, auto=True, encode="covariance").recipe


@pytest.mark.parametrize("shape, n_values", [((4, 1, 1), 99), ((8, 1, 300), 99), ((8, 400, 2), 2), ((6, 400, 3), 1)])
@pytest.mark.parametrize("task", ["classes", "numbers"])
def test_it_never_refuses_for_too_few_frames(shape, n_values, task):
    rng = np.random.default_rng(0)
    bags = [
        np.float32(own[: len(own) - (shape[1] > 1) * n])
        for n, own in enumerate(rng.integers(1, 1 + n_values, size=shape))
    ]
    found = score(bags, labels=np.resize([0, 1], len(bags)), task=task, folds=2)
    assert np.isfinite(found.predictions.drop("name", "label", "prediction").to_numpy()).all()


@pytest.mark.parametrize("n_features", [9, 200])
def test_many_bags_get_fewer_columns(monkeypatch, n_features):
    monkeypatch.setattr(recipe, "MOST_VALUES", 50 * 700)
    bags = list(np.random.default_rng(0).normal(size=(50, 100, n_features)))
    assert 200 < BagOfWords(auto=True, frame_step=0.1).fit_transform(bags).shape[1] < 750


def test_text_has_a_recipe_of_its_own():
    texts = [f"{word}{ending} day {n}" for n, ending in enumerate("abcdefghij") for word in ("wonderful", "terrible")]
    found = score(texts, labels=list("pn") * 10, folds=2)
    assert (found.measures["uar"], found.classifier) == (1, "nbsvm")
    assert predict(found.model, ["wonderfully!", "Terribly"])["prediction"].to_list() == ["p", "n"]


@pytest.mark.parametrize("estimator", [SVC(), KNeighborsClassifier(3), RandomForestRegressor(5, random_state=0)])
def test_any_estimator_can_be_the_classifier(xbow, estimator):
    bags, labels = signals("correlation", 24)
    labels = [0.5 + (label == "x") for label in labels] if isinstance(estimator, RandomForestRegressor) else labels
    others = signals("correlation", 8, seed=1)[0]
    found = score(bags[:20], test=bags[20:], labels=labels, classifier=estimator)
    encoder = BagOfWords(auto=True).fit(bags[:20])
    expected = estimator.fit(encoder.transform(bags[:20]), labels[:20]).predict(encoder.transform(others))
    assert predict(found.model, others)["prediction"].to_list() == expected.tolist()
    with pytest.raises(XbowError, match="one text file"):
        found.model.save("model")


def test_an_svm_predicts_numbers_too():
    bags = list(np.random.default_rng(0).normal(size=(80, 1, 2)))
    labels = [100 + own[0, 0] for own in bags]
    found = score(bags, labels=labels, folds=2, classifier="svm", encode="functionals")
    assert_allclose(found.predictions["prediction"], labels, atol=0.25)
    with pytest.raises(XbowError, match="is for classes"):
        score(bags, labels=labels, folds=2, classifier="logistic")


@pytest.mark.parametrize("has_sheet", [False, True])
def test_a_folder_meets_one_stop_that_shows_a_command_that_runs(xbow, monkeypatch, has_sheet):
    for number in range(8):
        Path(folder := f"my clips/{'ab'[number % 2]}").mkdir(parents=True, exist_ok=True)
        soundfile.write(f"{folder}/{number}.wav", np.random.default_rng(number).uniform(-1, 1, 3000), 16000)
    if has_sheet:
        rows = "".join(f"{n}.wav,{'ab'[n % 2]},actor{n // 2}\n" for n in range(8))
        Path("my clips/sheet.csv").write_text(f"file,emotion,actor\n{rows}")
    with monkeypatch.context() as patch:
        patch.delattr(smile.Smile, "frames")
        error = xbow.refuses("score -i 'my clips' -B model", "8 recordings").err
        xbow.refuses("score -i 'my clips' -features mfcc -labelFromFolder -folds 9", "-folds 8")
    [command] = [line for line in error.splitlines() if line.startswith("  xbow score")]
    assert ("-groups actor" in command) == has_sheet
    assert "accuracy" in xbow(shlex.split(command)[1:]).out
    assert Path("model").exists()
    with pytest.raises(XbowError, match=r"xbow.score\(inputs='my clips', features='compare'"):
        score("my clips")


def test_a_stray_copy_in_a_large_test_set_is_left_out_of_training(caplog):
    bags, labels = signals("correlation", 140, 10)
    found = score(bags[:40], test=[*bags[40:], bags[0]], labels=[*labels, "x"], size=2)
    assert (found.n_train, found.n_test) == (39, 101)
    assert "has copies" in caplog.text
    with pytest.raises(XbowError, match="in the training set too"):
        score(bags[:40], test=[*bags[40:], *bags[:2]], labels=[*labels, "x", "y"], size=2)


@pytest.mark.parametrize("rank, has_pca", [(20, True), (160, False)])
def test_features_that_repeat_each_other_are_projected_first(rank, has_pca):
    rng = np.random.default_rng(0)
    bags = list(rng.normal(size=(10, 500, rank)) @ rng.normal(size=(rank, 160)))
    assert BagOfWords(auto=True).fit(bags).words_[0].shape == (16, 80 if has_pca else 160)


def test_a_folder_keeps_its_own_partitions(xbow):
    for number, part in enumerate(["Train", "val", "Test", "extra"] * 2):
        Path(folder := f"in/{part}/{'ab'[number // 4]}").mkdir(parents=True)
        soundfile.write(f"{folder}/{number}.wav", np.random.default_rng(number).uniform(-1, 1, 3000), 16000)
    error = xbow.refuses("score -i in", "leaves out in", "one person").err.replace("\\", "/").replace("'", "")
    assert "-i in/Train -features compare -labelFromFolder -devel in/val -test in/Test" in error


def test_a_loaded_recipe_can_be_fitted_again(xbow):
    bags, _ = signals("order")
    BagOfWords(auto=True).fit(bags).save("book")
    values = BagOfWords.load("book").transform(bags)
    assert clone(BagOfWords.load("book")).fit_transform(bags).shape == values.shape
