"""On a cluster, workers finish the bags and predictions of windows, and run the folds."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from xbow.encoding import pooling
from xbow.engine.dask_runner import DaskRunner, local_cluster
from xbow.evaluation import ridge


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(2) as running:
        yield f"-scheduler {running.scheduler_address}"


@pytest.fixture(autouse=True)
def talks(xbow, block_bytes):
    """Six talks with frames before 0, a gap and silence, in many blocks."""
    rng = np.random.default_rng(0)
    times = np.delete(np.arange(-5, 200) / 10, slice(80, 120))
    names = [f"talk{number}" for number in range(6)]
    frames = pl.DataFrame({"name": np.repeat(names, len(times)), "time": np.tile(times, 6)})
    features = rng.normal(size=(len(frames), 3)) + np.sin(frames["time"].to_numpy())[:, None]
    frames = frames.hstack(pl.DataFrame(features.round(3), ["a", "b", "c"]))
    frames.write_csv("frames.csv")
    frames.sample(fraction=1, shuffle=True, seed=0).write_csv("shuffled.csv")
    frames.filter(pl.col("time") < 6).write_csv("short.csv")
    centres = np.tile(np.arange(40) / 2, 6)
    pl.DataFrame({"name": np.repeat(names, 40), "time": centres, "mood": np.sin(centres)}).write_csv("labels.csv")
    segments = pl.DataFrame({"name": np.repeat(names, 40), "start": centres / 4, "end": centres / 4 + 2, "mood": "x"})
    segments.sample(fraction=0.5, shuffle=True, seed=0).write_csv("segments.csv")
    block_bytes(3000)


@pytest.mark.parametrize(
    "line",
    [
        "-i frames.csv -t 1 0.5 -size 5 -a 2 -e 3 -1 -standardizeInput -log",
        "-i shuffled.csv -name name -t 1 0.5 -size 5 -pyramid 2",
        "-i frames.csv -l segments.csv -size 5 -standardizeBy name",
        "-t 2 1 -size 5 -stream long -i frames.csv -stream short -i short.csv",
    ],
)
def test_workers_finish_windows_with_the_same_bags_and_warnings(xbow, scheduler, monkeypatch, line):
    alone = xbow(f"-o - {line}")
    monkeypatch.delattr(pooling.Pool, "batches")
    spread = xbow(f"-o - {scheduler} {line}")
    assert (spread.out, spread.err) == (alone.out, alone.err)


def test_workers_run_the_folds_and_make_the_predictions(xbow, scheduler, monkeypatch):
    def results(options):
        scored = xbow(f"score -i frames.csv -l labels.csv -t 1 0.5 -size 5 -folds 3 -o folds.csv -B model {options}")
        predicted = xbow(f"predict -i frames.csv -b model -o new.csv {options}")
        return [scored.out, scored.err, predicted.err], pl.read_csv("new.csv", separator=";")

    said, table = results("")
    assert "in a fold" in said[1]
    monkeypatch.delattr(pooling.Pool, "batches")
    monkeypatch.delattr(ridge.Ridge, "fit")
    own_said, own_table = results(scheduler)
    assert own_said == said
    assert_frame_equal(own_table, table)


def test_folds_too_large_for_a_worker_run_one_after_the_other(xbow, scheduler, monkeypatch):
    line = "score -i frames.csv -l labels.csv -t 1 0.5 -size 5 -folds 2 -o folds.csv"
    expected = xbow(line).out, Path("folds.csv").read_text()
    monkeypatch.setattr(DaskRunner, "room", lambda runner: 0)
    assert (xbow(f"{line} {scheduler}").out, Path("folds.csv").read_text()) == expected
