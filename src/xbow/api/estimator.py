"""BagOfWords, the scikit-learn face of xbow."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from xbow.api.bags import Bags
from xbow.api.extractor import wanted_output
from xbow.api.options import CodebookOptions, ModelLike, PathLike
from xbow.api.running import applied_model, working
from xbow.core.arrays import Floats, Ints, Matrix, to_dense
from xbow.core.bags import BagBatches, value_headings
from xbow.core.errors import XbowError, advice
from xbow.core.limits import check_bags
from xbow.core.options import documented, option
from xbow.core.settings import SINGLE, ThreadOptions
from xbow.encoding.terms import Terms
from xbow.io.files import Item
from xbow.io.writers.units import Repeats, units_table
from xbow.model import Model, fit, fit_transform
from xbow.reading.finding import are_paths
from xbow.reading.inputs import Inputs, find_inputs
from xbow.reading.objects import as_streams, is_data_frame, pandas_index
from xbow.reading.options import InputOptions, StreamOptions
from xbow.schema.schema import Needs


class WindowBags(NamedTuple):
    bags: Matrix  # (n_windows, n_columns)
    names: list[str]
    times: Floats  # the windows' centres, in seconds


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class BagOfWords(TransformerMixin, BaseEstimator, ThreadOptions, StreamOptions):  # type: ignore[misc]
    """Learn words from frames, and turn frames into bags.

    `X` is a list with one item for each bag: an array of shape (n_frames, n_features), a table, a text or a file. It
    can also be one pandas or polars table, or one path, whose names say which bag each row belongs to. With streams,
    `X` is a mapping from each stream's name to one of those, or a list with such a mapping for each bag.

    Parameters
    ----------
    streams : default None
        A mapping from each stream's name to its own parameters. The others are shared, or are defaults.
    {options}

    Attributes
    ----------
    model_ : Model
        The `Model`. The fitted estimator itself also goes wherever that does.
    words_ : list[Floats]
        For each numeric codebook, its words as an array of shape (n_words, n_features), after input scaling.
    terms_ : list[str]
        The dictionary's terms, in the order of their columns. With streams, both are mappings from the streams' names.

    Examples
    --------
    >>> import numpy as np
    >>> frames = [np.array([[0.0], [1.0], [8.0]]), np.array([[9.0]])]
    >>> encoder = BagOfWords(size=2, method="kmeans++")
    >>> encoder.fit_transform(frames).tolist(), encoder.words_[0].tolist()
    ([[1.0, 2.0], [1.0, 0.0]], [[8.5], [0.5]])
    """

    streams: Mapping[str, Mapping[str, Any]] | None = option(None, "-stream", "Files", "", "NAME", object)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the codebook. `y` has a class for each bag, and is used with `supervised` only."""
        with self._training(X, y) as found:
            self.model_ = fit(found.read(), found.settings)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        """Learn the codebook and return the bags of `X`, from one reading of it."""
        self._refuse_windows()
        with self._training(X, y) as found:
            self.model_, bags = fit_transform(found.read(), found.settings)
            return self._output(bags, X)

    def transform(self, X: Any) -> Matrix:
        """Return float32 bags of shape (n_bags, n_columns), in order of first appearance; sparse if there is text."""
        self._refuse_windows()
        return self._output(self._apply(X), X)

    def transform_windows(
        self, X: Any, width: float | None = None, hop: float | None = None, *, frame_step: float | None = None
    ) -> WindowBags:
        """Return a bag for each time window, with its name and centre. `width` and `hop` default to `window`.

        Tables have a time column. For arrays, `frame_step` is the time from one frame to the next.
        """
        window = self.window if width is None and hop is None else (width, hop)
        if window is None or None in window:
            raise XbowError("transform_windows needs a width and a hop, or the parameter window.")
        bags = self._apply(X, window=window, frame_step=frame_step or self.frame_step)
        return WindowBags(bags.values, bags.index["name"].to_list(), bags.index["time"].to_numpy(writable=True))

    def transform_units(self, X: Any, *, collapse: bool = False) -> list[Ints]:
        """Return each bag's frames as their nearest words, with a column for each codebook if there are several.

        `collapse` merges the repeats of a word.
        """
        X = as_streams(X)
        if _is_list_of_files(X) and len(files := list(dict.fromkeys(X))) < len(X):  # units go by name, not by place
            by_file = dict(zip(files, self.transform_units(files, collapse=collapse), strict=True))
            return [by_file[file] for file in X]
        if SINGLE not in self._model.streams:
            raise XbowError("Units are the frames of one input, and streams have their own. Fit each stream alone.")
        with self._found(X, self._model, Needs(takes_labels=False), window=None) as found:
            corpus = found.read()
            repeats = Repeats()
            blocks = self._model.streams[SINGLE].units(corpus.streams[SINGLE])
            table = pl.concat(units_table(repeats.without(units) if collapse else units) for units in blocks)
        by_name = table.partition_by("name", as_dict=True)
        none = table.clear()
        words = [by_name.get((name,), none).drop("name").to_numpy().copy() for name in corpus.index["name"]]
        return [own[:, 0] if own.shape[1] == 1 else own for own in words]

    @property
    def words_(self) -> list[Floats] | dict[str, list[Floats]]:
        streams = self._model.streams.items()
        words = {name: [own.codebook.words for own in pipeline.word_encodings] for name, pipeline in streams}
        return words.get(SINGLE, words)

    @property
    def terms_(self) -> list[str] | dict[str, list[str]]:
        steps = {name: pipeline.step(Terms) for name, pipeline in self._model.streams.items()}
        terms = {name: step.terms.to_list() if step else [] for name, step in steps.items()}
        return terms.get(SINGLE, terms)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return W(0), W(1)..., as in the command's files. With streams, names such as `audio/word 12`."""
        model = self._model
        return np.array(value_headings(model.n_columns) if SINGLE in model.streams else model.meanings(), object)

    def save(self, path: PathLike) -> None:
        """Write the codebook to `path`, as the command's -B does."""
        self._model.save(path)

    @classmethod
    def load(cls, path: ModelLike, **parameters: Any) -> Self:
        """Read a codebook file, or words from a .npy file. `parameters` supply what it lacks, such as `attributes`."""
        estimator = cls.of(parameters)
        with working(estimator.threads):
            model = applied_model(CodebookOptions.of(parameters | {"codebook": path}))
        implied = {name: _single(pipeline.options()) for name, pipeline in model.streams.items()}
        for own in implied.values():  # the file does not say how a mixture was learned, but a clone must learn one too
            own |= {"method": "em-kmeans++"} if np.any(own.get("gmm", 0)) and "method" not in parameters else {}
        streams = {name: {**(estimator.streams or {}).get(name, {}), **own} for name, own in implied.items()}
        estimator.set_params(**implied.get(SINGLE, {"streams": streams}))
        estimator.model_ = model
        return estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.two_d_array = False
        inputs.three_d_array = True
        inputs.string = True
        inputs.dict = True
        inputs.allow_nan = self.missing != "refuse"
        tags.target_tags.required = bool(self.supervised)
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    @contextmanager
    def _found(self, X: Any, model: Model | None, needs: Needs, **changes: Any) -> Iterator[Inputs]:
        X = as_streams(X)
        if by_file := _is_list_of_files(X):
            X = [Item(os.fspath(path)) for path in X]
        options = InputOptions.of(self.changed() | changes | {"inputs": X})
        with working(self.threads) as runner:
            found = find_inputs(options, runner, model, needs=replace(needs, by_file=by_file))
            yield found
            found.check_unchanged()

    def _training(self, X: Any, y: Any) -> AbstractContextManager[Inputs]:
        if self.supervised and y is not None and self.window:
            raise XbowError("With window, y cannot have a class for each bag. Use xbow.bag with labels instead.")
        labels = np.asarray(y, object) if self.supervised and y is not None else None
        return self._found(X, None, Needs(takes_labels=bool(self.supervised) or self.label is not None), labels=labels)

    def _apply(self, X: Any, **changes: Any) -> BagBatches:
        with self._found(X, self._model, Needs(takes_labels=False), **changes) as found:
            return Bags.held(self._model.transform(found.read(needs_frames=False)))

    def _refuse_windows(self) -> None:
        if self.window:
            raise XbowError("With window, the number of rows changes. Use fit and then transform_windows.")

    def _output(self, bags: BagBatches, X: Any) -> Matrix:
        """Build the table that set_output asks for: scikit-learn would give it the frames' index, not the bags'."""
        if _is_list_of_files(as_streams(X)) and len(bags) != len(X):
            raise XbowError(
                f"The {len(X):,} files of X gave {len(bags):,} bags. For one of each, give {advice('-name', '{stem}')}."
            )
        wanted = wanted_output(self)
        if wanted == "default":
            return bags.values
        check_bags(*bags.values.shape)
        if wanted != "pandas":
            return to_dense(bags.values)
        import pandas

        index = pandas_index(X)
        if index is None or len(index) != len(bags):  # the rows of a table are frames then, and not bags
            index = pandas.Index(bags.index["name"].to_list(), name="name") if is_data_frame(X) else None
        return pandas.DataFrame(to_dense(bags.values), index)


def _is_list_of_files(X: Any) -> bool:
    return isinstance(X, list | tuple) and are_paths(X)


def _single(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value[0] if isinstance(value, list) and len(value) == 1 else value for name, value in values.items()}
