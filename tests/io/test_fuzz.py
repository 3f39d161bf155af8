"""Any input to one of our parsers ends in a result or in our own error. `--hypothesis-profile=fuzz` runs longer."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, INPUTS

PIECES = [
    *(b"", b"\n", b"\r", b";", b",", b"\t", b" ", b"'", b'"', b"\\", b"%", b"{", b"}", b"[", b"=", b"\0", b"\xff"),
    *(b"0", b"1", b"-1", b".5", b"99999999999999999999", b"1e38", b"1e-44", b"nan", b"Infinity", b"?", b"\xef\xbb\xbf"),
    *(b"name", b"label", b"time", b"text", b"log", b"idf", b"xbow;", b"codebookText", b"@data", b"sep="),
]


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        stop = start + draw(st.sampled_from([0, 0, 1, 2, 5, 30, len(content)]))
        content = content[:start] + draw(st.sampled_from(PIECES)) + content[stop:]
    return content


def survives(xbow, line):
    result = xbow.run(line)
    assert result.err.count("xbow: error:") == (result.code != 0)
    if not result.code:
        assert not {"NaN", "inf", "-inf"} & set(result.out.replace("\n", ";").split(";"))


def check_some_pass(xbow, line, path, content):
    """A parser that refused everything would survive too. So the whole file must pass, also with an empty last line."""
    for whole in (content, content + b"\n"):
        Path(path).write_bytes(whole)
        assert xbow(line).out


def fuzz(xbow, line, path, content):
    check_some_pass(xbow, line, path, content)

    @given(damaged(content))
    def run(damage):
        Path(path).write_bytes(damage)
        survives(xbow, line)

    run()


def head(name, n_lines):
    return b"".join((INPUTS / name).read_bytes().splitlines(keepends=True)[:n_lines])


@given(st.sampled_from(["-attributes", "-attributesAlt"]), st.text("ntcr01m9[]_+-6 x", min_size=1, max_size=14))
def test_attribute_strings(xbow, option, value):
    survives(xbow, ["-i", str(INPUTS / "test.csv"), option, value, "-size", "2", "-o", "-"])


@pytest.mark.parametrize(
    ("name", "n_lines", "options"),
    [
        ("llds_labels.csv", 4, ""),
        ("timed-opensmile-python.csv", 3, "-t 1 0.5"),
        ("form-decimal-comma.csv", 3, "-missing drop -standardizeInput"),
        ("two_sentences.csv", 2, "-nGram 2"),
        ("crossmodal.arff", 16, "-missing zero"),
        ("form-sparse.arff", 14, ""),
    ],
)
def test_tables(xbow, name, n_lines, options):
    fuzz(xbow, f"-i {name} -size 1 {options} -o - -B book", name, head(name, n_lines))


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5), max_size=4), st.sampled_from(["", "-t 1 1"]))
def test_tables_of_odd_cells(xbow, rows, options):
    Path("in.csv").write_bytes(b"\n".join(b";".join(row) for row in rows))
    survives(xbow, f"-i in.csv -size 1 {options} -o -")
    survives(xbow, f"-i {INPUTS.as_posix()}/timed.csv -l in.csv -size 1 {options} -o -")


@pytest.mark.parametrize(
    ("name", "foreign"),
    [("encodings", False), ("runs", False), ("runs", True), ("weighted", False), ("weighted", True)],
)
def test_codebooks(xbow, name, foreign):
    lines = (FIXTURES / f"v1-{name}.codebook").read_bytes().splitlines(True)
    [attributes] = [line.decode().strip().split(";")[1:] for line in lines if line.startswith(b"xbow;attributes")]
    content = b"".join(line for line in lines if not (foreign and line.startswith(b"xbow;")))
    reading = [f"-{attributes[0]}", attributes[1]] if foreign else []
    fuzz(xbow, ["-i", str(FIXTURES / "frames.csv"), *reading, "-b", "book", "-o", "-"], "book", content)


def test_a_model_with_streams(xbow):
    frames = str(FIXTURES / "frames.csv")
    line = ["predict", "-b", "book", "-o", "-", "-stream", "sound", "-i", frames, "-stream", "words", "-i", frames]
    fuzz(xbow, line, "book", (FIXTURES / "v2-streams.model").read_bytes())


def test_props(xbow):
    content = b"# options\nsize = 2\nt = 1 0.5\nlog = true\nc: kmeans\nstopChar = '.'\ne = 3 0\n"
    fuzz(xbow, ["-i", str(INPUTS / "timed.csv"), "-props", "in.properties", "-o", "-"], "in.properties", content)


def test_liblinear_models(xbow):
    content = b"solver_type L2R_LR\nnr_class 2\nlabel 1 -1\nnr_feature 2\nbias 1\nw\n0.5 \n-1 \n2 \n"
    fuzz(
        xbow,
        ["-i", str(INPUTS / "test.csv"), "-size", "2", "-svmModel", "in.model", "-oJson", "-"],
        "in.model",
        content,
    )
