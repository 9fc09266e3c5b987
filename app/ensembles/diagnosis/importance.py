"""Permutation importance: the rise in held-out risk when one of the user's columns is shuffled.

Impurity importance would be free, but it favours columns with many values.
"""

import numpy as np

from app.ensembles import splits
from app.ensembles.arrays import Floats, Ints, Matrix
from app.ensembles.diagnosis.decomposition import standard_error
from app.ensembles.diagnosis.evidence import Evidence
from app.ensembles.execution import Deadline, Threads
from app.ensembles.losses import Loss
from app.ensembles.pools import MEAN
from app.ensembles.report import FeatureImportance, Importance
from app.ensembles.votes import row_blocks

_FEW_ROWS, _MANY_ROWS = 1000, 5000
_FEWEST_ROWS = 20
_SECONDS = 3.0
_MAX_VALUES = 1 << 22
_SECONDS_A_STEP = 0.15


def permutation_importance(
    evidence: Evidence, loss: Loss, seed: int, deadline: Deadline
) -> Importance:
    """On a tenth of the rows, within bounds; on fewer if the model is slow or time is short.

    The panels must carry the served weights.
    """
    data, features = evidence.data, evidence.data.layout.features
    asked = evidence.mean_judges / evidence.n_members
    seconds_a_row = (
        1e-6
        * (len(features) + 1)
        * (asked * evidence.ensemble.cost + 0.002 * data.layout.n_columns)
    )
    wanted = min(max(len(data) // 10, _FEW_ROWS), _MANY_ROWS, int(_SECONDS / seconds_a_row))
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(data))[: max(wanted, _FEWEST_ROWS)]
    donors = rng.integers(len(data), size=len(rows))

    n_steps = min(max(round(len(rows) * seconds_a_row / _SECONDS_A_STEP), 2), len(rows))
    steps = (
        step
        for index, step in enumerate(np.array_split(np.arange(len(rows)), n_steps))
        if index == 0 or not deadline.passed()
    )
    parts = Threads(evidence.threads).map(
        lambda _, step: _rises(evidence, loss, rows[step], donors[step]), data, steps
    )
    rises = np.concatenate(list(parts), axis=1)
    rows = rows[: rises.shape[1]]
    weights = data.row_weights()[rows]
    units = np.unique(splits.units(data)[rows], return_inverse=True)[1]
    found = [
        FeatureImportance(
            name=name,
            importance=float(np.average(rise, weights=weights)),
            standard_error=standard_error(rise, weights, units),
        )
        for name, rise in zip(features, rises, strict=True)
    ]
    found.sort(key=lambda feature: -feature.importance)
    return Importance(loss=loss.name, n_rows=len(rows), features=found)


def _rises(evidence: Evidence, loss: Loss, rows: Ints, donors: Ints) -> Floats:
    """`[feature, row]`: the rise in the row's loss when it takes that feature from its donor."""
    X, layout = evidence.data.X, evidence.data.layout
    # Variant -1 swaps nothing.
    variants = np.arange(-1, len(layout.features))
    step = max(_MAX_VALUES // (len(rows) * max(layout.n_columns, evidence.n_members)), 1)
    risks = []
    for some in np.array_split(variants, range(step, len(variants), step)):
        swapped = some[:, None, None] == np.array(layout.feature_of)
        shuffled = np.where(swapped, X[donors], X[rows]).reshape(-1, layout.n_columns)
        risks.append(_risks(evidence, loss, np.tile(rows, len(some)), shuffled))
    table = np.concatenate(risks).reshape(len(variants), len(rows))
    rises: Floats = table[1:] - table[0]
    return rises


def _risks(evidence: Evidence, loss: Loss, rows: Ints, X: Matrix) -> Floats:
    """`[row]`: the served pool's loss on `X`, judged as `rows` are."""
    risks = np.empty(len(rows))
    for panel, own, X_own in evidence.by_panel(rows, X):
        y = evidence.data.y[rows[own]]
        judges = None if evidence.unseen is None else evidence.unseen[rows[own]]
        if panel.pool.averages:
            risks[own] = loss.value(panel.mean(X_own, judges), y)
            continue
        parts = []
        for block in row_blocks(len(y), evidence.n_members * panel.layout.n_outputs):
            votes = panel.votes(X_own[block], None if judges is None else judges[block])
            if panel.pool.draws:
                each = loss.value(votes.outputs, y[block][votes.row])
                parts.append(MEAN.combine(votes.saying(each[:, None]))[:, 0])
            else:
                parts.append(loss.value(panel.pool.combine(votes), y[block]))
        risks[own] = np.concatenate(parts)
    return risks
