"""Bag-of-words vectors from frames of audio, visual and text features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xbow.core.errors import XbowError

if TYPE_CHECKING:
    from xbow.analysis.report import Score
    from xbow.estimator import BagOfWords
    from xbow.formats.word_vectors import WordVectors
    from xbow.harmonium.estimator import Harmonium
    from xbow.tasks.bag import bag
    from xbow.tasks.bags import Bags
    from xbow.tasks.embed import Cbow
    from xbow.tasks.extractor import Extractor
    from xbow.tasks.inspect import Inspection, inspect
    from xbow.tasks.predict import predict
    from xbow.tasks.read_bags import read_bags
    from xbow.tasks.score import score
    from xbow.tasks.sweep import Point, sweep

__version__ = "1.1.0"
__all__ = [
    "BagOfWords",
    "Bags",
    "Cbow",
    "Extractor",
    "Harmonium",
    "Inspection",
    "Point",
    "Score",
    "WordVectors",
    "XbowError",
    "bag",
    "inspect",
    "predict",
    "read_bags",
    "score",
    "sweep",
]

# Loaded on first use: scikit-learn takes longer to import than most commands take to run.
_HOMES = {
    "analysis.report": ("Score",),
    "estimator": ("BagOfWords",),
    "formats.word_vectors": ("WordVectors",),
    "harmonium.estimator": ("Harmonium",),
    "tasks.bag": ("bag",),
    "tasks.bags": ("Bags",),
    "tasks.read_bags": ("read_bags",),
    "tasks.embed": ("Cbow",),
    "tasks.extractor": ("Extractor",),
    "tasks.inspect": ("Inspection", "inspect"),
    "tasks.predict": ("predict",),
    "tasks.score": ("score",),
    "tasks.sweep": ("Point", "sweep"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"xbow.{home}"), name)
    raise AttributeError(f"module 'xbow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
