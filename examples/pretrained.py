"""Bags of a pretrained model's frames, for speech, images and tweets. docs/recipe.md credits the data."""

from tutorial import emodb_labels, report, scratch, tweets

import xbow

VLAD = {"standardize_input": True, "method": "kmeans++", "size": 8, "encode": "vlad", "max_iter": 15}

if __name__ == "__main__":
    with scratch(__doc__, "emodb", "caltech5", "tweets") as (data, seeds):

        def run(title: str, **options: object) -> None:
            report(title, [xbow.score("frames.parquet", seed=seed, **options) for seed in seeds])

        xbow.Extractor(features="hf:openai/whisper-base", layer=3).write(data / "emodb", "frames.parquet")
        labels = emodb_labels(data / "emodb")
        run("EmoDB", labels=labels, folds=10, **VLAD)
        run("EmoDB, scaled by speaker", labels=labels, folds=10, standardize_by="speaker", **VLAD)

        patches = xbow.Extractor(features="hf:facebook/dinov2-small", label_from_folder=True)
        patches.write(data / "caltech5", "frames.parquet")
        run("Caltech", folds=10, **VLAD)
        run("Caltech, counts", folds=10, log=True)

        tokens = xbow.Extractor(features="hf:sentence-transformers/all-MiniLM-L6-v2")
        for part, path in zip(tweets(data / "tweets"), ("frames.parquet", "test.parquet"), strict=True):
            tokens.write(part, path)
        run("tweets", test="test.parquet", **VLAD)
