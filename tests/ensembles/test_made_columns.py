"""Columns that a booster makes for itself."""

import numpy as np
import pytest

from app.ensembles.execution import Deadline
from app.ensembles.learners import make_learner
from app.ensembles.learners.preprocessing.crosses import with_crosses
from app.ensembles.learners.preprocessing.linear_scores import with_linear_scores
from app.ensembles.learners.preprocessing.recoded import Recoded
from app.ensembles.predictors.base import read_predictor, write_predictor
from app.ensembles.predictors.transformations.contrasts import PRODUCT, SHARE, SUM, Contrasts
from app.ensembles.predictors.transformations.crosses import Crosses
from tests.support.generated import dataset, fit, mixed


def test_contrasts_by_hand():
    pairs = np.array([0, 0, 0]), np.array([1, 1, 1])
    contrasts = Contrasts(*pairs, np.array([2.0, -1, 0.5]), np.array([SHARE, SUM, PRODUCT]))
    wide = contrasts.apply(np.array([[2, 3], [0, 0], [np.nan, 1], [-1e30, 1e30]], np.float32))
    expected = [[0.25, -1, 3], [np.nan, 0, 0], [np.nan] * 3, [-1, -2e30, np.finfo(np.float32).min]]
    np.testing.assert_array_equal(wide[:, 2:], np.float32(expected))


@pytest.mark.parametrize("truth", [np.divide, np.subtract])
def test_contrasts_find_what_related_columns_hide(truth):
    random = np.random.default_rng(0)
    size = random.lognormal(size=2000) if truth is np.divide else random.normal(0, 5, 2000)
    other = (
        size * random.uniform(1, 1.5, 2000) if truth is np.divide else size + random.random(2000)
    )
    data = dataset(np.column_stack([size, other]), truth(other, size))
    plain, contrasted = (
        fit(data, method="gradient_boosting", params={"n_contrasts": n, "max_iter": 100})
        for n in (0, 1)
    )
    assert contrasted.report(None).ensemble_risk < 0.5 * plain.report(None).ensemble_risk


def held_out_risks(data, **params):
    return (
        fit(data, method="gradient_boosting", params={"max_iter": 100, **own})
        .report(None)
        .ensemble_risk
        for own in ({}, params)
    )


def test_crosses_by_hand():
    crosses = Crosses(np.array([[0], [1]]), np.array([[2], [3]]))
    wide = crosses.apply(np.float32([[0, 0], [1, 2], [np.nan, 1], [1, np.nan]]))
    assert wide[:, 2].tolist() == [0, 6, 9, 7]
    assert (
        crosses.layout_after(dataset(wide[:, :2], [0] * 4, 0, (2, 3)).layout).n_categories[2] == 12
    )


def test_crosses_find_the_pair_whose_combinations_matter():
    random = np.random.default_rng(0)
    X = random.integers(12, size=(2000, 4))
    y = random.normal(size=(12, 12))[X[:, 1], X[:, 3]] + random.normal(0, 0.2, 2000)
    data = dataset(X, y, 0, [12] * 4)
    (chosen,) = with_crosses(Recoded(data, np.ones(2000)), 1).changes
    assert sorted(chosen.columns[:, 0]) == [1, 3]
    plain, crossed = held_out_risks(data, n_crosses=1)
    assert crossed < 0.5 * plain


def test_linear_scores_let_trees_cut_at_a_slant():
    X = np.random.default_rng(0).normal(size=(800, 12))
    plain, scored = held_out_risks(dataset(X, np.tanh(X.sum(axis=1))), linear_scores=True)
    assert scored < 0.4 * plain


@pytest.mark.parametrize(
    ("setting", "truth"), [("n_arithmetic", np.multiply), ("n_projections", np.add)]
)
def test_combinations_are_of_the_columns_that_matter(setting, truth):
    X = np.random.default_rng(0).uniform(1, 4, size=(1500, 12))
    data = dataset(X, np.tanh(4 * (truth(X[:, 3], X[:, 8]) - 5)))
    plain, combined = held_out_risks(data, **{setting: 4 if truth is np.multiply else 48})
    assert combined < 0.5 * plain


def test_a_rows_linear_score_does_not_know_its_label():
    random = np.random.default_rng(0)
    data = dataset(random.normal(size=(200, 80)), random.normal(size=200))
    seen = with_linear_scores(Recoded(data, np.ones(200)), 0)
    fitted, served = seen.data.X[:, -1], seen.changes[0].apply(data.X)[:, -1]
    assert np.corrcoef(fitted, data.y)[0, 1] < 0.1 < 0.5 < np.corrcoef(served, data.y)[0, 1]


@pytest.mark.parametrize("n_classes", [0, 3])
def test_made_columns_are_stored_and_ignore_labels_outside_the_sample(n_classes):
    data, sample = mixed(300, n_classes), (np.arange(300) < 240).astype(float)
    y = np.where(sample, data.y, 0)
    params = {"max_iter": 10, "n_crosses": 2, "linear_scores": True}
    params |= {"n_arithmetic": 4, "n_projections": 3}
    learner = make_learner("gradient_boosting", params, data.layout)
    one, other = (
        learner.fit(own, sample, 0, Deadline())
        for own in (data, dataset(data.X, y, n_classes, data.layout.n_categories))
    )
    read = read_predictor(write_predictor(one), data.layout)
    assert (read.predict(data.X) == other.predict(data.X)).all()
