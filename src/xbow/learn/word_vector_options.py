"""How to train word vectors: the options that the command and the Python class share."""

from xbow.core.option import option, with_options
from xbow.core.settings import TokenOptions


@with_options
class CbowOptions(TokenOptions):
    # fmt: off
    dimensions: int = option(100, "-dimensions", "Training", "The length of a vector.", "N", int, low=1, high=10_000)
    context: int = option(
        8, "-context", "Training", "Predict a token from up to N tokens on each side.", "N", int, low=1, high=1000)
    rounds: int = option(10, "-rounds", "Training", "Passes over the text.", "N", int, low=1, high=100_000)
    min_count: int = option(5, "-minCount", "Training", "Keep tokens that occur at least N times.", "N", int, low=1)
    negative: int = option(
        5, "-negative", "Training", "Negative samples for each token; 0 uses hierarchical softmax instead.", "N", int,
        low=0, high=1000)
    rate: float = option(
        0.05, "-rate", "Training", "The learning rate at the start. It falls to 0.", "X", float, low=1e-6, high=1)
    subsample: float = option(
        1e-4, "-subsample", "Training", "Thin out tokens that make up more than this share of the text; 0 keeps all.",
        "SHARE", float, low=0, high=0.5)
    seed: int = option(
        10, "-seed", "Training", "Seed of the random draws. A run is repeatable with one thread only.", "N",
        int, low=0, high=(1 << 32) - 1)
    # fmt: on
