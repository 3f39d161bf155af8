"""Recognise emotions in speech by bags of audio words. See docs/emodb.md.

The recordings are the Berlin Database of Emotional Speech, by Burkhardt et al. (2005).
"""

from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from tutorial import load_bags, report, score, scratch, xbow

TEST_SPEAKERS = ("03", "08", "09", "10")
EMOTIONS = dict(zip("AEFLNTW", ["fear", "disgust", "joy", "boredom", "neutral", "sadness", "anger"], strict=True))
BASELINES = ["", "-standardizeInput"]
FISHER = "-standardizeInput -encode fisher -c em-kmeans++ -maxIter 30"
CANDIDATES = [
    "-standardizeInput -log -size 1000 -a 5 -attributes nt1[65]2[65]",  # the best of openXBOW's tutorial
    f"{FISHER} -size 8",
    f"{FISHER} -size 16 -attributes nt1[10]2[41]3[14]1[10]2[41]3[14]",
    f"{FISHER} -size 32 -attributes nt1[6]2[4]3[26]4[15]5[14]1[6]2[4]3[26]4[15]5[14]",
]


def prepare(folder: Path) -> None:
    """A file's name starts with its speaker, and its sixth character is the emotion."""
    paths = sorted(folder.glob("*.wav"))
    Path("labels.csv").write_text("".join(f"{path.name};{EMOTIONS[path.name[5]]}\n" for path in paths))
    xbow("extract -features compare -o train.parquet -i", *(p for p in paths if p.name[:2] not in TEST_SPEAKERS))
    xbow("extract -features compare -o test.parquet -i", *(p for p in paths if p.name[:2] in TEST_SPEAKERS))


def learn(recipe: str, seed: int, stem: str) -> None:
    xbow(f"-i train.parquet -l labels.csv {recipe} -seed {seed} -B {stem}.codebook -o {stem}.npz")


def score_like_weka(stem: str, seed: int) -> dict[str, float]:
    """The model of openXBOW's tutorial: columns scaled from 0 to 1, and pairwise linear SVMs with C = 1."""
    bags = load_bags(f"{stem}.npz")
    labels, folds = bags["labels"][:, 0], StratifiedKFold(10, shuffle=True, random_state=seed)
    predicted = cross_val_predict(make_pipeline(MinMaxScaler(), SVC(kernel="linear")), bags["bags"], labels, cv=folds)
    return {"accuracy": accuracy_score(labels, predicted), "uar": balanced_accuracy_score(labels, predicted)}


def score_by_speaker(stem: str) -> dict[str, float]:
    """Bags of one name stay in one fold, so naming them after their speakers leaves out one speaker at a time."""
    bags = load_bags(f"{stem}.npz")
    speakers = bags["names"].astype("U2")
    np.savez("speakers.npz", **bags | {"names": speakers})
    return score(f"-train speakers.npz -folds {len(set(speakers))}")


def score_on_test(stem: str) -> dict[str, float]:
    xbow(f"-i test.parquet -l labels.csv -b {stem}.codebook -o test.npz")
    return score(f"-train {stem}.npz -test test.npz")


if __name__ == "__main__":
    with scratch(__doc__, "emodb") as (data, seeds):
        prepare(data / "emodb")
        print("Training speakers, 10 folds")
        for recipe in BASELINES:
            for seed in seeds:
                learn(recipe, seed, f"baseline_{seed}")
            report(recipe or "defaults", [score(f"-train baseline_{s}.npz -folds 10 -seed {s}") for s in seeds])
            report("the same, scored like Weka", [score_like_weka(f"baseline_{seed}", seed) for seed in seeds])

        print("Training speakers, one left out at a time")
        merits = []
        for number, recipe in enumerate(CANDIDATES):
            for seed in seeds:
                learn(recipe, seed, f"{number}_{seed}")
            report(recipe, scores := [score_by_speaker(f"{number}_{seed}") for seed in seeds])
            merits.append(np.mean([entry["accuracy"] for entry in scores]))

        print("Test speakers: openXBOW's recipe, and the best above")
        for number in sorted({0, int(np.argmax(merits))}):
            report(CANDIDATES[number], [score_on_test(f"{number}_{seed}") for seed in seeds])
