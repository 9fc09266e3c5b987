"""Columns of predictions as members, alone and beside stored models and learners."""

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import log_loss

from app.errors import Invalid
from app.pipeline.model_file import read_model, write_model
from app.pipeline.options import FitOptions
from app.pipeline.prepared import Prepared
from app.pipeline.training import fit, prepare
from app.tables import Limits, ReadOptions, encode, read_file, read_json
from tests.interop.support import as_categories, encoded, imported, table

X, Y = table(200, seed=2)
NOISE = np.random.default_rng(0).normal(size=(2, 200))
NUMBERS = X.assign(y=Y["number"], a=Y["number"] + NOISE[0], b=Y["number"] + 2 * NOISE[1])
SCORED = X.assign(y=Y["two"], p=1 / (1 + np.exp(-NUMBERS.a)))


def blend(frame, *members, models=None, **options):
    sent = read_file(frame.to_csv(index=False).encode(), "csv", ReadOptions(), Limits())
    asked = FitOptions(**{"target": "y", "method": "blend", "members": members} | options)
    prepared = Prepared.from_bytes(prepare(sent, asked, Limits(), models or {}).to_bytes())
    return read_model(write_model(fit(prepared, models or {})))


def test_columns_alone_are_judged_on_every_row_and_need_no_other_column():
    model = blend(NUMBERS, {"column": "a"}, {"column": "b"}, weighting="uniform")
    report, (a, b, y) = model.report(), NUMBERS[["a", "b", "y"]].to_numpy().T
    assert [one.name for one in report.members] == model.schema.feature_names == ["a", "b"]
    assert report.ensemble_risk == pytest.approx(np.mean(((a + b) / 2 - y) ** 2))
    assert report.diversity == pytest.approx(np.mean(((a - b) / 2) ** 2))
    assert (report.estimate, model.origin.n_rows_fitted) == ("holdout", 0)
    served = model.outputs(encoded(model, NUMBERS[["b", "a"]]))[:, 0]
    np.testing.assert_allclose(served, (a + b) / 2, atol=1e-6)
    with pytest.raises(Invalid, match=r"Row 1 of column 'a'.*needs one"):
        encoded(model, NUMBERS.assign(a=np.nan))
    with pytest.raises(Invalid, match=r"Row 1 of column 'a'.*needs one"):
        encode(model.schema, read_json([{"a": None, "b": 1}], limits=Limits()), ReadOptions())


def test_one_column_is_the_probability_of_the_positive_class():
    model = blend(SCORED, {"column": "p"}, loss="log")
    assert model.members[0].risk == pytest.approx(log_loss(SCORED.y, SCORED.p), rel=1e-4)
    other = blend(SCORED.assign(p=1 - SCORED.p), {"column": "p"}, positive="no", loss="log")
    assert other.members[0].risk == pytest.approx(model.members[0].risk, rel=1e-4)
    assert not other.origin.warnings
    wrong = blend(SCORED, {"column": "p"}, positive="no", loss="log")
    assert [one.code for one in wrong.origin.warnings] == ["reversed_column"]


def test_columns_give_each_class_in_order_or_by_name():
    shares = 0.6 * np.eye(4)[Y["many"]] + 0.4 * np.random.default_rng(0).dirichlet([1] * 4, 200)
    frame = X.assign(y=Y["many"], **{f"p{index}": shares[:, index] for index in range(4)})
    by_name = {str(index): f"p{index}" for index in (2, 0, 3, 1)}
    model = blend(frame, {"columns": ["p0", "p1", "p2", "p3"]}, {"columns": by_name}, loss="log")
    risks = [one.risk for one in model.members]
    assert risks == pytest.approx([log_loss(frame.y, shares)] * 2, rel=1e-4)
    with pytest.raises(Invalid, match="sum to"):
        blend(frame.assign(p0=0.9), {"columns": by_name})
    with pytest.raises(Invalid, match=r"each of the classes \[0, 1, 2, 3\]"):
        blend(frame, {"column": "p0"})


@pytest.mark.parametrize("options", [{}, {"time_column": "day"}, {"validation_fraction": 0.3}])
def test_a_stored_model_a_column_and_a_learner_mix(options):
    earlier, truth = table()
    booster = lightgbm.LGBMRegressor(n_estimators=20, verbose=-1, n_jobs=1)
    booster.fit(as_categories(earlier, X), truth["number"])
    members = [{"learner": "linear"}, {"column": "a"}, {"model_id": "theirs"}]
    days = np.datetime64("2025-01-01") + np.arange(200)
    frame = NUMBERS.drop(columns="b").assign(day=days)
    model = blend(frame, *members, models={"theirs": imported(booster)}, **options)
    assert [one.learner for one in model.members] == ["linear", "column", "model"]
    assert "a" not in model.origin.options["members"][0]["features"]
    each = model.ensemble.outputs(encoded(model, frame).X)[:, :, 0]
    theirs = booster.predict(as_categories(X, X))
    np.testing.assert_allclose(each[:, 1:], np.c_[frame.a, theirs], atol=1e-6)
    if not options:
        assert model.report().estimate == "cross_validation"
        assert model.members[2].risk == pytest.approx(np.mean((theirs - frame.y) ** 2))
        assert model.members[0].risk > np.mean((each[:, 0] - frame.y) ** 2)
        assert model.report().ensemble_risk < min(one.risk for one in model.members)


def test_booleans_are_numbers_to_an_imported_model_and_it_alone_makes_a_blend():
    flags = X[["age"]].assign(often=X.visits > 2)
    booster = lightgbm.LGBMRegressor(n_estimators=9, verbose=-1, n_jobs=1).fit(flags, Y["number"])
    models, frame = {"theirs": imported(booster)}, flags.assign(y=Y["number"])
    risk = np.mean((booster.predict(flags) - frame.y) ** 2)
    alone = blend(frame, {"model_id": "theirs"}, models=models)
    assert alone.report().ensemble_risk == pytest.approx(risk)
    mixed = blend(frame, {"model_id": "theirs"}, {"learner": "linear"}, models=models)
    assert mixed.members[0].risk == pytest.approx(risk)
    sent = read_json([{"age": 1, "often": True}, {"age": 1, "often": 0}], limits=Limits())
    assert encode(alone.schema, sent, ReadOptions()).X[:, 1].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("frame", "member", "options", "said"),
    [
        (SCORED, {"column": "visits"}, {}, "is not a probability"),
        (SCORED, {"column": "q"}, {}, "'q'"),
        (NUMBERS, {"column": "age"}, {}, "An empty cell"),
        (NUMBERS, {"column": "y"}, {}, "cannot be the target"),
        (NUMBERS, {"column": "a", "learner": "tree"}, {}, "Leave out its learner"),
        (NUMBERS, {"column": "a", "columns": ["b"]}, {}, "Give it one"),
        (NUMBERS.assign(y=Y["count"]), {"column": "a"}, {"loss": "poisson"}, "above 0"),
    ],
)
def test_a_column_that_holds_no_predictions_is_refused(frame, member, options, said):
    with pytest.raises(Invalid, match=said):
        blend(frame, member, **options)
