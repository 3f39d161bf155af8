"""From frames to a score without a leak, and to a model that predicts."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from xbow import BagOfWords, XbowError, bag, predict, score

RECIPES = [
    {"size": 6, "standardize_input": True, "idf": True, "standardize_output": True, "method": "kmeans++"},
    {"size": 2, "standardize_by": "speaker", "method": "em-kmeans++", "encode": "fisher", "max_iter": 3},
    {"sizes": [3, 6], "each_assignments": [1, 2], "supervised": True, "bigram": 5, "window": (0.8, 0.4)},
]


def corpus(seed=0, n_speakers=4, effect=1.5, voice=1.0):
    """Each speaker has a voice of their own and six takes, whose mood shifts the first feature."""
    rng, takes, labels = np.random.default_rng(seed), [], []
    for speaker in range(n_speakers):
        own = rng.normal(0, voice, 3)
        for take in range(6):
            name, frames = f"{seed}-{speaker}-{take}", rng.normal(size=(15, 3)) + own + [effect * (take % 2), 0, 0]
            takes.append(
                pl.DataFrame(frames, list("pqr")).select(
                    pl.lit(name).alias("name"), pl.Series("time", np.arange(15) / 10), pl.all()
                )
            )
            labels.append(
                {"name": name, "speaker": f"s{seed}{speaker}", "mood": "xy"[take % 2], "level": take % 2 + take / 10}
            )
    return pl.concat(takes), pl.DataFrame(labels)


FRAMES, LABELS = corpus()
IS_FIRST = pl.col("name").str.starts_with("0-0-")


def predictions(frames, labels, recipe):
    return score(frames, labels=labels, label="mood", folds=4, costs=[0.1, 10], **recipe).predictions


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_held_out_speakers_labels_change_none_of_their_predictions(recipe):
    flipped = LABELS.with_columns(
        mood=pl.when(IS_FIRST).then(pl.col("mood").replace({"x": "y", "y": "x"})).otherwise("mood")
    )
    before, after = (predictions(FRAMES, labels, recipe).drop("label") for labels in (LABELS, flipped))
    assert_frame_equal(before.filter(IS_FIRST), after.filter(IS_FIRST), check_exact=True)
    assert not before.equals(after)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_held_out_speakers_frames_change_no_other_prediction_of_their_fold(recipe):
    frames, labels = corpus(n_speakers=6)

    def first_fold(frames):
        table = score(frames, labels=labels, label="mood", folds=2, costs=[0.1, 10], **recipe).predictions
        return table.filter(pl.col("fold") == table.filter(IS_FIRST)["fold"][0])

    before = first_fold(frames)
    after = first_fold(frames.with_columns(pl.when(IS_FIRST).then(pl.col("p", "q").exp()).otherwise(pl.col("p", "q"))))
    assert len(before.filter(~IS_FIRST))
    assert_frame_equal(before.filter(~IS_FIRST), after.filter(~IS_FIRST), check_exact=True)
    assert not before.equals(after)


def test_a_label_that_only_the_speaker_gives_away_scores_at_chance():
    accuracies = {"speaker": [], "name": []}
    for seed in range(3):
        frames, labels = corpus(seed, n_speakers=16, effect=0, voice=5)
        labels = labels.select("name", "speaker", trait=pl.col("speaker").rank("dense") % 2)
        for groups, found in accuracies.items():
            found.append(
                score(frames, labels=labels, label="trait", groups=groups, folds=4, size=40, costs=[10]).measures[
                    "accuracy"
                ]
            )
    assert np.mean(accuracies["speaker"]) < 0.62
    assert np.mean(accuracies["name"]) > 0.9


@pytest.mark.parametrize("label", ["mood", "level"])
@pytest.mark.parametrize("recipe", [*RECIPES[:2], RECIPES[2] | {"supervised": False}])
def test_a_saved_model_predicts_what_the_test_got(tmp_path, recipe, label):
    others, their_labels = corpus(1, 2)
    labels = pl.concat([LABELS, their_labels])
    scored = score(FRAMES, test=others, labels=labels, label=label, save_to=tmp_path / "model", **recipe)
    assert_frame_equal(predict(tmp_path / "model", others, labels=labels), scored.predictions, check_exact=True)
    assert "shares no value of speaker" in scored.kept_apart


def test_the_command_reports_its_protocol_and_writes_its_files(xbow):
    FRAMES.write_parquet("frames.parquet")
    LABELS.write_csv("labels.csv")
    line = "score -i frames.parquet -l labels.csv -label mood -folds 4 -standardizeBy speaker -size 4 -c kmeans++"
    report = xbow(f"{line} -o p.csv -B model -json s.json -plot p.svg").out
    for words in (
        "4 values of speaker, one left out",
        "each fold's training part alone",
        "no interval",
        "baseline",
    ):
        assert words in report
    found = json.loads(Path("s.json").read_text())
    assert found["intervals"] == {}
    assert (found["chance"], found["baseline"]["accuracy"]) == ({"accuracy": 0.5, "uar": 0.5}, 1)
    assert (
        Path("p.csv")
        .read_text()
        .startswith("name;fold;label;prediction;score_x;score_y;probability_x;probability_y;group\n0-0-0;1;x;")
    )
    assert xbow("-i frames.parquet -l labels.csv -label mood -b model -o -").out == (
        xbow("-i frames.parquet -l labels.csv -label mood -standardizeBy speaker -size 4 -c kmeans++ -o -").out
    )
    assert "predicts mood, one of the classes 'x', 'y'" in xbow("inspect model").out
    xbow.refuses("predict -b model -i frames.parquet -o p.csv", "scaled by speaker", "'0-0-0' has none")
    LABELS.select("name", "speaker").write_csv("speakers.csv")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "xbow",
        *["predict", "-b", "model", "-i", "frames.parquet", "-l", "speakers.csv", "-o", "-"],
    ]
    done = subprocess.run(command, capture_output=True, check=True, text=True)
    assert len(done.stdout.splitlines()) == 25
    assert "sklearn" not in done.stderr


def test_the_baseline_is_the_mean_and_the_deviation(xbow):
    summary = FRAMES.group_by("name", maintain_order=True).agg(
        pl.col("p", "q", "r").mean(), pl.col("p", "q", "r").std(0).name.suffix("s")
    )
    summary.write_parquet("plain.parquet")
    options = {"labels": LABELS, "label": "level", "folds": 4}
    assert score(FRAMES, size=2, **options).baseline == pytest.approx(
        score(train="plain.parquet", **options).measures, rel=1e-4
    )


def test_windows_are_also_scored_by_recording():
    scored = score(FRAMES, labels=LABELS, label="mood", folds=4, size=4, window=(0.2, 0.2))
    means = scored.predictions.group_by("name").agg(pl.col("label").first(), pl.col("score_y").mean())
    assert scored.by_recording["accuracy"] == ((means["score_y"] > 0) == (means["label"] == "y")).mean()


def test_a_test_set_without_labels_gets_predictions(xbow):
    FRAMES.write_csv("train.csv")
    corpus(1, 1)[0].write_csv("test.csv")
    pl.concat([LABELS["name", "mood"], pl.DataFrame({"name": "1-0-0", "mood": "?"})]).write_csv("labels.csv")
    assert "No test bag has a label" in xbow("score -i train.csv -test test.csv -l labels.csv -size 4 -o p.parquet").out
    assert pl.read_parquet("p.parquet")["label"].to_list() == ["?"] * 6


def test_groups_come_from_the_input_or_from_the_bags(xbow):
    FRAMES.join(LABELS.rename({"speaker": "who"}), on="name").drop("level").write_csv("in.csv")
    assert "4 values of who" in xbow("score -i in.csv -label mood -groups who -folds 2 -size 4").out
    xbow.refuses("score -i in.csv -label mood -groups whom -folds 2 -size 4", "-groups", "'whom'")
    bag(FRAMES, labels=LABELS.drop("level"), size=4, output="bags.parquet")
    assert "4 values of speaker" in xbow("score -train bags.parquet -folds 2").out


@pytest.mark.parametrize("size", [300, 1 << 20])
@pytest.mark.parametrize("heading", ["speaker", "name"])
def test_each_group_is_scaled_by_its_own_mean_and_deviation(block_bytes, heading, size):
    block_bytes(size)
    table, columns = (
        FRAMES.join(LABELS["name", "speaker"], on="name").sample(fraction=1, shuffle=True, seed=0),
        pl.col("p", "q", "r"),
    )
    by_hand = table.with_columns((columns - columns.mean().over(heading)) / columns.std().over(heading)).drop("speaker")
    options = {"size": 1, "encode": "moments", "method": "pdf"}
    encoder = BagOfWords(standardize_by=heading, **options).fit(table)
    assert_allclose(encoder.transform(table), BagOfWords(**options).fit_transform(by_hand), atol=1e-5)


def test_a_codebook_without_a_predictor_is_refused(tmp_path):
    bag(FRAMES, size=2, save_to=tmp_path / "book")
    with pytest.raises(XbowError, match="no model that predicts"):
        predict(tmp_path / "book", FRAMES)


def test_the_label_cannot_scale_the_frames():
    with pytest.raises(XbowError, match="by their own label"):
        score(FRAMES, labels=LABELS, label="mood", standardize_by="mood", folds=4, size=2)


def test_test_arrays_take_the_labels_after_those_of_the_training_arrays():
    arrays = [own.drop("name", "time").to_numpy() for own in corpus(effect=9)[0].partition_by("name")]
    table, recipe = LABELS.select("speaker", "mood"), {"test": arrays[13:], "size": 4, "costs": [1]}
    result = score(arrays[:13], labels=table, **recipe)
    assert result.predictions["label"].to_list() == table["mood"][13:].to_list()
    assert "speaker" in result.kept_apart
    assert not score(arrays[:13], labels=table["mood"][:13].to_list(), **recipe).measures
    with pytest.raises(XbowError, match="Give one for each"):
        score(arrays[:13], labels=table[:-1], **recipe)


def test_files_of_one_name_in_two_folders_keep_their_own_labels(xbow):
    rows = []
    for place, own in enumerate(corpus(effect=9, voice=0)[0].partition_by("name")):
        path = Path("train" if place < 13 else "test", f"{place % 13}.npy")
        path.parent.mkdir(exist_ok=True)
        np.save(path, own.drop("name", "time").to_numpy())
        rows.append({"file": path.as_posix(), "mood": "xy"[place % 2]})
    result = score("train", test="test", labels=pl.DataFrame(rows), size=4)
    assert (result.n_train, result.n_test, result.measures["accuracy"]) == (13, 11, 1)
    unlabelled = score("train", test="test", labels=pl.DataFrame(rows[:13]), size=4)
    assert not unlabelled.measures
    assert unlabelled.predictions["prediction"].equals(result.predictions["prediction"])


def test_a_model_keeps_its_windows_and_the_delay_of_its_labels(xbow):
    test = corpus(seed=1)[0]
    traces = pl.concat([FRAMES, test]).select("name", "time", level="p")
    recipe = {"window": (0.4, 0.2), "label_delay": 0.2, "size": 3, "costs": [1]}
    expected = score(FRAMES, test=test, labels=traces, save_to="model", **recipe).predictions
    assert_frame_equal(predict("model", test, labels=traces), expected)
    assert len(bag(test, codebook="model").values) == len(expected)
