"""Cross-validating a member stage by stage, to learn from all the folds at once when to stop.

Early stopping inside a fit would keep back a tenth of its rows, and decide on those few. Here each
fold is judged at the stage that was best on the other folds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...data import Dataset
from ...data.splits import Stream, derive_seed
from ...execution import Deadline, now
from ...fitted_member import OutOfFold
from ...learners.base import Learner
from ...learners.preprocessing.term_scores import read_terms
from ...predictors.base import Predictor
from .base import FAILURES, reason_for
from .cross_fitting import fold_of_rows

AHEAD = 4
"""Tasks drawn for each worker. Their time counts from their start, so waiting costs them none."""
_PATIENCE, _FEWEST_STAGES = 3, 6
"""In stages, so that a fit runs to about twice its best number of steps."""
_TOLERANCE = 2e-4
_MANY_ROWS = 8000
"""So many judges are enough for a fold to stop on its own: one choice cannot flatter them."""
_MAX_OUTPUTS, _FEW_ROWS = 400_000, 1000
"""Every stage's outputs are kept, so very many classes get fewer judges."""
_SMOOTHING = 1e-6


@dataclass(frozen=True)
class StagedTask:
    learner: Learner
    left_out: tuple[int, ...]
    """The folds that this fit does not see."""
    seed: int
    """The recipe's."""
    path: tuple[int, ...]
    """What sets its random numbers apart from other fits'."""
    seconds: float
    """From when it starts, which on a busy executor may be some time after it is drawn."""
    end: Deadline
    max_rows: int
    stops: bool = True
    """Whether to stop when the rows left out say so. If not, only the last stage is kept."""
    needed: bool = False
    """Whether to fit even if the end has passed."""


@dataclass(frozen=True)
class Stage:
    n_steps: int
    predictor: Predictor
    outputs: Floats
    """`[row left out, output]`"""
    loss: float
    """Summed over those rows."""


@dataclass(frozen=True)
class Path:
    stages: list[Stage]
    """Empty, if the fit's turn came too late."""
    seconds: float
    late: bool
    n_steps: int = 1
    """How far it went."""

    def seconds_to(self, n_steps: int) -> float:
        """Roughly, for a fit that stops there. Some of the time does not depend on the steps."""
        return self.seconds * (0.15 + 0.85 * min(n_steps / self.n_steps, 1))

    @property
    def best(self) -> Stage:
        return min(self.stages, key=lambda stage: stage.loss)

    def at(self, n_steps: float) -> Stage:
        return min(self.stages, key=lambda stage: abs(math.log(stage.n_steps / n_steps)))


def follow(data: Dataset, task: StagedTask) -> Path | str:
    """One fit's stages, or why the data allow none."""
    started = now()
    if task.end.passed() and not task.needed:
        return Path([], 0.0, True)
    held = np.isin(fold_of_rows(data, task.seed), task.left_out)
    seed = derive_seed(task.seed, Stream.FIT, *task.path)
    # A holdout can leave a single row or group, which then has to steer its own fit.
    sample = data.row_weights() * _at_most(~held | held.all(), task.max_rows, task.seed)
    n_judges = min(max(_MAX_OUTPUTS // data.layout.n_outputs, _FEW_ROWS), _MANY_ROWS)
    watched = _at_most(held, n_judges, seed)
    judges, alone = data.take(np.flatnonzero(watched)), watched.sum() < held.sum()
    deadline = Deadline(min(started + task.seconds, task.end.at))
    stages: list[Stage] = []
    best, waited = math.inf, 0
    try:
        seen = read_terms(data, sample)
        for n_steps, inner in task.learner.stages(seen.data, sample, seed, deadline):
            predictor = seen.wrap(inner)
            if not task.stops:
                stages = [Stage(n_steps, predictor, np.empty(0), 0.0)]
                continue
            stages.append(_judged(n_steps, predictor, judges))
            waited = 0 if stages[-1].loss < (1 - _TOLERANCE) * best else waited + 1
            best = min(best, stages[-1].loss)
            if waited >= _PATIENCE - alone and len(stages) >= _FEWEST_STAGES:
                break
    except FAILURES as failure:
        return reason_for(failure, task.learner)
    late, n_steps = deadline.passed(), stages[-1].n_steps
    if alone or not task.stops:
        last = min(stages, key=lambda stage: stage.loss)
        stages = [_judged(last.n_steps, last.predictor, data.take(np.flatnonzero(held)))]
    stages = [stage for stage in stages if np.isfinite(stage.outputs).all()]
    return Path(stages, now() - started, late, n_steps) if stages else "its outputs overflowed"


def smoothed(outputs: Floats, data: Dataset) -> Floats:
    """With no probability at 0, where the log loss would be infinite."""
    return outputs + _SMOOTHING if data.layout.classifies else outputs


def settle(paths: Sequence[Path], fold: Ints, later: float = 1) -> tuple[int, OutOfFold]:
    """The number of steps, `later` times the best, and the cross-validation, from `paths[fold]`."""
    grid = sorted({stage.n_steps for path in paths for stage in path.stages})
    if all(len(path.stages) == 1 for path in paths):
        grid = [round(float(np.mean([path.stages[0].n_steps for path in paths])))]
    losses = np.array([[path.at(n_steps).loss for n_steps in grid] for path in paths])
    others = [np.delete(losses, left_out, axis=0).sum(axis=0) for left_out in range(len(paths))]
    chosen = [path.at(later * grid[own.argmin()]) for path, own in zip(paths, others, strict=True)]
    outputs = np.empty((len(fold), chosen[0].outputs.shape[1]))
    for left_out, stage in enumerate(chosen):
        outputs[fold == left_out] = stage.outputs
    n_steps = min(round(later * grid[losses.sum(axis=0).argmin()]), grid[-1])
    return n_steps, OutOfFold([one.predictor for one in chosen], outputs)


def _judged(n_steps: int, predictor: Predictor, judges: Dataset) -> Stage:
    if not len(judges):
        return Stage(n_steps, predictor, np.empty((0, judges.layout.n_outputs)), 0.0)
    outputs = predictor.predict(judges.X)
    losses = judges.layout.objective.loss.value(smoothed(outputs, judges), judges.y)
    loss = float(np.nan_to_num(losses @ judges.row_weights(), nan=math.inf, posinf=math.inf))
    return Stage(n_steps, predictor, outputs, loss)


def _at_most(rows: Mask, n_rows: int, seed: int) -> Mask:
    if (n_given := np.count_nonzero(rows)) <= n_rows:
        return rows
    return rows & (np.random.default_rng(seed).random(len(rows)) < n_rows / n_given)
