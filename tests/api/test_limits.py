import gzip
import io
import zipfile

import polars as pl
import psutil
import pytest

from tests.support.calls import CSV, ok, predict, problem, send, train, train_file
from tests.support.server import running_server
from tests.support.stored import rows

LIMITS = {
    "max_table_bytes": "2MiB",
    "max_columns": 50,
    "max_classes": 5,
    "max_members": 5000,
    "max_answer_numbers": 1000,
    "max_queued_jobs": 2,
    "max_job_bytes": "16MiB",
    "cache_bytes": 1,
}


@pytest.fixture(scope="module")
def small():
    with running_server("--no-worker", **LIMITS) as server:
        yield server


def bombs():
    """Small files that unpack to far more than the limit."""
    parquet, workbook = io.BytesIO(), io.BytesIO()
    pl.select(x=pl.repeat(1, 20_000_000, dtype=pl.Int8)).write_parquet(parquet)
    with zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(50_000_000))
    gzipped = gzip.compress(bytes(2**24)) * 100
    return {"gzip": gzipped, "parquet": parquet.getvalue(), "xlsx": workbook.getvalue()}


def test_a_table_is_refused_before_it_is_unpacked_or_received(small):
    memory = psutil.Process(small.process.pid).memory_info
    before = memory().rss
    for data in bombs().values():
        assert len(data) < 2**21
        problem(train_file(small.client, data, target="x"), 413, "table_too_large")
    encoded = CSV | {"Content-Encoding": "gzip"}
    problem(small.client.post("/train", content=bombs()["gzip"], headers=encoded), 413)
    stream = (b"1,2\n" * 2**16 for _ in range(10))
    problem(small.client.post("/train", content=stream, headers=CSV), 413, "table_too_large")
    assert memory().rss - before < 2**28


def test_deeply_nested_json_is_malformed(small):
    json = {"Content-Type": "application/json"}
    problem(small.client.post("/predict", content="[" * 10**6, headers=json), 400)


def test_each_limit_on_a_job_names_its_setting(small):
    client, wide = small.client, [{f"c{i}": row for i in range(51)} for row in range(10)]
    many = [{"x": row, "y": f"class {row % 6}"} for row in range(60)]
    assert "MOTLEY_MAX_COLUMNS" in problem(send(client, wide, "c0"), 413)
    assert "MOTLEY_MAX_CLASSES" in problem(send(client, many, "y"), 413)
    assert "MOTLEY_MAX_MEMBERS" in problem(send(client, n_members=5001), 413)
    assert "min_samples_leaf" in problem(send(client, rows(1000), n_members=5000), 413)
    for _ in range(2):
        ok(send(client, n_members=2, wait=0), 202)
    full = send(client, n_members=2, wait=0)
    problem(full, 429, "queue_full")
    assert "retry-after" in full.headers


def test_answers_and_the_cache_are_bounded(small, client):
    data = client.get(f"/models/{train(client, n_members=60)}/export").content
    models = [ok(small.client.post("/models/import", content=data), 201) for _ in range(3)]
    for model in models:
        predict(small.client, model["model_id"])
    assert "motley_cache_models 1.0" in small.client.get("/metrics").text
    body = {"model_id": models[0]["model_id"], "rows": rows(20), "include": ["members"]}
    assert "at most 16 rows" in problem(small.client.post("/predict", json=body), 413)


def test_explanations_that_would_take_too_long_are_refused_early(client):
    data = client.get(f"/models/{train(client, n_members=50, pool='median')}/export").content
    with running_server("--no-worker", max_explain_seconds=0.01) as server:
        model_id = ok(server.client.post("/models/import", content=data), 201)["model_id"]
        assert predict(server.client, model_id, rows(1), include=["explanation"])["explanation"]
        body = {"model_id": model_id, "rows": rows(5000), "include": ["explanation"]}
        problem(server.client.post("/predict", json=body), 413, "explanation_too_slow")
