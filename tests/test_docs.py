"""The docs' commands and Python examples run, their links lead somewhere, and generated files are current."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

import xbow as package

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def clone(tmp_path):
    for folder in ("examples", "props"):
        shutil.copytree(ROOT / folder, tmp_path / folder)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/corpora.md"])
def test_commands_run(xbow, clone, page):
    lines = re.findall(r"(?:^|&& )xbow (.*)", "".join(blocks(page, "sh")), re.MULTILINE)
    assert lines
    for line in lines:
        assert "warning" not in xbow(line).err


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples_run(xbow, clone, page):
    exec("\n".join(blocks(page, "python")), names := {})
    assert "BagOfWords" in names


def test_docstring_examples_run():
    modules = [importlib.import_module(found.name) for found in pkgutil.walk_packages(package.__path__, "xbow.")]
    failed, attempted = np.sum([doctest.testmod(module) for module in modules], axis=0)
    assert not failed
    assert attempted > 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or re.search(rf"^#+ {anchor.replace('-', '.')}$", path.read_text("utf-8"), re.I | re.M)
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text("utf-8")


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
    made = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert made == {name: (ROOT / "examples" / name).read_text() for name in made} != {}
