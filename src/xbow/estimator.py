"""BagOfWords, the scikit-learn face of xbow."""

import os
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from xbow.core.arrays import Floats, Matrix, to_dense
from xbow.core.bags import Bags, column_names
from xbow.core.errors import XbowError
from xbow.core.frames import Frames
from xbow.core.layout import NAME
from xbow.core.limits import check_bags
from xbow.core.model import Model
from xbow.core.settings import Settings
from xbow.core.stored import stored_settings, with_assignments
from xbow.encode.labels import Labels
from xbow.encode.windows import Windows
from xbow.formats.codebook_reader import read_codebook
from xbow.formats.codebook_writer import write_codebook
from xbow.formats.staging import single_output
from xbow.formats.tables.blocks import as_labels, as_text
from xbow.formats.tables.inputs import model_for, read_corpus, reading_for
from xbow.formats.tables.objects import is_data_frame, object_tables
from xbow.kernels.parallel import threads
from xbow.pipeline import Task, encode, learn


class WindowBags(NamedTuple):
    bags: Matrix  # (n_windows, n_columns)
    names: list[str]
    times: Floats  # the windows' centres, in seconds


@dataclass(eq=False, repr=False, kw_only=True)
class BagOfWords(TransformerMixin, BaseEstimator, Settings):  # type: ignore[misc]
    """Learn words from frames, and turn frames into bags.

    The parameters are the command's options under their Python names (docs/options.md), and `threads`.

    `X` is a list with one item for each bag: an array of shape (n_frames, n_features), a table or a text. It can
    also be one pandas or polars table, whose name column says which bag each row belongs to.

    >>> frames = [np.array([[0.0], [0.1], [5.0]]), np.array([[5.1]])]
    >>> BagOfWords(size=2, method="kmeans++").fit_transform(frames).tolist()
    [[1.0, 2.0], [1.0, 0.0]]
    """

    threads: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the codebook. `y` has a class for each bag, and is used with `supervised` only."""
        self._learn(X, y, with_bags=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        self._refuse_windows()
        bags = self._learn(X, y, with_bags=True)
        assert bags is not None
        return self._output(bags, X)

    def transform(self, X: Any) -> Matrix:
        """Return float32 bags of shape (n_bags, n_columns), in order of first appearance; sparse if there is text."""
        self._refuse_windows()
        return self._output(self._encode(X, self), X)

    def transform_windows(
        self, X: Any, width: float | None = None, hop: float | None = None, *, frame_step: float | None = None
    ) -> WindowBags:
        """Return a bag for each time window, with its name and centre. Width and hop default to `window`.

        Tables have a time column. For arrays, `frame_step` is the time from one frame to the next.
        """
        if width is None and hop is None and self.window:
            width, hop = self.window
        if width is None or hop is None:
            raise XbowError("transform_windows needs a width and a hop, or the parameter window.")
        settings = replace(self, window=(width, hop))
        if frame_step:  # it puts a column of times before the features
            given = {name: getattr(self, name) for name in ("attributes", "attributes_alt")}
            settings = replace(settings, **{name: v and "t" + v.removeprefix("n") for name, v in given.items()})
        bags = self._encode(X, settings, frame_step)
        return WindowBags(bags.values, bags.index["name"].to_list(), bags.index["time"].to_numpy(writable=True))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return W(0), W(1)..., as in the command's files."""
        check_is_fitted(self)
        return np.array(column_names(self.model_.n_columns), object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the codebook file that the command's -b reads."""
        check_is_fitted(self)
        with single_output(path) as file:
            write_codebook(file, self.model_)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **parameters: Any) -> Self:
        """Read a codebook file. `parameters` supply what openXBOW's files lack, such as `attributes` and `norm`."""
        model = read_codebook(os.fspath(path))
        stored = {
            name: v[0] if isinstance(v, list) and len(v) == 1 else v for name, v in stored_settings(model).items()
        }
        parameters = {"norm": model.norm} | parameters | stored
        estimator = cls(**parameters)
        estimator.check()
        estimator.model_ = replace(with_assignments(model, estimator), norm=estimator.norm)
        return estimator

    def _learn(self, X: Any, y: Any, *, with_bags: bool) -> Bags | None:
        with threads(self.threads):
            task, model = _open(X, self, None, None, own_labels=self.supervised and y is None)
            if self.supervised and y is not None:
                task = _with_classes(task, y)
            self.model_, bags = learn(task, model, self, with_bags=with_bags)
        return bags

    def _encode(self, X: Any, settings: Settings, frame_step: float | None = None) -> Bags:
        check_is_fitted(self)
        with threads(self.threads):
            return encode(*_open(X, settings, self.model_, frame_step, own_labels=False))

    def _refuse_windows(self) -> None:
        if self.window:
            raise XbowError("With window, the number of rows changes. Use fit and then transform_windows.")

    def _output(self, bags: Bags, X: Any) -> Matrix:
        """Build the table that set_output asks for: scikit-learn would give it the frames' index, not the bags'."""
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform") or get_config()["transform_output"]
        if wanted == "default":
            return bags.values
        check_bags(*bags.values.shape)
        if wanted == "pandas" and is_data_frame(X):
            import pandas

            return pandas.DataFrame(to_dense(bags.values), pandas.Index(bags.index["name"].to_list(), name="name"))
        return to_dense(bags.values)


def _open(
    X: Any, settings: Settings, stored: Model | None, frame_step: float | None, *, own_labels: bool
) -> tuple[Task, Model]:
    settings.check()
    first, *rest = object_tables(X, frame_step)
    if first.head.array and settings.window and not (settings.attributes or settings.attributes_alt):
        raise XbowError("Arrays have no times. Give transform_windows a frame_step, or mark a column t in attributes.")
    model = model_for(first, settings, stored)
    if not model.columns.groups and NAME not in model.columns.roles:
        raise XbowError("This table of texts has no name column, so it would be one bag. Give a list of its texts.")
    corpus = read_corpus(first, rest, ["X"] * (1 + len(rest)), reading_for(model, settings, own_labels=own_labels))
    return Task(corpus, settings.window and Windows(*settings.window)), model


def _with_classes(task: Task, y: Any) -> Task:
    corpus = task.corpus.keep()
    names = pl.concat(corpus.map("naming", _names)).unique(maintain_order=True)
    classes = np.asarray(y)
    if classes.shape != (len(names),) or task.windows:
        raise XbowError(
            f"supervised needs one class for each of the {len(names)} bags, and no window; y has shape {classes.shape}."
        )
    labels = as_labels(as_text(pl.Series(classes.astype(str))))
    table = pl.DataFrame({"name": names, "label_0": labels}).with_row_index("line")
    return replace(task, corpus=corpus, labels=Labels("y", table))


def _names(block: Frames) -> pl.Series:
    return block.names["name"]
