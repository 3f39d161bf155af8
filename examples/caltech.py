"""Classify five kinds of objects by bags of visual words. See docs/recipe.md.

The images are from Caltech 101, by Fei-Fei, Andreetto and Ranzato.
"""

from tutorial import report, scratch

import xbow

PLACED = {"root": True, "position": 0.5}
VLAD = {"encode": "vlad", "method": "kmeans++", "size": 128, "n_train": 50_000, "max_iter": 30}
RECIPES = {
    "DAISY, counts of 500": ({}, {"log": True}),
    "with roots and places, counts of 4,000": (PLACED, {"log": True, "size": 4000, "assignments": 3}),
    "with roots and places, VLAD of 128": (PLACED, VLAD),
}

if __name__ == "__main__":
    with scratch(__doc__, "caltech5") as (data, seeds):
        for title, (extraction, recipe) in RECIPES.items():
            frames = xbow.Extractor(features="daisy", label_from_folder=True, **extraction).frames(data / "caltech5")
            report(title, [xbow.score(frames, folds=10, seed=seed, **recipe) for seed in seeds])
