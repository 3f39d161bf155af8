"""A sheet of people says who they are. It is what is predicted only if nothing else could be."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile

import xbow as package

NAMES = [f"clip{number}" for number in range(12)]
CLASSES = ["calm", "glad"] * 6
SPEAKERS = np.repeat(["ann", "bo", "cy"], 4)
FRAMES = [np.random.default_rng(number).normal(3 * (number % 2), size=(20, 2)) for number in range(12)]


@pytest.fixture(autouse=True)
def files(xbow):
    table = pl.DataFrame({"name": np.repeat(NAMES, 20), "time": np.tile(np.arange(20) / 10, 12)})
    table = table.hstack(pl.DataFrame(np.vstack(FRAMES), ["f1", "f2"]))
    table.write_csv("plain.csv")
    table.with_columns(label=np.repeat(CLASSES, 20)).write_csv("labelled.csv")
    pl.DataFrame({"name": NAMES, "speaker": SPEAKERS}).write_csv("speakers.csv")


def scored(xbow, line):
    xbow(f"score {line} -folds 3 -json score.json")
    record = json.loads(Path("score.json").read_text())
    return record.get("classes"), record["kept_apart"]


@pytest.mark.parametrize("source", ["-i labelled.csv -size 2", "-train bags.arff"])
def test_a_sheet_of_speakers_leaves_the_input_its_labels(xbow, source):
    xbow("-i labelled.csv -size 2 -writeName -o bags.arff")
    classes, kept_apart = scored(xbow, f"{source} -l speakers.csv")
    assert classes == ["calm", "glad"] and "3 values of speaker" in kept_apart
    assert scored(xbow, f"{source} -l speakers.csv -label speaker")[0] == ["ann", "bo", "cy"]


@pytest.mark.parametrize("source", ["-i plain.csv -size 2", "-train bags.arff"])
def test_speakers_are_the_label_where_there_is_no_other(xbow, source):
    xbow("-i plain.csv -size 2 -writeName -o bags.arff")
    assert scored(xbow, f"{source} -l speakers.csv")[0] == ["ann", "bo", "cy"]


def record(paths):
    for number, path in enumerate(paths):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.random.default_rng(number).uniform(-1, 1, 3200), 16000)


def test_folders_stay_the_labels_beside_a_sheet_of_people(xbow):
    record(f"sounds/{label}/{name}.wav" for label, name in zip(CLASSES, NAMES, strict=True))
    pl.DataFrame({"name": NAMES, "actor": SPEAKERS}).write_csv("actors.csv")
    xbow.refuses("score -i sounds -features mfcc -labelFromFolder -l actors.csv -folds 3", "-groups actor")
    Path("speakers.csv").rename("sounds/speakers.csv")
    xbow.refuses("score -i sounds", "-l sounds/speakers.csv -labelFromFolder")
    classes, kept_apart = scored(xbow, "-i sounds -features mfcc -size 2 -l sounds/speakers.csv -labelFromFolder")
    assert classes == ["calm", "glad"] and "3 values of speaker" in kept_apart


def test_partitions_are_found_by_the_start_of_their_names(xbow):
    names = [f"{part}_{number}.wav" for part in ("train", "devel", "test") for number in range(4)]
    record(f"challenge/wav/{name}" for name in names)
    pl.DataFrame({"file_name": names, "label": CLASSES}).write_csv("challenge/labels.csv")
    patterns = (f"'challenge/wav/{part}_*'" for part in ("train", "devel", "test"))
    xbow.refuses("score -i challenge", *map(" ".join, zip(("-i", "-devel", "-test"), patterns, strict=True)))


@pytest.mark.parametrize("header", ["", "Instance_name;frameTime;GoldStandard\n"])
def test_a_sheet_of_people_stands_beside_files_of_ratings_that_repeat_their_names(xbow, header):
    Path("ratings").mkdir()
    for number, name in enumerate(NAMES):
        rows = "".join(f"{name};{time};{number % 2 + time / 7}\n" for time in (0.0, 0.5, 1.0, 1.5))
        Path(f"ratings/{name}.csv").write_text(header + rows)
    assert "3 values of speaker" in scored(xbow, "-i plain.csv -t 1 0.5 -size 2 -l ratings speakers.csv")[1]


def test_a_label_file_may_repeat_its_name(xbow):
    pl.read_csv("plain.csv").filter(name="clip0").write_csv("one.csv")
    Path("clip0.csv").write_text("clip0;3\n")
    assert xbow("-i one.csv -size 1 -l clip0.csv -o -").out == "20.0;3\n"


def test_groups_as_values_scale_the_frames_in_training_and_prediction():
    by_values = package.score(FRAMES, labels=CLASSES, groups=SPEAKERS, folds=3, standardize_by="group")
    sheet = pl.DataFrame({"label": CLASSES, "speaker": SPEAKERS})
    by_table = package.score(FRAMES, labels=sheet, folds=3, standardize_by="speaker")
    assert by_values.predictions.equals(by_table.predictions)
    predicted = package.predict(by_values.model, FRAMES, groups=SPEAKERS)
    assert predicted.equals(package.predict(by_table.model, FRAMES, labels=sheet.select("speaker")))


def test_groups_must_cover_a_test_set_that_is_scored():
    data = {"inputs": FRAMES[:8], "test": FRAMES[8:], "groups": SPEAKERS[:8]}
    with pytest.raises(package.XbowError, match="every row is about the training set"):
        package.score(**data, labels=CLASSES)
    assert len(package.score(**data, labels=CLASSES[:8]).predictions) == 4


def test_a_sheet_beside_the_labels_gives_each_recording_one_person(xbow):
    pl.DataFrame({"name": NAMES, "label": CLASSES}).write_csv("labels.csv")
    line = "-i plain.csv -size 2 -l labels.csv speakers.csv"
    rows = Path("speakers.csv").read_text()
    Path("speakers.csv").write_text(rows + "clip0,ann\n")
    assert "3 values of speaker" in scored(xbow, line)[1]
    Path("speakers.csv").write_text(rows + "clip0,bo\n")
    xbow.refuses(f"score {line} -folds 3", "speakers.csv has two different rows for 'clip0'")
