"""Whether the reported figures are true, on simulated training sets whose truth is known."""

import numpy as np

from benchmarks.accuracy import processor_time
from benchmarks.printing import header, mean_and_error, row
from tests.support.generated import dataset, fit, friedman, near_copies, squared_error

FRESH = friedman(10_000, seed=10**6)
UNLIKE = [
    {"learner": "linear"},
    {"learner": "knn", "params": {"n_neighbors": 10}},
    {"learner": "tree", "params": {"min_samples_leaf": 5}},
    {"learner": "random_forest", "params": {"n_estimators": 30}},
    {"learner": "gradient_boosting"},
]
RECIPES = {
    "forest of 10, out of bag": {"n_members": 10},
    "forest of 100, out of bag": {},
    "AdaBoost, holdout": {"method": "adaboost", "n_members": 30},
    "forest, exponential weights": {"n_members": 30, "weighting": "exponential"},
    "forest, `max_members=5`": {"n_members": 30, "max_members": 5},
    "blend, stacking": {"method": "blend", "members": UNLIKE},
    "blend, exponential weights": {
        "method": "blend",
        "members": UNLIKE,
        "weighting": "exponential",
    },
    "blend, `max_members=2`": {"method": "blend", "members": UNLIKE, "max_members": 2},
}


def excess(reported, true):
    """How far the mean reported risk is above the mean true risk, in percent."""
    return mean_and_error(100 * (np.array(reported) - true) / np.mean(true))


def bias():
    header("Friedman 1, 500 rows", "Reported over true, %", "Debiased", "Noise beats a constant")
    for name, recipe in RECIPES.items():
        # Those weights end on about one tree, whose risk varies far more than an ensemble's.
        repeats = 2000 if name == "forest, exponential weights" else 200
        reports, true, lucky = [], [], 0
        for seed in range(repeats):
            data = friedman(500, seed)
            trained = fit(data, seed=seed, **recipe)
            reports.append(trained.report())
            true.append(squared_error(trained, FRESH))
            noise = dataset(data.X, np.random.default_rng([1, seed]).normal(size=500))
            report = fit(noise, seed=seed, **recipe).report(None)
            lucky += report.ensemble_risk < report.baseline_risk - 2 * report.standard_error
        debiased = [one.debiased.ensemble_risk for one in reports if one.debiased]
        raw = excess([one.ensemble_risk for one in reports], true)
        row(name, raw, excess(debiased, true) if debiased else "", f"{lucky} of {repeats}")


def blends(repeats=40):
    """The same for a stacked blend, on other kinds of problem."""

    def classes(n_rows, seed):
        data = friedman(n_rows, seed)
        return dataset(data.X, data.y > 14.4, 2)

    problems = {
        "Friedman 1": friedman,
        "with five times the noise": lambda n_rows, seed: friedman(n_rows, seed, noise=5),
        "cut into two classes, Brier": classes,
    }
    header("Stacked blend, 500 rows", "Reported over true, %", "Debiased")
    for name, draw in problems.items():
        figures = []
        for seed in range(repeats):
            fresh = draw(2000, 10**6 + seed)
            loss = fresh.layout.objective.quadratic
            model = fit(draw(500, seed), seed=seed, method="blend", members=UNLIKE)
            report, outputs = model.report(loss.name), model.ensemble.predict(fresh.X)
            true = loss.value(outputs, fresh.y).mean()
            figures.append((report.ensemble_risk, report.debiased.ensemble_risk, true))
        reported, debiased, true = np.transpose(figures)
        row(name, excess(reported, true), excess(debiased, true))


def auto(repeats=16, runs=((500, 1, 60), (2500, 5, 20))):
    """The same for `auto`, whose choice of members might flatter it. From 2,000 rows it screens."""
    header("`auto`, Friedman 1", "Reported over true, %", "Debiased", "Runs with time to debias")
    for n_rows, noise, limit in runs:
        reported, debiased = [], []
        for seed in range(repeats):
            with processor_time():
                data = friedman(n_rows, seed, noise=noise)
                model = fit(data, seed=seed, method="auto", time_limit=limit)
            report = model.report(None)
            true = squared_error(model, friedman(10_000, 10**6 + seed, noise=noise))
            reported.append((report.ensemble_risk, true))
            debiased += [(report.debiased.ensemble_risk, true)] if report.debiased else []
        figures = (excess(*np.transpose(pairs)) for pairs in (reported, debiased))
        row(f"{n_rows:,} rows, noise {noise}, {limit} s", *figures, len(debiased))


def groups(repeats=50):
    header("Five near-copies of 200 rows", "Debiased risk", "Risk on new groups")
    for name, grouped in ("no `group_column`", False), ("`group_column`", True):
        tables = (near_copies(200, seed) for seed in range(repeats))
        models = [fit(data if grouped else dataset(data.X, data.y)) for data in tables]
        reported = [one.report(None).debiased.ensemble_risk for one in models]
        true = [squared_error(one, FRESH) for one in models]
        row(name, mean_and_error(reported), mean_and_error(true))


def correlation(n_sets=100, n_trees=50):
    header("`max_features`", "Estimated ρ, 10 refits", "Simulated ρ", "Ratio", "The same for σ²")
    for n_tried in (1, 3, 6, 10):
        recipe = {"n_members": n_trees, "params": {"max_features": n_tried}}
        models = (fit(friedman(500, seed), seed=seed, **recipe) for seed in range(n_sets))
        said = np.array([one.ensemble.outputs(FRESH.X[:1000])[:, :, 0] for one in models])
        within = said.var(axis=2, ddof=1).mean()
        between = said.mean(axis=2).var(axis=0, ddof=1).mean() - within / n_trees
        estimates = [
            fit(friedman(500, seed), variance_refits=10, **recipe).report(None).variance
            for seed in range(20)
        ]
        rho = between / (between + within)
        rhos, sigma2 = [one.rho for one in estimates], np.mean([one.sigma2 for one in estimates])
        ratios = np.mean(rhos) / rho, sigma2 / (between + within)
        row(n_tried, mean_and_error(rhos), f"{rho:.3g}", *(f"{one:.2f}" for one in ratios))


if __name__ == "__main__":
    bias()
    blends()
    auto()
    groups()
    correlation()
