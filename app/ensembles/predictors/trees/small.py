"""Small trees laid out for the vector kernel. This layout is never stored."""

import math

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints, Matrix, aligned_zeros
from .steps import MOST_PLACES, places_of, tests_of
from .sweep import (
    BITS,
    ROWS,
    RUN,
    STEP,
    WIDTHS,
    Leaves,
    sweep,
)
from .table import LEAF, Int32s, Trees, starts

NOWHERE = np.empty((0, 0), dtype=np.uint8)

# Rough processor cycles. Only the choice of kernel depends on them, and never an answer.
_STEP, _STRIP, _CALL = 6, 40, 20_000
_RANK_A_VALUE, _ADD_A_LINE, _WALK_A_LEVEL, _WALK_A_TREE = 8, 1.2, 1.8, 4


def break_even(trees: Trees, levels: Int32s, n_outputs: int) -> float:
    """The fewest rows for which the vector kernel beats the walk, which may be infinite."""
    if not len(trees) or trees.n_leaves.max() > MOST_PLACES:
        return math.inf
    tested = trees.column[trees.column != LEAF]
    n_steps = np.minimum(trees.n_listed, levels[tested] // BITS + 1).clip(1).sum()
    used = levels[np.unique(tested)]
    n_strips = min(n_steps, (used // BITS + 2).sum())
    n_lines = 1 if trees.sole_outputs is not None else math.ceil(n_outputs / WIDTHS[-1])
    entries = len(trees.value) / len(trees.n_entries)
    walk = _WALK_A_LEVEL * np.log2(trees.n_leaves).sum() + len(trees) * (_WALK_A_TREE + entries / 2)
    saved = walk - _ADD_A_LINE * n_lines * len(trees) - _RANK_A_VALUE * len(used) + 2 * len(levels)
    block = _STEP * n_steps + _STRIP * n_strips
    return float((block + _CALL) / saved) if block < saved * ROWS else math.inf


class SmallTrees:
    def __init__(self, trees: Trees, levels: Int32s, n_outputs: int) -> None:
        self._n_outputs = n_outputs
        here, there, place = places_of(trees)
        self._strips, split, tests = tests_of(trees, levels)

        # Trees that add to the same output become neighbours, and keep their order.
        sole = trees.sole_outputs
        line = np.zeros(len(trees), dtype=np.int64) if sole is None else sole
        self._order = np.argsort(line, kind="stable")
        tree = np.repeat(np.arange(len(trees)), trees.n_leaves - 1)[split]
        by_tree = np.lexsort((split, line[tree]))
        self._steps = np.empty(len(split), dtype=STEP)
        for name, field in zip(STEP.names or (), (*tests, here[split], there[split]), strict=True):
            self._steps[name] = field[by_tree]
        self._first_step = starts(np.bincount(tree, minlength=len(trees))[self._order])

        line, first_place = line[self._order], starts(trees.n_leaves)[:-1]
        first_tree = np.flatnonzero((np.arange(len(line)) - np.searchsorted(line, line)) % RUN == 0)
        self.place_of_leaf = place
        place = place + np.repeat(first_place, trees.n_leaves)
        self._leaves = Leaves(
            first_place[self._order],
            np.append(first_tree, len(trees)),
            line[first_tree],
            _values(trees, place, n_outputs if sole is None else 1),
        )

    def sum(self, X: Matrix, weights: Floats) -> Floats:
        """`[row, output]`. Nothing is checked."""
        out = np.empty((len(X), self._n_outputs))
        self._sweep(self._leaves, X, weights[self._order], out, NOWHERE)
        return out

    def reached(self, X: Matrix) -> NDArray[np.uint8]:
        """`[tree, row]`: the place of its leaf, and some spare rows. For trees of one output."""
        reached = aligned_zeros((len(self._order), math.ceil(len(X) / ROWS) * ROWS), np.uint8)
        no_values = self._leaves._replace(value=self._leaves.value[:0])
        self._sweep(no_values, X, np.ones(len(reached)), np.empty((len(X), 0)), reached)
        return reached

    def _sweep(
        self, leaves: Leaves, X: Matrix, weights: Floats, out: Floats, reached: NDArray[np.uint8]
    ) -> None:
        width = leaves.value.shape[2]
        scratch = (
            aligned_zeros((ROWS,), np.float32),
            aligned_zeros((ROWS,), np.int32),
            aligned_zeros((len(self._strips.kind), ROWS), np.int8),
            aligned_zeros((RUN, ROWS), np.uint8),
            aligned_zeros((math.ceil(self._n_outputs / width), ROWS, width), np.float64),
        )
        sweep(
            self._strips, self._steps, self._first_step, leaves, X, weights, scratch, out, reached
        )


def _values(trees: Trees, place: Ints, n_outputs: int) -> Floats:
    """`[line, place, output of the line]`, from `place[leaf]`."""
    width = n_outputs if n_outputs in WIDTHS else WIDTHS[-1]
    value = aligned_zeros((math.ceil(n_outputs / width), len(place), width), np.float64)
    line, within = np.divmod(trees.output if n_outputs > 1 else 0, width)
    value[line, np.repeat(place, trees.n_entries), within] = trees.value
    return value
