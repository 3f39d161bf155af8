"""What tests in several folders share."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
INPUTS = ROOT / "tests" / "conformance" / "inputs"
FIXTURES = ROOT / "tests" / "fixtures"


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def model_of(encoder):
    """Return a fitted BagOfWords' only model."""
    [model] = encoder.chain_.streams.values()
    return model
