import csv
import io

import numpy as np
import pytest

from tests.support.calls import CSV, as_csv, codes, ok, predict, problem, train
from tests.support.stored import rows

ROW = {"size": 0.5, "age": 1.0, "shop": "east"}


@pytest.fixture(scope="module")
def prices(client):
    return train(client, n_members=30)


@pytest.fixture(scope="module")
def kinds(client):
    return train(client, target="kind", n_members=30)


def ask(client, model_id, records, **options):
    return client.post("/predict", json={"model_id": model_id, "rows": records, **options})


def test_only_what_was_asked_for_comes_back(client, prices, kinds):
    assert predict(client, prices).keys() == {"model_id", "predictions", "warnings"}
    answer = predict(client, kinds)
    assert answer["classes"] == ["cheap", "dear", "fair"]
    likeliest = np.argmax(answer["probabilities"], axis=1)
    assert answer["predictions"] == [answer["classes"][index] for index in likeliest]
    assert answer["warnings"] == []


def test_no_rows_give_empty_lists(client, kinds):
    include = ["members", "diversity", "interval", "explanation"]
    answer = predict(client, kinds, [], include=include)
    assert all(answer[field] == [] for field in ("predictions", "probabilities", *include))


def test_every_kind_of_gap_is_the_same_missing_value(client, prices):
    gaps = [ROW | {"age": gap} for gap in (None, "", "NA", "?")] + [{"size": 0.5, "shop": "east"}]
    found = predict(client, prices, gaps)["predictions"]
    bare = f'{{"model_id": "{prices}", "X": [[0.5, NaN, "east"]]}}'
    answer = client.post("/predict", content=bare, headers={"Content-Type": "application/json"})
    assert set(found) == set(ok(answer)["predictions"])


def test_names_and_categories_match_loosely_and_in_any_order(client, prices):
    loose = {" SHOP": "East ", "Age": "1.0", "size": "5e-1"}
    assert predict(client, prices, [loose]) == predict(client, prices, [ROW])


def test_surprises_warn_or_under_strict_refuse(client, prices):
    odd = [ROW | {"shop": "moon", "colour": "red"}]
    assert sorted(codes(predict(client, prices, odd))) == ["extra_column", "unseen_category"]
    problem(ask(client, prices, odd, strict=True), 422, "strict_warning")


def test_a_missing_column_and_an_unreadable_value_are_named(client, prices):
    assert "'age'" in problem(ask(client, prices, [{"size": 1, "shop": "east"}]), 422)
    errors = ok(ask(client, prices, [ROW] + [ROW | {"size": "big"}] * 30), 422)["errors"]
    assert (len(errors), errors[0]["column"], errors[0]["row"]) == (20, "size", 2)
    problem(ask(client, "nobody", [ROW]), 404, "model_not_found")


def test_intervals_widen_with_their_level_until_too_few_rows_support_it(client, prices, kinds):
    def at(model_id, level):
        return predict(client, model_id, [ROW], include=["interval"], level=level)

    (low, high), (lower, higher) = (at(prices, level)["interval"][0] for level in (0.5, 0.95))
    assert lower < low < at(prices, 0.5)["predictions"][0] < high < higher
    assert at(kinds, 0.01)["interval"] == [at(kinds, 0.01)["predictions"]]
    beyond = at(prices, 0.9999)
    assert (beyond["interval"], codes(beyond)) == (None, ["interval_unavailable"])


def test_the_seed_decides_the_random_pools_draws(client):
    model_id = train(client, n_members=10, pool="random")
    first, again, other = (predict(client, model_id, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_a_large_batch_gives_what_small_ones_do(client, kinds):
    many = rows(20, seed=1) * 500
    answer = client.post(f"/predict?model_id={kinds}", content=as_csv(many), headers=CSV)
    assert ok(answer)["probabilities"] == predict(client, kinds)["probabilities"] * 500


def test_csv_is_a_flat_table_in_which_text_is_no_formula(client):
    labels = ["=1+1", "-5", "@x", "plain"]
    records = [{"x": index, "y": labels[index // 10]} for index in range(40)]
    model_id = train(client, records, "y", n_members=20)
    body = {"model_id": model_id, "rows": [{"x": x, "z": 0} for x in (4, 14, 24, 34)]}
    answer = client.post("/predict", json=body, headers={"Accept": "text/csv"})
    table = list(csv.DictReader(io.StringIO(answer.text)))
    assert [row["prediction"] for row in table] == ["'=1+1", "-5", "'@x", "plain"]
    assert float(table[3]["probability_plain"]) > 0.9
    assert answer.headers["motley-model-id"] == model_id
    assert "extra_column" in answer.headers["motley-warnings"]
