"""Bag-of-words vectors from frames of audio, visual and text features."""

from importlib import import_module
from typing import Any

__version__ = "2.0.0"

# Loaded on first use: scikit-learn takes longer to import than most commands take to run.
# docs/generate.py writes __init__.pyi from this, for editors and type checkers.
_HOMES = {
    "BagOfWords": "api.estimator",
    "Bags": "api.bags",
    "Cbow": "api.embed",
    "Comparison": "evaluation.comparison",
    "Extractor": "api.extractor",
    "Fusion": "api.harmonium",
    "Harmonium": "harmonium.estimator",
    "Inspection": "api.inspect",
    "Model": "model",
    "Point": "api.sweep",
    "Score": "evaluation.report",
    "WordVectors": "io.word_vectors",
    "XbowError": "core.errors",
    "bag": "api.bag",
    "compare": "api.compare",
    "evaluate": "api.predict",
    "fuse": "api.harmonium",
    "inspect": "api.inspect",
    "predict": "api.predict",
    "read_bags": "api.bags",
    "score": "api.score",
    "sweep": "api.sweep",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'xbow' has no attribute {name!r}")
    return getattr(import_module(f"xbow.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
