"""How often 90% intervals and sets cover fresh rows, over five splits of each larger table."""

import numpy as np

from benchmarks import service, tables
from benchmarks.printing import header, row
from tests.support.server import running_server

BLEND = '[{"learner": "linear"}, {"learner": "gradient_boosting", "params": {"max_iter": 100}}]'
RECIPES = [{}, {"method": "adaboost", "n_members": 30}, {"method": "blend", "members": BLEND}]


def measure(client, table, seed, recipe):
    """The shares of rows that are covered, and that are predicted rightly."""
    seen, unseen = table.split(seed)
    job = service.train(client, seen, seed=seed, **recipe)
    answer = service.predict(client, job, unseen, include="interval")
    service.forget(client, job)
    pairs = zip(unseen.y, answer["interval"], strict=True)
    covered = [y in one if table.classifies else one[0] <= y <= one[1] for y, one in pairs]
    return np.mean(covered), np.mean(unseen.y == answer["predictions"])


def main():
    given = tables.arguments(__doc__)
    header("Table", *(recipe.get("method", "random_forest") for recipe in RECIPES))
    with running_server(threads=1) as server:
        for table in tables.load(given.folder, given.names):
            cells = []
            for recipe in RECIPES if len(table.frame) >= 2000 else ():
                found = [measure(server.client, table, seed, recipe) for seed in range(5)]
                covered, right = np.mean(found, axis=0)
                cells.append(f"{covered:.1%}" + f" (accuracy {right:.1%})" * bool(right > 0.9))
            if cells:
                row(table.name, *cells)


if __name__ == "__main__":
    main()
