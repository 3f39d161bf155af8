"""Time BagOfWords on a table in memory, or a command's function, and print the seconds.

python inside.py class|descent -i FILE [the main job's options]
python inside.py function COMMAND [its options]
"""

import sys
import time

import numpy as np
import polars as pl
from inputs import N_SPEECH

import xbow
from xbow import BagOfWords
from xbow.cli.commands import COMMANDS


def function(command: str, *arguments: str) -> None:
    call = getattr(xbow, command)  # which imports it
    given = COMMANDS[command].make_context("xbow", list(arguments)).params
    start = time.perf_counter()
    call(**given)
    print(time.perf_counter() - start)


def main(mode: str, *arguments: str) -> None:
    if mode == "function":
        function(*arguments)
        return
    given = COMMANDS["bag"].make_context("xbow", list(arguments)).params
    encoder = BagOfWords(**{name: given[name] for name in BagOfWords().get_params() if name in given})
    table = pl.read_csv(arguments[arguments.index("-i") + 1], separator=";", infer_schema_length=10, quote_char=None)
    table = table.with_columns(pl.col(pl.Float64).cast(pl.Float32))
    if mode == "descent":
        descent(encoder, table.drop("name").to_numpy(order="c"))
        return
    start = time.perf_counter()
    encoder.fit(table).transform_windows(table) if encoder.window else encoder.fit_transform(table)
    print(time.perf_counter() - start)


def descent(tree: BagOfWords, frames: np.ndarray) -> None:
    """Compare descent with a flat search of the same words, on frames of which the tree has seen no copy."""
    frames = (frames - frames.mean(axis=0)) / frames.std(axis=0)
    is_unseen = np.arange(len(frames)) % N_SPEECH < N_SPEECH // 5
    [words], unseen = tree.fit([frames[~is_unseen]]).words_, frames[is_unseen]
    np.save("words.npy", words)
    seconds, errors = [], []
    for encoder in (tree, BagOfWords.load("words.npy")):
        start = time.perf_counter()
        [units] = encoder.transform_units([unseen])
        seconds.append(time.perf_counter() - start)
        errors.append(np.square(unseen - words[units]).sum(dtype=np.float64))
    print(*seconds, errors[0] / errors[1] - 1, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
