"""Null experiments: labels that only a speaker, a recording or a copy gives away score at chance, or are refused."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from xbow import XbowError, bag, score, sweep

QUICK = {"size": 1, "encode": "moments", "costs": [100], "scalings": ["standardize"]}
LINE = "-size 1 -encode moments -C 100 -scaling standardize"
CHEATING, HONEST = 0.9, 0.72  # the UARs above which the labels have leaked, and below which they have not


def voices(n_people=24, n_takes=4, seed=0, n_frames=6):
    """Each person has a voice of their own, and a label that has nothing to do with it."""
    rng = np.random.default_rng(seed)
    people = np.repeat(np.arange(n_people), n_takes)
    names = np.array([f"r{seed}x{number}" for number in range(len(people))])
    values = rng.normal(0, 5, (n_people, 30))[people.repeat(n_frames)] + rng.normal(size=(len(people) * n_frames, 30))
    times = np.tile(np.arange(n_frames) / 10, len(people))
    frames = pl.DataFrame({"name": names.repeat(n_frames), "time": times}).hstack(
        pl.DataFrame(values, [f"f{n}" for n in range(30)])
    )
    return frames, pl.DataFrame({"name": names, "who": 100 * seed + people, "y": np.array(["a", "b"])[people % 2]})


FRAMES, SHEET = voices()


def uar(frames=FRAMES, sheet=SHEET, **options):
    return score(frames, **{"labels": sheet, "label": "y", "folds": 4} | QUICK | options).measures["uar"]


def test_the_experiment_can_show_a_leak():
    assert uar(groups="name") > CHEATING


@pytest.mark.parametrize("heading", ["speaker", "SpeakerID", "subject#", "Participant_No", "targetspeaker"])
@pytest.mark.parametrize("is_in_sheet", [True, False])
def test_a_person_is_the_group_however_spelled(heading, is_in_sheet):
    sheet = SHEET.rename({"who": heading})
    frames = FRAMES if is_in_sheet else FRAMES.join(sheet.drop("y"), on="name", maintain_order="left")
    assert uar(frames, sheet if is_in_sheet else sheet.drop(heading)) < HONEST


@pytest.mark.parametrize("heading", ["spk", "patient", "actor", "client_id", "batch", "fold"])
@pytest.mark.parametrize("is_in_sheet", [True, False])
def test_any_other_grouping_stops_the_run_with_advice_that_works(xbow, heading, is_in_sheet):
    sheet = SHEET.rename({"who": heading})
    frames = FRAMES if is_in_sheet else FRAMES.join(sheet.drop("y"), on="name", maintain_order="left")
    frames.write_csv("in.csv")
    (sheet if is_in_sheet else sheet.drop(heading)).write_csv("l.csv")
    line = f"score -i in.csv -l l.csv -label y {LINE} -json s.json -folds 4"
    offered = [own for own in xbow.advice(line) if own.startswith(("-groups", "-folds"))]
    assert offered == [f"-groups {heading}", f"-folds {heading}", "-groups name"]
    for option, is_honest in zip(offered, (True, True, False), strict=True):
        xbow(f"{line} {option}")
        assert (json.loads(Path("s.json").read_text())["uar"] < HONEST) == is_honest


def test_columns_that_cannot_leak_do_not_stop_the_run():
    sheet = SHEET.with_columns(
        speaker="who", speaker_gender=pl.col("who") % 2, session=pl.int_range(96) // 2, valence=pl.int_range(96) % 5
    )
    assert uar(sheet=sheet) < HONEST


def test_the_speakers_of_a_dialogue_stay_with_their_recording():
    frames, sheet = voices(40, 1, n_frames=12)
    turns = [
        sheet.with_columns(start=pl.lit(at), end=pl.lit(at + 0.6), speaker=pl.col("name") + str(at))
        for at in (0.0, 0.6)
    ]
    turns = pl.concat(turns).drop("who")
    assert uar(frames, turns) < HONEST
    for groups, are_together in ((None, True), ("speaker", False)):
        table = score(frames, labels=turns, folds=4, groups=groups, **QUICK).predictions
        assert (table.select("name", "fold").n_unique() == 40) == are_together


def test_people_on_both_sides_are_always_named(caplog):
    sheet = SHEET.rename({"who": "speaker"})
    assert score(FRAMES, labels=sheet, folds=4, groups="name", **QUICK).shared["speaker"] > 20
    uar(sheet=SHEET.with_columns(fold=pl.int_range(96) % 4), folds="fold")
    assert "share 24 values of who" in caplog.text


def test_a_person_is_one_in_any_letter_case():
    letters = pl.Series(["s", "S"] * 48)
    assert uar(sheet=SHEET.select("name", "y", speaker=pl.lit(letters) + pl.col("who").cast(str))) < HONEST


def test_another_column_of_the_labels_is_no_feature():
    rng = np.random.default_rng(0)
    frames, sheet = voices(96, 1)
    arousal = rng.normal(size=96).round(3)
    sheet = sheet.select("name", arousal=arousal, valence=arousal + 0.1 * rng.normal(size=96).round(3))
    found = score(frames.join(sheet, on="name"), labels=sheet, label="arousal", folds=4, **QUICK)
    assert found.measures["ccc"] < 0.3


@pytest.mark.parametrize("ending", ["parquet", "npz"])
@pytest.mark.parametrize("is_in_sheet", [True, False])
def test_files_of_bags_keep_the_groups(xbow, ending, is_in_sheet):
    sheet = SHEET.rename({"who": "speaker"})
    (FRAMES if is_in_sheet else FRAMES.join(sheet.drop("y"), on="name")).write_csv("in.csv")
    (sheet if is_in_sheet else sheet.drop("speaker")).write_csv("l.csv")
    xbow(f"-i in.csv -l l.csv -label y -size 1 -encode moments -writeName -o b.{ending},b.arff")
    assert score(train=f"b.{ending}", folds=4).measures["uar"] < HONEST
    assert "not known whether a person" in score(train="b.arff", folds=4).kept_apart


def copied(table):
    return table.with_columns(pl.col("name") + "_copy")


@pytest.mark.parametrize("as_bags", [False, True])
def test_renamed_copies_stay_in_one_fold(as_bags):
    frames, sheet = voices(60, 1)
    frames, sheet = (pl.concat([table, copied(table).reverse()]) for table in (frames, sheet.drop("who")))
    found = score(bag(frames, labels=sheet, size=1, encode="moments"), folds=10) if as_bags else None
    assert (found.measures["uar"] if found else uar(frames, sheet, folds=10)) < HONEST


@pytest.mark.parametrize("kind", ["test", "devel"])
def test_one_copy_in_another_partition_is_refused(kind):
    frames, sheet = voices(seed=1)
    frames = pl.concat([frames, copied(FRAMES[:6])])
    with pytest.raises(XbowError, match=r"1 bag of recordings that are in the training set too, such as 'r0x0_copy'"):
        uar(sheet=pl.concat([SHEET, sheet, copied(SHEET[:1])]), folds=None, **{kind: frames})


def test_short_texts_may_be_alike_by_chance(caplog):
    texts = ["thank you so much", "what a bad day", "what a fine day", "so much bad luck"]
    test = ["thank you so much", "a fine day", "bad luck again"]
    assert score(texts, test=test, labels=list("pnpnppn")).n_test == 3
    assert "1 of 3 bags" in caplog.text
    with pytest.raises(XbowError, match="training set too"):
        score(texts, test=texts, labels=list("pnpn") * 2)


def test_a_test_set_may_share_people_but_is_not_called_apart(caplog):
    is_test = pl.col("name").str.split("x").list.last().cast(int) % 4 == 0
    sheet = SHEET.rename({"who": "speaker"})
    found = score(FRAMES.filter(~is_test), test=FRAMES.filter(is_test), labels=sheet, **QUICK)
    assert found.shared == {"speaker": 24}
    assert "kept apart" not in str(found).lower()
    assert "share 24 values of speaker" in caplog.text


def test_the_best_of_a_grid_is_called_optimistic():
    frames, sheet = voices(seed=1)
    labels = pl.concat([SHEET, sheet]).rename({"who": "speaker"})
    points = sweep(FRAMES, partitions=[frames], labels=labels, sizes=[2, 3, 4], score=True, costs=[1])
    [best] = [point for point in points if point.score.is_optimistic]
    assert best.score.measures["uar"] == max(point.score.measures["uar"] for point in points)
    same = score(FRAMES, test=frames, labels=labels, size=best.size, costs=[1])
    assert best.score.to_dict() == same.to_dict() | {"is_optimistic": True, "options": best.score.options}


def test_chance_is_as_low_as_noise_when_people_are_left_out():
    frames, sheet = voices(10, 8)
    sheet = sheet.select("name", speaker="who", y=pl.col("who") * 1.37 % 5)
    found = score(frames, labels=sheet, folds=10, **QUICK | {"costs": [1e-6]})
    assert found.measures["pearson"] == pytest.approx(found.chance["pearson"], abs=0.01)
    assert found.chance["pearson"] < -0.9


def test_numbers_are_spread_evenly_over_folds():
    frames, sheet = voices(100, 1)
    table = score(frames, labels=sheet.select("name", y=pl.col("who") + 0.5), folds=5, **QUICK).predictions
    assert np.ptp(table.group_by("fold").agg(pl.col("label").mean())["label"].to_numpy()) < 3


def test_many_whole_numbers_need_a_task():
    with pytest.raises(XbowError, match="11 different whole numbers"):
        uar(sheet=SHEET.select("name", y=pl.col("who") % 11))


def test_warnings_of_folds_are_heard_once(caplog):
    sheet = SHEET.select("name", y=pl.when(pl.int_range(96) == 5).then(pl.lit("c")).otherwise("y"))
    score(FRAMES, labels=sheet, folds=4, size=2, off=1e-3, costs=[1])
    assert caplog.text.count("only one fold has the class 'c'") == caplog.text.count("in a fold, ") == 1


def test_the_folds_of_a_column_keep_their_numbers():
    sheet = SHEET.with_columns(fold=10 * (pl.col("who") % 5)).rename({"who": "source"})
    for groups, n_groups in ((None, 5), ("source", 24)):
        found = score(FRAMES, labels=sheet, label="y", folds="Fold", groups=groups, **QUICK)
        assert found.predictions["fold"].equals(sheet["fold"])
        assert found.intervals
        assert ("share no value of source" in found.kept_apart) == (n_groups == 24)


def test_the_folds_of_a_column_may_not_share_copies():
    frames, sheet = (
        pl.concat([FRAMES, copied(FRAMES[:6])]),
        pl.concat([SHEET, copied(SHEET[:1]).with_columns(who=pl.lit(1, pl.Int64))]),
    )
    with pytest.raises(XbowError, match="into several folds"):
        uar(frames, sheet, folds="who")


@pytest.mark.parametrize("cut", ["whole", "windows", "segments"])
def test_a_development_set_makes_the_choices_and_then_joins_the_training_set(cut):
    (devel, devel_sheet), (test, test_sheet) = voices(8, seed=1), voices(8, seed=2)
    labels = pl.concat([SHEET, devel_sheet, test_sheet]).rename({"who": "speaker"})
    if cut == "segments":
        labels = labels.with_columns(start=pl.int_range(len(labels)) % 3 / 10, end=0.55)
    options = {"labels": labels, "standardize_by": "speaker"} | ({"window": (0.4, 0.2)} if cut == "windows" else {})
    grid = {"sizes": [2, 5], "costs": [0.1, 10], "scalings": ["none", "standardize"]}
    found = score(FRAMES, devel=devel, test=test, **options, **grid)

    def fixed(train, other, size, cost, scaling):
        return score(train, test=other, size=size, costs=[cost], scalings=[scaling], **options)

    tried = [fixed(FRAMES, devel, *point) for point in product(*grid.values())]
    assert found.devel.measures["uar"] == max(own.measures["uar"] for own in tried)
    assert found.devel.is_optimistic
    assert not found.is_optimistic
    [choice] = found.choices
    expected = fixed(pl.concat([FRAMES, devel]), test, choice["size"], choice["C"], choice["scaling"])
    assert_frame_equal(found.predictions, expected.predictions, abs_tol=1e-5)
    alone = score(FRAMES, devel=devel, **options, **grid)
    assert alone.measures == found.devel.measures
    assert_allclose(alone.model.predictor.weights, expected.model.predictor.weights, atol=1e-5)


def test_files_of_bags_have_a_development_set_too(xbow):
    parts = {"train": (FRAMES, SHEET), "devel": voices(8, seed=1), "test": voices(8, seed=2)}
    model = bag(FRAMES, size=1, encode="moments").model
    for name, (frames, sheet) in parts.items():
        bag(frames, labels=sheet.drop("who"), codebook=model, output=f"{name}.parquet")
    report = xbow("score -train train.parquet -devel devel.parquet -test test.parquet -json s.json").out
    found = json.loads(Path("s.json").read_text())
    assert (found["devel"]["n_train"], found["n_train"]) == (96, 128)
    assert report.count("optimistic") == 1
