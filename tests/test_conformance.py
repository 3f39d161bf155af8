"""Command lines whose expected output is openXBOW 1.3.1's or, where that is wrong, the documented value."""

import json
import re
from pathlib import Path

import pytest

HOME = Path(__file__).parent / "conformance"
CASES = json.loads((HOME / "cases.json").read_text(encoding="utf-8"))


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
@pytest.mark.parametrize("case", CASES, ids=[f"{case['group']}/{case['name']}" for case in CASES])
def test_case(xbow, inputs, block_bytes, case, size):
    if size:
        block_bytes(size)
    if "refuses" in case:
        xbow.refuses(case["steps"][0], *case["refuses"])
        return
    for step in case["steps"]:
        xbow(step)
    for wanted in (HOME / "expected" / case.get("like", case["name"])).iterdir():
        got = Path(wanted.name)
        assert [pair for pair in zip(cells(got), cells(wanted), strict=True) if not agree(*pair)] == []
        if case.get("exact"):
            assert got.read_bytes() == wanted.read_bytes()
