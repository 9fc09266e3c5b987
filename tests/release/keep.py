"""`python -m tests.release.keep` makes the folder of a new release. It never overwrites."""

import gzip
import json
import subprocess
import tempfile
from datetime import date, timedelta
from pathlib import Path

from motley import Client
from tests.release.answers import answers
from tests.support.calls import ok, send, train
from tests.support.postgres import running_postgres
from tests.support.public import public_names
from tests.support.server import motley, running_server
from tests.support.stored import rows

SMALL = {"max_iter": 3, "max_categories": 2}
MADE = {"n_contrasts": 2, "n_arithmetic": 4, "n_projections": 2}
LEARNERS = [
    {"learner": "tree", "params": {"max_depth": 3, "engine": "scikit-learn"}},
    {"learner": "linear", "params": {"n_bins": 4}},
    {"learner": "knn", "features": ["size", "shop"]},
    {"learner": "mlp", "params": SMALL | {"hidden_layer_sizes": [4]}},
    {"learner": "gradient_boosting", "params": SMALL | MADE},
    {"learner": "random_forest", "params": {"n_estimators": 2}},
    {"learner": "extra_trees", "params": {"n_estimators": 2}},
    {"learner": "kernel"},
]
PAIR = {"method": "blend", "members": [LEARNERS[1], LEARNERS[4]], "weighting": "uniform"}
NUMBERS = {
    "absolute": {"loss": "absolute", "n_members": 3},
    "quantile": {"loss": "quantile", **PAIR},
    "poisson": {"loss": "poisson", "exposure_column": "hours", **PAIR, "pool": "centroid"},
    "gamma": {"loss": "gamma", "n_members": 3},
    "tweedie": {"loss": "tweedie", "power": 1.3, **PAIR},
    "monotone": {"monotone": {"size": 1}, "time_column": "day", "n_members": 3},
    "text": {"types": {"remark": "text"}, **PAIR},
    "column": {"method": "blend", "members": [{"column": "area"}, {"learner": "linear"}]},
}
DECIDING = {
    "threshold": {"threshold": "recall>=0.8", "calibration": "isotonic", "n_members": 3},
    "costs": {"costs": {"true": {"false": 5}}, "calibration": "temperature", "n_members": 3},
}
ROUTES = [
    *("/datasets", "/datasets/sales/export", "/deployments", "/models/trained/held_out"),
    *(f"/deployments/shop/{report}" for report in ("diversity", "rows")),
]
RECIPES = {
    "bagging": {"n_members": 3, "pool": "random"},
    "random_forest": {"n_members": 3, "variance_refits": 2},
    "extra_trees": {"n_members": 3, "weighting": "exponential"},
    "disjoint_folds": {"n_members": 2, "learner": "linear"},
    "adaboost": {"n_members": 3},
    "gradient_boosting": {"params": {"max_iter": 2, "max_leaf_nodes": 4}},
    "blend": {"members": LEARNERS, "weighting": "uniform"},
    "auto": {"max_members": 1, "time_limit": 0.001},
}


def records(n_rows, seed):
    """With a date, a column of many categories, and one that follows another."""
    return [
        row
        | {"day": str(date(2024, 1, 1) + timedelta(days=index * 37 % 300))}
        | {"seller": f"s{index * 7 % 40}", "area": round(2 * row["size"] + index % 5 / 9, 2)}
        for index, row in enumerate(rows(n_rows, seed))
    ]


def with_extras(some):
    """With an exposure, and a sentence."""
    return [
        row | {"hours": 1 + index % 3, "remark": f"a {row['shop']} sale by {row['seller']} today"}
        for index, row in enumerate(some)
    ]


def train_all(client):
    for target, other in ("price", "kind"), ("kind", "price"):
        for method, options in RECIPES.items():
            name = f"{method}-{target}"
            train(
                client, records(60, 0), target, ignore=[other], method=method, name=name, **options
            )
            yield name
    two = [row | {"kind": row["price"] > 11} for row in records(60, 0)]
    options = {"method": "blend", "pool": "geometric", "ignore": ["price"], **RECIPES["blend"]}
    train(client, two, "kind", name="two-classes", **options)
    stored = [{"model_id": name} for name in ("adaboost-price", "disjoint_folds-price")]
    train(client, records(30, 2), name="stored", method="blend", members=stored, ignore=["kind"])
    yield from ("two-classes", "stored")
    for name, options in NUMBERS.items():
        ignore = ["kind", *["remark"] * (name != "text")]
        train(client, with_extras(records(60, 0)), name=name, ignore=ignore, **options)
    for name, options in DECIDING.items():
        train(client, two, "kind", name=name, ignore=["price"], **options)
    yield from (*NUMBERS, *DECIDING)
    yield from import_all(client)


def import_all(client):
    import pandas as pd
    from lightgbm import LGBMRegressor
    from skl2onnx import to_onnx
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    frame = pd.DataFrame(records(60, 0)).astype({"shop": "category"})
    numbers = frame[["size", "age"]].astype("float32")
    pipeline = make_pipeline(SimpleImputer(), Ridge()).fit(numbers, frame["price"])
    booster = LGBMRegressor(n_estimators=3, min_child_samples=3, verbose=-1)
    fitted = {
        "lightgbm": booster.fit(frame[["size", "age", "shop"]], frame["price"]),
        "skops": pipeline,
        "onnx": to_onnx(Ridge().fit(frame[["size"]], frame["price"]), numbers[["size"]].to_numpy()),
    }
    for name, model in fitted.items():
        more = {"features": ["size"]} if name == "onnx" else {}
        with Client(str(client.base_url)) as own:
            own.upload(model, name=name, **more)
    yield from fitted


def fill(url, folder):
    """Two models, an alias, a dataset, a deployment, and a job of each status that lasts."""
    with running_server(database_url=url, max_keep_days=36_500) as server:
        train(
            server.client,
            records(60, 0),
            name="trained",
            ignore=["kind"],
            n_members=3,
            keep=["seller"],
        )
        ok(server.client.post("/datasets?name=sales", json=records(12, 0)), 201)
        ok(server.client.post("/datasets/sales/rows", json=records(3, 1)), 201)
        options = {"models": ["trained"], "keep_days": 36_500}
        ok(server.client.put("/deployments/shop", json=options), 201)
        ok(server.client.post("/deployments/shop/feedback", json=records(12, 2)))
        data = (folder / "blend-kind.motley").read_bytes()
        ok(server.client.post("/models/import?name=blend-kind", content=data), 201)
        ok(server.client.put("/models/blend-kind/aliases/prod"))
    with running_server("--no-worker", database_url=url) as server:
        client = server.client
        cancelled, _ = (ok(send(client, n_members=2, wait=0), 202) for _ in range(2))
        ok(client.post(f"/jobs/{cancelled['job_id']}/cancel"))
        models = {name: answers(client, name, ROWS) for name in ("trained", "blend-kind@prod")}
        routes = {
            one: ok(client.get(one, headers={"Accept": "application/json"})) for one in ROUTES
        }
        lists = [ok(client.get(path)) for path in ("/jobs", "/models")]
        return {"models": models, "lists": lists, "routes": routes}


ROWS = [
    {key: cell for key, cell in row.items() if key != "kind"} for row in with_extras(records(4, 1))
]


def main():
    here = Path(__file__).parent
    (folder := here / str(len(list(here.glob("*/expected.json"))) + 1)).mkdir()
    expected = {"rows": ROWS, "files": {}}
    with running_server() as server:
        for name in train_all(server.client):
            data = server.client.get(f"/models/{name}/export").content
            (folder / f"{name}.motley").write_bytes(data)
            expected["files"][name] = answers(server.client, name, ROWS)
        (folder / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
        (folder / "names.json").write_text(json.dumps(public_names(server.client), indent=1))
    with tempfile.TemporaryDirectory() as scratch, running_postgres() as postgres:
        expected["sqlite"] = fill(url := f"sqlite:///{scratch}/live.db", folder)
        motley("backup", copy := Path(scratch, "copy.db"), database_url=url).check_returncode()
        (folder / "sqlite.db.gz").write_bytes(gzip.compress(copy.read_bytes()))
        expected["postgresql"] = fill(url := postgres.new_database(), folder)
        dump = [postgres.programs / "pg_dump", "-Fc", "-f", folder / "postgresql.dump", url]
        subprocess.run(dump, check=True)
    (folder / "expected.json").write_text(json.dumps(expected, separators=(",", ":")))


if __name__ == "__main__":
    main()
