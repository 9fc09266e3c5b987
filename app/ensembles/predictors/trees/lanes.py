"""`sweep` turned on its side, for a row at a time: each lane of a vector is a tree.

The lanes test different strips, so each looks its byte up among the row's. A step is five bytes,
and they stream in order, where a walk would wait for every node.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints, Matrix
from ...kernels.arithmetic import take, takes_quickly, where
from ...kernels.jit import bare_kernel, piece
from ...kernels.vectors import count_below, load, store, zeros
from .steps import MOST_PLACES, places_of, tests_of
from .sweep import BITS, CATEGORIES, FAN, LOWEST, RANKS, Strips
from .table import Int32s, Trees, starts

WIDTH = 32
"""The trees of a block."""
AMONG = 16
"""The strips that one lookup chooses among."""
STRIP, MASK, BOUND, HERE, THERE = range(0, 5 * WIDTH, WIDTH)
_MOST_STRIPS = 256

# Rough processor cycles. Only the choice of kernel depends on them, and never an answer.
_STEP, _LOOKUP, _A_STRIP, _WALK_A_LEVEL = 9, 2, 15, 9

Bytes = NDArray[np.int8]


class LaidOut(NamedTuple):
    """One booster's trees."""

    strips: Strips
    steps: Bytes
    """`[step, field, lane]`, block by block. A tree with fewer steps than its block has zeros."""
    n_steps: Ints
    """`[block]`"""
    n_trees: int
    place_of_leaf: Ints


def lay_out(trees: Trees, levels: Int32s) -> LaidOut | None:
    """None where they do not fit."""
    if trees.n_leaves.max() > MOST_PLACES:
        return None
    (strips, split, tests), (here, there, place) = tests_of(trees, levels), places_of(trees)
    if len(strips.kind) > _MOST_STRIPS:
        return None
    order = np.argsort(split, kind="stable")
    tree = np.repeat(np.arange(len(trees)), trees.n_leaves - 1)[split[order]]
    counts = np.bincount(tree, minlength=math.ceil(len(trees) / WIDTH) * WIDTH)
    n_steps = counts.reshape(-1, WIDTH).max(axis=1)
    step = starts(n_steps)[tree // WIDTH] + np.arange(len(tree)) - starts(counts)[tree]
    steps = np.zeros((n_steps.sum(), 5, WIDTH), np.int8)
    steps[step, :, tree % WIDTH] = np.column_stack([*tests, here[split], there[split]])[order]
    return LaidOut(strips, steps, n_steps, len(trees), place)


def lay_out_if_quicker(trees: Trees, levels: Int32s) -> LaidOut | None:
    """Than the walk, on this processor."""
    if not takes_quickly() or not (laid := lay_out(trees, levels)):
        return None
    n_strips = len(laid.strips.kind)
    cycles = len(laid.steps) * (_STEP + _LOOKUP * n_strips / AMONG) + _A_STRIP * n_strips
    return laid if cycles < _WALK_A_LEVEL * np.log2(trees.n_leaves).sum() else None


class Lanes(NamedTuple):
    """Several boosters' trees, in blocks."""

    strips: Strips
    steps: Bytes
    first_step: Ints
    """`[block + 1]`"""
    blocks: Ints
    """`[block, 3]`: its first tree, its booster's first strip, and the lookups of a step."""

    @classmethod
    def of(cls, parts: Sequence[LaidOut], first_column: Sequence[int]) -> "Lanes":
        n_strips = np.array([len(part.strips.kind) for part in parts])
        first_tree = starts(np.array([part.n_trees for part in parts]))
        blocks = [
            (first + tree, first_strip, math.ceil(count / AMONG))
            for part, first, first_strip, count in zip(
                parts, first_tree, starts(n_strips), n_strips, strict=False
            )
            for tree in range(0, part.n_trees, WIDTH)
        ]
        return cls(
            _joined([part.strips for part in parts], first_column),
            np.concatenate([part.steps for part in parts]),
            starts(np.concatenate([part.n_steps for part in parts])),
            np.array(blocks, np.int64),
        )

    def reached(self, X: Matrix) -> NDArray[np.uint8]:
        """`[row, tree]`: the place of its leaf, and some spare trees."""
        keys = np.zeros((len(X), len(self.strips.kind) + AMONG), np.int8)
        places = np.empty((len(X), self.blocks[-1, 0] + WIDTH), np.int8)
        _step_through(*self, X, keys, places)
        return places.view(np.uint8)


def _joined(parts: Sequence[Strips], first_column: Sequence[int]) -> Strips:
    def end_to_end(name: str) -> Any:
        arrays = [getattr(part, name) for part in parts]
        if name.startswith("first_"):
            return starts(np.concatenate([np.diff(one) for one in arrays]))
        return np.concatenate(arrays)

    offsets = np.repeat(first_column, [len(part.column) for part in parts])
    joined = Strips(*map(end_to_end, Strips._fields))
    return joined._replace(column=joined.column + offsets)


@piece
def _fill_keys(x: Matrix, s: Strips, keys: Bytes) -> None:
    for source in range(len(s.column)):
        value, count, code = x[s.column[source]], s.n_categories[source], 0
        if count:
            code = int(value) if 0 <= value < count else -1
        for level in range(s.first_level[source], s.first_level[source + 1]):
            at = code * FAN
            code = at + count_below(load(s.pivots, s.first_pivot[level] + at, FAN), value)
        for strip in range(s.first_strip[source], s.first_strip[source + 1]):
            kind, origin = s.kind[strip], s.origin[strip]
            if kind == CATEGORIES:
                keys[strip] = 1 << (code - origin) if 0 <= code - origin < BITS else 0
            else:
                rank = min(max(kind * code - origin, 0), RANKS)
                keys[strip] = (rank if value == value else 0) + LOWEST


@bare_kernel
def _step_through(
    strips: Strips,
    steps: Bytes,
    first_step: Ints,
    blocks: Ints,
    X: Matrix,
    keys: Bytes,
    places: Bytes,
) -> None:
    for row in range(len(X)):
        _fill_keys(X[row], strips, keys[row])
    for block in range(len(blocks)):
        first_tree, first_strip, n_lookups = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        for row in range(len(X)):
            own, at = row * keys.shape[1] + first_strip, zeros(steps, WIDTH)
            for index in range(first_step[block], first_step[block + 1]):
                step = 5 * WIDTH * index
                strip = load(steps, step + STRIP, WIDTH)
                key = take(load(keys, own, AMONG), strip)
                for first in range(AMONG, AMONG * n_lookups, AMONG):
                    found = take(load(keys, own + first, AMONG), strip)
                    key = where((strip & -AMONG) == first, found, key)
                key = key & load(steps, step + MASK, WIDTH)
                passes = load(steps, step + BOUND, WIDTH) < key
                moves = passes & (at == load(steps, step + HERE, WIDTH))
                at = where(moves, load(steps, step + THERE, WIDTH), at)
            store(places, row * places.shape[1] + first_tree, at)
