"""Breiman's synthetic problems. Each gives a `Table` from a number of rows and a generator."""

import numpy as np
from sklearn import datasets

from benchmarks.tables import from_arrays


def _seed(random):
    return int(random.integers(2**31))


def friedman_1(n_rows, random, n_columns=10):
    X, y = datasets.make_friedman1(n_rows, n_columns, noise=1, random_state=_seed(random))
    return from_arrays("Friedman 1", X, y, "regression")


def friedman_2(n_rows, random):
    X, y = datasets.make_friedman2(n_rows, noise=125, random_state=_seed(random))
    return from_arrays("Friedman 2", X, y, "regression")


def friedman_3(n_rows, random):
    X, y = datasets.make_friedman3(n_rows, noise=0.1, random_state=_seed(random))
    return from_arrays("Friedman 3", X, y, "regression")


def waveform(n_rows, random):
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[11], [15], [7]])), 0)
    y, mix = random.integers(3, size=n_rows), random.random((n_rows, 1))
    first, second = np.array([[0, 1], [0, 2], [1, 2]])[y].T
    X = mix * waves[first] + (1 - mix) * waves[second] + random.normal(size=(n_rows, 21))
    return from_arrays("waveform", X, y, "classification")


def _normal(n_rows, random):
    return random.integers(2, size=(n_rows, 1)), random.normal(size=(n_rows, 20))


def twonorm(n_rows, random):
    y, noise = _normal(n_rows, random)
    return from_arrays("twonorm", noise + (2 * y - 1) * 2 / 20**0.5, y[:, 0], "classification")


def threenorm(n_rows, random):
    y, noise = _normal(n_rows, random)
    signs = np.where(y, (-1) ** np.arange(20), random.choice([-1, 1], (n_rows, 1)))
    return from_arrays("threenorm", noise + signs * 2 / 20**0.5, y[:, 0], "classification")


def ringnorm(n_rows, random):
    y, noise = _normal(n_rows, random)
    X = np.where(y, noise + 1 / 20**0.5, 2 * noise)
    return from_arrays("ringnorm", X, y[:, 0], "classification")
