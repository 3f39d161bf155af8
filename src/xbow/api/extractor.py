"""Extractor, the Python face of `xbow extract`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import TransformerTags

from xbow.api.extract import extracting, frame_table, write_frames
from xbow.api.options import ExtractingOptions, PathLike
from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.core.frames import Frames
from xbow.core.options import documented
from xbow.core.settings import ColumnOptions, ThreadOptions
from xbow.extract.options import ExtractOptions
from xbow.reading.finding import are_paths
from xbow.reading.objects import is_data_frame, items_of, pandas_index


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class Extractor(BaseEstimator, ThreadOptions, ExtractOptions, ColumnOptions):  # type: ignore[misc]
    """Turn recordings, images or texts into frames. In a scikit-learn Pipeline, it goes before BagOfWords.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("vectors.txt").write_text("good 1 0\\nbad 0 1\\n")
    >>> [frames.tolist() for frames in Extractor(features="vectors.txt").transform(["Good, not bad", "bad"])]
    [[[1.0, 0.0], [0.0, 1.0]], [[0.0, 1.0]]]
    """

    unused = frozenset({"use"})

    def frames(self, inputs: Any) -> pl.DataFrame:
        """Return a polars table that BagOfWords takes: name, time if there is one, float32 features, and any labels.

        `inputs` is a file, a folder or a pattern, or a list of them, or a table or a list of texts.
        """
        with extracting(self._asked(inputs)) as (blocks, source):
            return pl.concat(frame_table(block, source) for block in blocks)

    def write(self, inputs: Any, path: PathLike) -> None:
        """Write the same table to `path`, as Parquet or CSV, without holding it in memory."""
        write_frames(**self.changed(), inputs=inputs, output=path)

    def fit(self, X: Any, y: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, X: Any) -> Sequence[Floats]:
        """Return an array of shape (n_frames, n_features) for each file, recording or text in the list `X`."""
        if is_data_frame(X):
            raise XbowError("X is a table. Give its column of files or texts, as in X['path'], or use frames.")
        items = items_of(X)
        keys = list(map(os.path.abspath, items)) if are_paths(items) else range(len(items))
        distinct = dict(zip(keys, items, strict=True))  # a file that is listed twice is extracted once
        with extracting(self._asked(list(distinct.values()))) as (blocks, _):
            arrays = _by_name(blocks)
        if len(arrays) != len(distinct):
            raise XbowError(
                f"The {len(distinct):,} items of X gave frames of {len(arrays):,} names. Give one usable file for each."
            )
        by_key = dict(zip(distinct, arrays, strict=True))
        arrays = [by_key[key] for key in keys]
        if wanted_output(self) == "pandas" and (index := pandas_index(X)) is not None:
            import pandas

            return pandas.Series(arrays, index, dtype=object)
        return arrays

    def fit_transform(self, X: Any, y: Any = None) -> Sequence[Floats]:
        """The same as transform."""
        return self.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> None:
        """Frames are no table with columns, and BagOfWords needs no names of them."""

    def set_output(self, *, transform: str | None = None) -> Self:
        """With "pandas", a series gives a series of arrays with its index. Any other output stays a list of them."""
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # scikit-learn's clone copies this attribute
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def _asked(self, inputs: Any) -> ExtractingOptions:
        return ExtractingOptions.of(self.changed() | {"inputs": inputs})


def wanted_output(estimator: BaseEstimator) -> str:
    """Return what set_output, or else scikit-learn's configuration, asks of transform."""
    return getattr(estimator, "_sklearn_output_config", {}).get("transform") or get_config()["transform_output"]


def _by_name(blocks: Iterator[Frames]) -> list[Floats]:
    pieces: dict[str, list[Floats]] = {}
    for block in blocks:
        order = np.argsort(block.recordings, kind="stable")
        cuts = block.recordings[order].searchsorted(np.arange(1, len(block.names)))
        for name, frames in zip(block.names["name"], np.split(block.features[order], cuts), strict=False):
            pieces.setdefault(name, []).append(frames)
    return [np.vstack(parts) for parts in pieces.values()]
