import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from app.ensembles import MotleyError, fit
from tests.support.generated import friedman

DATA = friedman(120)
LABELS = np.where(DATA.y > 14, "high", "low")


def test_fit_predict_and_report():
    model = fit(
        DATA.X, LABELS, task="classification", n_members=20, feature_names=list("abcdefghij")
    )
    assert model.classes.tolist() == ["high", "low"]
    assert np.mean(model.predict(DATA.X) == LABELS) > 0.95
    brier = np.square(model.predict_proba(DATA.X) - (LABELS[:, None] == model.classes)).sum(axis=1)
    assert model.report(DATA.X, LABELS).ensemble_risk == pytest.approx(brier.mean())
    assert model.report(DATA.X).ensemble_risk is None
    assert model.report(loss="log").estimate == "out_of_bag"
    assert model.importance().features[0].name in "abcde"


def test_threads_change_nothing():
    one, two = (
        fit(DATA.X, DATA.y, task="regression", groups=np.arange(120) // 2, threads=n)
        for n in (1, 2)
    )
    assert np.array_equal(one.predict(DATA.X), two.predict(DATA.X))
    assert one.report() == two.report()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"X": DATA.y}, "shape"),
        ({"X": [["a"]]}, "numbers"),
        ({"y": DATA.y[:5]}, "one value for each"),
        ({"y": LABELS}, "must be numbers"),
        ({"y": DATA.y * np.nan}, "NaN"),
        ({"row_weights": -DATA.y}, "above 0"),
        ({"n_estimators": 3}, "n_estimators"),
    ],
)
def test_bad_input_is_named(changes, words):
    with pytest.raises(MotleyError, match=words):
        fit(**{"X": DATA.X, "y": DATA.y, "task": "regression"} | changes)


def test_it_loads_nothing_of_the_service():
    script = (
        "import sys, app.ensembles; print({'fastapi', 'sqlalchemy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_times_a_second_apart_stay_apart():
    X, y = 1.7e9 + np.arange(100.0)[:, None], np.arange(100.0)
    np.testing.assert_allclose(fit(X, y, task="regression").predict(X), y, atol=2)


def test_a_data_frame_must_keep_its_columns_in_order():
    frame = pl.DataFrame(DATA.X[:, :2], schema=["a", "b"])
    model = fit(frame, DATA.y, task="regression", n_members=2)
    assert model.predict(frame).tolist() == model.predict(DATA.X[:, :2]).tolist()
    with pytest.raises(MotleyError, match="in that order"):
        model.predict(frame.select("b", "a"))


@pytest.mark.parametrize("labels", [LABELS, DATA.y > 14])
def test_a_missing_label_is_refused(labels):
    with pytest.raises(MotleyError, match="nothing missing"):
        fit(DATA.X, [None, *labels[1:].tolist()], task="classification")
