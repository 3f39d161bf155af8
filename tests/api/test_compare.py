"""Probabilities, the further measures, and the comparison of systems."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.stats import spearmanr
from sklearn import metrics

from xbow import XbowError, __version__, compare, predict, score
from xbow.evaluation.metrics import METRICS
from xbow.evaluation.significance import p_value
from xbow.evaluation.targets import Targets


def blobs(n_bags, share, seed=0):
    rng = np.random.default_rng(seed)
    is_ill = rng.random(n_bags) < share
    return list(rng.normal(size=(n_bags, 1, 3)) + is_ill[:, None, None]), np.where(is_ill, "ill", "well")


@pytest.mark.parametrize("classifier", ["svm", "ridge"])
def test_probabilities_are_near_the_true_ones_on_uneven_classes(xbow, classifier):
    bags, labels = blobs(1000, 0.15)
    score(bags, labels=labels, folds=2, encode="functionals", classifier=classifier, save_to="model")
    others, _ = blobs(500, 0.15, seed=1)
    table = predict("model", others, any_input=True)
    truth = 1 / (1 + 0.85 / 0.15 * np.exp(1.5 - np.sum(others, axis=(1, 2))))
    assert np.abs(table["probability_ill"].to_numpy() - truth).mean() < 0.03
    assert_allclose(table["probability_ill"] + table["probability_well"], 1, atol=1e-6)


def test_noise_gets_no_confidence():
    rng = np.random.default_rng(0)
    found = score(list(rng.normal(size=(200, 20, 8))), labels=rng.permutation(200) % 2, folds=2)
    assert (found.predictions["probability_1"] - 0.5).abs().mean() < 0.08


def test_the_further_measures_are_scikit_learns(xbow):
    bags, labels = blobs(120, 0.3)
    found = score(
        bags, labels=labels, folds=3, size=4, positive="ill", json="s.json", output="p.csv", csv_separator=","
    )
    table = pl.read_csv("p.csv")
    pair = table["label"], table["prediction"]
    stored = json.loads(Path("s.json").read_text())
    assert stored["macro_f1"] == pytest.approx(metrics.f1_score(*pair, average="macro"))
    assert stored["auc"] == pytest.approx(metrics.roc_auc_score(pair[0] == "ill", table["score_ill"]))
    assert [stored["sensitivity"], stored["specificity"]] == pytest.approx(metrics.recall_score(*pair, average=None))
    assert list(stored["precision"].values()) == pytest.approx(metrics.precision_score(*pair, average=None))
    assert (
        stored["by_fold"][1]["accuracy"]
        == table.filter(fold=2).select(pl.col("label") == pl.col("prediction")).mean().item()
    )
    assert (stored["seed"], stored["version"], stored["options"]["size"]) == (10, __version__, 4)
    assert stored["options"]["inputs"] == "<list>"
    assert "sensitivity" in str(found)
    with pytest.raises(XbowError, match="one of two classes"):
        score(bags, labels=labels, folds=3, positive="sick")

    numbers = np.sum(bags, axis=(1, 2)).round(1)
    found = score(bags, labels=numbers, folds=3, size=4)
    guesses = found.predictions["prediction"]
    assert found.details == pytest.approx(
        {"mae": metrics.mean_absolute_error(numbers, guesses), "spearman": spearmanr(numbers, guesses)[0]}
    )


def systems(rng, skills, n_groups=10, size=12):
    """Each system has a luck of its own with each group."""
    groups = np.repeat(np.arange(n_groups), size)
    truth = rng.integers(0, 2, len(groups))
    known = pl.DataFrame({"name": np.arange(len(groups)), "label": truth, "group": groups})
    tables = []
    for skill in skills:
        logits = (skill + 1.5 * rng.normal(size=n_groups))[groups] + rng.logistic(size=len(groups))
        p = 1 / (1 + np.exp(-logits * (2 * truth - 1)))
        tables.append(known.with_columns(prediction=(p > 0.5).astype(int), probability_0=1 - p, probability_1=p))
    return tables


@pytest.mark.parametrize("name", ["uar", "ccc"])
def test_p_is_the_share_of_swaps_that_differ_as_much(name):
    first, second = systems(np.random.default_rng(0), [0, 1], n_groups=6)
    column, kind = ("prediction", str) if name == "uar" else ("probability_1", float)
    truth, a, b = (own.to_numpy().astype(kind) for own in (first["label"], first[column], second[column]))
    groups = first["group"].to_numpy()
    metric = METRICS[name]

    def value(predicted):
        return metric.from_sums(metric.terms(truth, predicted).sum(axis=0)[None])[0]

    swaps = [np.array(swap)[groups] for swap in product([0, 1], repeat=6)]
    differences = np.array([abs(value(np.where(own, b, a)) - value(np.where(own, a, b))) for own in swaps])
    assert p_value(metric, Targets(truth, groups), a, b) == np.mean(differences >= differences[0] - 1e-9)


def test_equal_systems_seldom_differ_unless_the_groups_are_ignored():
    rng = np.random.default_rng(0)
    draws = [systems(rng, [1, 1, 1]) for _ in range(40)]
    assert sum(compare(own).table["p"][:3].min() < 0.05 for own in draws) <= 2
    assert sum(compare(own, groups="name").table["p"][:3].min() < 0.05 for own in draws[:15]) >= 4
    assert compare(systems(rng, [0, 3], n_groups=30)).table["p"][0] < 0.001


def test_the_command_writes_the_table_in_each_form_and_the_fusion(xbow):
    first, second = systems(np.random.default_rng(0), [1, 2])
    first.write_csv("a.csv")
    second.reverse().write_parquet("b.parquet")
    line = r"compare a.csv b.parquet -names '=1+1,[x]_\y|50%'"
    out = xbow(f"{line} -table t.tex -o fused.csv -json c.json -plot c.svg").out
    assert out.splitlines()[3].startswith("late fusion")
    assert r"{[}x]\_\textbackslash{}y\textbar{}50\% &" in Path("t.tex").read_text()
    xbow(f"{line} -table t.md")
    assert r"| \[x\]\_\\y\|50% |" in Path("t.md").read_text()
    xbow(f"{line} -table t.csv")
    assert Path("t.csv").read_text().splitlines()[1].startswith("'=1+1';")
    fused = pl.read_csv("fused.csv", separator=";")
    assert_allclose(fused["probability_1"], (first["probability_1"] + second["probability_1"]) / 2, atol=1e-6)
    assert (fused["prediction"] == (fused["probability_1"] > 0.5)).all()
    stored = json.loads(Path("c.json").read_text())
    assert stored["systems"][2]["accuracy"] == pytest.approx((fused["prediction"] == fused["label"]).mean())
    assert stored["n_groups"] == 10


def test_scores_carry_their_groups_and_a_system_fused_with_itself_stays_itself(xbow):
    bags, labels = blobs(300, 0.15)
    found = score(bags, labels=labels, groups=np.arange(300) % 6, folds=3, encode="functionals", output="a.csv")
    result = compare([found, "a.csv"])
    assert result.table["uar"].to_list() == [found.measures["uar"]] * 3
    assert (result.table["uar_low"][0], result.n_groups) == (found.intervals["uar"][0], 6)


def test_numbers_and_unlabelled_predictions_are_fused_too(xbow):
    tables = [
        own.select("name", "label", prediction="probability_1") for own in systems(np.random.default_rng(0), [1, 2])
    ]
    result = compare(tables, measure="rmse")
    assert (result.best, result.table.columns[1]) == ("system 2", "ccc")
    unlabelled = compare([own.drop("label") for own in tables], output="fused.csv")
    assert_allclose(unlabelled.predictions["prediction"], (tables[0]["prediction"] + tables[1]["prediction"]) / 2)


@pytest.mark.parametrize(
    "change, words",
    [
        (lambda own: own[1:], "other bags"),
        (lambda own: own.with_columns(pl.col("name") + 1), "other bags"),
        (lambda own: own.with_columns(time=0.5), "other bags"),
        (lambda own: own.with_columns(pl.col("label").reverse()), "other labels"),
        (lambda own: own.with_columns(fold=pl.col("name") % 3), "other folds"),
        (lambda own: own.with_columns(group=pl.col("name") % 3), "do not agree"),
        (lambda own: own.drop("prediction"), "no column 'prediction'"),
        (lambda own: own.with_columns(pl.col("prediction").shift()), "-anyInput"),
        (lambda own: own.with_columns(probability_1=pl.lit("x")), "no number"),
        (lambda own: own.select("name", "label", "prediction"), "late fusion needs"),
    ],
)
def test_files_that_do_not_compare_are_refused(xbow, change, words):
    first, second = systems(np.random.default_rng(0), [1, 2])
    first.write_csv("a.csv")
    change(second).write_csv("b.csv")
    xbow.refuses("compare a.csv b.csv -o fused.csv", "b.csv", words)


@pytest.mark.parametrize("classes", [("01", "10"), (False, True)])
def test_a_class_may_be_spelled_in_another_way(xbow, classes):
    bags, labels = blobs(60, 0.5)
    labels = [classes[label == "ill"] for label in labels.tolist()]
    found = score(bags, labels=labels, folds=2, encode="functionals", output="a.csv")
    pl.read_csv("a.csv", separator=";").to_pandas().to_csv("b.csv", index=False)
    assert compare([found, "b.csv"]).table["uar"].to_list() == [found.measures["uar"]] * 3


def test_under_folds_it_is_the_corrected_resampled_t_test():
    rng = np.random.default_rng(0)
    are_right = rng.random((2, 8, 50)) < np.array([0.7, 0.6])[:, None, None]
    first, second = (np.where(own.ravel(), "a", "b") for own in are_right)
    targets = Targets(np.repeat("a", 400), np.repeat(np.arange(8), 50))
    differences = are_right[0].mean(axis=1) - are_right[1].mean(axis=1)
    t = differences.mean() / np.sqrt((1 / 8 + 1 / 7) * differences.var(ddof=1))
    expected = 2 * stats.t.sf(t, 7)
    assert p_value(METRICS["accuracy"], targets, first, second) < expected
    assert p_value(METRICS["accuracy"], targets, first, second, 8) == pytest.approx(expected)


def test_another_programs_file_may_have_capital_headings_but_must_spell_its_classes_alike():
    table = pl.DataFrame({"name": list("abcd"), "label": ["ill", "well"] * 2, "prediction": ["ill"] * 4})
    assert compare([table, table.rename(str.title)]).table["uar"].to_list() == [0.5, 0.5]
    with pytest.raises(XbowError, match="predicts 'Ill', and has the label 'ill'"):
        compare([table, table.with_columns(prediction=pl.lit("Ill"))])
