"""`xbow predict`."""

from typing import Any

import xbow
from xbow.cli.command import Command
from xbow.tasks.options import PredictOptions


def run(**options: Any) -> None:
    """Predict the labels of new frames, recordings, images or texts with a model that xbow score -B has saved."""
    xbow.predict(**options)


command = Command(
    run,
    PredictOptions,
    """
    xbow predict -b model -i new.parquet -o predictions.csv
    xbow predict -b model -i new.wav -o -
    """,
    needed="output",
)
