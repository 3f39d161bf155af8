"""What xbow notes in the metadata of Parquet and .npz files, as one JSON object under the key `xbow`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from xbow.core.bags import BagBatches, label_columns
from xbow.core.labels import LabelColumn

NOTES_KEY = "xbow"


def notes_of(bags: BagBatches) -> dict[str, Any]:
    return {
        "fingerprint": bags.fingerprint,
        "labels": [label.heading for label in bags.label_columns],
        "columns": bags.meanings.to_list(),
        "fitted_to_labels": bags.is_fitted_to_labels,
    }


def with_notes(bags: BagBatches, notes: Mapping[str, Any]) -> BagBatches:
    """Take from the notes what still fits the bags. Another program may have dropped columns and kept the notes."""
    labels, meanings = notes.get("labels", []), notes.get("columns", [])
    return replace(
        bags,
        fingerprint=str(notes.get("fingerprint", "")),
        label_columns=tuple(map(LabelColumn, labels))
        if len(labels) == len(label_columns(bags.index))
        else bags.label_columns,
        meanings=pl.Series(meanings if len(meanings) == bags.n_columns else [], dtype=pl.String),
        is_fitted_to_labels=bags.is_fitted_to_labels or bool(notes.get("fitted_to_labels")),
    )
