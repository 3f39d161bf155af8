"""`xbow` itself."""

from typing import Any

import xbow
from xbow.cli.command import Command
from xbow.tasks.options import BagOptions


def run(**options: Any) -> None:
    """Turn frames of audio, visual and text features into bag-of-words vectors.

    An option shown with ,... takes a value for each numeric codebook, and its last value repeats.

    Other commands, each with its own -h: xbow sweep, score, predict, inspect, extract, embed and harmonium.
    """
    xbow.bag(with_bags=False, **options)


command = Command(
    run,
    BagOptions,
    """
    xbow -i llds.arff -o bow.arff -size 500 -a 5
    xbow -i train.csv -l labels.csv -standardizeInput -log -B book -o train.arff
    xbow -i test.csv -b book -o test.arff
    xbow -i 'openface/*.csv' -use 'AU*_r' -t 4 0.1 -size 100 -o 'bags/{stem}.csv' -writeTimeStamp
    xbow -i tweets.csv -label sentiment -nGram 2 -minTermFreq 5 -o tweets.libsvm
    xbow -t 4 0.1 -o train.parquet -stream audio -i lld/ -size 100 -stream words -i transcripts/
    """,
)
