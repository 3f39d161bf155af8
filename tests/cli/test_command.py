import os
import subprocess
import sys
from pathlib import Path

import pytest

from xbow import __version__
from xbow.cli.commands import COMMANDS


@pytest.mark.parametrize("line", ["", "-h", "--help", "-i x -h"])
def test_help_is_grouped_by_topic(xbow, line):
    assert all(f"\n{topic}:\n" in xbow(line).out for topic in ("Files", "Input", "Words", "Bags", "Output", "Examples"))


@pytest.mark.parametrize("name", list(COMMANDS)[1:])
def test_each_subcommand_has_help_and_is_listed(xbow, name):
    assert f"Usage: xbow {name}" in xbow(f"{name} -h").out
    assert name in xbow("-h").out


def test_version(xbow):
    assert xbow("--version").out == f"xbow {__version__}\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-sizee 5", ["'-size'"]),
        ("--size=5", ["'-size'"]),
        ("-standardiseinput", ["'-standardizeInput'"]),
        ("-size", ["-size", "comes last"]),
        ("-size 8 16", ["'16'", "commas"]),
        ("-B a b", ["'b'", "quote"]),
        ("-size many", ["-size", "'many'"]),
        ("-size 8,0", ["-size", "from 1"]),
        ("-t 1", ["WIDTH HOP"]),
        ("-t 1 0", ["-t", "above 0"]),
        ("-e 1 0", ["-e", "numeric"]),
        ("-e 9 0", ["-e", "column 9"]),
        ("-gaussian nan", ["-gaussian"]),
        ("-norm 4", ["'l1', 'l2'"]),
        ("-l ''", ["-l"]),
        ("-csvSep .", ["-csvSep"]),
        ("-encoding klingon", ["klingon"]),
        ("-threads 0", ["-threads"]),
        ("-oJson a.json", ["-svmModel"]),
        ("-attributes n1[6", ["position 3"]),
    ],
)
def test_a_bad_option_is_named(xbow, inputs, options, words):
    xbow.refuses(f"-i llds.csv -o out.csv {options}", *words)


def test_a_run_ends_with_one_line_and_quiet_keeps_the_warnings(xbow, inputs):
    line = "-i llds.csv -l labels_some.csv -size 4 -o out.csv -B book"
    assert xbow(line).err.splitlines()[-1] == "xbow: 5 bags, 4 columns; wrote out.csv, book"
    assert xbow(f"{line} -quiet").err == "xbow: warning: leaving out 3 of 8 bags: the labels file does not list them\n"


def test_props_give_options_and_the_command_line_wins(xbow, inputs):
    content = "\ufeff# recipe\r\nsize = 9\r\nt = 1 0.5\r\nlog\r\nidf = false\r\nstandardizeInput: true\r\na = 2\r\n"
    Path("my.properties").write_bytes(content.encode())
    expected = xbow("-i timed.csv -size 4 -t 1 0.5 -log -normalizeInput -a 2 -o -").out
    assert xbow("-i timed.csv -size 4 -normalizeInput -props my.properties -o -").out == expected


def test_several_props_add_up(xbow, inputs):
    Path("recipe").write_text("size = 9\nlog = true\n")
    Path("mine").write_text("size = 2\n")
    assert xbow("-i llds.csv -props recipe -props mine -o -").out == xbow("-i llds.csv -size 2 -log -o -").out
    xbow("sweep -i llds.csv -props recipe -sizes 2 -o grid")
    assert Path("grid/size2_a1/llds.csv").read_text() == xbow("-i llds.csv -size 2 -log -o -").out


@pytest.mark.parametrize("line", ["sise = 4", "size = four", "log = maybe", "t = 1", "= 3", "props = other"])
def test_a_bad_line_of_props_is_named(xbow, inputs, line):
    Path("my.properties").write_text(f"# recipe\n\n{line}\n")
    xbow.refuses("-i llds.csv -props my.properties -o out.csv", "my.properties, line 3")


def test_the_main_job_pipes_and_imports_nothing_heavy(xbow, inputs):
    line = [sys.executable, "-X", "importtime", "-m", "xbow", "-i", "-", "-size", "8", "-o", "-"]
    done = subprocess.run(line, input=Path("llds.csv").read_bytes(), capture_output=True, check=True)
    assert done.stdout.decode() == xbow("-i llds.csv -size 8 -o -").out
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.decode().splitlines()}
    assert "polars" in imported
    assert not imported & {"sklearn", "scipy", "tqdm", "pandas", "distributed", "matplotlib", "gensim"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_only(xbow, inputs):
    script = "import xbow.cli as c, xbow.cli.console; c.console.DELAY = 0; c.start()"
    line = [sys.executable, "-c", script, "-i", "llds.csv", "-size", "8", "-c", "kmeans", "-o", "out.csv"]
    assert b"k-means" not in subprocess.run(line, capture_output=True, check=True).stderr
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(line, stderr=terminal, check=True)
    assert b"k-means" in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
