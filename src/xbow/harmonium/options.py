"""How to train a harmonium: the options that the command and the Python class share."""

from xbow.core.options import Options, option, with_options

C2 = 1000.0


@with_options
class TrainingOptions(Options):
    # fmt: off
    units: int = option(10, "-units", "Model", "Number of hidden units.", "K", int, low=1, high=4096)
    c1: float = option(
        300.0, "-C1", "Model", "Weight of the classifier's squared length.", "C", float, low=1e-6, high=1_000_000_000)
    c2: float = option(
        C2, "-C2", "Model", "Weight of the hinge loss. 0 learns the units without the labels, and the classifier "
        "afterwards.", "C", float, low=0, high=1_000_000_000)
    margin: float = option(
        1.0, "-margin", "Model", "By how much the true class should outscore the others.", "L", float, low=1e-6,
        high=1_000_000)
    threshold: float = option(
        0.0, "-threshold", "Model", "In a binary view, a value above T is 1 and any other is 0.", "T", float, low=0)
    rounds: int = option(
        20, "-rounds", "Training", "Most rounds, each an SVM step and a harmonium step.", "N", int, low=1)
    tolerance: float = option(
        1e-4, "-tolerance", "Training", "Stop when a round changes the weights by less than this share.", "X", float,
        low=0)
    cd_steps: int = option(1, "-cdSteps", "Training", "Most mean-field steps in a reconstruction.", "N", int, low=1)
    cd_tolerance: float = option(
        1e-3, "-cdTolerance", "Training", "End a reconstruction when a step changes the units by less than this share.",
        "X", float, low=0)
    rate: float = option(
        0.01, "-rate", "Training", "The size of the first gradient step. It falls evenly to 0.", "X", float, low=1e-6,
        high=1)
    seed: int = option(
        10, "-seed", "Training", "Seed of the first weights and of the batches.", "N", int, low=0, high=2**32 - 1)
    # fmt: on
