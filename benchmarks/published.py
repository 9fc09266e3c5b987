"""Breiman's results on bagging (1996) and forests (2001), and those on spam in The Elements of
Statistical Learning, reproduced through the service. Ours are means ± their standard errors."""

import numpy as np

from benchmarks import service, simulated, tables
from benchmarks.printing import header, mean_and_error, row, shown
from tests.support.calls import ok
from tests.support.server import running_server

REPEATS = 100
TESTED_ROWS = 7000
"""A small table is split more often, until this many rows have been tested."""
# Problem: published for one tree and for the ensemble, and the ensemble in scikit-learn 1.9.1.
BAGGING = {
    "waveform": (29.1, 19.3, 19.3),
    "breast_cancer": (5.9, 3.7, 4.1),
    "ionosphere": (11.2, 7.9, None),
    "glass": (30.4, 23.6, 21.7),
    "friedman_1": (11.4, 6.1, 6.44),
    "friedman_2": (31_100, 22_100, 21_510),
    "friedman_3": (0.0403, 0.0242, 0.0245),
    "ozone": (23.9, 18.8, None),
}
FORESTS = {
    "twonorm": (24.7, 3.9, 3.8),
    "threenorm": (38.4, 17.5, 17.3),
    "ringnorm": (25.7, 4.9, 4.4),
}
SPAM = {"bagging": 5.4, "random_forest": 4.88, "gradient_boosting": 4.5}


def splits(name, folder, repeats=REPEATS):
    """Fresh draws of a synthetic problem, or random 90/10 splits of a real table."""
    if not hasattr(simulated, name):
        (table,) = tables.load(folder, [name])
        repeats = max(repeats, 10 * TESTED_ROWS // len(table.frame))
        yield from (table.split(seed, 10) for seed in range(repeats))
        return
    draw, random = getattr(simulated, name), np.random.default_rng(0)
    for _ in range(repeats):
        yield draw(200 if "friedman" in name else 300, random), draw(2000, random)


def error(client, seen, unseen, **options):
    job = service.train(client, seen, **options)
    losses = service.losses(service.predict(client, job, unseen), unseen)
    return losses["mse"] if "mse" in losses else 100 * losses["error"]


def bagged(client, seen, unseen):
    options = {"n_members": 50, "pool": "vote"} if seen.classifies else {"n_members": 25}
    single = error(client, seen, unseen, method="disjoint_folds", n_members=1)
    return single, error(client, seen, unseen, method="bagging", **options)


def forest(client, seen, unseen):
    job = service.train(client, seen, params='{"max_features": 1}', pool="vote")
    path = f"/models/{job['model_id']}/diversity?loss=zero_one"
    report = ok(client.post(path, content=unseen.parquet(), headers=service.PARQUET))
    return 100 * report["average_member_risk"], 100 * report["ensemble_risk"]


def report(label, published, measured):
    *theirs, scikit = published
    ours = np.array(measured).T
    row(
        label,
        " → ".join(shown(float(figure), 3) for figure in theirs),
        " → ".join(map(mean_and_error, ours)),
        "" if scikit is None else float(scikit),
        f"{ours[-1].mean() / (scikit or theirs[-1]) - 1:+.0%}",
    )


def main():
    given = tables.arguments(__doc__, "problems")
    folder, wanted = given.folder, given.names or [*BAGGING, *FORESTS, "spam"]
    header("Problem", "Published", "Motley", "scikit-learn", "Ours beside it")
    with running_server(threads=1) as server:
        for published, measure, label in (BAGGING, bagged, "bagging"), (FORESTS, forest, "forest"):
            for name in filter(published.get, wanted):
                measured = [measure(server.client, *split) for split in splits(name, folder)]
                report(f"{name}, {label}", published[name], measured)
        for method, figure in SPAM.items() if "spam" in wanted else ():
            parts = splits("spam", folder, 20)
            measured = [[error(server.client, *split, method=method)] for split in parts]
            report(f"spam, {method}", (figure, None), measured)


if __name__ == "__main__":
    main()
