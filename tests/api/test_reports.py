from xml.etree import ElementTree

import numpy as np
import pytest

from tests.support.calls import ok, predict, problem, train
from tests.support.stored import rows


@pytest.fixture(scope="module")
def path(client):
    return f"/models/{train(client, n_members=60, variance_refits=3)}"


def test_the_stored_report_has_every_figure_that_applies(client, path):
    report = ok(client.get(f"{path}/diversity"))
    assert (report["loss"], report["estimate"], report["n_rows"]) == ("squared", "out_of_bag", 120)
    assert report["debiased"]["ensemble_risk"] < report["ensemble_risk"] < report["baseline_risk"]
    assert report["baseline_risk"] == pytest.approx(np.var([row["price"] for row in rows(120)]))
    assert report["effective_members"] == pytest.approx(60)
    assert report["standard_error"] > 0
    assert [report["risk_curve"][end]["n_members"] for end in (0, -1)] == [1, 60]
    assert len(report["risk_curve"]) <= 50
    variance = report["variance"]
    assert variance["refits"] == 3
    assert variance["floor"] == pytest.approx(variance["rho"] * variance["sigma2"])
    assert sum(member["share"] for member in report["members"]) == pytest.approx(1)
    assert report["findings"]
    nulls = ("best_member_risk", "good_diversity", "bad_diversity")
    assert [report[field] for field in nulls] == [None] * 3
    assert "pairs" not in report


def test_good_less_bad_diversity_is_that_of_the_error_rate(client):
    path = f"/models/{train(client, target='kind', n_members=15)}/diversity"
    report = ok(client.get(path, params={"loss": "zero_one"}))
    assert report["good_diversity"] - report["bad_diversity"] == pytest.approx(report["diversity"])
    assert report["smoothing"] == 0.001
    problem(client.get(path, params={"loss": "squared"}), 422, "invalid_option")


def test_pairs_cover_the_fifty_heaviest_members(client, path):
    pairs = ok(client.get(f"{path}/diversity?include=pairs"))["pairs"]
    distance = np.array(pairs["distance"], float)
    assert len(pairs["indices"]) == len(pairs["residual_correlation"]) == 50
    assert distance == pytest.approx(distance.T)
    assert not distance.diagonal().any()


def test_without_labels_diversity_rises_on_rows_that_have_drifted(client):
    model_id = train(client, method="bagging", learner="linear", n_members=10)
    usual = [{key: row[key] for key in ("size", "age", "shop")} for row in rows(50, seed=3)]
    drifted = [row | {"size": row["size"] + 20} for row in usual]
    before, after = (
        ok(client.post(f"/models/{model_id}/diversity", json=table)) for table in (usual, drifted)
    )
    assert (before["estimate"], before["ensemble_risk"]) == ("provided", None)
    by_row = predict(client, model_id, usual, include=["diversity"])["diversity"]
    assert before["diversity"] == pytest.approx(np.mean(by_row))
    assert after["diversity"] > 10 * before["diversity"]


def test_importances_come_largest_first(client, path):
    features = ok(client.get(f"{path}/importance"))["features"]
    assert [feature["name"] for feature in features] == ["size", "shop", "age"]
    assert all(0 < one["standard_error"] < one["importance"] for one in features[:2])


def test_a_tree_is_shown_in_the_users_own_words_which_stay_text(client):
    records = [
        {"<b>when": f"2024-03-{day:02}", "y": "<img src=x>" * (day > 9) or "no"}
        for day in range(1, 29)
    ]
    path = f"/models/{train(client, records, 'y', method='disjoint_folds', n_members=1)}/members"
    member = client.get(f"{path}/0?depth=1")
    assert ok(member)["weight"] == 1
    assert "<b>when" in member.text
    assert "2024-03-09" in member.text
    picture = ElementTree.fromstring(
        client.get(f"{path}/0", headers={"Accept": "image/svg+xml"}).text
    )
    assert "<img src=x>" in "".join(picture.itertext())
    problem(client.get(f"{path}/1"), 404, "member_not_found")
