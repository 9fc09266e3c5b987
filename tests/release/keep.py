"""`python -m tests.release.keep` makes the folder of a new release. It never overwrites."""

import gzip
import json
import subprocess
import tempfile
from datetime import date, timedelta
from pathlib import Path

from tests.release.answers import answers
from tests.support.calls import ok, send, train
from tests.support.postgres import running_postgres
from tests.support.public import public_names
from tests.support.server import motley, running_server
from tests.support.stored import rows

SMALL = {"max_iter": 3, "max_categories": 2}
LEARNERS = [
    {"learner": "tree", "params": {"max_depth": 3, "engine": "scikit-learn"}},
    {"learner": "linear", "params": {"n_bins": 4}},
    {"learner": "knn", "features": ["size", "shop"]},
    {"learner": "mlp", "params": SMALL | {"hidden_layer_sizes": [4]}},
    {"learner": "gradient_boosting", "params": SMALL | {"n_contrasts": 2}},
    {"learner": "random_forest", "params": {"n_estimators": 2}},
    {"learner": "extra_trees", "params": {"n_estimators": 2}},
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


def fill(url, folder):
    """Two models, an alias, and a job of each status that lasts."""
    with running_server(database_url=url) as server:
        train(server.client, records(60, 0), name="trained", ignore=["kind"], n_members=3)
        data = (folder / "blend-kind.motley").read_bytes()
        ok(server.client.post("/models/import?name=blend-kind", content=data), 201)
        ok(server.client.put("/models/blend-kind/aliases/prod"))
    with running_server("--no-worker", database_url=url) as server:
        client = server.client
        cancelled, _ = (ok(send(client, n_members=2, wait=0), 202) for _ in range(2))
        ok(client.post(f"/jobs/{cancelled['job_id']}/cancel"))
        models = {name: answers(client, name, ROWS) for name in ("trained", "blend-kind@prod")}
        return {"models": models, "lists": [ok(client.get(path)) for path in ("/jobs", "/models")]}


ROWS = [{key: cell for key, cell in row.items() if key != "kind"} for row in records(4, 1)]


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
