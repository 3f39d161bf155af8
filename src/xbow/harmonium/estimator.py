"""Harmonium, the scikit-learn face of the max-margin harmonium."""

import os
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.core.options import documented
from xbow.harmonium.model import HarmoniumModel, Views
from xbow.harmonium.model_file import read_model, write_model
from xbow.harmonium.options import TrainingOptions
from xbow.harmonium.training import train
from xbow.harmonium.views import as_views
from xbow.io.staging import single_output
from xbow.kernels.parallel import threads

_INPUT = {"accept_sparse": "csr", "dtype": np.float32}


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class Harmonium(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator, TrainingOptions):  # type: ignore[misc]
    """Fuse views of the same samples into a few hidden units that are trained together with a classifier.

    `X` holds the views side by side, dense or sparse: first the columns of binary views, then the real ones.

    Parameters
    ----------
    n_binary : default 0
        How many of the columns are of binary views.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.array([[1, 0, 0.1], [2, 0, 0.3], [0, 1, 0.9], [0, 3, 0.8]])
    >>> model = Harmonium(n_binary=2, units=2).fit(X, ["a", "a", "b", "b"])
    >>> model.predict([[1, 0, 0.2]]).tolist(), model.transform(X).shape
    (['a'], (4, 2))
    """

    n_binary: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the hidden units and the classifier. With c2=0, `y` may be left out."""
        self.check()
        if y is None and not self.c2:
            X = validate_data(self, X, **_INPUT)
            classes = np.empty(0)
            truth = np.full(X.shape[0], -1)
        else:
            X, y = validate_data(self, X, y, **_INPUT)
            check_classification_targets(y)
            classes, truth = np.unique(y, return_inverse=True)
        if not isinstance(self.n_binary, Integral) or not 0 <= self.n_binary <= X.shape[1]:
            raise XbowError(
                f"n_binary takes a whole number from 0 to the {X.shape[1]} columns of X; found {self.n_binary!r}."
            )
        with threads(1):  # the products are small, and one thread gives the command's very numbers
            return self._take(train(_views(X, self.n_binary), classes.tolist(), truth, self))

    def transform(self, X: Any) -> Floats:
        """Return the float32 hidden units, of shape (n_samples, units)."""
        return self._hidden(X)

    def predict(self, X: Any) -> np.ndarray:
        hidden = self._hidden(X)
        if not len(self.classes_):
            raise XbowError("This harmonium was fitted without labels, so it only transforms. Give fit a y.")
        return self.model_.predict(hidden)

    def decision_function(self, X: Any) -> Floats:
        """Return each class's score, or for two classes the second's less the first's."""
        scores = self._hidden(X) @ self.model_.classifier.T
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that `xbow harmonium -b` reads."""
        check_is_fitted(self)
        with single_output(path) as file:
            write_model(file, self.model_)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        model = read_model(os.fspath(path))
        n_binary, units = model.weights.w.shape
        return cls(n_binary=n_binary, units=units, threshold=model.threshold)._take(model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = bool(self.c2)
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _take(self, model: HarmoniumModel) -> Self:
        self.model_ = model
        self.classes_ = np.array(model.classes)
        self.n_features_in_ = sum(model.binary_widths + model.real_widths)
        self._n_features_out = model.classifier.shape[1]
        return self

    def _hidden(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_INPUT)
        return self.model_.hidden(_views(X, sum(self.model_.binary_widths)))


def _views(X: Any, n_binary: int) -> Views:
    return as_views([X[:, :n_binary]], [X[:, n_binary:]], X.shape[0])
