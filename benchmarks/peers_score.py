"""A score of EmoDB's Fisher vectors as an expert would script it, with xbow's folds, choices and baseline.

python peers_score.py FRAMES.parquet LABELS.csv
"""

import sys
import warnings

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from skimage.feature import fisher_vector
from sklearn.metrics import balanced_accuracy_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold
from sklearn.svm import LinearSVC

COSTS = (0.01, 0.1, 1, 10, 100)


def fit_predict(train: np.ndarray, labels: np.ndarray, test: np.ndarray, standardize: bool, cost: float) -> np.ndarray:
    means, deviations = train.mean(axis=0), train.std(axis=0) + 1e-12
    divisors = deviations * np.sqrt(len(means)) if standardize else np.linalg.norm(deviations)
    svm = LinearSVC(C=cost, class_weight="balanced", tol=1e-3).fit((train - means) / divisors, labels)
    return svm.predict((test - means) / divisors)


def choose_and_predict(train: np.ndarray, labels: np.ndarray, speakers: np.ndarray, test: np.ndarray) -> np.ndarray:
    folds = list(StratifiedGroupKFold(5, shuffle=True, random_state=0).split(train, labels, speakers))
    truth = np.concatenate([labels[held] for _, held in folds])

    def merit(setting: tuple[bool, float]) -> float:
        guesses = [fit_predict(train[kept], labels[kept], train[held], *setting) for kept, held in folds]
        return balanced_accuracy_score(truth, np.concatenate(guesses))

    best = max(((standardize, cost) for standardize in (False, True) for cost in COSTS), key=merit)
    return fit_predict(train, labels, test, *best)


def run_fold(frames: np.ndarray, cuts: np.ndarray, labels: np.ndarray, speakers: np.ndarray, fold: tuple) -> list[int]:
    """Return how many of the held utterances the Fisher vectors get right, and how many the baseline does."""
    warnings.simplefilter("ignore")
    (kept, held), utterances = fold, np.split(frames, cuts)
    mixture = GaussianMixture(8, covariance_type="diag", max_iter=10, reg_covar=1e-4, random_state=0)
    mixture.fit(np.vstack([utterances[place] for place in kept]))
    vectors = np.array([fisher_vector(own, mixture, improved=True) for own in utterances])
    plain = np.array([np.hstack([own.mean(axis=0), own.std(axis=0)]) for own in utterances])
    guesses = [choose_and_predict(bags[kept], labels[kept], speakers[kept], bags[held]) for bags in (vectors, plain)]
    return [int((own == labels[held]).sum()) for own in guesses]


def main(frames_path: str, labels_path: str) -> None:
    table = pl.read_parquet(frames_path).join(pl.read_csv(labels_path), on="name", maintain_order="left")
    features = pl.exclude("name", "time", "speaker", "emotion")
    frames = table.select(((features - features.mean()) / features.std()).over("speaker")).to_numpy(order="c")
    firsts = table.select("name", "speaker", "emotion").with_row_index().unique("name", maintain_order=True)
    cuts, labels, speakers = (firsts[column].to_numpy() for column in ("index", "emotion", "speaker"))
    folds = LeaveOneGroupOut().split(labels, groups=speakers)
    right = Parallel(n_jobs=-1)(delayed(run_fold)(frames, cuts[1:], labels, speakers, fold) for fold in folds)
    print("accuracy {:.1%}, baseline {:.1%}".format(*np.sum(right, axis=0) / len(labels)))


if __name__ == "__main__":
    main(*sys.argv[1:])
