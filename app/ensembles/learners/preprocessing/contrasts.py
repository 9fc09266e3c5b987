"""Choosing pairs of columns to compare. Where two move together, what tells rows apart is often
their ratio or their difference, which a tree can only approach by a staircase."""

from dataclasses import replace

import numpy as np

from ...data import Dataset
from ...predictors.transformations.contrasts import SHARE, SUM, Contrasts

_ROWS = 5000
_MAX_COLUMNS = 500
_FEW_VALUES = 10
_RELATED = 0.3
"""The least rank correlation."""


def with_contrasts(data: Dataset, n_pairs: int) -> tuple[Contrasts, Dataset] | None:
    """Contrasts of the most closely related pairs, and the data with them. Labels play no part."""
    from scipy.stats import rankdata

    X = data.X[:: len(data) // _ROWS + 1].astype(np.float64)
    columns = [
        column
        for column, n_categories in enumerate(data.layout.n_categories)
        if not n_categories
        and not data.layout.monotone[column]  # a contrast would move with it, and either way
        and len(np.unique(X[:, column])) > _FEW_VALUES
    ][:_MAX_COLUMNS]
    if len(columns) < 2:
        return None
    X = X[:, columns]
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    related, spread = np.tril(np.corrcoef(rankdata(X, axis=0).T), -1), X.std(axis=0)
    closest = np.argsort(-np.abs(related).round(9), axis=None, kind="stable")[:n_pairs]
    found = []
    for a, b in zip(*np.unravel_index(closest, related.shape), strict=True):
        if abs(related[a, b]) > _RELATED:
            pair, scale = (columns[a], columns[b]), spread[a] / spread[b]
            amounts = related[a, b] > 0 and X[:, [a, b]].min() >= 0
            sums = [(*pair, scale, SUM), (*pair, -scale, SUM)]
            found += [(*pair, scale, SHARE)] if amounts else sums
    if not found:
        return None
    contrasts = Contrasts(*map(np.array, zip(*found, strict=True)))
    wide = replace(data, X=contrasts.apply(data.X), layout=contrasts.layout_after(data.layout))
    return contrasts, wide
