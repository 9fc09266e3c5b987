"""Kernel ridge regression in a learned metric. It errs unlike trees and networks."""

import math
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ...arrays import Floats, Labels, Matrix
from ...data import Dataset, Layout
from ...execution import Deadline
from ...objectives import Objective
from ...predictors.kernel_machine import KernelMachine
from ..preprocessing.level_means import FewLevelsLearner
from ..preprocessing.scaling import learn_scaler
from .metric import learn_metric
from .ridge import Ridge

_MAX_VALUES = 1 << 25
"""Of rows times centres. Rows past that are left out at random."""
_JUDGES_A_CLASS = 3000
"""The most rows on which its scores are scaled to log odds."""


class KernelLearner(FewLevelsLearner):
    """Classes are fitted by least squares too, and their scores then scaled to log odds."""

    name: ClassVar[str] = "kernel"

    kernel: Literal["matern", "laplacian"] = "matern"
    metric: Literal["diagonal", "full"] = "diagonal"
    n_components: int = Field(1000, ge=1, le=8000)
    """How many rows become centres, as in Nyström's method."""
    n_iter: int = Field(50, ge=1, le=10_000)
    """Steps of learning the metric."""

    def suits(self, objective: Objective) -> bool:
        return objective.classifies or objective.loss.quadratic

    def member_bytes(self, n_rows: int, layout: Layout) -> int:
        return min(n_rows, self.n_components) * (4 * layout.n_columns + 8 * layout.n_outputs)

    def _fit(self, data: Dataset, sample: Floats, seed: int, deadline: Deadline) -> KernelMachine:
        rng, objective = np.random.default_rng(seed), data.layout.objective
        rows = rng.permutation(np.flatnonzero(sample))[: _MAX_VALUES // self.n_components]
        X, y, weights = data.X[rows], data.y[rows], sample[rows] / sample[rows].mean()
        scaler, units = learn_scaler(X, data.layout, "robust"), objective.units(y, weights)
        link, n_scores = min(objective.links.items(), key=lambda link: link[1])
        inputs, wanted = scaler.apply(X), objective.targets(y, units)[-n_scores:]
        targets = (wanted.T - np.average(wanted, axis=1, weights=weights)).astype(np.float32)

        smooth, turns = self.kernel == "matern", self.metric == "full"
        metric = learn_metric(inputs, targets, weights, smooth, turns, self.n_iter, rng, deadline)
        places = inputs @ metric.matrix
        # Late, a smaller machine is better than an overrun.
        n_centres = min(self.n_components, 100) if deadline.passed() else self.n_components
        centres = places[np.sort(np.unique(places, axis=0, return_index=True)[1])[:n_centres]]
        stands_for = _sample_of_classes(y) if objective.classifies else np.zeros(len(y))
        judges = stands_for > 0
        ridge = Ridge(places, centres, targets, weights, metric.noise, smooth, judges, deadline)
        scale, intercepts = units.scale, np.array([units.shift])
        if objective.classifies:
            left_out = ridge.left_out()
            rows = np.flatnonzero(judges)[: len(left_out)]
            shares = (weights * stands_for)[rows]
            scale, intercepts = _to_log_odds(objective, left_out.T, wanted[:, rows], shares)
        centres = centres.T.copy()
        return KernelMachine(
            scaler, metric.matrix, centres, smooth, scale * ridge.coefficients(), intercepts, link
        )


def _sample_of_classes(y: Labels) -> Floats:
    """`[row]`: how many rows of its class it stands for, or 0. A rare class keeps all of its."""
    stands_for = np.zeros(len(y))
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        step = math.ceil(len(rows) / _JUDGES_A_CLASS)
        stands_for[rows[::step]] = len(rows) / len(rows[::step])
    return stands_for


def _to_log_odds(
    objective: Objective, scores: Floats, targets: Matrix, weights: Floats
) -> tuple[float, Floats]:
    """The one scale and the intercepts under which `scores[score, row]` have the least loss."""
    from scipy.optimize import minimize

    shares, penalty = weights / weights.sum(), 0.003 / len(weights)

    def risk(flat: Floats) -> tuple[float, Floats]:
        scaled: Any = flat[0] * scores + flat[1:, None]
        errors = objective.derivatives(scaled, targets)[0] * shares
        slopes = np.append(np.vdot(errors, scores), errors.sum(axis=1))
        loss = shares @ objective.fitting_loss(scaled, targets)
        return loss + penalty / 2 * flat @ flat, slopes + penalty * flat

    # Left out, a row pulls the mean away from its class, so noise would ask for a scale below 0.
    bounds = [(0, None), *[(None, None)] * len(scores)]
    start = np.append(4.0, np.zeros(len(scores)))
    found = minimize(risk, start, jac=True, bounds=bounds, options={"maxiter": 50}).x
    return float(found[0]), found[1:].copy()
