"""Classify five kinds of objects by bags of visual words. See docs/caltech.md.

The images are from Caltech 101, by Fei-Fei, Andreetto and Ranzato.
"""

from itertools import product

import numpy as np
from sklearn.model_selection import StratifiedKFold
from tutorial import load_bags, report, score, scratch, xbow

COUNTS = "-log -size 4000 -a 3"  # the best of openXBOW's tutorial
VLAD = "-encode vlad -c kmeans++ -size 128 -numTrain 50000 -maxIter 30"
FISHER = "-encode fisher -c em-kmeans++ -size 32 -numTrain 50000 -maxIter 30"
RADII = [f"-radius {radius}" for radius in (15, 30, 45)]
POSITIONS = [f"-root -position {weight}" for weight in (0.25, 0.5, 1)]
# Each is a way to extract frames and a recipe.
BASELINE = (RADII[0], "-log")
CANDIDATES = [
    *product(RADII[:1], [VLAD, FISHER]),
    *product(RADII, [COUNTS, f"{VLAD} -standardizeInput"]),
    *product(POSITIONS, [COUNTS, VLAD]),
]


def score_with_choice(files: list[str], seed: int) -> dict[str, float]:
    """Score each of ten folds with the candidate that does best within the other nine."""
    candidates = [load_bags(path) for path in files]
    labels = candidates[0]["labels"][:, 0]
    counts = []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(labels, labels):
        merits = []
        for bags in candidates:
            save_rows("train.npz", bags, train)
            merits.append(score(f"-train train.npz -folds 5 -scaling none -C 10 -seed {seed}")["accuracy"])
        for path, rows in (("train.npz", train), ("test.npz", test)):
            save_rows(path, candidates[np.argmax(merits)], rows)
        counts.append(score(f"-train train.npz -test test.npz -seed {seed}")["confusion"])
    confusion = np.sum(counts, axis=0)
    return {"accuracy": confusion.trace() / confusion.sum(), "uar": (confusion.diagonal() / confusion.sum(1)).mean()}


def save_rows(path: str, bags: dict[str, np.ndarray], rows: np.ndarray) -> None:
    np.savez(path, **{key: values[rows] for key, values in bags.items()})


if __name__ == "__main__":
    with scratch(__doc__, "caltech5") as (data, seeds):
        paths = {frames: f"{number}.parquet" for number, frames in enumerate([*RADII, *POSITIONS])}
        for frames, path in paths.items():
            xbow(f"extract -features daisy {frames} -labelFromFolder -o {path} -i", data / "caltech5")
        for number, (frames, recipe) in enumerate([BASELINE, *CANDIDATES]):
            for seed in seeds:
                xbow(f"-i {paths[frames]} {recipe} -seed {seed} -o {number}_{seed}.npz")
            scores = [score(f"-train {number}_{seed}.npz -folds 10 -seed {seed}") for seed in seeds]
            report(f"{frames}, then {recipe}", scores)
        numbers = range(1, len(CANDIDATES) + 1)
        report("chosen within each fold", [score_with_choice([f"{n}_{s}.npz" for n in numbers], s) for s in seeds])
