"""Frames go in as they are, and come back alike, from a served model and from a local one."""

import subprocess
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import motley
from app.python.frames import as_frame, to_polars

pytestmark = pytest.mark.filterwarnings("ignore::motley.MotleyWarning")
NOON = datetime(2024, 6, 1, 12)


@pytest.fixture(params=["served", "local"])
def train(request):
    trainer = motley.fit if request.param == "local" else request.getfixturevalue("remote").train
    return lambda table, **options: trainer(table, n_members=6, **options)


@pytest.mark.parametrize(
    ("cells", "dtype", "first"),
    [
        ([2**60 + 1, None], "Int64", 2**60 + 1),
        ([True, None], "boolean", True),
        ([0.5, None], "Float32", 0.5),
        ([0.5, None], "float16", 0.5),
        (["a", None], "string", "a"),
        (["a", None], "category", "a"),
        ([7, None], "category", 7),
        ([7, pd.NA], object, 7),
        ([Decimal("1.5"), None], object, 1.5),
        ([date(2024, 6, 1), pd.NaT], object, "2024-06-01"),
        ([NOON, None], "datetime64[s]", NOON),
        ([timedelta(hours=2), None], "timedelta64[s]", timedelta(hours=2)),
        (["2024-06", None], "period[M]", datetime(2024, 6, 1)),
        ([NOON.replace(tzinfo=timezone(timedelta(hours=5.5))), None], None, f"{NOON:%FT%T}+05:30"),
    ],
)
def test_each_pandas_type_keeps_its_values_and_gaps(cells, dtype, first):
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=dtype)})
    assert to_polars(frame, {})["x"].to_list() == [first, None]


def test_zones_and_gaps_come_back():
    when = pd.Series([NOON, None]).dt.tz_localize("Australia/Melbourne")
    counts, flags = pd.array([2**60 + 1, None]), pd.array([None, True])
    frame = pd.DataFrame({"when": when, "count": counts, "flag": flags, "text": ["a", None]})
    assert to_polars(frame, {})["when"].dt.hour().to_list() == [12, None]
    pd.testing.assert_frame_equal(as_frame(to_polars(frame, {}), "pandas"), frame)


def test_every_row_is_answered_under_its_own_index_with_its_own_cells(train, frame):
    model = train(frame, target="price")
    rows = frame[:4].assign(id=pd.array([1, None, 3, 4]), shop=frame["shop"].astype("category"))
    rows = rows.drop(columns="price").set_axis(["z", "a", "a", "m"])
    rows.iloc[1] = None
    answer = model.predict(rows, keep=["id", "shop"], include=["interval"])
    assert list(answer) == ["id", "shop", "prediction", "interval_low", "interval_high"]
    pd.testing.assert_frame_equal(answer[["id", "shop"]], rows[["id", "shop"]])
    assert answer["prediction"].notna().all()
    assert list(model.predict(rows, on_error="keep")["error"].notna()) == [
        False,
        True,
        False,
        False,
    ]
    assert list(model.predict(rows[:0], keep="*")) == [*rows, "prediction"]

    other = model.predict(to_polars(rows, {}), keep="id")
    assert other.schema == pl.Schema({"id": pl.Int64, "prediction": pl.Float64})
    assert other["prediction"].to_list() == list(answer["prediction"])


def test_an_index_is_a_column_only_when_it_is_named(train, frame):
    timed = frame.set_index("when")
    assert [one.name for one in train(timed, target="price").features] == ["shop", "size"]
    model = train(timed, target="price", time_column="when")
    np.testing.assert_array_equal(model.predict(timed), model.predict(frame))


def test_a_categorical_of_numbers_stays_categorical(train):
    codes = pd.Categorical(np.arange(240) % 12 * 100)
    model = train(pd.DataFrame({"zip": codes, "kind": codes}), target="kind")
    assert (model.features[0].type, model.classes) == ("categorical", list(range(0, 1200, 100)))


def test_what_is_no_table_is_refused(train, frame):
    for table, word in (np.ones((9, 2)), "ndarray"), (frame[["size", "size", "price"]], "size"):
        with pytest.raises(motley.Invalid, match=word):
            train(table, target="price")


def test_rows_without_columns_and_broken_text_are_refused(train, frame):
    model, row = train(frame, target="price"), frame.iloc[1].to_dict()
    for table in (frame[[]], [{}] * 3):
        with pytest.raises(motley.Invalid, match="no column"):
            model.predict(table)
    with pytest.raises(motley.Invalid, match="surrogate"):
        model.predict([row | {"shop": "\ud800"}])


def test_pyarrow_is_not_needed():
    program = (
        "import sys; sys.modules['pyarrow'] = None; import pandas as pd;"
        "from motley.python.frames import as_frame, to_polars;"
        "frame = pd.DataFrame({'a': ['x', None], 'b': pd.Categorical(['u', 'v']),"
        "'c': pd.date_range('2024', periods=2, tz='Asia/Tokyo'), 'd': pd.array([1, None])});"
        "assert as_frame(to_polars(frame, {}), 'pandas').astype(frame.dtypes).equals(frame)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
