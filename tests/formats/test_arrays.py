"""Arrays as frames, words made elsewhere, and units."""

import pickle
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans

from xbow import BagOfWords
from xbow.engine import thread_runner
from xbow.formats.readers import arrays

RNG = np.random.default_rng(0)
ARRAYS = [RNG.normal(size=(n, 3)).cumsum(axis=0).astype(np.float32) for n in (30, 0, 1, 45, 12)]
MODEL = KMeans(4, random_state=0).fit(np.vstack(ARRAYS))
UNITS = [MODEL.predict(array).tolist() if len(array) else [] for array in ARRAYS]


@pytest.fixture(autouse=True)
def files(xbow):
    np.save("centres.npy", MODEL.cluster_centers_)
    np.savez("all.npz", **{f"u{n}": array for n, array in enumerate(ARRAYS)})
    for shard, part in enumerate((ARRAYS[:2], ARRAYS[2:])):
        np.save(f"shard{shard}.npy", np.vstack(part))
        Path(f"shard{shard}.len").write_text("".join(f"{len(array)}\n" for array in part))
    for n, array in enumerate(ARRAYS):
        np.save(f"batch{n}.npy", array[None])


@pytest.mark.parametrize("size", [100, 1 << 20])
@pytest.mark.parametrize("given", ["all.npz", "'shard?.npy'", "'batch?.npy'"])
@pytest.mark.parametrize("collapse", ["", "-collapse"])
def test_units_are_scikit_learns_predictions(xbow, block_bytes, given, size, collapse):
    block_bytes(size)
    expected = [[word for word, _ in groupby(words)] if collapse else words for words in UNITS]
    xbow(f"-i {given} -b centres.npy -oi units.km {collapse}")
    assert Path("units.km").read_text() == "".join(" ".join(map(str, words)) + "\n" for words in expected)
    xbow(f"-i {given} -b centres.npy -frameStep 0.02 -oi units.parquet {collapse}")
    table = pl.read_parquet("units.parquet")
    assert (table.columns, table["word"].to_list()) == (
        ["name", "time", "word"],
        [w for words in expected for w in words],
    )
    found = BagOfWords.load("centres.npy").transform_units(ARRAYS, collapse=bool(collapse))
    assert [words.tolist() for words in found] == expected


@pytest.mark.parametrize("options", ["", "-frameStep 0.5 -t 2 1", "-attributes nr1[2]", "-standardizeBy name"])
def test_arrays_are_read_again_and_never_copied(xbow, block_bytes, monkeypatch, options):
    line = f"-i 'shard?.npy' -size 4 -c kmeans++ {options} -o -"
    expected = xbow(line).out
    block_bytes(100)
    monkeypatch.setattr(thread_runner, "REREAD_AFTER", -1)
    monkeypatch.delattr(thread_runner, "_Spill")
    n_reread, reread = [], arrays._reread
    monkeypatch.setattr(arrays, "_reread", lambda *arguments: n_reread.append(1) or reread(*arguments))
    assert xbow(line).out == expected
    assert n_reread


@pytest.mark.parametrize("missing", ["drop", "zero"])
def test_mended_arrays_are_not_read_again_as_they_were(xbow, block_bytes, monkeypatch, missing):
    frames = np.vstack(ARRAYS)
    frames[::7, 1] = np.nan
    np.save("gaps.npy", frames)
    line = f"-i gaps.npy -size 4 -missing {missing} -o -"
    expected = xbow(line).out
    block_bytes(100)
    monkeypatch.setattr(thread_runner, "KEEP_BYTES", 0)
    assert xbow(line).out == expected


def test_faults_are_named(xbow):
    Path("km.bin").write_bytes(pickle.dumps(MODEL))
    xbow.refuses("-i all.npz -b km.bin -oi units.km", "pickle", "cluster_centers_")
    np.save("objects.npy", np.array([[MODEL]], object))
    xbow.refuses("-i all.npz -b objects.npy -oi units.km", "objects.npy", "expected numbers")
    Path("shard0.len").write_text("29\n")
    xbow.refuses("-i shard0.npy -b centres.npy -oi units.km", "shard0.len", "add up to 29")
    Path("mixed.csv").write_text("a;1;2;3\nb;3;1;2\na;2;3;1\n")
    xbow.refuses("-i mixed.csv -b centres.npy -oi units.km", "'a' do not follow each other")


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [
        ("a.h5", b"\x89HDF\r\n\x1a\n", "h5py"),
        ("a.htk", b"\x00\x00\x00\x10\x00\x01\x86\xa0\x00\x9c\x00\x06", "HTK"),
        ("a.ark", b"utt1 \x00BFM ", "Kaldi"),
        ("a.pt", b"PK\x03\x04" + bytes(26) + b"a/data.pkl", "torch"),
        ("a.wav", b"RIFF\x24\x00\x00\x00WAVEfmt ", "-features compare"),
    ],
)
def test_a_binary_format_is_named_with_the_way_in(xbow, name, start, words):
    Path(name).write_bytes(start + bytes(200))
    assert "encoding" not in xbow.refuses(f"-i {name} -o out.csv", name, words).err


def test_shards_are_read_in_the_order_of_their_ranks(xbow):
    np.save("centres.npy", np.arange(12.0)[:, None])
    for rank in range(12):
        np.save(f"train_{rank}_12.npy", np.full((2, 1), float(rank)))
        Path(f"train_{rank}_12.len").write_text("2\n")
    assert xbow("-i train_*.npy -b centres.npy -oi units.km -log -o -").out.startswith("0.477")
    assert Path("units.km").read_text().splitlines() == [f"{rank} {rank}" for rank in range(12)]
