"""`auto`, on one thread for 60 seconds, beside the peers' losses in baselines.json."""

import json
from datetime import datetime

from benchmarks import service, tables
from benchmarks.printing import geometric_mean, header, row
from tests.support.server import running_server

LIMIT = 60


def main():
    given = tables.arguments(__doc__)
    baselines = json.loads((given.folder / "baselines.json").read_text())["results"]
    header(
        "Table", "Rows", "Loss", "Motley", "AutoGluon", "Ratio", "CatBoost", "Seconds", "Members"
    )
    counted = []
    with running_server(threads=1) as server:
        for table in tables.load(given.folder, given.names or sorted(baselines)):
            seen, unseen = table.split()
            job = service.train(server.client, seen, method="auto", time_limit=LIMIT)
            start, end = (datetime.fromisoformat(job[key]) for key in ("started_at", "finished_at"))
            loss = "log_loss" if table.classifies else "rmse"
            ours = service.losses(service.predict(server.client, job, unseen), unseen)[loss]
            theirs = [baselines[table.name][peer][loss] for peer in ("autogluon", "catboost")]
            members = server.client.get(f"/models/{job['model_id']}").json()["members"]
            row(
                *(table.name, f"{len(table.frame):,}", loss.replace("_", " "), ours, theirs[0]),
                *(f"{ours / theirs[0]:.3f}", theirs[1], f"{(end - start).total_seconds():.1f}"),
                len(members),
            )
            if len(table.frame) >= 2000 and table.name != "letter":
                counted.append(ours / theirs[0])
    print(f"\nGeometric mean from 2,000 rows, without letter: {geometric_mean(counted):.3f}")


if __name__ == "__main__":
    main()
