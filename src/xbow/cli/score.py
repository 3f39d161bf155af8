"""`xbow score`."""

from typing import Any

import click

import xbow
from xbow.cli.command import Command, uses_standard_output
from xbow.tasks.options import ScoreOptions


def run(**options: Any) -> None:
    """Say how well a linear model predicts the labels, from frames with -i or from bags with -train.

    With -i, every step is learned inside each fold. Classes get a linear SVM, with accuracy, unweighted average recall
    (UAR) and the confusion matrix. Numbers get ridge regression, with the concordance correlation (CCC).
    """
    click.echo(xbow.score(**options), err=uses_standard_output(options))


command = Command(
    run,
    ScoreOptions,
    """
    xbow score -i frames.parquet -l labels.csv -label emotion -groups speaker -folds 10 -size 100 -log -B model
    xbow score -i recordings/ -features hf:openai/whisper-base -l labels.csv -size 8 -encode vlad -folds 10
    xbow score -i train.csv -test test.csv -l labels.csv -sizes 50,200 -o predictions.csv
    xbow score -train train.arff -test test.arff -json scores.json
    """,
)
