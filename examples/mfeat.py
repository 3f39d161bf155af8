"""Fuse two views of handwritten digits with a max-margin harmonium, and compare it with two linear SVMs.

Usage: python examples/mfeat.py DATA [--splits 5] [--seeds 5] [--write FOLDER]

DATA holds mfeat/mfeat-pix.csv and mfeat/mfeat-fou.csv: the UCI Multiple Features data set by Robert Duin, each file
with a header row and the digit last. Pixels of 3 or more are the binary view, and Fourier coefficients the real one.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from xbow import Harmonium


def svm(scaler):
    """A linear SVM whose C is chosen on its training data."""
    return make_pipeline(scaler, GridSearchCV(LinearSVC(dual=False), {"C": [0.003, 0.03, 0.3, 3]}, cv=3))


def halves(digits, split):
    return train_test_split(np.arange(len(digits)), test_size=0.5, stratify=digits, random_state=split)


def write_views(folder, views, digits):
    """Write the first split as files for xbow harmonium."""
    folder.mkdir(parents=True, exist_ok=True)
    for half, rows in zip(("train", "test"), halves(digits, 0), strict=True):
        for name, values in views.items():
            header = ";".join(["name", *(f"{name}{column}" for column in range(values.shape[1])), "label"])
            table = np.column_stack([rows, values[rows], digits[rows]])
            np.savetxt(folder / f"{half}-{name}.csv", table, "%g", ";", header=header, comments="")


def compare(samples, n_binary, digits, n_splits, n_seeds):
    results = defaultdict(list)
    like_the_harmonium = make_column_transformer((StandardScaler(), slice(n_binary, None)), remainder="passthrough")

    def run(name, model, split):
        train, test = halves(digits, split)
        start = time.perf_counter()
        accuracy = model.fit(samples[train], digits[train]).score(samples[test], digits[test])
        results[name].append((100 * accuracy, time.perf_counter() - start))

    for split in range(n_splits):
        run("SVM on all inputs", svm(like_the_harmonium), split)
        for units in (5, 10):
            for seed in range(n_seeds):
                shared = {"n_binary": n_binary, "units": units, "seed": seed}
                run(f"{units} units", Harmonium(**shared), split)
                run(
                    f"{units} units, C2 = 0, then SVM",
                    make_pipeline(Harmonium(**shared, c2=0), svm(StandardScaler())),
                    split,
                )

    print(f"{'accuracy in %':28} mean   sd  least  most  seconds")
    for name, runs in results.items():
        found, seconds = np.transpose(runs)
        print(
            f"{name:28}{found.mean():5.1f}{found.std():5.1f}{found.min():7.1f}{found.max():6.1f}{seconds.mean():9.1f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=5, help="random halves, each with 100 samples of every digit")
    parser.add_argument("--seeds", type=int, default=5, help="seeds of the harmonium for each split")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="only write the views, for xbow harmonium")
    options = parser.parse_args()

    pixels, fourier = (
        np.loadtxt(options.data / "mfeat" / f"mfeat-{view}.csv", delimiter=",", skiprows=1) for view in ("pix", "fou")
    )
    views, digits = {"pixels": pixels[:, :-1] >= 3, "fourier": fourier[:, :-1]}, pixels[:, -1].astype(int)
    if options.write:
        write_views(options.write, views, digits)
    else:
        compare(np.hstack(list(views.values())), views["pixels"].shape[1], digits, options.splits, options.seeds)


if __name__ == "__main__":
    main()
