"""Names for the kinds of array that pass between the modules of this package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float32]
"""Rows to learn from or predict: `[row, column]`, C order, NaN where a value is missing."""

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

Labels: TypeAlias = NDArray[Any]
"""The truth, `[row]`: float64 values for regression, int64 class indices for classification."""
