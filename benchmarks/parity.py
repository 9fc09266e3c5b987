"""Six methods at their defaults on every table, over HTTP; and our forest beside scikit-learn's,
on five splits with a seed each. The loss is the Brier score or the RMSE."""

import numpy as np

from benchmarks import forests, service, tables
from benchmarks.printing import geometric_mean, header, row
from tests.support.server import running_server

OTHERS = ["bagging", "extra_trees", "disjoint_folds", "adaboost", "gradient_boosting"]


def ours(client, table, seed, method):
    seen, unseen = table.split(seed)
    job = service.train(client, seen, method=method, seed=seed)
    losses = service.losses(service.predict(client, job, unseen), unseen)
    service.forget(client, job)
    return losses["brier" if table.classifies else "rmse"]


def theirs(table, seed):
    """Categories are one-hot, and a split tries the same share of the columns that ours does."""
    X, (y, n_classes), unseen = table.numeric(), forests.coded(table), table.tested(seed)
    tried = "sqrt" if n_classes else 1 / 3
    forest = forests.scikit_forest(table, random_state=seed, max_features=tried)
    answer = np.zeros((unseen.sum(), max(n_classes, 1)))
    forest.fit(X[~unseen], y[~unseen])
    answer[:, getattr(forest, "classes_", [0])] = forests.outputs(forest, X[unseen])
    return forests.loss(answer, y[unseen])


def main():
    given, ratios = tables.arguments(__doc__), []
    header("Table", "random_forest", *OTHERS, "Forest over scikit-learn's")
    with running_server(threads=1) as server:
        for table in tables.load(given.folder, given.names):
            forest = [ours(server.client, table, seed, "random_forest") for seed in range(5)]
            ratios.append(geometric_mean([forest[seed] / theirs(table, seed) for seed in range(5)]))
            others = (ours(server.client, table, 0, method) for method in OTHERS)
            row(table.name, forest[0], *others, f"{ratios[-1]:.3f}")
    print(f"\nGeometric mean: {geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
