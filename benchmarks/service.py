"""Tables through a real server."""

import numpy as np

from tests.support.calls import ok

PARQUET = {"Content-Type": "application/vnd.apache.parquet"}


def train(client, table, **options):
    """The job: finished, unless `wait` is given. Options are written as in a query."""
    params = {"target": table.target, "task": table.task, "wait": 300, **options}
    answer = client.post("/train", params=params, content=table.parquet(), headers=PARQUET)
    job = answer.raise_for_status().json()
    while "wait" not in options and job["status"] != "succeeded":
        job = ok(client.get(f"/jobs/{job['job_id']}?wait=60"))
        assert job["status"] in ("running", "succeeded"), job
    return job


def predict(client, job, table, **options):
    params = {"model_id": job["model_id"], **options}
    return ok(client.post("/predict", params=params, content=table.parquet(), headers=PARQUET))


def forget(client, job):
    client.delete(f"/models/{job['model_id']}").raise_for_status()


def losses(answer, table):
    """Worked out here, and not by the service."""
    if not table.classifies:
        squared = np.mean((np.array(answer["predictions"]) - table.y) ** 2)
        return {"mse": squared, "rmse": np.sqrt(squared)}
    truth, probabilities = table.y[:, None] == answer["classes"], np.array(answer["probabilities"])
    return {
        "log_loss": -np.log((probabilities * truth).sum(axis=1).clip(1e-15)).mean(),
        "brier": (((probabilities - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)).mean(),
        "error": np.mean(np.array(answer["predictions"]) != table.y),
    }
