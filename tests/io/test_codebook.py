import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from support import FIXTURES, INPUTS

from xbow import predict
from xbow.encoding.file import read_codebook, write_codebook

WORDS = "codebookNumeric\n2;2;1;0.0;0.0\n0;0\n1;1\n"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*.codebook")), ids=lambda path: path.stem)
def test_codebooks_of_released_versions_open_whole(xbow, path):
    """These files never change. A new format version adds its own."""
    xbow(["-i", str(FIXTURES / "frames.csv"), "-b", str(path), "-o", "out.csv"])
    assert_allclose(*(np.loadtxt(file, delimiter=";") for file in ("out.csv", path.with_suffix(".csv"))), atol=1e-5)
    write_codebook(again := io.BytesIO(), read_codebook(str(path)))
    assert again.getvalue() == path.read_bytes()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*.model")), ids=lambda path: path.stem)
def test_models_of_released_versions_open_whole(xbow, path):
    frames = FIXTURES / "frames.csv"
    found = predict(path, {"sound": frames, "words": frames})
    expected = pl.read_csv(path.with_suffix(".csv"), separator=";", schema=found.schema)
    assert_frame_equal(found, expected, abs_tol=1e-5)
    write_codebook(again := io.BytesIO(), read_codebook(str(path)))
    assert again.getvalue() == path.read_bytes()


@pytest.mark.parametrize("name", ["weighted", "runs", "encodings"])
def test_a_codebook_cut_at_any_line_is_refused(xbow, name):
    lines = (FIXTURES / f"v1-{name}.codebook").read_text().splitlines(keepends=True)
    for n_lines in range(len(lines)):
        Path("book").write_text("".join(lines[:n_lines]))
        xbow.refuses(["-i", str(FIXTURES / "frames.csv"), "-b", "book", "-o", "out.csv"], "book, line")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (WORDS.replace("1;1\n", "1;NaN\n"), ["line 4", "column 2", "NaN"]),
        (WORDS.replace("0;0\n", "0\n"), ["line 3", "expected 2 numbers"]),
        (WORDS + "2;2\n", ["line 5"]),
        ("idf\n1;2;3\n" + WORDS, ["idf has 3 entries for 2"]),
        ("xbow;version;99\n" + WORDS, ["version 99", "upgrade"]),
    ],
)
def test_damage_is_named(xbow, content, words):
    Path("in.csv").write_text("a;0;0\n")
    Path("book").write_text(content)
    xbow.refuses("-i in.csv -b book -o out.csv", *words)


SECTIONS = st.sampled_from(["log", "\nlog\n", "codebookNumeric", "xbow;end", "idf", '";', "\u2028log", "é"])


@given(st.lists(SECTIONS, min_size=2, max_size=2, unique=True), SECTIONS)
def test_no_name_or_term_poses_as_a_section(xbow, headings, text):
    table = pl.DataFrame({"name": ["a", "b"], headings[0]: [1.0, 2], headings[1]: [3.0, 4], "text": [text, "x"]})
    table.write_parquet("in.parquet")
    learned = xbow("-i in.parquet -size 2 -stopChar '' -B book -o -").out
    assert xbow("-i in.parquet -b book -o -").out == learned
    [pipeline] = read_codebook("book")[0].values()
    assert not pipeline.options()["log"]
    assert list(pipeline.intake.layout.headings[1:3]) == headings


def test_scaling_and_energy_follow_the_features(xbow, inputs):
    learned = xbow("-i llds_labels.csv -attributes n112122c -e 3 0 -standardizeInput -size 4 -B book -o -").out
    table = pl.read_csv("llds_labels.csv", separator=";")
    table.select(pl.lit(7).alias("extra"), *reversed(table.columns)).write_csv("moved.csv")
    assert xbow("-i moved.csv -b book -o -").out == learned


def test_a_test_set_may_lack_the_label_column(xbow):
    Path("train.csv").write_text("a;0.0;1;2\nb;0.1;5;3\n")
    Path("test.csv").write_text("c;0.0;5\n")
    xbow("-i train.csv -attributes nt1c -size 2 -c kmeans -B book")
    assert sorted(xbow("-i test.csv -b book -o -").out.strip().split(";")) == ["0.0", "1.0"]


def test_headings_overrule_a_stored_layout_of_the_same_width(xbow, inputs):
    Path("bare.csv").write_text(Path("llds_labels.csv").read_text().partition("\n")[2])
    learned = xbow("-i bare.csv -attributes n1[6]c -size 4 -normalizeInput -B book -o -").out
    assert xbow("-i form-label-first.csv -b book -o -").out == learned


def test_names_are_matched_in_any_case(xbow, inputs):
    learned = xbow("-i llds_labels.csv -size 4 -B book -o -").out
    Path("loud.csv").write_text(Path("swapped.csv").read_text().replace("f", "F"))
    assert xbow("-i loud.csv -b book -o -").out == learned


def test_other_feature_names_are_refused_unless_the_user_says_so(xbow, inputs):
    xbow("-i llds_labels.csv -size 4 -B book")
    xbow.refuses("-i form-comments.arff -b book -o out.csv", "'band 1'", "-attributes n1[6]c")
    assert (
        xbow("-i form-comments.arff -attributes n1[6]c -b book -o -").out == xbow("-i llds_labels.csv -b book -o -").out
    )
    Path("shifted.csv").write_text(Path("llds_labels.csv").read_text().replace("f1;f2", "f2;new"))
    xbow.refuses("-i shifted.csv -b book -o out.csv", "'f2'", "'f1'")


@pytest.mark.parametrize(
    ("scaling", "row", "attributes"),
    [
        ("standardizeInput\n0;0;10;20;0\n0;0;2;2;0\n", "a;12;22", "n11"),
        ("standardizeInput\n0;0;20\n1;1;2\n", "a;1;22", "n11"),  # by position: the first feature was always zero
        ("normalizeInput\nInfinity;10;20\n1;2;2\n", "12;a;x;22", "1nr1"),
    ],
)
def test_openxbows_scaling_rows_are_matched_to_the_features(xbow, scaling, row, attributes):
    Path("in.csv").write_text(row)
    Path("book").write_text(scaling + WORDS.replace("0.0;0.0", "0.0;0.1"))
    assert xbow(f"-i in.csv -attributes {attributes} -b book -o -").out == "0.0;1.0\n"


def test_openxbows_scaling_is_refused_where_it_is_ambiguous_or_doubled(xbow):
    Path("in.csv").write_text("a;1;2\n")
    Path("book").write_text("standardizeInput\n0;5;5;5\n1;2;2;2\n" + WORDS)
    xbow.refuses("-i in.csv -b book -o out.csv", "scales 3 of 4")
    Path("book").write_text("standardizeInput\n0;5;5\n1;2;2\n" + WORDS * 2)
    xbow.refuses("-i in.csv -attributesAlt nmm_[1+2][1+2] -b book -o out.csv", "twice")


def test_several_parts_without_attributes_suggest_them(xbow, inputs):
    xbow.refuses("-i test.csv -b two.codebook -o out.csv", "-attributes n1[3]2[3]")


def test_only_options_that_disagree_are_warned_of(xbow, inputs):
    line = "-i test.csv -b plain.codebook -o out.csv -standardizeInput -log -c kmeans -seed 4"
    assert "warning" not in xbow(f"{line} -size 96 -a 3").err
    warnings = [text for text in xbow(f"{line} -size 96 -a 2 -normalizeOutput").err.splitlines() if "warning" in text]
    assert [text.split()[3] for text in warnings] == ["-a:", "-normalizeOutput:"]


def test_norm_0_turns_the_stored_norm_off(xbow, inputs):
    plain = xbow("-i llds.csv -size 4 -o -").out
    xbow("-i llds.csv -size 4 -norm 2 -B book")
    assert xbow("-i llds.csv -b book -norm 0 -o -").out == plain


def test_openxbows_dictionary_opens_in_its_encoding(xbow):
    Path("in.csv").write_text("a;e\u0301te\u0301\n", "utf-8")
    Path("book").write_bytes("codebookText\r\n\r\n1\r\n0\r\n2\r\n\r\nÉTÉ\r\n".encode("cp1252"))
    xbow.refuses("-i in.csv -b book -o out.csv", "line 7", "-codebookEncoding")
    assert xbow("-i in.csv -b book -codebookEncoding cp1252 -o -").out == "0.0;1.0\n"


def test_a_codebook_learned_with_time_stamps_as_text_is_read_that_way(xbow):
    source = (INPUTS / "timed-opensmile-python.csv").as_posix()
    learned = xbow(f"-i {source} -attributes n001[4] -size 3 -B own -o -").out
    Path("book").write_text("".join(line for line in Path("own").read_text().splitlines(True) if "xbow;" not in line))
    assert xbow(f"-i {source} -b book -o -").out == learned
