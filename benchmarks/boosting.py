"""One booster beside LightGBM's and XGBoost's at equal settings, in processor time on one thread;
and the whole `/train`."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_classification

from app.ensembles.execution import Deadline
from app.ensembles.learners.boosting.learner import GradientBoostingLearner
from benchmarks import forests, peers, service, tables
from benchmarks.printing import header, row
from benchmarks.timing import alternate, family, ratio, spread
from tests.support.generated import dataset
from tests.support.server import running_server

ROUNDS = 100
LIKE_LIGHTGBM = {
    "learning_rate": 0.1,
    "max_iter": ROUNDS,
    "min_samples_leaf": 20,
    "l2_regularization": 0,
    "max_cuts": 255,
    "subsample": 1,
    "max_features": 1,
    "max_categories": 254,
    "early_stopping": False,
}
TEN = {"method": "gradient_boosting"}
ONE = {
    "method": "disjoint_folds",
    "learner": "gradient_boosting",
    "n_members": 1,
    "validation_fraction": 0.2,
}


class Contest:
    """Each library fits four fifths of a table, binning included, and is judged on the rest."""

    def __init__(self, table, folder, peer):
        X, (y, self.n_classes) = table.numeric(one_hot=False).copy(), forests.coded(table)
        text = np.array([kind == pl.String for kind in table.frame.drop(table.target).dtypes])
        X[:, text] -= 1
        self.n_categories = np.where(text, np.nanmax(X, axis=0) + 1, 0).astype(int).tolist()
        unseen = table.tested(0, parts=5)
        self.fitted, self.unseen = (X[~unseen], y[~unseen]), (X[unseen], y[unseen])
        self.folder, self.peer, self.losses = folder, peer, {}
        self.repeats = 3 if len(X) * max(self.n_classes, 2) < 150_000 else 1
        np.savez(folder / "table.npz", *self.fitted, X[unseen])

    def judge(self, name, answer):
        """The RMSE, or the log loss."""
        y = self.unseen[1]
        if self.n_classes:
            self.losses[name] = -np.log(answer[np.arange(len(y)), y].clip(1e-15)).mean()
        else:
            self.losses[name] = forests.loss(answer, y)

    def ours(self, **params):
        data = dataset(*self.fitted, self.n_classes, self.n_categories)
        learner, began = GradientBoostingLearner(**LIKE_LIGHTGBM | params), time.process_time()
        fit = learner.fit(data, np.ones(len(data)), 0, Deadline())
        seconds = time.process_time() - began
        self.judge("ours", fit.predict(self.unseen[0]))
        return seconds

    def theirs(self, name):
        arguments = name, self.folder, self.n_classes, self.n_categories, ROUNDS
        seconds = self.peer[name]("boost", *arguments)
        self.judge(name, forests.as_outputs(np.load(self.folder / "answer.npy"), self.n_classes))
        return seconds

    def run(self):
        """With many classes, ours gets as many rounds as it needs to reach the peers' loss."""
        self.ours(max_iter=1)  # loads the kernels
        rivals = {name: partial(self.theirs, name) for name in ("lightgbm", "xgboost")}
        ours, *theirs = alternate(self.repeats, ours=self.ours, **rivals).values()
        n_rounds, best = ROUNDS, min(self.losses[name] for name in rivals)
        while self.n_classes > 2 and self.losses["ours"] > best and n_rounds < 10 * ROUNDS:
            n_rounds += ROUNDS // 2
            ours = [self.ours(max_iter=n_rounds)]
        lead = min(ratio(seconds, ours) for seconds in theirs)
        losses = ", ".join(f"{self.losses['ours'] / self.losses[name]:.3f}" for name in rivals)
        return n_rounds, *map(spread, (ours, *theirs)), f"{lead:.1f}×", losses


def ten_classes(n_rows):
    X, y = make_classification(n_rows, 20, n_informative=10, n_classes=10, random_state=0)
    return tables.from_arrays("Ten classes", X, y, "classification")


def train_seconds(server, table, how=TEN, **params):
    """Of the server and all its processes, from upload to stored model."""

    def spent():
        return sum(sum(one.cpu_times()[:4]) for one in family(server.process.pid))

    began = spent()
    service.train(server.client, table, **how, params=json.dumps(params))
    return spent() - began


def main():
    given = tables.arguments(__doc__, "parts: fits, train")
    parts = given.names or ("fits", "train")
    *real, letter = tables.load(given.folder, ["california_housing", "adult", "letter"])
    with (
        peers.library("lightgbm") as lightgbm,
        peers.library("xgboost") as xgboost,
        tempfile.TemporaryDirectory() as folder,
    ):
        peer = {"lightgbm": lightgbm, "xgboost": xgboost}
        if "fits" in parts:
            names = "Motley, s", "LightGBM", "XGBoost", "Lead over the faster", "Loss over theirs"
            header("Table", "Our rounds", *names)
            made = map(forests.generated, (6250, 125_000, 1_250_000))
            for table in (*made, *real, ten_classes(6250), ten_classes(62_500)):
                contest = Contest(table, Path(folder), peer)
                row(f"{table.name}, {len(contest.fitted[1]):,} rows", *contest.run())
        if "train" in parts:
            leads = "Lead over ten fits", "`/train` of one booster", "Lead over one fit"
            header("Table", "LightGBM's `fit`, s", "`/train` of ten boosters", *leads)
            with running_server(threads=1) as server:
                train_seconds(server, ten_classes(500), max_iter=2)
                train_seconds(server, forests.generated(500), max_iter=2)
                for table in (forests.generated(6250), forests.generated(125_000), *real):
                    contest = Contest(table, Path(folder), peer)
                    ten, one, theirs = alternate(
                        contest.repeats,
                        ten=partial(train_seconds, server, table, TEN, **LIKE_LIGHTGBM),
                        one=partial(train_seconds, server, table, ONE, **LIKE_LIGHTGBM),
                        theirs=partial(contest.theirs, "lightgbm"),
                    ).values()
                    row(
                        *(f"{table.name}, {len(table.frame):,} rows", spread(theirs)),
                        *(spread(ten), f"{10 * ratio(theirs, ten):.2f}×"),
                        *(spread(one), f"{ratio(theirs, one):.2f}×"),
                    )
                print(f"\nletter, with the defaults: {train_seconds(server, letter):.1f} s")


if __name__ == "__main__":
    main()
