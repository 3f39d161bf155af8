"""What has been steady in the first rows is settled by the later ones, without a second reading."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

N_ROWS = 12_000
NOISE = np.random.default_rng(0).normal(size=(2, N_ROWS)).round(3)
LATE = np.arange(N_ROWS) >= 9000
NAMES = np.where(LATE, "b", "a")
TABLES = {
    "a label": ({"name": NAMES, "p": NOISE[0], "q": LATE * 1}, "n1r"),
    "a feature that starts with silence": ({"name": NAMES, "p": NOISE[0], "q": LATE * NOISE[1]}, "n11"),
    "a label with gaps": (
        {"name": NAMES, "p": NOISE[0], "q": np.where(np.arange(N_ROWS) % 7, LATE + 0.5, np.nan)},
        "n1r",
    ),
    "a feature that starts with whole zeros": (
        {"name": NAMES, "p": NOISE[0], "q": LATE * np.rint(50 * NOISE[1])},
        "n11",
    ),
    "words that are metadata": ({"name": NAMES, "p": NOISE[0], "q": np.where(LATE, "hall", "lab")}, "n1r"),
}


@pytest.mark.parametrize("size", [20_000, 1 << 23])
@pytest.mark.parametrize("form", ["csv", "csv.gz", "parquet"])
@pytest.mark.parametrize("case", TABLES)
def test_later_rows_decide(xbow, block_bytes, case, form, size):
    columns, attributes = TABLES[case]
    (table := pl.DataFrame(columns)).write_csv("in.csv")
    table.write_parquet("in.parquet")
    Path("in.csv.gz").write_bytes(gzip.compress(Path("in.csv").read_bytes(), 1))
    expected = xbow(f"-i in.csv -attributes {attributes} -size 4 -writeName -o -").out
    block_bytes(size)
    result = xbow(f"-i in.{form} -size 4 -writeName -o - -oi units -B book")
    assert (result.out, result.err.count("xbow: read 12,000 rows")) == (expected, 1)
    assert xbow(f"-i in.{form} -b book -writeName -o - -oi again").out == expected
    assert Path("again").read_text() == Path("units").read_text()


LATEST = np.arange(N_ROWS) >= 10_000
CONTRADICTIONS = {
    "a flag": ({"name": NAMES, "p": NOISE[0], "q": LATEST * 1}, "-ignore q", 2),
    "words": ({"name": NAMES, "p": NOISE[0], "q": np.where(LATEST, "hall", "lab")}, "-ignore q", 2),
    "the class of a sorted table": ({"p": NOISE[0], "q": np.where(LATE, "oak", "elm")}, "-name q", 2),
    "fractions in the name": ({"o": LATE * NOISE[1] + 0, "p": NOISE[0]}, "-name '{stem}'", 1),
    "names that come back": ({"o": LATE * ~LATEST * 1, "p": NOISE[0]}, "-name o", 2),
    "unknown among names": ({"name": np.where(LATE, "b", "unknown"), "p": NOISE[0]}, "-name '{stem},name'", 2),
}


@pytest.mark.parametrize("case", CONTRADICTIONS)
def test_later_rows_that_contradict_the_reading_name_the_option(xbow, block_bytes, case):
    columns, remedy, n_bags = CONTRADICTIONS[case]
    block_bytes(20_000)
    pl.DataFrame(columns).write_csv("in.csv")
    xbow.refuses("-i in.csv -size 4 -o out.csv", f"`{remedy}`")
    assert len(xbow(f"-i in.csv -size 4 -o - {remedy}").out.split()) == n_bags


@pytest.mark.parametrize("action", ["drop", "zero"])
def test_a_feature_that_is_empty_at_first_is_missing_there(xbow, block_bytes, action):
    block_bytes(20_000)
    pl.DataFrame({"name": "a", "p": NOISE[0], "q": pl.Series(NOISE[1]).set(pl.Series(~LATE), None)}).write_csv("in.csv")
    xbow.refuses("-i in.csv -size 4 -o out.csv", "column 3", "-missing drop")
    line = f"-i in.csv -size 4 -missing {action} -o -"
    assert "9,000 frames" in (result := xbow(line)).err
    assert result.out == xbow(f"{line} -attributes n11").out


def test_epoch_times_count_from_each_recordings_first_frame(xbow, block_bytes):
    block_bytes(20_000)
    table = pl.DataFrame({"name": NAMES, "time": np.arange(N_ROWS) % 9000 / 8, "p": NOISE[0]})
    table.write_csv("clean.csv")
    line = "-t 100.1 50 -size 4 -writeTimeStamp -o -"
    for factor in (1, 1000, 10**9):
        epoch = table.with_columns(time=(pl.col("time") + 1.6e9 + LATE * 86400.0) * factor)
        epoch.write_parquet("in.parquet")
        assert xbow(f"-i in.parquet {line}").out == xbow(f"-i clean.csv {line}").out
    epoch.reverse().write_parquet("in.parquet")
    xbow.refuses(f"-i in.parquet {line}", "Sort the rows")


def test_a_pipe_needs_no_second_reading(xbow):
    pl.DataFrame(TABLES["a label"][0]).write_csv("in.csv")
    line = [sys.executable, "-m", "xbow", "-i", "-", "-size", "4", "-o", "-"]
    done = subprocess.run(line, input=Path("in.csv").read_bytes(), capture_output=True, check=True)
    assert done.stdout.decode() == xbow("-i in.csv -attributes n1r -size 4 -o -").out


@pytest.mark.parametrize("size", [200, 1 << 20])
def test_rows_and_frames_are_numbered_across_blocks(xbow, block_bytes, size):
    block_bytes(size)
    Path("texts.csv").write_text("text\n" + "a good film\n" * 40)
    assert [line.split(";")[0] for line in xbow("-i texts.csv -writeName -o -").out.split()] == [
        f"'{n}'" for n in range(1, 41)
    ]
    pl.DataFrame({"name": ["a", "b"] * 30, "p": NOISE[0, :60]}).write_csv("in.csv")
    xbow("-i in.csv -frameStep 0.5 -size 1 -oi units.parquet")
    assert pl.read_parquet("units.parquet")["time"].to_list() == [n // 2 / 2 for n in range(60)]


@pytest.mark.parametrize(
    "change", [lambda text: text[:-900], lambda text: text.replace("a", "c"), lambda text: text * 2]
)
def test_an_input_that_changes_during_the_run_is_refused(xbow, block_bytes, monkeypatch, change):
    from xbow.reading.audit import Audit

    block_bytes(500)
    text, see = pl.DataFrame({"name": "a", "p": NOISE[0, :300]}).write_csv(), Audit.see
    Path("in.csv").write_text(text)

    def change_first(audit, findings):
        if not audit.n_rows:
            Path("new").write_text(change(text))
            Path("new").replace("in.csv")
        see(audit, findings)

    monkeypatch.setattr(Audit, "see", change_first)
    result = xbow.run("-i in.csv -size 2 -threads 1 -o out.csv")
    assert "in.csv changed while it was being read" in result.err
    assert not Path("out.csv").exists()
