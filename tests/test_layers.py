"""Imports point down the list of layers, and no modules import each other, inside functions neither."""

import ast
from graphlib import TopologicalSorter

from support import ROOT

LAYERS = [
    *(
        "__main__",
        "cli",
        "api",
        "harmonium",
        "evaluation",
        "reading",
        "model",
        "recipe",
        "extract",
        "encoding",
        "codebooks",
    ),
    *("schema", "io", "engine", "kernels", "core"),
]
SOURCE = ROOT / "src"
MODULES = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.glob("xbow/**/*.py")}


def imports(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
            yield from (name for name in names if name in MODULES)


def depth(module):
    return LAYERS.index(module.split(".")[1])


def test_imports_point_down():
    inner = [module for module in MODULES if module != "xbow.__init__"]
    assert [(module, other) for module in inner for other in imports(module) if depth(other) < depth(module)] == []


def test_no_import_goes_in_a_circle():
    order = TopologicalSorter({module: set(imports(module)) for module in MODULES}).static_order()
    assert len(list(order)) == len(MODULES)


def test_the_root_and_the_command_line_stay_small():
    assert len(list(SOURCE.glob("xbow/*.py"))) <= 4
    assert sum(len(path.read_text("utf-8").splitlines()) for path in SOURCE.glob("xbow/cli/*.py")) < 1000
