"""`motley.fit` and `motley.load` are the service's own pipeline."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import motley
from app.pipeline import training
from app.python import local
from app.python.blas import one_blas_thread
from app.python.frames import to_polars
from tests.support.calls import CSV, numbers, ok, train_file


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_a_frame_with_text_and_dates_gives_the_servers_model(client, frame, kind, tmp_path):
    text = frame.to_csv(index=False).encode()
    given = frame if kind == "pandas" else pl.read_csv(text, try_parse_dates=True)
    model_id = ok(train_file(client, text, target="price", n_members=8, seed=3))["model_id"]
    served = numbers(ok(client.post(f"/predict?model_id={model_id}", content=text, headers=CSV)))

    motley.fit(given, target="price", n_members=8, seed=3).save(tmp_path / "own.motley")
    (tmp_path / "theirs.motley").write_bytes(client.get(f"/models/{model_id}/export").content)
    for name in ("own", "theirs"):
        answer = motley.load(tmp_path / f"{name}.motley").predict(given)
        assert type(answer) is type(given)
        assert list(answer["prediction"]) == served


@pytest.mark.parametrize("kind", ["pandas", "polars", "records"])
def test_a_row_alone_gets_its_answer_in_the_whole_frame(frame, kind):
    frame = frame.assign(
        when=frame["when"].dt.tz_localize("Asia/Kolkata"),
        grade=pd.Series(np.float32([0.1, 0.2, 2, 2] * 50)),
        count=pd.array([1, None, 3, 2] * 50, "Int64"),
        open=frame["price"] > 2,
    )
    model = motley.fit(frame, target="price", n_members=8, types={"grade": "categorical"})
    whole = list(model.predict(frame)["prediction"])
    given = {"pandas": frame, "polars": to_polars(frame, {}), "records": frame.to_dict("records")}
    if kind == "records":
        given[kind] = [row | {"grade": round(row["grade"], 1)} for row in given[kind]]
    for row in range(20):
        assert list(model.predict(given[kind][row : row + 1])["prediction"]) == [whole[row]]


@pytest.mark.filterwarnings("ignore::motley.MotleyWarning")
def test_a_column_of_several_types_is_text_in_a_few_rows_too():
    frame = pd.DataFrame({"code": ["1", "1.0", "2"] * 20, "y": [0.0, 5, 9] * 20})
    model = motley.fit(frame, target="y", task="regression", types={"code": "categorical"})
    mixed = pd.DataFrame({"code": [1.0, "2"] * 20})
    assert model.predict(mixed[:2]).equals(model.predict(mixed)[:2])


def test_overlapping_fits_leave_the_threads_as_they_were():
    def counts():
        return {library["num_threads"] for library in threadpool_info()}

    first, second = one_blas_thread(), one_blas_thread()
    with one_blas_thread(), threadpool_limits(2):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}


def test_kernels_are_compiled_before_a_time_limit_starts(frame, monkeypatch):
    order, whole = [], training.fit
    monkeypatch.setattr(local, "_warm_up", lambda: order.append("warm"))
    monkeypatch.setattr(training, "fit", lambda *given: order.append("fit") or whole(*given))
    for limit in (None, 1000):
        motley.fit(frame, target="price", n_members=2, time_limit=limit)
    assert order == ["fit", "warm", "fit"]


def test_threads_bounds_the_linear_algebra_too(frame, monkeypatch):
    seen, whole = [], training.fit
    monkeypatch.setattr(training, "fit", lambda *a: seen.extend(threadpool_info()) or whole(*a))
    with threadpool_limits(2):
        motley.fit(frame, target="price", n_members=2)
    assert {library["num_threads"] for library in seen} == {1}


def test_its_methods_give_what_the_served_ones_do(remote, labelled):
    old, new = labelled[:150], labelled[150:]
    options = {"target": "dear", "n_members": 8, "keep": ["shop"]}
    local, served = motley.fit(old, **options), remote.train(old, **options)
    for report in (
        lambda model: model.diversity(loss="log", include=["pairs"]),
        lambda model: model.diversity(new),
        lambda model: model.performance(by="shop", threshold="f1"),
        lambda model: model.derive(threshold=0.3).performance(new),
        lambda model: model.importance(new),
        lambda model: model.effects("size"),
        lambda model: model.effects("shop", new),
        lambda model: model.drift(new),
        lambda model: model.retrain(labelled, n_members=3).importance(),
    ):
        ours, theirs = (report(one).model_dump(exclude={"model_id"}) for one in (local, served))
        assert ours == theirs
    pd.testing.assert_frame_equal(local.held_out(), served.held_out())
    pd.testing.assert_frame_equal(*(one.predict(new, reasons=2) for one in (local, served)))
    assert (local.features, local.members) == (served.features, served.members)
    own = {name for name, one in vars(motley.ServedModel).items() if inspect.isfunction(one)}
    lacking = {name for name in own if name[0] != "_" and not hasattr(local, name)}
    assert lacking == {"batch", "member", "set_alias", "remove_alias", "delete"}
    with pytest.warns(motley.MotleyWarning) as caught:
        local.diversity(old)
    assert [one.message.code for one in caught] == ["rows_seen_before"]


def test_it_is_pickled_blended_and_run_on_files(frame, tmp_path):
    model = motley.fit(frame[:100], target="price", n_members=5)
    again = pickle.loads(pickle.dumps(model))
    assert again.performance() == model.performance()

    members = [again, motley.fit(frame[:100], target="price", method="extra_trees", n_members=3)]
    blend = motley.fit(frame[100:], target="price", method="blend", members=members)
    pooled = blend.predict(frame, include=["members"])
    np.testing.assert_allclose(pooled["member_0"], model.predict(frame)["prediction"], rtol=1e-6)

    frame.to_csv(source := tmp_path / "rows.csv", index=False)
    model.predict_file(source, tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["prediction"].to_list() == list(
        model.predict(source)["prediction"]
    )
    model.predict_file(frame, tmp_path / "same.csv")
    assert (tmp_path / "same.csv").read_bytes() == (tmp_path / "out.csv").read_bytes()
    with pytest.raises(motley.Invalid, match="Did you mean `keep`"):
        model.predict(frame, kep=["shop"])


def test_another_librarys_model_is_uploaded_or_loaded(remote, labelled, tmp_path):
    import lightgbm

    X = labelled[["shop", "size"]].astype({"shop": "category"})
    theirs = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(X, labelled["dear"])
    theirs.booster_.save_model(file := tmp_path / "model.txt")
    served = remote.upload(theirs, target="dear")
    from_file = remote.upload(file, classes=["no", "yes"])
    for model in served, from_file, motley.load(theirs), motley.load(served):
        found = model.predict(X)[["probability_no", "probability_yes"]]
        np.testing.assert_allclose(found, theirs.predict_proba(X), atol=1e-6)
