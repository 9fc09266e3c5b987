"""New columns that combine the numbers which matter most, for trees, which cut along one at a time.

`uses[column]` is how often a quick booster split on it.
"""

from itertools import combinations

import numpy as np

from ...arrays import Floats, Ints
from ...predictors.scaler import MAX_LIMIT, SCALED, Scaler
from ...predictors.transformations.contrasts import PRODUCT, SHARE, SUM, Contrasts
from ...predictors.transformations.linear_scores import LinearScores
from .recoded import Recoded

_ROWS = 5000
_MAX_COLUMNS = 24
_FEW_VALUES = 4
_MIXED = 2, 3, 4
"""How many columns a projection may have."""


def with_arithmetic(given: Recoded, uses: Ints, n_columns: int) -> Recoded:
    """Sums, differences, products and ratios of the most used pairs."""
    numbers = _numbers(given, uses, _FEW_VALUES) if n_columns else {}
    spread = {column: values.std() for column, values in numbers.items()}
    found = []
    for a, b in sorted(combinations(numbers, 2), key=lambda pair: -(uses[list(pair)] + 1).prod()):
        scale = spread[a] / spread[b]
        found += [(a, b, scale, SUM), (a, b, -scale, SUM), (a, b, 1 / spread[b], PRODUCT)]
        if min(numbers[a].min(), numbers[b].min()) >= 0:
            found.append((a, b, scale, SHARE))
    if not found:
        return given
    return given.changed_by(Contrasts(*map(np.array, zip(*found[:n_columns], strict=True))))


def with_projections(given: Recoded, uses: Ints, n_columns: int, seed: int) -> Recoded:
    """Sparse random projections (Breiman 2001, Forest-RC), mostly of the most used columns."""
    numbers = _numbers(given, uses, 1) if n_columns else {}
    if len(numbers) < 2:
        return given
    columns, random = np.array(list(numbers)), np.random.default_rng(seed)
    odds = (uses[columns] + 0.5) ** 1.5
    coefficients = np.zeros((len(columns), n_columns), np.float32)
    for own in coefficients.T:
        size = min(random.choice(_MIXED), len(columns))
        own[random.choice(len(columns), size, False, odds / odds.sum())] = random.normal(size=size)
    means, spreads = np.array([(one.mean(), one.std()) for one in numbers.values()]).T.copy()
    scaler = Scaler(np.full(len(columns), SCALED), columns, means, 1 / spreads, MAX_LIMIT)
    return given.changed_by(LinearScores(scaler, coefficients, np.zeros(n_columns, np.float32)))


def _numbers(given: Recoded, uses: Ints, few_values: int) -> dict[int, Floats]:
    """By column, the most used first: some of its values. What is made of a monotone column would
    move with it, and either way."""
    data, rows = given.data, np.flatnonzero(given.sample)
    rows, found = rows[:: len(rows) // _ROWS + 1], dict[int, Floats]()
    for column in np.argsort(-uses, kind="stable").tolist():
        if data.layout.n_categories[column] or data.layout.monotone[column]:
            continue
        values = data.X[rows, column].astype(np.float64)
        if len(np.unique(values := values[~np.isnan(values)])) > few_values:
            found[column] = values
        if len(found) == _MAX_COLUMNS:
            break
    return found
