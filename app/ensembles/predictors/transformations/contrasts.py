"""New columns that say how pairs of number columns compare."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ...arrays import Floats, Ints, Matrix
from ...data import Layout
from ...kernels.jit import kernel
from ...state import State, read_array, require
from .base import Transformation

SUM, SHARE, PRODUCT = range(3)
"""With c = scale · b: a + c, a / (a + c), and a · c."""

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Contrasts(Transformation):
    """Each is an operation on two columns, a and b. Arrays are `[contrast]`."""

    kind: ClassVar[str] = "contrasts"
    mixes_features: ClassVar[bool] = True

    first: Ints
    second: Ints
    scale: Floats
    operation: Ints

    @property
    def cost(self) -> float:
        return 0.01 * len(self.first)

    def apply(self, X: Matrix) -> Matrix:
        """`X` with the contrasts as new columns. A share of nothing is missing."""
        wide = np.empty((len(X), X.shape[1] + len(self.first)), np.float32)
        X = np.ascontiguousarray(X, np.float32)
        _widen(X, self.first, self.second, self.scale, self.operation, wide)
        return wide

    def layout_after(self, layout: Layout) -> Layout:
        return layout.widened(self.first.tolist())

    def to_state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Self:
        first = read_array(state, "first", np.int64, None)
        second = read_array(state, "second", np.int64, len(first))
        columns = np.concatenate([first, second])
        exist = ((columns >= 0) & (columns < layout.n_columns)).all()
        require(exist, "a member compares columns that do not exist")
        scale = read_array(state, "scale", np.float64, len(first))
        key = "is_share" if "is_share" in state else "operation"  # Its name before products.
        operation = read_array(state, key, np.int64, len(first))
        require(np.isin(operation, (SUM, SHARE, PRODUCT)).all(), "a contrast is of no known kind")
        return cls(first, second, scale, operation)


@kernel
def _widen(
    X: Matrix, first: Ints, second: Ints, scale: Floats, operation: Ints, wide: Matrix
) -> None:
    for row in range(len(X)):
        for column in range(X.shape[1]):
            wide[row, column] = X[row, column]
        for at in range(len(first)):
            a, c = X[row, first[at]], scale[at] * X[row, second[at]]
            value = a * c if operation[at] == PRODUCT else a + c
            value = a / value if operation[at] == SHARE else value
            if abs(value) > _LARGEST:
                value = np.sign(value) * _LARGEST
            wide[row, X.shape[1] + at] = value
