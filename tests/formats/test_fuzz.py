"""Any input to one of our parsers ends in a result or in our own error. `--hypothesis-profile=fuzz` runs longer."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import INPUTS, ROOT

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
@given(data=st.data())
def test_tables(xbow, name, n_lines, options, data):
    Path(name).write_bytes(data.draw(damaged(head(name, n_lines))))
    survives(xbow, f"-i {name} -size 1 {options} -o - -B book")


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5), max_size=4), st.sampled_from(["", "-t 1 1"]))
def test_tables_of_odd_cells(xbow, rows, options):
    Path("in.csv").write_bytes(b"\n".join(b";".join(row) for row in rows))
    survives(xbow, f"-i in.csv -size 1 {options} -o -")
    survives(xbow, f"-i {INPUTS.as_posix()}/timed.csv -l in.csv -size 1 {options} -o -")


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "fixtures").glob("*.codebook")), ids=lambda path: path.stem)
@given(data=st.data(), foreign=st.booleans())
def test_codebooks(xbow, path, data, foreign):
    lines = [line for line in path.read_bytes().splitlines(True) if not (foreign and line.startswith(b"xbow;"))]
    Path("book").write_bytes(data.draw(damaged(b"".join(lines))))
    survives(xbow, ["-i", str(path.with_name("frames.csv")), "-b", "book", "-o", "-"])


@given(damaged(b"# options\nsize = 2\nt = 1 0.5\nlog = true\nc: kmeans\nstopChar = '.'\ne = 3 0\n"))
def test_props(xbow, content):
    Path("in.properties").write_bytes(content)
    survives(xbow, ["-i", str(INPUTS / "timed.csv"), "-props", "in.properties", "-o", "-"])


@given(damaged(b"solver_type L2R_LR\nnr_class 2\nlabel 1 -1\nnr_feature 2\nbias 1\nw\n0.5 \n-1 \n2 \n"))
def test_liblinear_models(xbow, content):
    Path("in.model").write_bytes(content)
    survives(xbow, ["-i", str(INPUTS / "test.csv"), "-size", "2", "-svmModel", "in.model", "-oJson", "-"])
