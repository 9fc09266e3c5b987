"""Compiling the kernels, or loading them from the cache, before a user waits for them.

Numba compiles on one thread. So once a kernel proves to be missing, a second process starts on
those that this one will need last, and the two meet in the cache.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from numba.core import event

from .arrays import Floats, Matrix
from .data import Dataset, Layout
from .ensemble import Ensemble
from .execution import Deadline
from .explain.shapley import explain
from .learners import LEARNERS
from .learners.boosting.learner import GradientBoostingLearner
from .learners.cart.tree import TreeLearner
from .objectives import Classes, objective_for
from .objectives.absolute import Absolute
from .predictors.transformations.base import innermost
from .predictors.transformations.contrasts import Contrasts
from .predictors.transformations.term_scores import TermScores
from .predictors.trees import Booster, Forest, RoundedBooster, Trees
from .predictors.trees.builder import build_trees
from .predictors.trees.lanes import lay_out
from .predictors.trees.merged import MergedTrees
from .predictors.trees.table import levels_of
from .recipe import BlendMember, Recipe
from .training.fitting import Trained, train

_MADE_SMALL = {"max_iter", "n_iter", "n_estimators", "max_categories"}
_SECOND = "--second"


class WarmUp(event.Listener):  # type: ignore[misc]
    """Each step yields a name. The first has only what a first forest needs."""

    def __init__(self) -> None:
        self._steps = _steps()
        self._second: subprocess.Popen[bytes] | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        with event.install_listener("numba:compile", self):
            return next(self._steps)

    @property
    def compiling_elsewhere(self) -> bool:
        """If so, a step taken now might be long, and would soon be quick."""
        return self._second is not None and self._second.poll() is None

    def on_start(self, _: object) -> None:
        command = [sys.executable, "-P", "-m", f"{__package__}.warmup", _SECOND]
        paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._second = self._second or subprocess.Popen(
            command, env=os.environ | paths, stdin=subprocess.PIPE
        )

    def on_end(self, _: object) -> None:
        pass

    def close(self) -> None:
        if self._second is not None:
            self._second.communicate()


def warm_up() -> None:
    """Compile every kernel."""
    steps = WarmUp()
    try:
        for _ in steps:
            pass
    finally:
        steps.close()


def _steps() -> Iterator[str]:
    data = _data(3)
    train(data, Recipe(n_members=3)).ensemble.predict(data.X[:1])
    yield "forest"
    for name in LEARNERS:
        _try(name)
        yield name


def _data(n_classes: int) -> Dataset:
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(64, 3)).astype(np.float32)
    X[:, 0] += rng.random(len(X))
    X[::7, 1] = np.nan
    y = rng.integers(n_classes, size=len(X)) if n_classes else rng.random(len(X))
    return Dataset(
        X, y, Layout((0, 0, 3), (0, 1, 2), ("a", "b", "c"), objective_for(n_classes, {}))
    )


def _try(name: str) -> None:
    """Train and use a tiny ensemble of this learner."""
    params = dict.fromkeys(_MADE_SMALL & LEARNERS[name].model_fields.keys(), 2)
    recipe = Recipe(method="blend", members=[BlendMember(learner=name, params=params)])
    for data in map(_data, (3, 0, 2)):
        _use(train(data, Recipe(n_members=3) if name == "tree" else recipe), data)
    if name == "gradient_boosting":
        _boost(data.X, data.layout)
        first = np.zeros(1, np.int64)
        Contrasts(first, first, np.ones(1), first).apply(data.X)
        TermScores(replace(data.layout, n_terms=(3,)), [np.ones((3, 1), np.float32)]).apply(data.X)


def _boost(X: Matrix, layout: Layout) -> None:
    """What only many classes, quantiles, monotone columns and replays reach."""
    learner, y = GradientBoostingLearner(max_iter=1), np.arange(len(X)) % 5
    for objective, monotone in ((Classes(5), ()), (Absolute(), (1,))):
        data = Dataset(X, y, replace(layout, objective=objective, monotone=monotone))
        given = data, np.ones(len(X)), 0, Deadline()
        fit = learner.fit(*given)
        fit.predict(X)
        learner.replay(fit, *given)
    booster = innermost(fit)
    assert isinstance(booster, Booster)
    trees = Trees.concatenate([booster.trees] * 64)
    wide = np.zeros((1, booster.layout.n_columns), np.float32)
    for choose in (lay_out, lambda *_: None):
        MergedTrees([trees], [0], levels_of(booster.layout), 1, choose).sums(wide)
    rounded = RoundedBooster(trees, booster.layout, booster.baseline, booster.link)
    for n_rows in (1, 256):
        rounded.predict(np.zeros((n_rows, booster.layout.n_columns), np.float32))


def _use(trained: Trained, data: Dataset) -> None:
    served = Ensemble.from_state(trained.ensemble.to_state(), data.layout)
    for X in (data.X[:1], data.X):
        served.predict(X)
        served.outputs(X)
        served.diversity(X)
    if isinstance(served.members, Forest):  # enough trees and rows for the vector kernel
        served.members.take([0] * 16).predict(np.tile(data.X, (16, 1)))
    explain(served, trained.background, data.X[:1], np.zeros(1, np.int64), 0)


class _Stump(TreeLearner):
    """Grows nothing, and so reaches the kernels that score and report without the grower."""

    def fit(self, data: Dataset, sample: Floats, seed: int, deadline: Deadline) -> Forest:
        leaves = np.random.default_rng(seed).dirichlet(np.ones(data.layout.n_outputs), 3)
        trees = build_trees(
            left=np.array([1, -1, -1]),
            right=np.array([2, -1, -1]),
            column=np.zeros(3, np.int64),
            threshold=np.ones(3),
            missing_left=np.ones(3, np.bool_),
            n_rows=np.array([2, 1, 1]),
            value=leaves,
        )
        return Forest(trees, data.layout)


def _work_from_the_other_end() -> None:
    def end_with_the_first() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=end_with_the_first, daemon=True).start()
    LEARNERS["tree"] = _Stump
    train(_data(3), Recipe(n_members=3))
    os.nice(5)  # The first job has what it needs, and comes before the rest.
    _try("tree")
    LEARNERS["tree"] = TreeLearner
    for name in reversed(LEARNERS):
        _try(name)


if __name__ == "__main__":
    _work_from_the_other_end() if _SECOND in sys.argv else warm_up()
