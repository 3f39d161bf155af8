"""Bag-of-words vectors from frames of audio, visual and text features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xbow.errors import XbowError

if TYPE_CHECKING:
    from xbow.analysis.harmonium_estimator import Harmonium
    from xbow.estimator import BagOfWords

__version__ = "1.0.0"
__all__ = ["BagOfWords", "Harmonium", "XbowError"]

# Loaded on first use: scikit-learn takes longer to import than most commands take to run.
_HOMES = {"BagOfWords": "xbow.estimator", "Harmonium": "xbow.analysis.harmonium_estimator"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'xbow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
