"""The decision on the first rows is checked on all of them."""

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
    "a feature that rises at first": (
        {"name": NAMES, "p": NOISE[0], "q": np.where(LATE, NOISE[1], np.sort(NOISE[1]))},
        "n11",
    ),
    "fractions in the first column": ({"o": LATE * NOISE[1], "p": NOISE[0]}, "11"),
    "unknown among names": ({"name": np.where(LATE, "b", "unknown"), "p": NOISE[0]}, "n1"),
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


def test_a_pipe_is_read_again_too(xbow):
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
    from xbow.inputs.audit import Audit

    block_bytes(500)
    text, see = pl.DataFrame({"name": "a", "p": NOISE[0, :300]}).write_csv(), Audit.see
    Path("in.csv").write_text(text)

    def change_first(audit, findings):
        if not audit.n_blocks:
            Path("new").write_text(change(text))
            Path("new").replace("in.csv")
        see(audit, findings)

    monkeypatch.setattr(Audit, "see", change_first)
    result = xbow.run("-i in.csv -size 2 -threads 1 -o out.csv")
    assert "in.csv changed while it was being read" in result.err
    assert not Path("out.csv").exists()
