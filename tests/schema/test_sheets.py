"""A label sheet's names are found by their values, and none of its columns is a feature."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

BAG, FRAME = np.divmod(np.arange(120), 20)
NOISE = {name: np.random.default_rng(seed).normal(size=120).round(3) for seed, name in enumerate("abc")}
FRAMES = pl.DataFrame({"name": [f"c{bag}" for bag in BAG], "time": FRAME / 10, "a": NOISE["a"], "b": NOISE["b"]})


def labels(xbow, sheet, options="", frames=FRAMES):
    frames.write_csv("in.csv")
    Path("sheet.csv").write_text(sheet)
    return xbow(f"-i in.csv -l sheet.csv -size 1 -writeName -o - {options}").out.replace("'", "").split()


def test_numbered_recordings_match_the_id_and_not_the_counter(xbow):
    sheet = "No,clip_id,mood\n0,1,x\n1,0,y\n"
    assert labels(xbow, sheet, "-label mood", FRAMES.with_columns(name=BAG)) == ["0;20.0;y", "1;20.0;x"]


def test_two_columns_that_match_alike_stop_the_run(xbow):
    FRAMES.write_csv("in.csv")
    Path("sheet.csv").write_text("left,right,mood\nc0,c1,x\nc1,c0,y\n")
    line = "-i in.csv -l sheet.csv -label mood -size 1 -o -"
    assert [xbow(f"{line} {remedy}").out for remedy in xbow.advice(line)] == ["20.0;x\n20.0;y\n", "20.0;y\n20.0;x\n"]


def test_a_name_column_that_only_later_rows_match_is_named(xbow):
    long = pl.concat([FRAMES.with_columns(name=pl.lit("unlisted"))] * 60 + [FRAMES])
    long.write_csv("in.csv")
    Path("sheet.csv").write_text("site,clip,mood\nnorth,c0,x\nsouth,c1,y\n")
    line = "-i in.csv -l sheet.csv -label mood -size 1 -o -"
    assert xbow.advice(line) == ["-labelName clip"]
    assert xbow(f"{line} -labelName clip").out == "20.0;x\n20.0;y\n"


def test_folders_that_contradict_can_be_left_out(xbow):
    FRAMES.with_columns(name="lld/" + pl.col("name")).write_csv("in.csv")
    Path("sheet.csv").write_text("path,mood\nwav/c0.wav,x\n")
    line = "-i in.csv -l sheet.csv -size 1 -o -"
    xbow.refuses(line, "wav/c0.wav", "lld/c0", ".stem}")
    assert xbow(f"{line} -labelName '{{path.stem}}'").out == "20.0;x\n"


@pytest.mark.parametrize(
    ("sheet", "options"),
    [
        ("name,t0,t1,mood\nc0,0.5,1,x\n", "-labelTimes t0,t1"),
        ("name,from,to,mood\nc0,0.5,1,x\n", ""),
        ("name,start_timestamp,stop_timestamp,mood\nc0,00:00:00.5,00:00:01,x\n", "-labelTimeUnit ms"),
        ("c0,0.5,1.0001,x\n", "-labelDelay 0.01"),
    ],
)
def test_segments(xbow, sheet, options):
    assert labels(xbow, sheet, options) == ["c0;5.0;x"]


def test_ravens_table_labels_the_recording_that_it_is_named_after(xbow):
    FRAMES.write_csv("in.csv")
    Path("c1.Table.1.selections.txt").write_text("Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t0.5\t1\towl\n")
    assert xbow("-i in.csv -l c1.*.txt -label Species -size 1 -writeName -o -").out == "'c1';5.0;owl\n"


@pytest.mark.parametrize("has_header", [True, False])
def test_a_column_of_the_sheet_or_its_copy_is_no_feature(xbow, has_header):
    frames = FRAMES.with_columns(y=NOISE["c"], other=-NOISE["c"])
    frames.write_csv("in.csv")
    frames.select("name", "time", "y", "other")[::5].write_csv("sheet.csv", include_header=has_header)
    assert "2 features: a, b;" in xbow("-i in.csv -l sheet.csv -t 1 0.5 -size 1 -o - " + "-label y" * has_header).err
    assert "3 features: a, b, other;" in xbow("-i in.csv -l in.csv -label y -t 1 0.5 -size 1 -o -").err


def test_numbers_compare_by_value(xbow):
    assert labels(xbow, "c0,1\nc1,1.00\nc2,01\nc3,NA\n") == ["c0;20.0;1", "c1;20.0;1", "c2;20.0;1", "c3;20.0;?"]


@pytest.mark.parametrize(("odd", "words"), [("Sad", ["'sad'", "letter case"]), ("NA", ["write ?", "is a class"])])
def test_classes_that_may_be_one_or_none_are_refused(xbow, odd, words):
    FRAMES.write_csv("in.csv")
    Path("sheet.csv").write_text(f"c0,sad\nc1,{odd}\nc2,calm\n")
    xbow.refuses("-i in.csv -l sheet.csv -size 1 -o out.csv", *words)


@pytest.mark.parametrize("unit", ["", "-timeUnit ms"])
def test_a_duration_has_no_other_unit_and_an_index_is_no_feature(xbow, unit):
    import pandas as pd

    FRAMES.write_csv("clean.csv")
    table = FRAMES.to_pandas().rename(columns={"time": "time_ms"})
    table["time_ms"] = pd.to_timedelta(table["time_ms"], unit="s")
    table.set_axis(np.random.default_rng(0).integers(0, 999, 120).repeat(2)[:120]).to_parquet("in.parquet")
    line = "-t 0.55 0.5 -size 4 -o -"
    assert xbow(f"-i in.parquet {line} {unit}").out == xbow(f"-i clean.csv {line}").out
