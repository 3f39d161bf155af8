"""xbow extract with a file of word vectors."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import FIXTURES

from xbow import Extractor

GLOVE = "good 1 0\nday 0 0.5\ncafé -1 2e0\n"
TEXTS = "name;time;text;label\na;0.5;Good day, Bob!;yes\nb;0;Bob;no\nc;0;;no\nc;1.25;CAFÉ;no\n"
FRAMES = [("a", 0.5, 1, 0, "yes"), ("a", 0.5, 0, 0.5, "yes"), ("b", 0, 0, 0, "no"), ("c", 1.25, -1, 2, "no")]
EXTRACT = "extract -i texts.csv -features vectors.txt -o frames.parquet"


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def frames():
    return pl.read_parquet("frames.parquet").rows()


@pytest.fixture(autouse=True)
def files(xbow):
    write("vectors.txt", GLOVE)
    write("texts.csv", TEXTS)


def test_each_known_token_is_a_frame_with_its_name_time_and_label(xbow):
    messages = xbow(EXTRACT).err
    assert frames() == FRAMES
    assert "2 of 5 tokens (40.0%) are unknown, most often 'BOB'" in messages
    assert "1 of 3 texts, such as 'b', have no known token" in messages


@pytest.mark.parametrize("output", ["frames.parquet", "frames.csv"])
def test_a_text_without_a_known_token_gets_its_bag(xbow, output):
    xbow(EXTRACT.replace("frames.parquet", output))
    xbow(f"-i {output} -size 2 -o bags.parquet")
    assert pl.read_parquet("bags.parquet")["name", "label"].rows() == [("a", "yes"), ("b", "no"), ("c", "no")]


@pytest.mark.parametrize("size", [40, 300, 1 << 20])
def test_frames_equal_a_plain_look_up_for_any_block_size(xbow, block_bytes, size):
    rng = np.random.default_rng(0)
    vectors = {f"w{n}": tuple(rng.integers(1, 99, 3).tolist()) for n in range(10)}
    texts = [" ".join(f"w{n}" for n in rng.integers(0, 30, rng.integers(0, 4))) for _ in range(150)]
    rows = [(f"n{rng.integers(60)}", text) for text in texts]
    write("vectors.txt", "".join(f"{word} {x} {y} {z}\n" for word, (x, y, z) in vectors.items()))
    write("texts.csv", "name;text\n" + "".join(f"{name};{text}\n" for name, text in rows))
    expected, served = [], {name for name, text in rows if vectors.keys() & text.split()}
    for name, text in rows:
        expected += [(name, *vectors[token]) for token in text.split() if token in vectors]
        if name not in served:
            expected.append((name, 0, 0, 0))
            served.add(name)
    block_bytes(size)
    xbow(EXTRACT)
    assert frames() == expected
    assert Extractor(features=Path("vectors.txt")).frames("texts.csv").rows() == expected


@pytest.mark.parametrize(
    "content",
    [
        "3 2\n" + GLOVE,
        "3 2\n" + GLOVE.replace("\n", " \n"),
        "\ufeff3 2\r\n" + GLOVE.replace("\n", "\r\n"),
        "\ufeff" + GLOVE.replace("\n", "\r"),
        "\n" + GLOVE.replace("\n", "\n\n"),
        GLOVE.upper().strip(),
        GLOVE.replace(" ", "\t"),
        GLOVE.replace(" ", "   "),
        GLOVE.replace("é", "e\u0301"),
        GLOVE + "unwanted 1\n",
        GLOVE + "odd 1 2 3\n",
        GLOVE + "Good 9 9\nGOOD 8 8\n",
        '" 3 3\n. . . 4 4\ngood day 5 5\n\u00a0 6 6\n' + GLOVE,
    ],
)
def test_published_forms_of_vectors_give_the_same_frames(xbow, content):
    write("vectors.txt", content)
    write("vectors.vec.gz", gzip.compress(content.encode()))
    for path in ("vectors.txt", "vectors.vec.gz"):
        xbow(EXTRACT.replace("vectors.txt", path))
        assert frames() == FRAMES


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "expected a word and its numbers"),
        ("good,1,0\n", "spaces between"),
        ("0 2\n", "holds 0"),
        ("4 2\n" + GLOVE, "announces 4 words and holds 3"),
        ("3 3\n" + GLOVE, "line 2: expected a word and 3 numbers, found 2"),
        (GLOVE + "\nbob 1\n", "line 5: expected a word and 2 numbers, found 1"),
        (GLOVE + "bob 1.5 2 3\n", "line 4: expected a word and 2 numbers, found 3"),
        (GLOVE.replace("0.5", "0,5"), "line 2: expected a finite number, found '0,5'"),
        (GLOVE.replace("0.5", "nan"), "line 2: expected a finite number"),
        (GLOVE.replace("0.5", "1e39"), "line 2: expected a finite number"),
        ("These are notes\n", "expected a word and its numbers"),
        (b"1 2\ngood " + np.float32([1, -1]).tobytes(), "line 2: found binary data"),
        ((GLOVE + "thé 1 1\n").encode("cp1252"), "line 3: found binary data or another encoding"),
        ("gut 1 0\n", "no vector for any token"),
    ],
)
def test_bad_vectors_are_refused(xbow, content, words):
    write("vectors.txt", content)
    xbow.refuses(EXTRACT, "vectors.txt", words)


def test_texts_are_an_input_like_their_frames(xbow):
    xbow(EXTRACT)
    learned = xbow("-i frames.parquet -size 2 -writeName -B kept -o -").out
    assert xbow("-i texts.csv -features vectors.txt -size 2 -writeName -B book -o -").out == learned
    assert Path("book").read_text() == Path("kept").read_text()
    assert (
        xbow("-i texts.csv -b book -writeName -o -").out
        == xbow("-i frames.parquet -b book -writeName -o -").out
        == learned
    )
    Path("vectors.txt").rename("moved.txt")
    assert xbow("-i texts.csv -b book -features moved.txt -writeName -o -").out == learned
    write("vectors.txt", GLOVE.replace("0.5", "0.7"))
    xbow.refuses("-i texts.csv -b book -o out.csv", "checksum")


def test_vectors_that_differ_only_at_the_end_of_a_long_file_are_told_apart(xbow):
    filler = "".join(f"word{number} 0.25 0.75\n" for number in range(100_000))
    write("vectors.txt", filler + GLOVE)
    xbow("-i texts.csv -features vectors.txt -size 2 -B book")
    write("vectors.txt", filler + GLOVE.replace("0.5", "0.7"))
    xbow.refuses("-i texts.csv -b book -o out.csv", "checksum")


def test_stored_recipes_without_a_checksum_apply_and_are_checked(xbow):
    shutil.copytree(FIXTURES / "v2-recipes", ".", dirs_exist_ok=True)
    expected = Path("vectors.csv").read_text()
    assert xbow("-i texts.csv -b vectors.codebook -o -").out == expected
    assert xbow("-i texts.csv -features vectors.txt -size 2 -encode vlad -B book -o -").out == expected
    assert xbow("-i vectors.parquet -b book -o -").out == expected
    write("vectors.txt", Path("vectors.txt").read_text().replace("0.5", "0.7"))
    xbow.refuses("-i texts.csv -b vectors.codebook -o out.csv", "digest")


def test_a_plain_file_is_one_text(xbow):
    write("mail/ham/1.txt", "\ufeffgood\r\nday")
    write("mail/spam/1.txt", "")
    xbow("extract -i mail -features vectors.txt -labelFromFolder -o frames.parquet")
    assert frames() == [("ham/1.txt", 1, 0, "ham"), ("ham/1.txt", 0, 0.5, "ham"), ("spam/1.txt", 0, 0, "spam")]


def test_a_column_beside_the_text_does_not_leak_into_the_frames(xbow):
    write("texts.csv", "id,text,mood,stars\n1,day,good,5\n2,day,bad,1\n")
    assert "text: text; set aside: mood, stars" in xbow(EXTRACT).err
    assert frames() == [("1", 0, 0.5), ("2", 0, 0.5)]
    xbow(f"{EXTRACT} -attributes n00c")
    assert frames() == [("1", 0, 0.5, "5"), ("1", 1, 0, "5"), ("2", 0, 0.5, "1")]


@pytest.mark.parametrize("output", ["frames.parquet", "frames.csv"])
def test_several_labels_are_kept(xbow, output):
    write("texts.csv", "a;good day;0.5;high\nb;day;0.25;low\n")
    messages = xbow(f"extract -i texts.csv -attributes n0cc -features vectors.txt -o {output}").err
    assert "warning" not in messages
    xbow(f"-i {output} -size 2 -o bags.parquet")
    assert pl.read_parquet("bags.parquet")["label_0", "label_1"].rows() == [("0.5", "high"), ("0.25", "low")]


def test_encoding_and_stop_characters_apply_to_the_texts(xbow):
    write("texts.csv", "name;text\na;#café\n".encode("cp1252"))
    xbow(f"{EXTRACT} -encoding cp1252 -stopChar '#'")
    assert frames() == [("a", -1, 2)]


def test_inputs_that_give_no_text_are_refused(xbow):
    xbow.refuses(f"{EXTRACT} -labelFromFolder", "is a table")
    xbow.refuses(EXTRACT.replace("frames.parquet", "texts.csv"), "also the input")
    xbow.refuses(EXTRACT.replace("texts.csv", "texts.csv vectors.txt"), "inputs of one kind")
    write("texts.csv", "name;x\na;1.5\n")
    xbow.refuses(EXTRACT, "has no text")
    write("texts.csv", "name;text\na;?!\n")
    xbow.refuses(EXTRACT, "no tokens")
