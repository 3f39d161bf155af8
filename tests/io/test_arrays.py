"""Arrays as frames, words made elsewhere, and units."""

import gzip
import pickle
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans

from xbow import BagOfWords
from xbow.engine import thread_runner
from xbow.io.readers import arrays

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


@pytest.mark.parametrize("options", ["-missing drop", "-missing zero", "-missing zero -ignore column3 -e 4 0"])
def test_arrays_with_gaps_are_not_copied_either(xbow, block_bytes, monkeypatch, options):
    frames = np.vstack(ARRAYS)
    frames[::7, 1] = np.inf
    np.save("gaps.npy", frames)
    line = f"-i gaps.npy -size 4 {options} -o -"
    expected = xbow(line).out
    block_bytes(100)
    monkeypatch.setattr(thread_runner, "REREAD_AFTER", -1)
    n_reread, reread = [], arrays._reread
    monkeypatch.setattr(arrays, "_reread", lambda *arguments: n_reread.append(1) or reread(*arguments))
    assert xbow(line).out == expected
    assert len(n_reread) >= len(frames) * 12 // 100


def test_a_shard_is_known_by_its_content_and_its_lengths(xbow):
    Path("shard1.feats").write_bytes(Path("shard1.npy").read_bytes())
    assert xbow("-i shard1.feats -b centres.npy -o -").out == xbow("-i shard1.npy -b centres.npy -o -").out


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


def test_column1_is_an_arrays_first_column(xbow):
    np.save("three.npy", [[0, 10, 100], [1, 20, 200], [2, 30, 300]])
    first_words = {"-use column1,column3": [0, 100], "-use '*'": [0, 10, 100], "-ignore column1": [10, 100]}
    for options, expected in first_words.items():
        xbow(f"-i three.npy {options} -size 3 -B book")
        assert min(BagOfWords.load("book").words_[0].tolist()) == expected
    assert len(xbow("-i three.npy -time column1 -t 1 1 -size 2 -o -").out.splitlines()) == 3
    xbow.refuses("-i three.npy -attributes '1[4]' -size 2 -o -", "the names of the bags", "n1[3]")
    np.save("bad.npy", [[1, 2, np.nan]])
    xbow.refuses("-i bad.npy -size 1 -o -", "row 1, column 3", "-ignore column3")


@pytest.mark.parametrize("options", [{"use": "*"}, {"ignore": "name"}, {"attributes": "r1[3]"}])
@pytest.mark.parametrize("kind", ["arrays", "tables", "named tables"])
def test_no_option_merges_a_list_or_makes_its_places_a_feature(options, kind):
    items = [array for array in ARRAYS if len(array) > 1]
    expected = BagOfWords(size=4).fit_transform(items)
    if kind != "arrays":
        items = [pl.DataFrame(array) for array in items]
    if kind == "named tables":
        items = [table.select(pl.lit("x").alias("name"), pl.all()) for table in items]
    assert BagOfWords(size=4, **options).fit_transform(items).tolist() == expected.tolist()


def test_a_set_of_shards_is_whole_or_says_so(xbow):
    Path("feats").mkdir()
    for rank in range(3):
        np.save(f"feats/train_{rank}_3.npy", ARRAYS[0])
        Path(f"feats/train_{rank}_3.len").write_text("10\n20\n")
    expected = xbow("-i feats -b centres.npy -o -")
    assert len(expected.out.splitlines()) == 6 and "passing over" not in expected.err
    assert xbow("-i 'feats/*' -b centres.npy -o -").out == expected.out
    assert "only 2 of the 3 shards" in xbow("-i 'feats/train_[02]_3.npy' -b centres.npy -o -").err
    assert "only 1 of the 3 shards" in xbow("-i feats/train_0_3.npy -b centres.npy -o -").err
    assert "only 1 of the 3 shards" in xbow("-i feats/train_0_3.npy batch0.npy -b centres.npy -o -").err
    Path("feats/train_1_3.len").unlink()
    for given in ("feats", "feats/train_1_3.npy", "feats/train_1_3.npy batch0.npy"):
        xbow.refuses(f"-i {given} -b centres.npy -o -", "train_1_3.npy has no .len file")
    Path("feats/train_1_3.len.gz").write_bytes(gzip.compress(b"10\n20\n"))
    assert xbow("-i feats -b centres.npy -o -").out == expected.out


def test_shards_without_any_lengths_are_told_from_numbered_recordings(xbow):
    for name in ("train_0_2", "train_1_2", "take_1_2", "take_2_1"):
        np.save(name, ARRAYS[0])
    assert "has no .len file" in xbow("-i 'train_*' -b centres.npy -o -").err
    assert "warning" not in xbow("-i 'take_*' -b centres.npy -o -").err


@pytest.mark.parametrize("options", ["-b centres.npy", "-size 2 -attributes 1[3]"])
@pytest.mark.parametrize("file", ["batch0.npy", "all.npz", "frames.parquet", "packed.npy.gz"])
def test_binary_frames_come_through_a_pipe(xbow, file, options):
    pl.DataFrame(ARRAYS[0]).write_parquet("frames.parquet")
    Path("packed.npy.gz").write_bytes(gzip.compress(Path("batch0.npy").read_bytes()))
    line = [sys.executable, "-m", "xbow", "-i", "-", *options.split(), "-o", "-"]
    done = subprocess.run(line, input=Path(file).read_bytes(), capture_output=True)
    assert done.stdout.decode() == xbow(f"-i {file} {options} -o -").out, done.stderr


def test_no_frames_are_lost_behind_the_first_array_and_no_name_lies(xbow):
    with open("two.npy", "wb") as file:
        np.save(file, ARRAYS[0])
        np.save(file, ARRAYS[3])
    xbow.refuses("-i two.npy -size 2 -o -", "several arrays")
    xbow.refuses("-i all.npz -b centres.npy -oi units.km.gz", "does not compress")
    learned = xbow("-i all.npz -size 2 -B book.npy -o -").out
    assert xbow("-i all.npz -b book.npy -o -").out == learned


def test_centres_give_the_vlad_of_the_codebook_that_they_are_from(xbow):
    learned = xbow("-i all.npz -size 3 -encode vlad -B book -o -").out
    np.save("words.npy", BagOfWords.load("book").words_[0])
    assert xbow("-i all.npz -b words.npy -encode vlad -o -").out == learned
    xbow.refuses("-i all.npz -b words.npy -encode fisher -o -", "no mixture")


def test_a_joined_or_padded_dictionary_is_refused(xbow):
    Path("texts.csv").write_text("text\ngood day\nbad day\n")
    xbow("-i texts.csv -B book")
    whole = Path("book").read_text()
    Path("twice").write_text(whole + whole)
    xbow.refuses("-i texts.csv -b twice -o -", "nothing after xbow;end")
    Path("padded").write_text(whole.replace("\n", " \n"))
    xbow.refuses("-i texts.csv -b padded -o -", "end with spaces")


@pytest.mark.parametrize("name", ["column1", "{stem}", "{stem},column1", "{row}"])
def test_a_codebook_from_a_table_gives_a_bag_for_each_array_however_that_was_named(xbow, name):
    items = [array for array in ARRAYS if len(array) > 1]
    rows = (f"{bag};{';'.join(map(str, frame))}\n" for bag, array in enumerate(items, 1) for frame in array)
    Path("table.csv").write_text("".join(rows))
    xbow(f"-i table.csv -name '{name}' -use column2,column3,column4 -size 4 -B book")
    encoder = BagOfWords.load("book")
    np.save("words.npy", encoder.words_[0])
    expected = BagOfWords.load("words.npy").transform(items).tolist()
    assert len(expected) == len(items)
    assert encoder.transform(items).tolist() == expected
    assert encoder.transform([pl.DataFrame(array) for array in items]).tolist() == expected
    if "column1" in name:
        np.savez("items.npz", *items)
        assert encoder.transform("items.npz").tolist() == expected


def test_a_column_that_named_the_training_arrays_names_the_next(xbow):
    np.save("ids.npy", np.column_stack([np.arange(30) // 10, ARRAYS[0]]))
    learned = xbow("-i ids.npy -name column1 -size 4 -B book -o -").out
    assert len(learned.splitlines()) == 3
    assert xbow("-i ids.npy -b book -o -").out == learned
