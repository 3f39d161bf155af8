"""The pipeline as a whole: batches, the order of frames, and encodings side by side."""

import shlex
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import ROOT

from xbow import Model, bag, read_bags
from xbow.api.options import BagOptions
from xbow.api.running import working
from xbow.encoding import pooling
from xbow.engine import thread_runner
from xbow.reading.inputs import find_inputs


def recordings(n_names, n_frames=20):
    rng = np.random.default_rng(0)
    names, times = np.divmod(np.arange(n_names * n_frames), n_frames)
    values = {f"f{n}": rng.normal(size=len(names)).round(3) for n in range(3)}
    return pl.DataFrame({"name": [f"r{name:05}" for name in names], "time": times / 10, **values})


@pytest.mark.parametrize("ending", ["csv", "arff", "libsvm", "parquet", "npz"])
@pytest.mark.parametrize("options", ["-norm 1", "-t 0.5 0.2 -log", "-idf -standardizeOutput", "-encode vlad"])
def test_small_batches_and_blocks_write_the_same_file(xbow, monkeypatch, block_bytes, ending, options):
    recordings(12).write_csv("in.csv")
    xbow(f"-i in.csv -size 5 {options} -csvHeader -o whole.{ending}")
    block_bytes(700)
    monkeypatch.setattr("xbow.encoding.batches.BATCH_BYTES", 200)
    xbow(f"-i in.csv -size 5 {options} -csvHeader -o batched.{ending}")
    whole, batched = read_bags(f"whole.{ending}"), read_bags(f"batched.{ending}")
    assert_allclose(batched, whole, atol=1e-6)
    assert batched.index.equals(whole.index)


@pytest.mark.parametrize("window", [None, (0.5, 0.2)])
def test_frames_in_any_order_give_the_same_bags(xbow, monkeypatch, block_bytes, window):
    table = recordings(12)
    expected = bag(table, size=5, window=window)
    table.sample(fraction=1, shuffle=True, seed=0).write_csv("shuffled.csv")
    block_bytes(500)
    monkeypatch.setattr("xbow.encoding.batches.BATCH_BYTES", 200)
    monkeypatch.setattr(pooling, "MERGE_BYTES", 300)
    found = bag("shuffled.csv", codebook=expected.model, window=window)
    assert_array_equal(found.values[np.argsort(found.names, kind="stable")], expected.values)


@pytest.mark.parametrize("options", ["-b book", "-b book -t 1 0.5", "-size 2000 -c random -numTrain 2000"])
def test_memory_follows_neither_frames_nor_bags(xbow, monkeypatch, block_bytes, options):
    block_bytes(10_000)
    monkeypatch.setattr(thread_runner, "KEEP_BYTES", 100_000)
    monkeypatch.setattr("xbow.encoding.batches.BATCH_BYTES", 500_000)
    peaks = []
    for n_names in (200, 200, 2000):  # the first run also imports
        recordings(n_names).write_csv("in.csv")
        if not peaks:
            xbow("-i in.csv -size 2000 -c random -B book")
        tracemalloc.start()
        xbow(f"-i in.csv -attributes nt111 {options} -threads 1 -o out.npz")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < Path("out.npz").stat().st_size / 4


def test_encodings_of_the_same_features_stand_side_by_side(xbow):
    table = recordings(6)
    alone = [bag(table, size=3, encode=encode) for encode in ("count", "vlad")]
    counts, vlad = (bags.model.streams[""] for bags in alone)
    Model({"": replace(counts, encodings=counts.encodings + vlad.encodings)}).save("both")
    both = bag(table, codebook="both")
    assert_array_equal(both, np.hstack(alone))
    assert both.columns[2:4] == ["count/word 2", "vlad/word 0/residual of feature 0"]


def test_the_frames_of_a_picture_have_places_that_are_no_features(xbow):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(80, 120), dtype=np.uint8)).save("a.png")
    with working(1) as runner:
        corpus = find_inputs(BagOptions.of({"inputs": "a.png", "features": "daisy"}), runner).read()
        [block] = corpus.streams[""].blocks.map("", lambda block: block)
    xs, ys = (np.unique(values) for values in block.places.T)
    assert len(xs) * len(ys) == len(block)
    assert len(xs) > len(ys)
    assert 0 < block.places.min() < block.places.max() < 1


@pytest.mark.parametrize(
    "options",
    [
        "-t 2 0.5 -size 5 -idf -standardizeOutput",
        "-t 2 0.5 -auto -size 2 -pyramid 2",
        "-t 2 0.5 -size 3 -a 2 -encode vlad -normalizeOutput -oi units.km",
        "-size 3 -encode moments -balance",
    ],
)
def test_bags_in_small_pieces_that_are_never_held_are_the_same(xbow, monkeypatch, options):
    line = f"-i {shlex.quote(str(ROOT / 'examples' / 'timed.csv'))} {options} -o -"
    expected = np.loadtxt(xbow(line).out.splitlines(), delimiter=";")
    for limit in ("xbow.model.HELD_BYTES", "xbow.encoding.batches.BATCH_BYTES", "xbow.encoding.pooling.PIECE_BYTES"):
        monkeypatch.setattr(limit, 100)
    monkeypatch.delattr("xbow.model._all_bags")
    np.testing.assert_allclose(np.loadtxt(xbow(line).out.splitlines(), delimiter=";"), expected, atol=1e-4)
