"""`auto` beside AutoGluon and CatBoost, each on one thread, with limits in processor time."""

import argparse
import json
import math
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import motley
from app.ensembles import execution
from app.ensembles.warmup import warm_up
from app.tables import ReadOptions, encode, read_json
from benchmarks import collection, peers
from benchmarks.frames import NO_LIMITS, as_table
from benchmarks.printing import geometric_mean, header, row

PEERS = {
    "medium": ("autogluon", "medium_quality", 60),
    "best": ("autogluon", "best_quality", 600),
    "catboost": ("catboost",),
}


@contextmanager
def processor_time():
    """Limits then mean the same on a busy machine as on an idle one."""
    warm_up()
    execution.clock = time.process_time
    with threadpool_limits(1):
        yield
    execution.clock = time.time


@contextmanager
def as_files(*tables):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{index}.parquet" for index in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            path.write_bytes(table.parquet())
        yield paths


def median_seconds(function, inputs):
    def timed(given):
        started = time.process_time()
        function(given)
        return time.process_time() - started

    return np.median([timed(given) for given in inputs])


def ours(table, limit):
    seen, unseen = table.split()
    started = time.process_time()
    local = motley.fit(
        seen.frame, target=seen.target, task=seen.task, method="auto", time_limit=limit, threads=1
    )
    seconds, model, options = time.process_time() - started, local._model, ReadOptions()
    outputs = model.ensemble.predict(encode(model.schema, as_table(unseen.frame), options).X)
    if table.classifies:
        truth = unseen.y[:, None] == np.array(model.schema.classes)
        loss = -np.log((outputs * truth).sum(axis=1).clip(1e-15)).mean()
    else:
        loss = np.sqrt(np.mean((outputs[:, 0] - unseen.y) ** 2))

    def answer(cells):
        """As the server answers a row of JSON, less the HTTP."""
        sent = read_json([cells], limits=NO_LIMITS)
        model.ensemble.predict(encode(model.schema, sent, options).X)

    rows = unseen.frame.drop(table.target).head(100)
    frame = rows.to_pandas()
    return {
        "loss": loss,
        "seconds": seconds,
        "one_row": median_seconds(answer, rows.to_dicts()),
        "from_pandas": median_seconds(local.predict, [frame[at : at + 1] for at in range(100)]),
        "members": {one.name: round(one.weight, 3) for one in model.members},
    }


def theirs(call, table, peer):
    function, *settings = PEERS[peer]
    with as_files(*table.split()) as paths:
        return call(function, *paths, table.target, table.classifies, *settings)


def remembered(path, key, measure, *arguments):
    """A result from the file of earlier runs, or else a new one, which is added to it."""
    results = json.loads(path.read_text()) if path and path.exists() else {}
    if key not in results:
        results[key] = measure(*arguments)
        if path:
            path.write_text(json.dumps(results, indent=1))
    return results[key]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds datasets.json and the tables")
    parser.add_argument("names", nargs="*", help="these tables, and not the untouched ones")
    parser.add_argument("--limit", type=float, default=60, help="ours, in seconds")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["medium", "catboost"])
    parser.add_argument("--results", type=Path, help="keep results here, and do not repeat them")
    given = parser.parse_args()
    beside = [f"{peer}{part}" for peer in given.peers for part in ("", ", ratio")]
    header(
        "Table",
        "Rows",
        "Loss",
        "Motley",
        *beside,
        "Seconds",
        "Members",
        "One row, µs",
        "Times as fast",
        "From pandas",
    )
    ratios = []
    with peers.library("autogluon", "automl.py") as call, processor_time():
        for table in collection.load(given.folder, given.names or collection.UNTOUCHED):
            key = f"{table.name} {given.limit:g}"
            own = remembered(given.results, key, ours, table, given.limit)
            others = [
                remembered(given.results, f"{table.name} {peer}", theirs, call, table, peer)
                for peer in given.peers
            ]
            ratios.append([own["loss"] / other["loss"] for other in others])
            slow = next((one["one_row"] for one in others if "one_row" in one), math.nan)
            pairs = zip(others, ratios[-1], strict=True)
            row(
                *(table.name, f"{len(table.frame):,}", "log" if table.classifies else "rmse"),
                own["loss"],
                *(cell for other, ratio in pairs for cell in (other["loss"], f"{ratio:.3f}")),
                *(f"{own['seconds']:.0f}", len(own["members"]), f"{1e6 * own['one_row']:.0f}"),
                *(f"{slow / own[way]:.0f}" for way in ("one_row", "from_pandas")),
            )
    for peer, column in zip(given.peers, np.transpose(ratios), strict=True):
        print(f"\nOver {peer}: {geometric_mean(column):.3f}, and at worst {column.max():.3f}")


if __name__ == "__main__":
    main()
