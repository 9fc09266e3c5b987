"""Fit, predict and report on arrays of numbers, with no server."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError

from app.ensembles.arrays import Floats, Labels, Matrix
from app.ensembles.data import Dataset, Layout
from app.ensembles.execution import Threads
from app.ensembles.recipe import Recipe
from app.ensembles.report import Importance, Report
from app.ensembles.trained import Trained
from app.ensembles.training import train
from app.errors import Invalid, Notice

_MIN_ROWS, _MIN_GROUPS = 10, 5


class Model:
    """What `fit` returns."""

    def __init__(self, trained: Trained, classes: NDArray[Any] | None) -> None:
        self._trained = trained
        self.classes = classes
        """The sorted labels, or None for regression."""
        self.warnings: list[Notice] = trained.warnings

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """`[row]`: a value, or the most probable label."""
        pooled = self._trained.ensemble.predict(self._rows(X))
        return pooled[:, 0] if self.classes is None else self.classes[pooled.argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """`[row, class]`"""
        _require(self.classes is not None, "A regression has no probabilities. Use predict.")
        return self._trained.ensemble.predict(self._rows(X))

    def report(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, *, loss: str | None = None
    ) -> Report:
        """The report from training, or on the rows `X`. Without `y` it has only the diversity."""
        if X is None:
            _require(y is None, "y needs the rows X that it labels.")
            return self._trained.report(loss)
        rows = self._rows(X)
        labels = None if y is None else _coded(_by_row(y, "y", len(rows)), self.classes)
        return self._trained.measure(rows, labels, loss=loss)[0]

    def importance(self) -> Importance:
        """The rise in held-out risk when each column is shuffled."""
        return self._trained.importance

    def _rows(self, X: ArrayLike) -> Matrix:
        rows, wanted = _matrix(X), self._trained.ensemble.layout.n_columns
        _require(rows.shape[1] == wanted, f"X has {rows.shape[1]} columns; the model has {wanted}.")
        return rows


def fit(
    X: ArrayLike,
    y: ArrayLike,
    *,
    task: Literal["classification", "regression"],
    feature_names: Sequence[str] | None = None,
    row_weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    threads: int = 1,
    **options: Any,
) -> Model:
    """Train on `X[row, column]`, which is read as float32 with NaN for missing values.

    `options` are those of `POST /train` that shape the ensemble, such as `method` and `params`.
    """
    try:
        recipe = Recipe(**options)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise Invalid("invalid_option", f"{error['loc'][0]}: {error['msg']}") from failure
    _require(task in ("classification", "regression"), "task is classification or regression.")
    _require(not any(one.model_id for one in recipe.members or ()), "Stored models need a server.")
    rows = _matrix(X)
    labels, width = _by_row(y, "y", len(rows)), rows.shape[1]
    names = tuple(f"x{i}" for i in range(width)) if feature_names is None else tuple(feature_names)
    classes = np.unique(labels) if task == "classification" else None
    _require(len(rows) >= _MIN_ROWS and width, f"X needs a column, and {_MIN_ROWS} rows or more.")
    _require(len(set(names)) == len(names) == width, "feature_names must name each column once.")
    _require(classes is None or len(classes) > 1, "y needs at least 2 classes.")
    weights = codes = None
    if row_weights is not None:
        weights = _by_row(row_weights, "row_weights", len(rows)).astype(np.float64)
        _require((weights > 0).all(), "Every row's weight must be above 0.")
    if groups is not None:
        codes = np.unique(_by_row(groups, "groups", len(rows)), return_inverse=True)[1]
        _require(codes.max() + 1 >= _MIN_GROUPS, f"groups needs at least {_MIN_GROUPS} groups.")
    layout = Layout(
        (0,) * width, tuple(range(width)), names, 0 if classes is None else len(classes)
    )
    data = Dataset(rows, _coded(labels, classes), layout, weights, codes)
    return Model(train(data, recipe, executor=Threads(max(threads, 1))), classes)


def _require(condition: object, detail: str) -> None:
    if not condition:
        raise Invalid("invalid_option", detail)


def _matrix(X: ArrayLike) -> Matrix:
    try:
        with np.errstate(over="ignore"):
            rows = np.array(X, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise Invalid("unreadable_value", f"X must be rows of numbers: {error}") from error
    _require(rows.ndim == 2, f"X must be [row, column], but has the shape {rows.shape}.")
    _require(not np.isinf(rows).any(), "X holds an infinity. Use NaN for a missing value.")
    return rows


def _by_row(values: ArrayLike, name: str, n_rows: int) -> NDArray[Any]:
    array = np.asarray(values)
    _require(array.shape == (n_rows,), f"{name} must have one value for each of the {n_rows} rows.")
    finite = array.dtype.kind != "f" or np.isfinite(array).all()
    _require(finite, f"{name} holds NaN or an infinity. Leave those rows out.")
    return array


def _coded(labels: NDArray[Any], classes: NDArray[Any] | None) -> Labels:
    if classes is None:
        _require(labels.dtype.kind in "biuf", "For regression, y must be numbers.")
        return labels.astype(np.float64)
    _require(np.isin(labels, classes).all(), "y holds a class that the model does not have.")
    return np.searchsorted(classes, labels).astype(np.int64)
