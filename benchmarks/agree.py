"""Check that two files of bags stand for the same work: python agree.py values|totals FIRST SECOND.

`values` is for bags from one codebook. `totals` is for bags from different words, which still have the same shape and
the same number of assignments in each bag.
"""

import sys

import numpy as np
import polars as pl
from sklearn.datasets import load_svmlight_file


def load(path: str) -> np.ndarray:
    if path.endswith(".libsvm"):
        values = load_svmlight_file(path, zero_based=False)[0]
        return np.column_stack([values.sum(axis=1).A, values @ np.arange(values.shape[1])])
    table = pl.read_csv(path, separator=";", has_header=False, quote_char="'", infer_schema_length=1)
    return table.select(pl.col(pl.Float64)).to_numpy()


def main(mode: str, *paths: str) -> None:
    first, second = map(load, paths)
    if first.shape != second.shape:
        sys.exit(f"the bags have the shapes {first.shape} and {second.shape}")
    if mode == "totals" and paths[0].endswith(".csv"):
        first, second = ((10**bags - 1).sum(axis=1) for bags in (first, second))
    # openXBOW measures distances in float32, so it gives a few frames a word that is not quite the nearest.
    if (share := 1 - np.isclose(first, second, rtol=1e-4, atol=2e-5).mean()) > 1e-3:
        sys.exit(f"{share:.2%} of the values differ")


if __name__ == "__main__":
    main(*sys.argv[1:])
