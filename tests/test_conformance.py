"""Command lines whose expected output is openXBOW 1.3.1's or, where that is wrong, the documented value."""

import json
import re
import shutil
from pathlib import Path

import pytest

HOME = Path(__file__).parent / "conformance"
HOMES = (HOME, HOME / "field", HOME / "tables")
CASES = [(home, case) for home in HOMES for case in json.loads((home / "cases.json").read_bytes())]


def cells(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        text = json.dumps(json.loads(text), indent=0, sort_keys=True)
    lines = [line for line in text.splitlines() if not line.startswith("xbow;")]
    return re.split(r"([;,:\s])", "\n".join(lines))


def agree(got, wanted):
    try:
        return got == wanted or float(got) == pytest.approx(float(wanted), rel=1e-4, abs=2e-5)
    except ValueError:
        return False


@pytest.mark.parametrize("size", [None, 1500], ids=["whole", "in-blocks"])
@pytest.mark.parametrize(("home", "case"), CASES, ids=[f"{case['group']}/{case['name']}" for _, case in CASES])
def test_case(xbow, block_bytes, home, case, size):
    shutil.copytree(home / "inputs", ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    if size:
        block_bytes(size)
    *first_steps, last = case["steps"]
    for step in first_steps:
        xbow(step)
    if "refuses" in case or ("or_refuses" in case and xbow.run(last).code):
        xbow.refuses(last, *case.get("refuses", case.get("or_refuses")))
        return
    messages = xbow(last).err
    assert [word for word in case.get("says", ()) if word not in messages] == []
    for wanted in (home / "expected" / case.get("like", case["name"])).iterdir():
        got = Path(wanted.name)
        assert [pair for pair in zip(cells(got), cells(wanted), strict=True) if not agree(*pair)] == []
        if case.get("exact"):
            assert got.read_bytes() == wanted.read_bytes()
