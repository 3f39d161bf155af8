"""The table of docs/recipe.md: xbow score with no options, on public data of several kinds.

A set whose folder is missing is passed over. The docs say where to get each.
"""

from functools import partial
from pathlib import Path

import polars as pl
from tutorial import emodb_labels, report, scratch, tweets

import xbow

WHISPER = {"features": "hf:openai/whisper-base", "layer": 3}


def frames(folder: Path, name: str, **extraction) -> str:
    """Extract once for all seeds."""
    xbow.Extractor(**extraction).write(folder, path := f"{name}.parquet")
    return path


def emodb(folder: Path, **extraction) -> dict:
    return {"inputs": frames(folder, "emodb", **extraction), "labels": emodb_labels(folder), "folds": 10}


def esc(folder: Path, **extraction) -> dict:
    """A folder is a class, and a file's name starts with its fold."""
    sheet = [{"name": path.name, "label": path.parent.name, "fold": path.name[0]} for path in folder.glob("*/*.ogg")]
    return {"inputs": frames(folder, "esc", **extraction), "labels": pl.DataFrame(sheet), "folds": "fold"}


def digits(folder: Path) -> dict:
    """A file's name is its digit, its speaker and a number."""
    sheet = [(path.name, *path.name.split("_")[:2]) for path in folder.glob("*.wav")]
    labels = pl.DataFrame(sheet, ["name", "label", "speaker"], orient="row")
    return {"inputs": frames(folder, "digits", features="mfcc"), "labels": labels, "folds": 6}


def images(folder: Path, name: str = "images") -> str:
    return frames(folder, name, features="daisy", root=True, label_from_folder=True)


def instances(path: Path) -> dict:
    """The columns are the label, the bag and the features. A bag's label is its largest."""
    table = pl.read_csv(path, has_header=False, infer_schema_length=None)
    bags = [own.to_numpy() for own in table.partition_by(table.columns[1])]
    return {"inputs": [own[:, 2:] for own in bags], "labels": [int(own[:, 0].max()) for own in bags], "folds": 10}


SETS = {
    "EmoDB, ComParE": ("emodb", partial(emodb, features="compare")),
    "ESC-10, ComParE": ("ESC-10", partial(esc, features="compare")),
    "MUSK1": ("mil/musk1.csv", instances),
    "Elephant": ("mil/elephant.csv", instances),
    "Tweets": ("tweets", lambda folder: dict(zip(("inputs", "test"), tweets(folder), strict=True))),
    "EmoDB, Whisper": ("emodb", partial(emodb, **WHISPER)),
    "ESC-10, Whisper": ("ESC-10", partial(esc, **WHISPER)),
    "Scene-15": ("scene15", lambda own: {"inputs": images(own / "train"), "test": images(own / "test", "test")}),
    "Spoken digits, MFCC": ("fsdd", digits),
    "EmoDB, MFCC": ("emodb", partial(emodb, features="mfcc")),
    "ESC-10, eGeMAPS": ("ESC-10", partial(esc, features="egemaps")),
    "Caltech, DAISY": ("caltech5", lambda folder: {"inputs": images(folder), "folds": 10}),
    "Brown creeper": ("mil/birds_brown_creeper.csv", instances),
    "Protein": ("mil/protein.csv", instances),
}

if __name__ == "__main__":
    with scratch(__doc__) as (data, seeds):
        for title, (name, options_for) in SETS.items():
            if (data / name).exists():
                options = options_for(data / name)
                report(title, [xbow.score(**options, seed=seed, with_model=False) for seed in seeds])
