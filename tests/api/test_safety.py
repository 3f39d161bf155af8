"""Nothing is lost, and what is past a limit is refused at once."""

import errno
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import snapshot

from xbow import XbowError, bag

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
LINE = "-i llds.csv -size 8 -o a.csv,b.arff -oi c.txt -B book"


@pytest.mark.parametrize("append", ["", "-append -b book -B again"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), MemoryError(), OSError(errno.ENOSPC, "No space left")])
def test_a_failure_at_the_last_file_leaves_all_as_it_was(xbow, inputs, monkeypatch, failure, append):
    xbow(LINE)

    def fail(file, model):
        file.write(b"half")
        raise failure

    monkeypatch.setattr("xbow.model.write_codebook", fail)
    xbow.refuses(f"{LINE} -seed 1 {append}")


@posix
@pytest.mark.parametrize(("more", "name"), [("-append -b book -B again", "b.arff"), ("-o a.parquet", "a.parquet")])
def test_a_full_disk_is_named_and_leaves_all_as_it_was(xbow, inputs, more, name):
    xbow(LINE)
    before = snapshot()
    script = "import resource as r, xbow.cli as c; r.setrlimit(r.RLIMIT_FSIZE, (600, 600)); c.start()"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, *f"{LINE} {more}".split()], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.search(f"error: {name}: .*File too large", done.stderr)
    assert snapshot() == before


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_run_that_is_stopped_while_writing_changes_no_output(xbow, inputs, name):
    xbow(LINE)
    before = snapshot()
    script = (
        "import os, time, xbow.cli as c, xbow.model as j;"
        f"j.write_codebook = lambda *_: (os.kill(os.getpid(), {getattr(signal, name).value}), time.sleep(9)); c.start()"
    )
    assert subprocess.run([sys.executable, "-c", script, *LINE.split(), "-seed", "1"], capture_output=True).returncode
    assert {path: data for path, data in snapshot().items() if name == "SIGTERM" or path in before} == before


@posix
def test_writing_keeps_permissions_and_follows_links(xbow, inputs):
    Path("real.csv").write_text("old")
    Path("real.csv").chmod(0o640)
    Path("link.csv").symlink_to("real.csv")
    xbow("-i llds.csv -size 2 -o link.csv -B /dev/null")
    assert Path("link.csv").is_symlink()
    assert len(Path("real.csv").read_text().splitlines()) == 8
    assert Path("real.csv").stat().st_mode & 0o777 == 0o640
    assert Path("/dev/null").is_char_device()


@pytest.mark.parametrize(
    "options",
    ["-o a.csv,./a.csv", "-o a.csv -B a.csv", "-l labels.csv -o labels.csv", "-b two.codebook -B two.codebook"],
)
def test_a_path_serves_once(xbow, inputs, options):
    xbow.refuses(f"-i llds.csv -size 2 {options}", "also the")


def test_a_second_name_of_the_input_is_no_output(xbow, inputs):
    os.link("llds.csv", "other.csv")
    xbow.refuses("-i llds.csv -size 2 -o other.csv", "also the input llds.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-i llds.csv -attributes n1[999999999]", "1,000,000"),
        ("-i llds.csv -attributesAlt nm[999999]_[1-999999][1-999999]", "1,000,000"),
        ("-i wide.csv -c generic", "2^40"),
        ("-i llds.csv -b claims", "line 2"),
        ("-i llds.csv -size 999999999 -c pdf", "-size"),
        ("-i llds.csv -size 200 -a 200 -trigram 5", "8,000,000"),
        ("-i timed.csv -size 2 -t 1e9 0.01", "windows"),
        ("-i llds.csv -size 10001 -c agglomerative", "10001"),
        ("-i texts.csv -nGram 1000", "-nGram"),
    ],
)
def test_limits_are_refused_with_their_cause(xbow, inputs, line, cause):
    Path("wide.csv").write_text("a" + ";1.5" * 40)
    Path("claims").write_text("codebookNumeric\n1000000000;6;1;0.0;0.0\n")
    xbow.refuses(f"{line} -o out.csv", cause)


@posix
def test_bags_that_cannot_fit_on_the_disk_are_refused(xbow, inputs, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=10**9))
    xbow.refuses("-i timed.csv -c pdf -size 500000 -t 1 0.00001 -o out.csv", "500,000 columns", "GB")


@posix
def test_too_many_bags_of_a_large_codebook_are_refused_before_the_search(xbow, monkeypatch):
    monkeypatch.setattr("xbow.core.limits.memory_limit", lambda: 10**9)
    monkeypatch.delattr("xbow.model.Model.transform")
    np.save("words.npy", np.zeros((100_000, 1)))
    Path("in.csv").write_text("".join(f"n{n};{n * 3 % 7}.5\n" for n in range(5000)))
    for words in ({"codebook": "words.npy"}, {"size": 100_000}):
        with pytest.raises(XbowError, match=r"5,000 bags of 100,000 columns.*may use 1\.0 GB"):
            bag("in.csv", **words)


def test_a_long_name_or_cell_is_refused_with_its_limit(xbow):
    Path("in.csv").write_text("x" * 2000 + ";1.5\n")
    xbow.refuses("-i in.csv -size 1 -o out.npz", "limit", "1,000")
    Path("in.csv").write_text('name;text\na;"' + "a line\n" * 1_400_000 + '"\nb;x\n')
    xbow.refuses("-i in.csv -o out.csv", "line 2", "8 MB")


def test_a_mounted_file_is_filled(xbow, inputs, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    Path("out.csv").touch()
    monkeypatch.setattr(os, "replace", busy)
    xbow("-i llds.csv -size 2 -o out.csv")
    assert Path("out.csv").read_text() == xbow("-i llds.csv -size 2 -o -").out
    assert not list(Path().glob(".xbow*"))


@posix
@pytest.mark.parametrize(
    ("rest", "code"),
    [("-i llds.csv -o out.csv <&- >&- 2>&-", 0), ("-i llds.csv -o - >&-", 1), ("-i - -o out.csv <&-", 1)],
)
def test_closed_standard_streams_give_no_traceback(xbow, inputs, rest, code):
    done = subprocess.run(f"'{sys.executable}' -m xbow -size 2 {rest}", shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("is closed"), Path("out.csv").exists()) == (code, code, not code)


def test_an_output_is_no_file_of_props(xbow, inputs):
    Path("recipe").write_text("size = 2\n")
    xbow.refuses("-i llds.csv -props recipe -B recipe", "-props")
