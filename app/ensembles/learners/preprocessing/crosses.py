"""Choosing pairs of categorical columns whose combinations say more than the two do apart.

A cross has many categories, so a learner then sees it through their mean targets, as in CatBoost
(Prokhorenkova et al. 2018).
"""

from itertools import combinations

import numpy as np

from ...arrays import Floats, Ints
from ...predictors.transformations.crosses import Crosses
from .level_means import centred_targets
from .recoded import Recoded

_ROWS = 10_000
_MAX_COLUMNS = 24
_MAX_CELLS = 8192
_PRIOR_ROWS = 5.0


def with_crosses(given: Recoded, n_pairs: int) -> Recoded:
    """At most `n_pairs` more columns, chosen on the sample's labels."""
    data, sizes = given.data, np.array(given.data.layout.n_categories)
    if not n_pairs or np.count_nonzero(sizes) < 2:
        return given
    rows = np.flatnonzero(given.sample)
    rows = rows[:: len(rows) // _ROWS + 1]
    drawn, weights = data.take(rows), given.sample[rows]
    targets = centred_targets(drawn, weights)
    codes = {
        column: np.fmin(drawn.X[:, column], sizes[column]).astype(np.int64)
        for column in np.flatnonzero(sizes).tolist()
    }
    alone = {column: _gain(own, targets, weights) for column, own in codes.items()}
    gains = {
        (a, b): _gain(codes[a] * (sizes[b] + 1) + codes[b], targets, weights)
        - max(alone[a], alone[b])
        for a, b in combinations(sorted(alone, key=lambda one: -alone[one])[:_MAX_COLUMNS], 2)
        if (sizes[a] + 1) * (sizes[b] + 1) <= _MAX_CELLS
    }
    best = sorted((pair for pair in gains if gains[pair] > 0), key=lambda pair: -gains[pair])
    if not best:
        return given
    columns = np.array(best[:n_pairs]).T.copy()
    return given.changed_by(Crosses(columns, sizes[columns]))


def _gain(codes: Ints, targets: Floats, weights: Floats) -> float:
    """The squared error saved by predicting each row as the mean of its category's other rows."""
    others = np.bincount(codes, weights)[codes] - weights + _PRIOR_ROWS
    saved = 0.0
    for target in targets.T:
        means = (np.bincount(codes, weights * target)[codes] - weights * target) / others
        saved += float(weights @ (means * (2 * target - means)))
    return saved
