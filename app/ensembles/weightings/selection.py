"""`max_members`: the best small team, found by adding whichever member helps most."""

from collections.abc import Callable, Iterator

import numpy as np

from app.ensembles.arrays import Floats, Ints
from app.ensembles.votes import row_blocks
from app.ensembles.weightings.trial import Trial

_MAX_WORK = 1 << 27
"""How many outputs the search may look at, which bounds the rows that it uses."""
_MIN_ROWS = 500


def best_team(
    trial: Trial, weights: Floats, size: int, reweigh: Callable[[Trial], Floats] | None
) -> Floats:
    """`[member]`: weights of which at most `size` are above 0. Teams are compared by their mean.

    Members keep the ratios of their `weights`, unless `reweigh` solves for each team anew.
    """
    if reweigh and np.count_nonzero(weights) <= size:
        return weights
    steps = (
        _resolved_teams(trial, size, reweigh) if reweigh else _growing_teams(trial, weights, size)
    )
    _, team, team_weights = min(steps, key=lambda step: step[0])
    chosen = np.zeros(len(weights))
    chosen[team] = team_weights
    return chosen


def _growing_teams(
    trial: Trial, weights: Floats, size: int
) -> Iterator[tuple[float, Ints, Floats]]:
    outputs, y, row_weights = trial.outputs()
    free = np.flatnonzero(weights)
    size = min(size, len(free))
    n_rows = max(_MAX_WORK // (size * outputs[0].size), _MIN_ROWS)
    rows = slice(None, None, -(-len(y) // n_rows))
    y, row_weights = y[rows], row_weights[rows]
    parts = np.ascontiguousarray(outputs[rows].transpose(1, 0, 2)) * weights[:, None, None]
    team, total = np.empty(0, np.int64), np.zeros_like(parts[0])
    for _ in range(size):
        mass = weights[team].sum()
        risks = np.empty(len(free))
        for block in row_blocks(len(free), 8 * total.size):
            means = (total + parts[free[block]]) / (mass + weights[free[block], None, None])
            losses = trial.loss.guide.value(
                means.reshape(-1, total.shape[1]), np.tile(y, len(means))
            )
            risks[block] = losses.reshape(len(means), -1) @ row_weights
        pick = int(np.argmin(risks))
        team, total = np.append(team, free[pick]), total + parts[free[pick]]
        free = np.delete(free, pick)
        yield float(risks[pick]), team, weights[team]


def _resolved_teams(
    trial: Trial, size: int, reweigh: Callable[[Trial], Floats]
) -> Iterator[tuple[float, Ints, Floats]]:
    def scored(team: Ints) -> tuple[float, Ints, Floats]:
        among = trial.among(trial.team[team])
        weights, (outputs, y, row_weights) = reweigh(among), among.outputs()
        pooled = np.einsum("m,rmk->rk", weights, outputs)
        return float(row_weights @ trial.loss.guide.value(pooled, y)), team, weights

    team = np.empty(0, np.int64)
    for _ in range(size):
        free = np.setdiff1d(np.arange(len(trial.team)), team)
        step = min((scored(np.append(team, one)) for one in free), key=lambda step: step[0])
        team = step[1]
        yield step
