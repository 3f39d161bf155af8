"""What tests in several folders share."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
INPUTS = ROOT / "tests" / "conformance" / "inputs"
FIXTURES = ROOT / "tests" / "fixtures"


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def pipeline_of(encoder):
    """Return a fitted BagOfWords' only pipeline."""
    [pipeline] = encoder.model_.streams.values()
    return pipeline
