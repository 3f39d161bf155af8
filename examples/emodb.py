"""Recognise emotions in speech by bags of audio words. See docs/recipe.md.

The recordings are the Berlin Database of Emotional Speech, by Burkhardt et al. (2005).
"""

import polars as pl
from tutorial import emodb_labels, report, scratch

import xbow

TEST_SPEAKERS = ["03", "08", "09", "10"]  # as in openXBOW's tutorial
FISHER = {"method": "em-kmeans++", "size": 8, "encode": "fisher", "max_iter": 10}
RECIPES = {
    "counts": {"standardize_input": True, "attributes": "nt1[65]2[65]", "size": 1000, "assignments": 5, "log": True},
    "Fisher vectors": {"standardize_input": True, **FISHER},
    "Fisher vectors, scaled by speaker": {"standardize_by": "speaker", **FISHER},
}

if __name__ == "__main__":
    with scratch(__doc__, "emodb") as (data, seeds):
        frames, labels = xbow.Extractor(features="compare").frames(data / "emodb"), emodb_labels(data / "emodb")
        for title, recipe in RECIPES.items():
            report(title, [xbow.score(frames, labels=labels, folds=10, seed=seed, **recipe) for seed in seeds])

        is_test = pl.col("name").str.head(2).is_in(TEST_SPEAKERS)
        train, test = frames.filter(~is_test), frames.filter(is_test)
        scores = [xbow.score(train, test=test, labels=labels, seed=seed, **recipe) for seed in seeds]
        report(f"{title}, on the tutorial's test speakers", scores)
