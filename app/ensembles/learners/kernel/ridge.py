"""Kernel ridge regression through some of the rows as centres (Williams and Seeger 2001)."""

from typing import Any

import numpy as np

from ...arrays import Floats, Mask, Matrix
from ...execution import Deadline
from ...predictors.kernel_machine import similarities
from .metric import squared_distances

BLOCK = 2048
"""Rows summed at a time."""
_JITTER = 3e-4


class Ridge:
    """The normal equations, summed over blocks of rows until they or the time run out."""

    def __init__(
        self,
        places: Matrix,
        centres: Matrix,
        targets: Matrix,
        weights: Floats,
        noise: float,
        smooth: bool,
        judges: Mask,
        deadline: Deadline,
    ) -> None:
        """`judges[row]` says whether `left_out` will be wanted of it."""
        among = squared_distances(centres, centres)
        np.fill_diagonal(among, 0)
        self._basis = _root(similarities(among, smooth), _JITTER)
        roots = np.sqrt(weights).astype(np.float32)
        squares = np.zeros((len(centres), len(centres)), np.float32)
        products = np.zeros((len(centres), targets.shape[1]), np.float32)
        self._judges, self._features = (targets[judges], roots[judges, None]), list[Matrix]()
        for start in range(0, len(places), BLOCK):
            rows = slice(start, start + BLOCK)
            near = similarities(squared_distances(places[rows], centres), smooth)
            features = _solved(self._basis, near.T, overwrite_b=True)
            features *= roots[rows]
            squares += features @ features.T
            products += features @ (targets[rows] * roots[rows, None])
            self._features.append(features[:, judges[rows]])
            if deadline.passed():
                break
        self._root = _root(squares, noise + 1e-7 * len(places))
        self._projected = _solved(self._root, products)

    def coefficients(self) -> Floats:
        """`[centre, score]`"""
        inner = _solved(self._root, self._projected, trans="T")
        return np.ascontiguousarray(_solved(self._basis, inner, trans="T"), np.float64)

    def left_out(self) -> Floats:
        """`[judge, score]`, as it would be without that row: for those that were summed in time."""
        features = _solved(self._root, np.hstack(self._features))
        targets, roots = (one[: features.shape[1]] for one in self._judges)
        leverage = np.einsum("cr,cr->r", features, features).clip(0, 0.999)[:, None]
        scores = (features.T @ self._projected / roots - leverage * targets) / (1 - leverage)
        return np.asarray(scores, np.float64)


def _solved(root: Matrix, right: Matrix, **options: Any) -> Matrix:
    from scipy.linalg import solve_triangular

    answer: Matrix = solve_triangular(root, right, lower=True, check_finite=False, **options)
    return answer


def _root(square: Matrix, ridge: float) -> Matrix:
    from scipy.linalg import cholesky

    square[np.diag_indices_from(square)] += ridge
    root: Matrix = cholesky(square.T, lower=True, overwrite_a=True, check_finite=False)
    return root
