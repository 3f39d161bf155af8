"""What xbow notes in the metadata of Parquet and .npz files, as one JSON object under the key `xbow`."""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from xbow.core.arrays import Floats
from xbow.core.bags import BagBatches, has_names, label_columns, metadata_columns, time_columns
from xbow.core.labels import LabelColumn

NOTES_KEY = "xbow"


def packed_places(places: Floats) -> str:
    """Pictures of one size have the same places, so those of a corpus pack into little."""
    return base64.b64encode(zlib.compress(places.astype("<f4").tobytes())).decode()


def places_in(notes: Mapping[str, Any], n_rows: int) -> Floats | None:
    """Return the place of each frame in its picture, unless another program has changed the number of rows."""
    try:
        packed = b"".join(zlib.decompress(base64.b64decode(part)) for part in notes.get("places", ()))
        return np.frombuffer(packed, "<f4").reshape(n_rows, 2)
    except (ValueError, zlib.error):
        return None


def notes_of(bags: BagBatches) -> dict[str, Any]:
    return {
        "fingerprint": bags.fingerprint,
        "labels": [label.heading for label in bags.label_columns],
        "columns": bags.meanings.to_list(),
        "fitted_to_labels": bags.is_fitted_to_labels,
    } | _metadata(bags.index)


def _metadata(index: pl.DataFrame) -> dict[str, Any]:
    """It goes by name and, where it must, by time, so that it holds whatever another program does with the rows."""
    columns = metadata_columns(index)
    if not (columns and has_names(index)):
        return {}
    table = index.select("name", *columns).unique(maintain_order=True)
    if table["name"].is_duplicated().any():
        table = index.select("name", *time_columns(index), *columns)
    return {"metadata": table.to_dict(as_series=False)}


def _with_metadata(index: pl.DataFrame, noted: Mapping[str, list[Any]]) -> pl.DataFrame:
    table = pl.DataFrame(dict(noted))
    keys = ["name", *time_columns(table)]
    if table.is_empty() or not set(keys) <= set(index.columns):
        return index
    new = [column for column in metadata_columns(table) if column not in index]
    return index.join(
        table.select(*keys, pl.col(new).cast(pl.String)).unique(keys), on=keys, how="left", maintain_order="left"
    )


def with_notes(bags: BagBatches, notes: Mapping[str, Any]) -> BagBatches:
    """Take from the notes what still fits the bags. Another program may have dropped columns and kept the notes."""
    labels = notes.get("labels", [])
    meanings = notes.get("columns", [])
    return replace(
        bags,
        index=_with_metadata(bags.index, notes.get("metadata", {})),
        fingerprint=str(notes.get("fingerprint", "")),
        label_columns=tuple(map(LabelColumn, labels))
        if len(labels) == len(label_columns(bags.index))
        else bags.label_columns,
        meanings=pl.Series(meanings if len(meanings) == bags.n_columns else [], dtype=pl.String),
        is_fitted_to_labels=bags.is_fitted_to_labels or bool(notes.get("fitted_to_labels")),
    )
