"""Many files, blocks, sweeps and clusters all give what one plain run gives."""

import os
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from xbow.encoding import pooling
from xbow.engine import thread_runner
from xbow.engine.dask_runner import local_cluster
from xbow.io.readers.delimited import Delimited

RECIPES = [
    "-size 8 -a 3 -standardizeInput -log -idf -numTrain 200",
    "-size 6 -c kmeans++ -t 1 0.3 -e 3 0.5 -normalizeInput -bigram 9 -writeTimeStamp",
    "-size 3 -c em-kmeans++ -encode fisher -attributes nt1122",
]


def results(xbow, line):
    xbow(f"{line} -writeName -o out.csv -oi indexes -B book")
    return [Path(name).read_text() for name in ("out.csv", "indexes", "book")]


@pytest.mark.parametrize("recipe", RECIPES)
def test_cuts_into_files_and_blocks_change_nothing(xbow, inputs, block_bytes, monkeypatch, recipe):
    recipe += " -name column1"  # shuffled names do not show that the files are parts of one table
    whole = results(xbow, f"-i timed_shuffled.csv {recipe} -threads 1")
    lines = Path("timed_shuffled.csv").read_text().splitlines()
    Path("parts/deep").mkdir(parents=True)
    for number, start in enumerate(range(0, len(lines), 37)):
        part = "\n".join(lines[start : start + 37])
        Path(f"parts/deep/{number:02}.csv").write_text(part.replace(";", ",") if number == 3 else part)
    Path("parts/notes.txt").write_text("not frames")
    Path("parts/.hidden.csv").write_text("not frames")
    assert results(xbow, f"-i parts {recipe}") == whole
    block_bytes(700)
    monkeypatch.setattr(thread_runner, "KEEP_BYTES", 2000)
    monkeypatch.setattr(pooling, "MERGE_BYTES", 300)
    assert results(xbow, f"-i timed_shuffled.csv {recipe} -threads 3") == whole


def test_learning_parses_once_even_when_it_spills(xbow, inputs, block_bytes, monkeypatch):
    block_bytes(3000)
    monkeypatch.setattr(thread_runner, "KEEP_BYTES", 0)
    parsed, parse = [], Delimited.parse
    monkeypatch.setattr(Delimited, "parse", lambda *arguments: parsed.append(block := parse(*arguments)) or block)
    xbow("-i crossmodal.arff -size 4 -standardizeInput -supervised -o out.csv")
    assert sum(len(rows.numbers) for rows in parsed) == 277


@pytest.mark.parametrize("options", ["-b book", "-size 50 -numTrain 500 -standardizeInput"])
def test_memory_does_not_follow_the_frames(xbow, block_bytes, monkeypatch, options):
    block_bytes(50_000)
    monkeypatch.setattr(thread_runner, "KEEP_BYTES", 100_000)
    monkeypatch.setattr(pooling, "MERGE_BYTES", 100_000)
    rows = np.random.default_rng(0).normal(size=(5000, 20)).round(2)
    text = "".join(f"n{n % 100};{';'.join(map(str, row))}\n" for n, row in enumerate(rows))
    Path("small.csv").write_text(text)
    Path("large.csv").write_text(text * 10)
    xbow("-i small.csv -size 50 -B book")
    peaks = []
    for name in ("small.csv", "large.csv"):
        tracemalloc.start()
        xbow(f"-i {name} {options} -threads 1 -o out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 0.2 * 9 * rows.size * 4


@pytest.mark.parametrize(("other", "words"), [("swapped.csv", ["'f2'", "'f1'"]), ("test.csv", ["7 columns"])])
def test_files_that_disagree_are_refused_by_name(xbow, inputs, other, words):
    xbow.refuses(f"-i part0.csv part1.csv {other} -size 2 -o out.csv", other, "part0.csv", *words)


def test_a_bad_cell_in_a_batch_of_small_files_names_its_own(xbow, inputs):
    xbow.refuses("-i part0.csv bad_nan.csv part1.csv -size 2 -o out.csv", "bad_nan.csv, line 117")


def test_files_are_compared_with_the_first_that_has_headings(xbow, inputs):
    Path("bare.csv").write_text(Path("part0.csv").read_text().partition("\n")[2])
    xbow.refuses("-i bare.csv part1.csv swapped.csv -attributes n1[6]c -size 2 -o out.csv", "swapped.csv")


def test_parquet_files_are_joined_and_compared(xbow, inputs):
    for name in ("part0", "part1", "part2", "swapped"):
        table = pl.read_csv(f"{name}.csv", separator=";")
        table.cast({"f1": pl.Float32} if name == "part1" else {}).write_parquet(f"{name}.parquet")
    assert xbow("-i 'part*.parquet' -size 4 -o -").out == xbow("-i llds_labels.csv -size 4 -o -").out
    xbow.refuses("-i part0.parquet swapped.parquet -size 4 -o out.csv", "swapped.parquet", "'f2'")
    table.clear().write_parquet("none.parquet")
    xbow.refuses("-i swapped.parquet none.parquet -size 4 -o out.csv", "none.parquet", "no rows")


def test_a_header_without_rows_is_no_frame(xbow):
    Path("1.csv").write_text("f1,f2\n1.5,2\n")
    Path("2.csv").write_text("f1,f2\n")
    xbow.refuses("-i 1.csv 2.csv -attributes 11 -missing zero -size 1 -o out.csv", "2.csv", "no rows")


def test_a_file_counts_once(xbow, inputs):
    xbow.refuses("-i 'part*.csv' part1.csv -size 2 -o out.csv", "part1.csv", "twice")


def test_stem_gives_each_input_what_a_run_of_its_own_would(xbow, inputs):
    Path("bags").mkdir()
    Path("twin.csv").write_text(Path("part0.csv").read_text())
    xbow("-i part0.csv twin.csv part1.csv -size 5 -B book -writeName -o bags/{stem}.arff")
    for stem in ("part0", "twin", "part1"):
        xbow(f"-i {stem}.csv -b book -writeName -o alone.arff")
        assert Path(f"bags/{stem}.arff").read_text() == Path("alone.arff").read_text()


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_broken_link_in_a_folder_is_not_passed_over(xbow):
    Path("in").mkdir()
    Path("in/a.csv").write_text("a;1\n")
    Path("in/b.csv").symlink_to("gone.csv")
    xbow.refuses("-i in -size 1 -o out.csv", "b.csv")


def test_arrays_are_bags_named_after_their_files(xbow):
    arrays = {"in/a/x": [[0, 1], [2, 3]], "in/b/x": [[2, 3]], "in/b/y": np.empty((0, 2)), "in/z": [[0.0, 1]]}
    for name, array in arrays.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        np.save(name, np.asfortranarray(array))
    expected = "'a/x';2.0\n'b/x';1.0\n'y';0.001\n'z';1.0\n"
    assert xbow("-i in -size 1 -writeName -o -").out == expected
    assert xbow("-i 'in/**/*.npy' -attributes r1 -size 1 -writeName -o -").out == expected
    xbow.refuses("-i in -t 1 1 -size 1 -o out.csv", "-frameStep")
    np.save("in/z", [[0, 1], [np.nan, 1]])
    xbow.refuses("-i in -size 1 -o out.csv", "z.npy, row 2")


@pytest.mark.parametrize(
    ("train", "other", "options"),
    [
        ("llds.csv", "test.csv", "-attributes n1[3]2[3] -standardizeInput -log -idf -norm 1 -standardizeOutput"),
        ("crossmodal.arff", "again.arff", "-log -bigram 5 -supervised"),
        ("timed.csv", "01.csv", "-t 1 0.5 -c tree -branch 2 -gaussian 3 -writeTimeStamp"),
    ],
)
def test_sweep_equals_the_single_commands(xbow, inputs, train, other, options):
    Path("again.arff").write_text(Path("crossmodal.arff").read_text().replace("hated", "new"))
    xbow(f"sweep -i {train} -apply {other} -sizes 3,24 -assignments 1,2,20 {options} -writeName -o grid/deep")
    for size in (3, 24):
        for n in (1, 2, 20):
            folder, single = Path(f"grid/deep/size{size}_a{n}"), f"{options} -writeName -o -"
            learned = xbow(f"-i {train} -size {size} -a {n} -B book {single}").out
            assert (folder / "codebook").read_text() == Path("book").read_text()
            assert (folder / train).with_suffix(".csv").read_text() == learned
            assert (folder / other).with_suffix(".csv").read_text() == xbow(f"-i {other} -b book {single}").out


def test_a_failed_sweep_leaves_nothing(xbow, inputs):
    xbow.refuses("sweep -i llds.csv -apply test.csv -sizes 4,999 -o grid", "999 words")


def test_sweep_leaves_a_partition_that_the_labels_lack_unlabelled(xbow, inputs):
    assert "test.csv has no labels" in xbow("sweep -i llds.csv -apply test.csv -l labels.csv -sizes 1 -o grid").err
    assert Path("grid/size1_a1/llds.csv").read_text().startswith("30.0;sad\n")
    assert Path("grid/size1_a1/test.csv").read_text() == "20.0\n" * 4


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as running:
        yield running


@pytest.mark.parametrize(
    "line", [*(f"-i timed_shuffled.csv {recipe}" for recipe in RECIPES), "-i crossmodal.arff -size 6 -supervised -idf"]
)
def test_a_cluster_gives_the_result_of_one_machine(xbow, inputs, block_bytes, cluster, line):
    alone = results(xbow, line)
    block_bytes(4000)
    assert results(xbow, f"{line} -scheduler {cluster.scheduler_address}") == alone


def test_a_workers_error_arrives_as_ours(xbow, inputs, cluster):
    xbow.refuses(f"-i bad_nan.csv -size 2 -o out.csv -scheduler {cluster.scheduler_address}", "line 117")


def test_a_worker_killed_midway_changes_nothing(xbow, inputs, block_bytes, cluster, monkeypatch):
    from distributed import Client

    from xbow import model

    line = f"-i timed_shuffled.csv {RECIPES[0]}"
    alone, fit_numeric = results(xbow, line), model.fit_numeric
    block_bytes(1000)

    def kill_a_holder_first(*arguments):
        with Client(cluster, set_as_default=False) as client:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))
            assert len(holder[1]) > 1
            os.kill(client.run(os.getpid)[holder[0]], 9)
        return fit_numeric(*arguments)

    monkeypatch.setattr(model, "fit_numeric", kill_a_holder_first)
    assert results(xbow, f"{line} -scheduler {cluster.scheduler_address}") == alone


def test_scheduler_local_starts_its_own_cluster(xbow, inputs):
    line = "-i part0.csv part1.csv -size 4 -o -"
    assert xbow(f"{line} -scheduler local -threads 1").out == xbow(line).out
