"""What the speed benchmarks share: their tables, and scikit-learn's forest with our defaults."""

import math

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks import tables
from benchmarks.simulated import friedman_1


def generated(n_rows):
    return friedman_1(n_rows, np.random.default_rng(0), n_columns=20)


def speed_tables(folder):
    yield generated(20_000)
    yield from tables.load(folder, ["california_housing", "adult", "letter"])


def columns_tried(table):
    n_columns = table.frame.width - 1
    return math.isqrt(n_columns) if table.classifies else max(n_columns // 3, 1)


def coded(table):
    """The target as numbers, and the number of classes or 0."""
    if not table.classifies:
        return table.y.astype(float), 0
    classes, y = np.unique(table.y, return_inverse=True)
    return y, len(classes)


def scikit_forest(table, **params):
    kind = RandomForestClassifier if table.classifies else RandomForestRegressor
    return kind(**{"max_features": columns_tried(table), "random_state": 0, **params})


def outputs(forest, X):
    """`[row, output]`"""
    return forest.predict_proba(X) if hasattr(forest, "classes_") else forest.predict(X)[:, None]


def as_outputs(answer, n_classes):
    """A peer's answer as `[row, output]`. Some give only the second of two classes."""
    answer = answer.reshape(len(answer), -1)
    return np.hstack([1 - answer, answer]) if answer.shape[1] < n_classes else answer


def loss(answer, y):
    """The RMSE, or the Brier score."""
    if answer.shape[1] == 1:
        return float(np.sqrt(np.mean((answer[:, 0] - y) ** 2)))
    return float(((answer - np.eye(answer.shape[1])[y]) ** 2).sum(axis=1).mean())
