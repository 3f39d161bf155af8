"""Time xbow inside Python, and print the seconds.

python inside.py class|round|descent -i FILE [options]
"""

import sys
import time
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from xbow import BagOfWords
from xbow.core.option import options_of
from xbow.core.settings import Settings
from xbow.kernels.nearest import squared_distances
from xbow.kernels.parallel import threads
from xbow.learn.mixture import rounds


def main(mode: str, *arguments: str) -> None:
    parameters = {}
    for name, option, _ in options_of(Settings):
        if option.flag in arguments:
            values = arguments[arguments.index(option.flag) + 1 :][: len(option.values.split())]
            parameters[name] = option.parse(values) if values else True
    encoder = BagOfWords(**parameters)
    table = pl.read_csv(arguments[arguments.index("-i") + 1], separator=";", infer_schema_length=10, quote_char=None)
    table = table.with_columns(pl.col(pl.Float64).cast(pl.Float32))
    if mode == "class":
        start = time.perf_counter()
        encoder.fit(table).transform_windows(table) if encoder.window else encoder.fit_transform(table)
        print(time.perf_counter() - start)
        return
    frames = table.drop("name", "time", strict=False).to_numpy(order="c")
    frames = (frames - frames.mean(axis=0)) / frames.std(axis=0)
    (em_round if mode == "round" else descent)(encoder, frames)


def em_round(encoder: BagOfWords, frames: np.ndarray) -> None:
    words = BagOfWords(size=encoder.size, method="kmeans++").fit([frames]).model_.codebooks[0].words
    with threads():
        next(steps := rounds(frames, words))
        start = time.perf_counter()
        n_rounds = len(list(islice(steps, encoder.max_iter)))
        print((time.perf_counter() - start) / n_rounds)


def descent(encoder: BagOfWords, frames: np.ndarray) -> None:
    """Compare descent with a flat search of the same words, on frames that the tree has not seen."""
    from xbow.kernels.descent import Descender
    from xbow.kernels.nearest import Searcher

    unseen, seen = np.split(frames, [95_518 // 5])
    tree = encoder.fit([seen[np.arange(len(unseen), len(frames)) % 95_518 >= len(unseen)]]).model_
    flat = replace(tree, codebooks=(replace(tree.codebooks[0], tree=None),))
    bags, seconds, book = np.array_split(np.tile(unseen, (5, 1)), 340), [], tree.codebooks[0]
    for encoder.model_ in (tree, flat):
        start = time.perf_counter()
        encoder.transform(bags)
        seconds.append(time.perf_counter() - start)
    found = [Descender(book.words, book.tree).nearest(unseen, beam)[:, :1] for beam in (1, 5)]
    with threads():
        *errors, least = (
            squared_distances(unseen, book.words, f).mean() for f in (*found, Searcher(book.words).nearest(unseen))
        )
    print(f"flat search {seconds[1] / seconds[0]:.1f}x as long;", end=" ")
    print(f"squared error +{errors[0] / least - 1:.0%}, with a beam of 5 +{errors[1] / least - 1:.0%}")
    print(seconds[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
