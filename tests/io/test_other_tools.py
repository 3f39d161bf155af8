"""openXBOW, Weka and LIBLINEAR read what xbow writes. Each test is skipped unless its tool is at hand."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

JAR, WEKA = (os.environ.get(name) for name in ("OPENXBOW_JAR", "WEKA_JAR"))
with_jar = pytest.mark.skipif(not JAR, reason="OPENXBOW_JAR is not set")


def run(*line):
    return subprocess.run(line, capture_output=True, encoding="utf-8")


@with_jar
@pytest.mark.parametrize(
    ("reading", "learning"),
    [
        ("-i llds_labels.csv -noLabels -norm 1", "-a 3 -standardizeInput -log -idf -standardizeOutput"),
        ("-i llds.csv -attributes n1[3]2[3]", "-size 5,9 -a 2,1 -c kmeans++ -normalizeInput -normalizeOutput -e 2 0"),
        ("-i llds.csv -attributesAlt nm[6]_[3+1][1-4]", ""),
        ("-i llds.csv", "-a 4 -gaussian 3 -off 9"),
        ("-i llds.csv", "-size 4 -c em++ -gmm 1 -standardizeInput"),
        ("-i llds.csv", "-size 4 -c em-kmeans -gmm 2 -standardizeInput"),
        ("-i llds.csv", "-c divisive"),
        ("-i texts.csv -attributes nrr0", "-nGram 2 -log -idf"),
        ("-i texts.csv -attributes nrr0", "-nCharGram 3 -stopChar a"),
        ("-i crossmodal.arff -noLabels", "-standardizeInput"),
        ("-i timed.csv -t 1 0.04", "-standardizeInput -log"),
    ],
)
def test_openxbow_gives_our_bags_from_our_codebook(xbow, inputs, reading, learning):
    xbow(f"{reading} -size 12 {learning} -B book -o ours.csv")
    run("java", "-jar", JAR, *reading.split(), "-b", "book", "-o", "theirs.csv")
    assert_allclose(*(np.loadtxt(name, delimiter=";") for name in ("ours.csv", "theirs.csv")), rtol=1e-4, atol=2e-5)


@with_jar
@pytest.mark.parametrize("options", ["-encode vlad", "-c em -encode fisher", "-c tree", "-standardizeInput"])
def test_openxbow_fails_on_what_it_cannot_compute(xbow, inputs, options):
    reading = "-i llds.csv -attributesAlt nm[6]_[1-3][3-6]"
    xbow(f"{reading} -size 4 {options} -B book")
    check_that_openxbow_fails(reading)


@with_jar
@pytest.mark.parametrize(
    ("reading", "learning"),
    [
        ("-i llds.csv", "-stream a -i llds.csv -size 4"),
        ("-i llds.csv", "-i llds.csv -size 4 -standardizeBy name"),
        ("-i llds.csv", "score -i llds.csv -l labels.csv -size 4 -folds 2"),
        ("-i texts.csv -attributes nrr0", "-stream a -i texts.csv -attributes nrr0"),
    ],
)
def test_openxbow_fails_on_version_2(xbow, inputs, reading, learning):
    xbow(f"{learning} -B book")
    check_that_openxbow_fails(reading)


def check_that_openxbow_fails(reading):
    """It is the parts' new names that stop it: under the old ones, the same line gives bags."""
    line = ["java", "-jar", JAR, *reading.split(), "-b", "book", "-o", "theirs.csv"]
    assert run(*line).returncode
    assert not Path("theirs.csv").exists()
    renamed = re.sub(r"(?m)^xbow(Text|Numeric(?:GMM)?).*", r"codebook\1", Path("book").read_text())
    Path("book").write_text(renamed)
    assert not run(*line).returncode
    assert Path("theirs.csv").stat().st_size


@pytest.mark.skipif(not WEKA, reason="WEKA_JAR is not set")
def test_weka_reads_awkward_names_and_labels(xbow):
    texts = ["it's", 'a "b", c', "two\nlines", "C:\\new", "100% {x}", "語 é", "tab\there", "-1"]
    pl.DataFrame({"name": texts, "f": np.cos(np.arange(8.0)), "label": texts}).write_parquet("in.parquet")
    xbow("-i in.parquet -size 2 -log -writeName -o ours.arff")
    echoed = run("java", "-Dfile.encoding=UTF-8", "-cp", WEKA, "weka.filters.AllFilter", "-i", "ours.arff").stdout
    Path("theirs.arff").write_text(echoed, "utf-8")
    xbow("-i theirs.arff -attributes n11c -size 1 -o back.parquet")
    assert pl.read_parquet("back.parquet").select("name", "label").rows() == [(text, text) for text in texts]


@pytest.mark.skipif(not shutil.which("liblinear-train"), reason="LIBLINEAR is not installed")
def test_liblinear_trains_on_our_bags_and_predicts_as_we_do(xbow, inputs):
    xbow("-i llds.csv -l labels_int.csv -size 16 -log -B book -o bags.libsvm")
    run("liblinear-train", "-s", "0", "-B", "1", "bags.libsvm", "own.model")
    run("liblinear-predict", "-b", "1", "bags.libsvm", "own.model", "theirs.txt")
    xbow("-i llds.csv -b book -svmModel own.model")
    keys = ["Prediction", "Class1prob", "Class2prob", "Class3prob"]
    ours = [[record[key] for key in keys] for record in json.loads(Path("own.json").read_text())]
    assert_allclose(ours, np.loadtxt("theirs.txt", skiprows=1), atol=1e-5)
