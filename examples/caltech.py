"""Classify five kinds of objects by bags of visual words. See docs/caltech.md.

The images are from Caltech 101, by Fei-Fei, Andreetto and Ranzato.
"""

from tutorial import report, scratch

import xbow

FRAMES = {"DAISY": {}, "DAISY with roots and places": {"root": True, "position": 0.5}}
RECIPES = {
    "counts of 500": {"log": True},
    "counts of 4,000": {"log": True, "size": 4000, "assignments": 3},
    "VLAD of 128": {"encode": "vlad", "method": "kmeans++", "size": 128, "n_train": 50_000, "max_iter": 30},
}

if __name__ == "__main__":
    with scratch(__doc__, "caltech5") as (data, seeds):
        for kind, extraction in FRAMES.items():
            frames = xbow.Extractor(features="daisy", label_from_folder=True, **extraction).frames(data / "caltech5")
            for title, recipe in RECIPES.items():
                report(f"{kind}, {title}", [xbow.score(frames, folds=10, seed=seed, **recipe) for seed in seeds])
