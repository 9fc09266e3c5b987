"""A blend gives a few rows, which it scores in few calls, exactly what it gives them in bulk."""

import numpy as np
import pytest

from app.api.workers.mapping import share_arrays
from app.ensembles.ensemble import Ensemble
from app.ensembles.execution import Deadline
from app.ensembles.fused import FEW_ROWS
from app.ensembles.learners import make_learner
from app.ensembles.pools import POOLS
from app.ensembles.predictors.transformations.base import Transformed
from app.ensembles.predictors.transformations.subset import Subset
from tests.support.generated import mixed

MEMBERS = [
    ("gradient_boosting", {"max_iter": 8, "n_contrasts": 2}),
    ("gradient_boosting", {"max_iter": 8, "max_categories": 1}),
    ("gradient_boosting", {"max_iter": 8, "max_categories": 64}),
    ("mlp", {"max_iter": 2, "hidden_layer_sizes": (9, 5)}),
    ("mlp", {"max_iter": 2, "hidden_layer_sizes": (9, 5), "n_bins": 4}),
    ("mlp", {"max_iter": 2, "hidden_layer_sizes": (9,), "n_frequencies": 5, "activation": "elu"}),
    ("gradient_boosting", {"max_iter": 8, "n_crosses": 1, "linear_scores": True}),
    ("gradient_boosting", {"max_iter": 70, "n_arithmetic": 4, "n_projections": 3}),
    ("kernel", {"n_iter": 2, "n_components": 50, "metric": "full"}),
    ("linear", {}),
    ("knn", {}),
    ("random_forest", {"n_estimators": 3}),
]


def nested_blend(data):
    """Each member is a mean of fits, as in `auto`. One reads a subset, and one has no weight."""
    rng, layout, members = np.random.default_rng(0), data.layout, []

    def fit(name, params, seen):
        sample = (rng.random(len(data)) < 0.7).astype(float)
        return make_learner(name, params, seen.layout).fit(seen, sample, 0, Deadline())

    for name, params in MEMBERS:
        fits = [fit(name, params, data) for _ in range(3)]
        members.append(Ensemble.average(fits, layout).reweighted(np.array([0.3, 0, 0.7])))
    narrow = fit(*MEMBERS[1], data.select([3, 0]))
    members += [Transformed(Subset(np.array([3, 0])), narrow), members[0]]
    weights = np.append(rng.dirichlet(np.ones(len(members) - 1)), 0)
    return Ensemble.average(members, layout).reweighted(weights)


@pytest.mark.parametrize("n_classes", [0, 2, 9])
def test_a_few_rows_get_the_bulk_answers_to_the_bit(n_classes):
    data = mixed(300, n_classes)
    blend = nested_blend(data)
    for pool in (pool for pool in POOLS.values() if pool.fits(data.layout.objective)):
        pooled = blend.pooled_by(pool)
        bulk = pooled.predict(data.X)
        for rows in (slice(0, FEW_ROWS), *(slice(row, row + 1) for row in range(30))):
            assert np.array_equal(pooled.predict(data.X[rows]), bulk[rows]), pool.name


def test_the_merged_trees_that_answer_are_those_that_workers_share(tmp_path):
    data = mixed(300)
    fit = make_learner("gradient_boosting", {"max_iter": 200, "early_stopping": False}, data.layout)
    blend = Ensemble.average([fit.fit(data, np.ones(300), 0, Deadline())] * 2, data.layout)
    expected = blend.predict(data.X[:1])
    share_arrays(blend, tmp_path / "model")
    assert np.array_equal(blend.predict(data.X[:1]), expected)
    ((_, together),) = blend._fused._groups
    ((_, leaves),) = together.arrays["_ways"]
    assert not leaves.value.flags.owndata
    leaves.value[:] = 0
    assert not np.array_equal(blend.predict(data.X[:1]), expected)


def test_a_row_of_a_blend_asks_no_booster_or_network_on_its_own(monkeypatch):
    data = mixed(300)
    blend = nested_blend(data)
    expected = blend.predict(data.X)[:1]
    for kind in ("trees.booster.Booster", "mlp.Mlp", "linear.Linear"):
        monkeypatch.setattr(f"app.ensembles.predictors.{kind}.predict", None)
    assert np.array_equal(blend.predict(data.X[:1]), expected)
