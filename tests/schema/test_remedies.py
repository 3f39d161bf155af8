"""Advice in a message is a promise: each piece is run, and its bags are checked."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

BAG, FRAME = np.divmod(np.arange(60), 20)
NOISE = {name: np.random.default_rng(seed).normal(size=60).round(3) for seed, name in enumerate("ab")}
NAMES = [f"c{bag}" for bag in BAG]


def outcomes(xbow, line):
    """Return each remedy's names, numbers of frames and labels, with the number of features."""
    line, found = f"{line} -size 1 -writeName -o - -B book", {}
    for remedy in xbow.advice(line):
        result = xbow(f"{line} {remedy}")
        assert remedy not in xbow.advice(f"{line} {remedy}")
        book = Path("book").read_text().partition("codebookNumeric\n1;")[2]
        found[remedy] = " ".join(result.out.replace("'", "").split()), int(book.partition(";")[0] or 0)
    return found


def test_metadata_may_be_a_label_or_a_feature(xbow):
    pl.DataFrame({"name": NAMES, **NOISE, "mood": BAG % 2}).write_csv("in.csv")
    assert outcomes(xbow, "-i in.csv") == {
        "-label mood": ("c0;20.0;0 c1;20.0;1 c2;20.0;0", 2),
        "-use '*'": ("c0;20.0 c1;20.0 c2;20.0", 3),
    }


def test_a_few_whole_values_among_fractions(xbow):
    columns = {"name": NAMES, **NOISE, "n": FRAME, "junk": NOISE["a"], "status": FRAME * 7 % 5 // 2}
    pl.DataFrame(columns).write_csv("in.csv")
    line = "-i in.csv -ignore junk -size 1 -o -"
    assert re.search(r"status +3 +0, 1, 2 +a few whole values", xbow.refuses(line).err)
    unused, label, used = xbow.advice(line)
    assert (unused, label, used) == ("-ignore junk,status", "-label status", "-use '*' -ignore n,junk")
    assert "2 features: a, b;" in xbow(f"{line} {unused}").err
    assert "3 features: a, b, status;" in xbow(f"{line} {used}").err
    xbow.refuses(f"{line} {label}", "two labels")


def test_words_that_vary(xbow):
    pl.DataFrame({"name": NAMES, **NOISE, "word": ["yes", "no", "yes"] * 20}).write_csv("in.csv")
    unused, _, text = xbow.advice("-i in.csv -size 1 -o -")
    assert xbow(f"-i in.csv -size 1 -o - {unused}").out == "20.0\n" * 3
    assert xbow(f"-i in.csv -size 1 -o - {text}").out.startswith("7.0;13.0;20.0\n")


@pytest.mark.parametrize("has_header", [True, False])
def test_a_lone_table_stops_once_for_its_bags_and_its_columns(xbow, has_header):
    pl.DataFrame({**NOISE, "kind": BAG % 2}).write_csv("in.csv", include_header=has_header)
    line, title = "-i in.csv -size 1 -o -", "kind" if has_header else "column3"
    *namings, unused, label, used = xbow.advice(line)
    assert namings == [f"-name {title}", "-name '{row}'", "-name '{stem}'"]
    assert "2 bags in those rows" in xbow.run(line).err
    for column_option in (unused, used):
        assert [len(xbow(f"{line} {naming} {column_option}").out.split()) for naming in namings] == [2, 60, 1]
    assert xbow(f"{line} -name '{{row}}' {label}").out.split()[19:21] == ["1.0;0", "1.0;1"]


def test_a_second_column_that_would_split_the_bags(xbow):
    pl.DataFrame({"person": BAG + 7, "take": FRAME // 10, **NOISE}).write_csv("in.csv")
    line = "-i in.csv -size 1 -writeName -o -"
    assert "-name person,take" in xbow.advice(line)
    assert xbow(f"{line} -name person,take").out.split()[:2] == ["'7/0';10.0", "'7/1';10.0"]
    assert xbow(f"{line} -name person -ignore take").out.split()[:2] == ["'7';20.0", "'8';20.0"]


def test_one_name_in_two_files(xbow):
    for stem in "xy":
        pl.DataFrame({"name": NAMES, **NOISE})[:40].write_csv(f"{stem}.csv")
    assert outcomes(xbow, "-i x.csv y.csv") == {
        "-name '{stem},name'": ("x/c0;20.0 x/c1;20.0 y/c0;20.0 y/c1;20.0", 2),
        "-name '{stem}'": ("x;40.0 y;40.0", 2),
        "-name name": ("c0;40.0 c1;40.0", 2),
    }
    assert "making one bag" in xbow("-i x.csv y.csv -attributes n11 -size 1 -o -").err


def test_two_faces(xbow):
    known = {"frame": np.arange(60) // 2, "face_id": FRAME % 2, "timestamp": np.arange(60) // 2 / 30}
    pl.DataFrame({**known, "confidence": 0.9, "success": 1, "AU01_r": NOISE["a"]}).write_csv("in.csv")
    found = outcomes(xbow, "-i in.csv")
    assert (found["-name face_id"], found["-name '{stem}'"]) == (("0;30.0 1;30.0", 1), ("in;60.0", 1))
    Path("other.csv").write_text(Path("in.csv").read_text())
    assert outcomes(xbow, "-i in.csv other.csv")["-name '{stem},face_id'"][0].startswith("in/0;30.0 in/1;30.0 other/0")


def test_words_that_repeat_beside_sentences_name_nothing(xbow):
    authors = [letter * 3 for letter in "abcdefghijklmnopqrstuvwxyz"] * 2
    pl.DataFrame({"who": authors, "text": [f"w w w {n}" for n in range(52)]}).write_csv("in.csv")
    [(remedy, (bags, _))] = outcomes(xbow, "-i in.csv -minTermFreq 9").items()
    assert (remedy, len(bags.split()), bags.split()[0]) == ("-label who", 52, "1;3.0;aaa")


def test_times_that_may_be_milliseconds(xbow):
    pl.DataFrame({"name": "c", "time": [0, 2, 4], "a": [0.5, -1, 2]}).write_csv("in.csv")
    assert outcomes(xbow, "-i in.csv -t 1 2") == {"-timeUnit ms": ("c;3.0", 1), "-timeUnit s": ("c;1.0 c;1.0 c;1.0", 1)}


def test_windows_without_a_time(xbow):
    pl.DataFrame(NOISE).write_csv("in.csv")
    line = "-i in.csv -t 1 0.5 -size 1 -o -"
    assert xbow.advice(line) == ["-attributes 1[2]", "-frameStep 0.01"]  # how it was read, and the remedy
    assert xbow(f"{line} -frameStep 0.01").out == "51.0\n60.0\n"


def test_the_inputs_labels_on_windows(xbow):
    pl.DataFrame({"name": NAMES, "time": FRAME / 100, **NOISE, "label": BAG}).write_csv("in.csv")
    assert outcomes(xbow, "-i in.csv -t 2 1") == {"-label label": ("c0;20.0;0 c1;20.0;1 c2;20.0;2", 2)}


def test_a_bad_cell(xbow):
    pl.DataFrame({"name": NAMES, **NOISE}).with_columns(pl.col("b").shift()).write_csv("in.csv")
    assert outcomes(xbow, "-i in.csv") == {
        "-missing drop": ("c0;19.0 c1;20.0 c2;20.0", 2),
        "-missing zero": ("c0;20.0 c1;20.0 c2;20.0", 2),
        "-ignore b": ("c0;20.0 c1;20.0 c2;20.0", 1),
    }


def test_a_column_of_lists(xbow):
    pl.DataFrame({"name": NAMES, **NOISE, "box": [[1, 2]] * 60}).write_parquet("in.parquet")
    assert outcomes(xbow, "-i in.parquet") == {"-ignore box": ("c0;20.0 c1;20.0 c2;20.0", 2)}


def test_miscounted_attributes(xbow):
    pl.DataFrame({"name": NAMES, "n": FRAME, **NOISE}).write_csv("in.csv")
    [remedy] = xbow.advice("-i in.csv -attributes n1 -size 1 -o -")
    assert xbow(f"-i in.csv {remedy} -size 4 -o -").out == xbow("-i in.csv -use a,b -size 4 -o -").out


def test_other_headings_than_the_codebooks(xbow):
    pl.DataFrame({"name": NAMES, **NOISE}).write_csv("in.csv")
    learned = xbow("-i in.csv -size 4 -B book -o -").out
    Path("in.csv").write_text(Path("in.csv").read_text().replace("a,b", "left,right"))
    [remedy] = xbow.advice("-i in.csv -b book -o -")
    assert xbow(f"-i in.csv -b book -o - {remedy}").out == learned


def test_bags_without_headings(xbow):
    Path("b.csv").write_text("".join(f"'c{n}';{n % 2}.0;3.0;0.{n + 1}5;{'xy'[n % 2]}\n" for n in range(8)))
    as_value, as_label = xbow.advice("score -train b.csv -folds 2")
    assert (as_value, as_label) == ("-attributes n1[3]c", "-attributes n1[2]c[2]")
    assert "100.0%" in xbow(f"score -train b.csv -folds 2 {as_value}").out
    assert "CCC" in xbow(f"score -train b.csv -folds 2 {as_label} -label 1").out


@pytest.mark.parametrize("option", ["-name", "-time", "-label", "-text", "-ignore", "-use"])
def test_an_unknown_heading_gets_the_nearest(xbow, option):
    pl.DataFrame({"name": NAMES, **NOISE, "Energy": NOISE["a"]}).write_csv("in.csv")
    xbow.refuses(f"-i in.csv {option} enrgy -size 1 -o out.csv", option, "Did you mean 'Energy'")


def test_participants_whose_rows_take_turns(xbow):
    pl.DataFrame({"participant_id": np.arange(60) % 6, "time": np.arange(60) // 6 / 10, **NOISE}).write_csv("in.csv")
    assert outcomes(xbow, "-i in.csv")["-name participant_id"] == (" ".join(f"{n};10.0" for n in range(6)), 2)
