"""Files as users have them give the clean file's bags, or an error that names the place."""

import csv
import gzip
import io
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xbow.io.dialect import Irregular
from xbow.io.readers.delimited import Delimited

NAMES = [("é 1", "up"), ("007", "2")]
ROWS = [[name, f"{n * 5 % 12}.5", f"-{n * n % 7}.25", label] for n in range(12) for name, label in NAMES]
CLEAN = "name;f1;f2;label\n" + "".join(";".join(row) + "\n" for row in ROWS)
ARFF_HEAD = (
    "@relation r\n@attribute name string\n@attribute f1 real\n@attribute f2 real\n@attribute class {up,2}\n@data\n"
)
ARFF = ARFF_HEAD + "".join("'{}',{},{},{}\n".format(*row) for row in ROWS)


def bags(xbow, name, content, options="-size 3"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    xbow(f"-i {name} -o out.csv -writeName {options}")
    return Path("out.csv").read_text(encoding="utf-8")


def table():
    return pd.read_csv(io.StringIO(CLEAN), sep=";", dtype={"name": str, "label": str})


FORMS = {
    "old Mac line ends": ("in.csv", CLEAN.replace("\n", "\r")),
    "decomposed accents": ("in.csv", unicodedata.normalize("NFD", CLEAN)),
    "padding on both sides": ("in.csv", CLEAN.replace(";", " ; ")),
    "tab after commas": ("in.csv", CLEAN.replace(";", ",\t")),
    "title padded by a spreadsheet": ("in.csv", "Take 3;;;\n;;;\n" + CLEAN),
    "comment with commas": ("in.csv", "# made on Monday, by hand\n" + CLEAN.replace(";", ",")),
    "cat of files with marks": ("in.csv", "\ufeff" + CLEAN.replace("\né 1;6", "\n\ufeffname;f1;f2;label\né 1;6")),
    "some rows end in a separator": ("in.csv", CLEAN.replace("up\n", "up;\n")),
    "an empty margin": ("in.csv", "".join(f";{line}\n" for line in CLEAN.splitlines())),
    "quoted decimal commas": ("in.csv", table().astype(str).replace(r"\.", ",", regex=True).to_csv(index=False)),
    "European spreadsheet": ("in.csv", "\ufeff" + table().to_csv(sep=";", decimal=",", lineterminator="\r\n")),
    "pandas twice": ("in.csv", table().reset_index(names="Unnamed: 0").to_csv()),
    "pandas over openSMILE": ("in.csv", table().assign(name="'" + table()["name"] + "'").to_csv(quoting=csv.QUOTE_ALL)),
    "other headings in capitals": ("in.dat", CLEAN.replace("name;f1;f2;label", "FileName;a;b;CLASS")),
    "gzip of CRLF": ("in.CSV.GZ", gzip.compress(CLEAN.replace("\n", "\r\n").encode())),
    "ARFF": ("in.arff", ARFF),
    "ARFF in gzip": ("in.arff.gz", gzip.compress(ARFF.encode())),
    "ARFF with a mark and CRLF": ("in.arff", "\ufeff" + ARFF.replace("\n", "\r\n")),
    "ARFF with comments at line ends": ("in.arff", ARFF.replace("\n", " % it's, here\n")),
    "ARFF with a row commented out": ("in.arff", ARFF + "%'x',1,2,up\n"),
    "ARFF without a space before the set": ("in.arff", ARFF.replace("class {", "class{")),
    "ARFF with tabs": ("in.arff", ARFF_HEAD + ARFF.removeprefix(ARFF_HEAD).replace(",", "\t")),
    "ARFF with sparse rows": (
        "in.arff",
        ARFF_HEAD + "".join("{{0 '{}',1 {},2 {},3 {}}}\n".format(*row).replace(",3 up", "") for row in ROWS),
    ),
}


@pytest.mark.parametrize("size", [60, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_result(xbow, block_bytes, form, size):
    clean = bags(xbow, "clean.csv", CLEAN)
    block_bytes(size)
    assert bags(xbow, *FORMS[form]) == clean
    assert clean.startswith("'é 1';")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_never_guessed(xbow, encoding):
    clean = bags(xbow, "clean.csv", CLEAN)
    assert bags(xbow, "in.csv", CLEAN.encode(encoding), f"-size 3 -encoding {encoding}") == clean
    xbow.refuses("-i in.csv -size 3 -o out.csv", "in.csv, line", "-encoding")


CELLS = st.text("ab '\",;\\é=\n%{", max_size=6)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=6), st.sampled_from(";,\t"), st.sampled_from([30, 1 << 20]))
def test_what_the_csv_module_quotes_is_read_back(xbow, block_bytes, rows, separator, size):
    block_bytes(size)
    rows = [(f"n{number}{name}.", f"w{text}") for number, (name, text) in enumerate([("", ""), *rows])]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("name", "text"), *rows])
    Path("in.csv").write_bytes(buffer.getvalue().encode())
    xbow("-i in.csv -stopChar '' -o out.parquet")
    result = pd.read_parquet("out.parquet")
    assert result["name"].tolist() == [name for name, _ in rows]
    assert result.iloc[:, 1:].sum(axis=1).tolist() == [len(text.split()) for _, text in rows]


ODD = st.sampled_from(
    ["a", "'a'", '"a"', '"a', 'b"', "'t", " a ", "", "1", "-2.5", "1,5", "nan", "?", "%", "x;y", "1e39"]
)


@given(
    st.lists(st.lists(ODD, min_size=2, max_size=4), max_size=3),
    st.sampled_from(["n10", "n1c", "n00", "r1r"]),
    st.sampled_from(["refuse", "drop", "zero"]),
    st.sampled_from([".", ","]),
)
def test_typed_parser_agrees_with_the_grammar(xbow, rows, attributes, missing, mark):
    Path("in.csv").write_text(f"k;1{mark}5;w\n" * 9 + "".join(";".join(row) + "\n" for row in rows))
    line = f"-i in.csv -attributes {attributes} -missing {missing} -size 1 -c kmeans -o - -writeName -B -"
    fast = xbow.run(line)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Delimited, "parse_clean", lambda *_: (_ for _ in ()).throw(Irregular))
        assert xbow.run(line) == fast


def test_clean_files_take_the_typed_parser(xbow, monkeypatch):
    monkeypatch.delattr(Delimited, "parse_any")
    forms = ["ARFF", "European spreadsheet", "gzip of CRLF", "tab after commas"]
    assert len({bags(xbow, *FORMS[form]) for form in forms}) == 1


def test_stray_quotes_in_text_swallow_no_row(xbow):
    content = "a\t'tis here\nb\t\"Go\" she said\nc\tthe dogs'\n"
    assert len(bags(xbow, "in.tsv", content, "").splitlines()) == 3


@pytest.mark.parametrize("name", ["in.csv", "in.csv.gz"])
def test_a_late_bad_cell_is_named_by_its_line_in_an_editor(xbow, block_bytes, name):
    block_bytes(500)
    content = "Title\n\nname;f1;text\n" + 'a;1.5;"two\nlines"\n\nb;2;x\n' * 200 + "c;1.2.3;x"
    Path(name).write_bytes(gzip.compress(content.encode()) if name.endswith("gz") else content.encode())
    xbow.refuses(f"-i {name} -attributes n10 -size 2 -o out.csv", f"{name}, line 804, column 2 ('f1')", "'1.2.3'")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("in.csv", CLEAN.replace(".", ",") + "x;1.234;2;up\n", ["line 26", "'1.234'"]),
        ("in.csv", CLEAN + "x;1,234;2;up\n", ["line 26", "'1,234'"]),
        ("in.csv", CLEAN + ";1;2;up\n", ["line 26", "name"]),
        ("in.csv", CLEAN + "x;1;2\n", ["line 26", "expected 4 columns, found 3"]),
        ("in.csv", CLEAN.replace(";label", ""), ["line 2", "4 columns under 3 headings"]),
        ("in.csv", CLEAN.replace(";", " "), ["5 columns under 4 headings"]),
        ("in.csv", b"RIFF\x00\x01\x02", ["line 1", "UTF-8"]),
        ("in.csv.gz", gzip.compress(CLEAN.encode())[:-20], ["damaged"]),
        ("in.arff", CLEAN, ["line 1", ".csv"]),
        ("in.arff", ARFF.replace("f2 real", "f2 relational"), ["relational", "@end"]),
        ("in.arff", ARFF + "x,?,1,up\n", ["line 31", "'f1'", "'?'"]),
        ("in.arff", ARFF + "{0 x,9 1}\n", ["line 31", "9 1"]),
        ("in.arff", ARFF_HEAD, ["no rows"]),
        ("in.parquet", CLEAN, ["Parquet"]),
        ("in.npy", CLEAN, [".npy"]),
    ],
)
def test_a_fault_is_refused_with_its_place(xbow, name, content, words):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    xbow.refuses(f"-i {name} -size 2 -o out.csv", name, *words)


def test_missing_cells_are_filled_or_dropped_and_counted(xbow):
    gaps = CLEAN + "007;NA;;2\nlost;inf;1;up\n"
    assert bags(xbow, "in.csv", gaps, "-size 3 -missing zero") == bags(xbow, "in.csv", CLEAN + "007;0;0;2\nlost;0;1;up")
    assert bags(xbow, "in.csv", gaps, "-size 3 -missing drop") == (
        bags(xbow, "clean.csv", CLEAN) + "'lost';0.001;0.001;0.001;up\n"
    )
    assert "2 frames" in xbow("-i in.csv -size 3 -missing drop -o out.csv").err


def test_a_label_is_found_even_if_the_first_block_shows_one_value(xbow, block_bytes):
    block_bytes(10_000)
    Path("in.csv").write_text("".join(f"{name};{n * 3 % 7}.5;{name}ish\n" for name in "ab" for n in range(9000)))
    result = xbow("-i in.csv -size 1 -o -")
    assert result.out == "9000.0\n" * 2
    assert "-label column3" in result.err


def test_sparse_text_is_found_beyond_the_first_lines(xbow):
    content = "".join(f"a;{n * 3 % 7}.5;\n" for n in range(12_000)) + "a;1;word\n"
    assert bags(xbow, "in.csv", content, "-size 1") == "'a';1.0;12001.0\n"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",clip,f\n4,a,0.5\n9,a,1.5\n", "'a';2.0\n"),
        (",id,f\n0,7,0.5\n1,7,1.5\n", "'7';2.0\n"),
        ("index,name,f\n0,a,0.5\n1,a,1.5\n", "'a';2.0\n"),
        (",f1,f2\n0,3,0.5\n1,4,1.5\n", "'in';2.0\n"),
        (",f1,f2\n7,3,0.5\n7,4,1.5\n", "'7';2.0\n"),
        (",label,text\n0,x,hi\n1,y,hi\n", "'0';1.0;x\n'1';1.0;y\n"),
    ],
)
def test_pandas_row_counter_is_no_feature_and_no_name_of_frames(xbow, content, expected):
    assert bags(xbow, "in.csv", content, "-size 1") == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;0.5;text\nb;1.5;text\nb;2;x\n", "'a';1.0;0.0;1.0\n'b';1.0;1.0;2.0\n"),
        ("start;1;2\nstop;2;3\n", "'start';1.0\n'stop';1.0\n"),
        ("file;1;2\nfile;2;3\n", "'file';2.0\n"),
        ("a;success\nb;success\n", "'a';1.0\n'b';1.0\n"),
    ],
)
def test_a_word_in_the_first_row_is_no_heading(xbow, content, expected):
    assert bags(xbow, "in.csv", content, "-size 1") == expected


def test_an_unescaped_apostrophe_is_read_as_openxbow_reads_it(xbow):
    head = "@relation r\n@attribute name string\n@attribute text string\n@data\n"
    assert bags(xbow, "in.arff", head + "a,'I'm'\nb,'I\\'m'\n", "") == "'a';1.0\n'b';1.0\n"


@pytest.mark.parametrize("header", ["id,mood,tweet", "review,mood"])
def test_a_class_beside_sentences_is_no_text(xbow, header):
    rows = [{"id": str(n), "mood": "ab"[n % 2]} for n in range(12)]
    lines = [",".join(row.get(key, f"a film of {row['id']}") for key in header.split(",")) for row in rows]
    Path("in.csv").write_text("\n".join([header, *lines]))
    Path("vectors.txt").write_text("film 1 2\nb 3 4\n")
    assert "set aside: mood" in xbow("-i in.csv -o out.csv").err
    assert len(xbow("extract -i in.csv -features vectors.txt -o -").out.splitlines()) == 1 + 12


def test_a_word_above_numbered_texts_is_a_header(xbow):
    assert bags(xbow, "in.csv", "idx;sentence\n1;hi\n2;hi\n", "") == "'1';1.0\n'2';1.0\n"


def test_a_header_of_numbers_may_end_in_the_labels(xbow):
    content = "0,1,2,3,4,5,6,7,8,0\n" + "0,3,4,4,6,6,6,6,6,5\n" * 2
    assert bags(xbow, "in.csv", content, "-size 1 -attributes 1[9]c") == "'in';2.0;5\n"


def test_frames_before_time_0_are_counted(xbow):
    Path("in.csv").write_text("name,time,f2\na,-1.5,2\na,2.5,3\n")
    warnings = xbow("-i in.csv -t 1 1 -size 1 -o out.csv -quiet").err
    assert "1 frames have a time before 0" in warnings


def test_na_among_numeric_labels_is_unknown(xbow):
    Path("labels.csv").write_text("a;NA\nb;0.5\n")
    assert bags(xbow, "in.csv", "a;1\nb;2\n", "-size 1 -l labels.csv") == "'a';1.0;?\n'b';1.0;0.5\n"


def test_opensmile_recordings_without_a_name_take_their_files(xbow):
    head = "@relation openSMILE_features\n@attribute name string\n@attribute frameTime numeric\n"
    content = head + "@attribute F0 numeric\n@attribute class numeric\n@data\n\n'unknown',0.01,1.5e+002,?\n"
    assert bags(xbow, "take.arff", content, "-size 1") == "'take';1.0\n"
    result = xbow("-i take.arff -size 1 -o out.csv")
    assert "-attributes nt1r" in result.err


def test_a_wide_table_is_ordinary(xbow):
    frames = np.random.default_rng(0).normal(size=(30, 6373)).round(2)
    content = pd.DataFrame(frames, [f"n{n // 10}" for n in range(30)]).rename_axis("name").to_csv()
    assert bags(xbow, "in.csv", content, "-size 30 -a 30").splitlines()[2] == "'n2'" + ";10.0" * 30


@pytest.mark.parametrize(
    "labels",
    [
        "Ratings\n\nname;label\né 1;up\n007;2.0\nother;x\n",
        ",file,label\r\n0,é 1,up\r\n1,007,2\r\n",
        "label\tname\nup\t'é 1'\n2\t007\n2\t007\n",
        unicodedata.normalize("NFD", "sep=;\né 1 ; up;\n;;\n007;2,0;"),
    ],
)
def test_labels_files_come_in_the_same_forms(xbow, labels):
    Path("labels.csv").write_bytes(labels.encode())
    unlabelled = "".join(";".join(row[:3]) + "\n" for row in ROWS)
    assert bags(xbow, "in.csv", unlabelled, "-size 3 -l labels.csv") == bags(xbow, "clean.csv", CLEAN)


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ("a;x\nb;y\na;z\n", "", ["line 1", "line 3", "'a'"]),
        ("a;x\nb\nc;y\n", "", ["line 2", "expected 2 columns"]),
        ("a\nb\n", "", ["a label after each name"]),
        ("a;0;x\na;soon;y\n", "-t 1 1", ["line 2", "'soon'"]),
        ("a;0.5;x\na;1.5;y\n", "-t 1 1", ["window's centre"]),
        ("", "", ["empty"]),
    ],
)
def test_a_damaged_labels_file_is_refused(xbow, labels, options, words):
    Path("in.csv").write_text("a;0;1\na;1;2\n")
    Path("labels.csv").write_text(labels)
    xbow.refuses(f"-i in.csv -l labels.csv -size 1 {options} -o out.csv", "labels.csv", *words)


def test_r_writes_no_heading_for_its_row_numbers(xbow):
    rows = "".join(f'"{number}" "{row[0]}" {row[1]} {row[2]} "{row[3]}"\n' for number, row in enumerate(ROWS, 1))
    with_commas = '"name","f1","f2","label"\n' + rows.replace('" ', '",').replace(' "', ',"').replace(" -", ",-")
    assert bags(xbow, "in.csv", with_commas) == bags(xbow, "clean.csv", CLEAN)
