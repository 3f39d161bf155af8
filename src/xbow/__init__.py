"""Bag-of-words vectors from frames of audio, visual and text features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xbow.core.errors import XbowError

if TYPE_CHECKING:
    from xbow.estimator import BagOfWords
    from xbow.extract.cbow import Cbow
    from xbow.extract.extractor import Extractor
    from xbow.formats.word_vectors import WordVectors
    from xbow.harmonium.estimator import Harmonium

__version__ = "1.0.0"
__all__ = ["BagOfWords", "Cbow", "Extractor", "Harmonium", "WordVectors", "XbowError"]

# Loaded on first use: scikit-learn takes longer to import than most commands take to run.
_HOMES = {
    "BagOfWords": "xbow.estimator",
    "Harmonium": "xbow.harmonium.estimator",
    "Cbow": "xbow.extract.cbow",
    "Extractor": "xbow.extract.extractor",
    "WordVectors": "xbow.formats.word_vectors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'xbow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
