"""The measures that a paper may want beside the main ones. They have no intervals."""

from typing import Any

import numpy as np
import polars as pl
from scipy.stats import rankdata
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_auc_score

from xbow.core.errors import XbowError, flag, shown, some
from xbow.encoding.predictor import SCORE
from xbow.evaluation.metrics import Figures, evaluate

# The title and the format of each.
DETAILS = {
    "macro_f1": ("macro F1", ".1%"),
    "auc": ("AUC", ".3f"),
    "sensitivity": ("sensitivity", ".1%"),
    "specificity": ("specificity", ".1%"),
    "mae": ("MAE", ".4g"),
    "spearman": ("Spearman", ".3f"),
}


def of_numbers(truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Return the fields of a Score."""
    spearman = evaluate(rankdata(truth), rankdata(predicted))["pearson"]
    return {"details": {"mae": float(np.abs(truth - predicted).mean()), "spearman": spearman}}


def of_classes(truth: np.ndarray, predicted: np.ndarray, scores: pl.DataFrame, positive: str | None) -> dict[str, Any]:
    """Return the fields of a Score. Like UAR, macro F1 is a mean over the classes that the truth has."""
    confusion = confusion_of(truth, predicted)
    classes = np.unique(truth).tolist()
    codes = np.searchsorted(confusion["classes"], [truth, predicted])  # scikit-learn is slow with strings
    own = np.searchsorted(confusion["classes"], classes)
    precisions, recalls, f1s, _ = precision_recall_fscore_support(*codes, labels=own, zero_division=0)
    recall = dict(zip(classes, recalls.tolist(), strict=True))
    details: Figures = {"macro_f1": float(f1s.mean())}
    fields = {"details": details, "recall": recall, "precision": dict(zip(classes, precisions.tolist(), strict=True))}
    if positive is None or len(classes) != 2 or positive not in classes:
        return confusion | fields
    margins = scores[SCORE + positive].fill_null(strategy="min").to_numpy()  # a fold may have lacked the class
    details["auc"] = float(roc_auc_score(truth == positive, margins))
    details["sensitivity"] = recall[positive]
    details["specificity"] = recall[classes[1 - classes.index(positive)]]
    return confusion | fields | {"positive": positive}


def positive_of(classes: tuple[str, ...], given: object) -> str | None:
    """Return the class to detect, if there are two. Unless one is given, it is the second, as 1, true and yes are."""
    if given is None:
        return classes[1] if len(classes) == 2 else None
    found = [name for name in classes if name.lower() == str(given).lower()]
    if len(classes) != 2 or not found:
        labels = some(list(map(shown, classes))) or "numbers"
        raise XbowError(
            f"{flag('-positive')} takes one of two classes; found {shown(given)}, and the labels are {labels}."
        )
    return found[0]


def confusion_of(truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Return `classes` and `confusion`, which has a row for each true class and a column for each predicted one."""
    classes, codes = np.unique(np.stack([truth, predicted]), return_inverse=True)
    return {"classes": classes.tolist(), "confusion": confusion_matrix(*codes, labels=range(len(classes))).tolist()}
