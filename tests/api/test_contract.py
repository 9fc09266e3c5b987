"""What holds for every method, task, pool and loss. Risks are worked out again from the members."""

import numpy as np
import pytest

from tests.support.calls import numbers, ok, predict, train
from tests.support.stored import rows

QUICK = {"max_iter": 20}
METHODS = {
    "bagging": {"n_members": 6, "learner": "linear"},
    "random_forest": {"n_members": 12},
    "extra_trees": {"n_members": 6, "weighting": "manual", "weights": [1, 2, 3, 4, 5, 0]},
    "disjoint_folds": {"n_members": 3, "learner": "knn"},
    "adaboost": {"n_members": 6, "params": {"max_depth": 2}},
    "gradient_boosting": {"params": QUICK},
    "blend": {
        "members": [{"learner": "tree"}, {"learner": "mlp", "params": QUICK}, {"learner": "knn"}],
        "weighting": "exponential",
        "beta": 0.01,
    },
}
POOLS = {"price": ["mean", "median", "random"], "kind": ["mean", "vote", "geometric", "random"]}
CASES = [
    (method, task, pool)
    for method in METHODS
    for task in ("regression", "two classes", "many classes")
    for pool in POOLS["price" if task == "regression" else "kind"]
] + [("auto", task, "mean") for task in ("regression", "many classes")]


def table(task, n_rows, seed):
    label = {
        "regression": lambda row: row["price"],
        "two classes": lambda row: row["price"] > 11,
        "many classes": lambda row: row["kind"],
    }[task]
    features = ("size", "age", "shop")
    return [{key: row[key] for key in features} | {"y": label(row)} for row in rows(n_rows, seed)]


def pooled_by(pool, members, weights):
    """`[row, output]` from `members[row, member, output]`."""
    if pool == "geometric":
        products = np.prod(members ** weights[:, None], axis=1)
        return products / products.sum(axis=1, keepdims=True)
    if pool == "median":
        values = members[:, weights > 0, 0]
        order = values.argsort(axis=1)
        below, values = weights[weights > 0][order].cumsum(axis=1), np.sort(values, axis=1)
        middles = [(below >= half).argmax(axis=1) for half in (0.5 - 1e-9, 0.5 + 1e-9)]
        return np.mean([values[np.arange(len(values)), i] for i in middles], axis=0)[:, None]
    return np.einsum("rmo,m->ro", members, weights)


def label_of(outputs):
    return (outputs >= outputs.max(axis=-1, keepdims=True) - 1e-12).argmax(axis=-1)


def loss_of(loss, outputs, truth):
    """`truth` is one-hot, or the value."""
    if loss == "log":
        return -np.log((outputs * truth).sum(axis=-1))
    if loss == "zero_one":
        return (label_of(outputs) != truth.argmax(axis=-1)).astype(float)
    return ((outputs - truth) ** 2).sum(axis=-1)


def diversity_of(loss, pool, members, weights, truth):
    exact = (loss == "log" and pool == "geometric") or (loss == "zero_one" and pool != "random")
    centre = pooled_by(pool if exact else "mean", members, weights)[:, None]
    if loss == "zero_one":
        right = label_of(centre) == truth.argmax(axis=-1)
        agrees = label_of(members) == truth.argmax(axis=-1)
        return (1.0 * (right & ~agrees) - (~right & agrees)) @ weights
    if loss == "log" and exact:
        return (centre * np.log(centre / members)).sum(axis=-1) @ weights
    if loss == "log":
        return np.log((centre * truth).sum(axis=-1) / (members * truth).sum(axis=-1)) @ weights
    return ((members - centre) ** 2).sum(axis=-1) @ weights


@pytest.mark.parametrize(("method", "task", "pool"), CASES)
def test_the_contract(client, method, task, pool):
    options = {"method": method, "pool": pool, "seed": 3, **METHODS.get(method, {})}
    model_id, fresh = train(client, table(task, 90, 0), "y", **options), table(task, 40, 1)
    model = ok(client.get(f"/models/{model_id}"))
    answer = predict(client, model_id, fresh, include=["members", "diversity", "explanation"])

    weights = np.array([member["weight"] for member in model["members"]])
    members = np.reshape(answer["members"], (len(fresh), len(weights), -1))
    served = np.reshape(numbers(answer), (len(fresh), -1))
    y = np.array([[row["y"]] for row in fresh])
    truth = 1.0 * (y == model["classes"]) if model["classes"] else y
    if pool == "random":
        assert np.isclose(members, served[:, None]).all(axis=2).any(axis=1).all()
    else:
        assert served == pytest.approx(pooled_by(pool, members, weights))
    spread = diversity_of("squared", "mean", members, weights, truth[:, None])
    assert answer["diversity"] == pytest.approx(spread, abs=1e-12)
    sums = [one["base"] + sum(one["contributions"].values()) for one in answer["explanation"]]
    assert sums == pytest.approx(served.max(axis=1), abs=1e-6)

    path = f"/models/{model_id}/diversity"
    for loss in ["brier", "log", "zero_one"] if model["classes"] else ["squared"]:
        measured = ok(client.post(path, json={"rows": fresh, "loss": loss}))
        average = (loss_of(loss, members, truth[:, None]) @ weights).mean()
        risk = average if pool == "random" else loss_of(loss, served, truth).mean()
        diversity = diversity_of(loss, pool, members, weights, truth[:, None]).mean()
        assert measured["average_member_risk"] == pytest.approx(average)
        assert measured["ensemble_risk"] == pytest.approx(risk)
        assert measured["diversity"] == pytest.approx(diversity, abs=1e-12)
        for report in measured, ok(client.get(path, params={"loss": loss})):
            a, d = report["average_member_risk"], report["diversity"]
            assert report["ensemble_risk"] == pytest.approx(a - d + report["pooling_effect"])
            assert sum(one["risk_part"] for one in report["members"]) == pytest.approx(a)
            assert sum(one["diversity_part"] for one in report["members"]) == pytest.approx(d)
            assert report["pooling_effect"] == 0 or pool not in ("mean", "vote")

    again = train(client, table(task, 90, 0), "y", **options)
    assert numbers(predict(client, again, fresh)) == numbers(answer)
    exported = client.get(f"/models/{model_id}/export").content
    copy = ok(client.post("/models/import", content=exported), 201)["model_id"]
    assert numbers(predict(client, copy, fresh)) == numbers(answer)
    assert numbers(predict(client, model_id, fresh[::-1]))[::-1] == numbers(answer)
    for index in (0, 17):
        assert numbers(predict(client, model_id, [fresh[index]])) == [numbers(answer)[index]]


def test_another_seed_gives_another_model(client):
    first, second = (train(client, n_members=5, seed=seed) for seed in (0, 1))
    assert numbers(predict(client, first)) != numbers(predict(client, second))
