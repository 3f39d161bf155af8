"""The docs' commands and Python examples run, their links lead somewhere, and generated files are current."""

import doctest
import importlib.util
import inspect
import pkgutil
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from support import ROOT

import xbow as package

MODULES = list(pkgutil.walk_packages(package.__path__, "xbow."))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def clone(tmp_path):
    for folder in ("examples", "props"):
        shutil.copytree(ROOT / folder, tmp_path / folder)


def commands(page):
    """Yield each line of xbow, with what the page shows of its output."""
    for block in blocks(page, "(?:sh|console)"):
        pattern = r"(?m)(?:^|^\$ |&& )xbow (.*)\n((?:(?!\$ |xbow ).*\n)*)"
        yield from re.findall(pattern, block.replace("\\\n", ""))


def without_figures(text):
    """The last digits may differ from one processor to the next."""
    return re.sub(r"-?\d[\d.e-]*", "0", text).split()


@pytest.mark.parametrize("page", [page for page in PAGES if list(commands(page))], ids=lambda page: page.name)
def test_commands_run_and_print_what_is_shown(xbow, clone, page):
    for line, shown in commands(page):
        result = xbow(line)
        assert "warning" not in result.err or "interviews" in line
        if shown:
            printed = "...\n" if shown.startswith("...") else result.err
            assert without_figures(shown) == without_figures(printed + result.out)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(xbow, clone, page):
    if page.name == "word-vectors.md":
        pytest.importorskip("gensim")
    Path("recordings").mkdir()
    for number in range(3):
        soundfile.write(f"recordings/{number}.wav", np.random.default_rng(number).uniform(-1, 1, 16000), 16000)
    shutil.copy("examples/reviews.csv", "texts.csv")
    Path("corpus.txt").write_text("\n".join(pl.read_csv("texts.csv", separator=";")["text"]))
    exec("\n".join(blocks(page, "python")), names := {})
    assert names.keys() & {"xbow", *package.__all__}


@pytest.mark.parametrize(
    "name",
    [found.name for found in MODULES if ">>>" in Path(importlib.util.find_spec(found.name).origin).read_text("utf-8")],
)
def test_docstring_examples_run(xbow, name):
    module = importlib.import_module(name)
    if name == "xbow.api.embed":
        pytest.importorskip("gensim")
    if "examples/" in inspect.getsource(module):
        shutil.copytree(ROOT / "examples", "examples")
    assert not doctest.testmod(module).failed


@pytest.mark.parametrize("name", package.__all__)
def test_each_public_name_has_an_example_and_says_its_parameters(name):
    public = getattr(package, name)
    assert ">>>" in public.__doc__
    if "Parameters" in public.__doc__ or inspect.isfunction(public):
        own = [
            entry
            for entry in inspect.signature(public).parameters
            if entry not in ("options", *getattr(public, "unused", ()))
        ]
        assert [entry for entry in own if not re.search(rf"(?m)^\s*{entry}\b", public.__doc__)] == []


def test_fusion_scores_above_each_stream_alone():
    home = ROOT / "examples" / "interviews"
    recipes = {
        "lld": {"standardize_input": True, "size": 16, "log": True},
        "openface": {"use": "AU*_r", "size": 8, "log": True},
        "transcripts": {"min_term_freq": 2},
    }

    def concordance(names):
        streams = {
            name: recipes[name] | {"inputs": home / "train" / name, "test": home / "test" / name} for name in names
        }
        return package.score(streams=streams, labels=home / "labels", label_delay=2, window=(4, 0.1)).measures["ccc"]

    assert concordance(recipes) > 0.3 + max(concordance([name]) for name in recipes)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or re.search(
            rf"^#+ {anchor.removesuffix('-1').replace('-', '.')}$", path.read_text("utf-8"), re.I | re.M
        )
    assert page.name == "README.md" or f"({page.relative_to(ROOT).as_posix()})" in PAGES[0].read_text("utf-8")


def test_the_version_is_the_same_everywhere():
    assert f"\nversion: {package.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {package.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_generated_files_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["files"]().items():
        assert path.read_text("utf-8") == text, "run python docs/generate.py"


def test_the_listed_defaults_are_the_defaults(xbow, clone):
    Path("all.properties").write_text(re.sub(r"(?m)^# (\w+ =)", r"\1", Path("props/options.properties").read_text()))
    assert xbow("-i examples/llds.arff -props all.properties -o -").out == xbow("-i examples/llds.arff -o -").out


def test_the_compare_recipe(xbow, clone):
    frames = np.random.default_rng(0).normal(size=(1000, 131)).round(2)
    Path("in.csv").write_text("".join(f"a;{';'.join(map(str, row))}\n" for row in frames))
    bags = np.array(xbow("-i in.csv -props props/compare.properties -o -").out.split(";"), float)
    assert (len(bags), (10**bags - 1).sum()) == (2000, pytest.approx(20_000, rel=1e-5))


def test_the_example_data_is_what_its_script_makes(tmp_path):
    runpy.run_path(str(ROOT / "examples" / "make_data.py"))["main"](tmp_path)
    made = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*.*")}
    assert made == {name: (ROOT / "examples" / name).read_text() for name in made} != {}
