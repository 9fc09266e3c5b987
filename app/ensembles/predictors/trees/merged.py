"""The trees of many boosters as one set, for a row at a time.

Small trees go through `lanes`, and the rest are walked. One row in tens of thousands of trees waits
on memory, so this walk has no nodes for leaves, and hundreds of trees take each step together,
dropping out as they arrive. A split asks `walk`'s question, and each score's leaves are added in
`walk`'s order.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints, Matrix
from ...kernels.intrinsics import prefetch
from ...kernels.jit import bare_kernel, kernel
from .lanes import LaidOut, Lanes, lay_out_if_quicker
from .packed import pack_nodes
from .table import LEAF, Int32s, Trees, starts
from .walk import NODE, SIGN, Keys, Nodes, fill_keys, look_up

MOST_LEAVES = 1 << 15
"""A split's `child` holds two 16-bit numbers: how far on each child lies, or minus its leaf's."""
LANES = 512

u32, u64 = np.uint32, np.uint64


class _Leaves(NamedTuple):
    """A part's leaves have `width` values. If that is one, it belongs to its tree's `output`."""

    part: Ints
    width: Ints
    first_tree: Ints
    """`[part + 1]`"""
    output: Keys
    first_value: Ints
    """`[tree + 1]`"""
    value: Floats


class MergedTrees:
    def __init__(
        self,
        parts: Sequence[Trees],
        first_column: Sequence[int],
        levels: Int32s,
        n_outputs: int,
        lay_out: Callable[[Trees, Int32s], LaidOut | None] = lay_out_if_quicker,
    ) -> None:
        """Each part reads its columns from `first_column[part]` on, and has outputs of its own."""
        self._shape = len(parts), n_outputs
        laid = {
            index: found
            for index, (part, first) in enumerate(zip(parts, first_column, strict=True))
            if (found := lay_out(part, levels[first:]))
        }
        self._ways: list[tuple[Lanes | _Walk, _Leaves]] = []
        if laid:
            lanes = Lanes.of(list(laid.values()), [first_column[index] for index in laid])
            places = {index: one.place_of_leaf for index, one in laid.items()}
            self._ways.append((lanes, _leaves(parts, places, n_outputs)))
        if walked := [index for index in range(len(parts)) if index not in laid]:
            walk = _Walk.of([(parts[index], first_column[index]) for index in walked], levels)
            self._ways.append((walk, _leaves(parts, dict.fromkeys(walked), n_outputs)))

    def sums(self, X: Matrix) -> Floats:
        """`[row, part, output]`. Nothing is checked."""
        out = np.zeros((len(X), *self._shape))
        for way, leaves in self._ways:
            _add_leaves(leaves, way.reached(X), out)
        return out


class _Walk(NamedTuple):
    splits: Nodes
    roots: Keys
    wide: Keys
    levels: Int32s

    @classmethod
    def of(cls, parts: Sequence[tuple[Trees, int]], levels: Int32s) -> "_Walk":
        moved = [
            replace(part, column=np.where(part.column == LEAF, LEAF, part.column + first))
            for part, first in parts
        ]
        return cls(*_splits(Trees.concatenate(moved), levels), levels)

    def reached(self, X: Matrix) -> NDArray[np.int16]:
        """`[row, tree]`: its leaf."""
        reached = np.empty((len(X), len(self.roots)), np.int16)
        _walk_rows(*self, X, reached)
        return reached


def _leaves(parts: Sequence[Trees], places: Mapping[int, Ints | None], n_outputs: int) -> _Leaves:
    """Of the parts in `places`, which may give each leaf another place in its tree."""
    chosen, outputs, values = [parts[index] for index in places], [], []
    for part, place in zip(chosen, places.values(), strict=True):
        sole = part.sole_outputs
        value = part.leaf_values(n_outputs) if sole is None else part.value[:, None]
        if place is not None:
            by_leaf, value = value, np.empty_like(value)
            value[place + np.repeat(starts(part.n_leaves)[:-1], part.n_leaves)] = by_leaf
        outputs.append(np.zeros(len(part)) if sole is None else sole)
        values.append(value)
    width = np.array([value.shape[1] for value in values])
    return _Leaves(
        np.array(list(places)),
        width,
        starts(np.array([len(part) for part in chosen])),
        np.concatenate(outputs).astype(np.uint32),
        starts(np.concatenate([one.n_leaves * n for one, n in zip(chosen, width, strict=True)])),
        np.concatenate([value.ravel() for value in values]),
    )


def _splits(trees: Trees, levels: Int32s) -> tuple[Nodes, Keys, Keys]:
    """The walk's nodes without their leaves. A tree of one leaf has a split that leads to it."""
    nodes, roots, wide = pack_nodes(trees, levels)
    stays = nodes["child"] == np.arange(len(nodes))
    is_wide = stays & (nodes["bound"] >= SIGN)
    is_leaf, lists = stays & ~is_wide, nodes["bound"][is_wide] - SIGN
    nodes["child"][is_wide], wide[lists] = wide[lists], 0

    kept = ~is_leaf
    kept[roots] = True
    number, splits = kept.cumsum() - 1, nodes[kept].astype(NODE)
    first_leaf = np.repeat(starts(trees.n_leaves)[:-1], np.maximum(trees.n_leaves - 1, 1))
    halves = [
        np.where(is_leaf[child], first_leaf - nodes["bound"][child], number[child] - number[kept])
        for child in (splits["child"], splits["child"] + ~is_leaf[kept])
    ]
    splits["child"] = halves[0] & 0xFFFF | (halves[1] & 0xFFFF) << 16
    return splits, number[roots].astype(np.uint32), wide


@kernel
def _walk_rows(
    splits: Nodes, roots: Keys, wide: Keys, levels: Int32s, X: Matrix, out: NDArray[np.int16]
) -> None:
    keys = np.zeros(X.shape[1] + 1, np.uint32)
    at, tree_of = np.empty(LANES, np.uint32), np.empty(LANES, np.uint32)
    for row in range(len(X)):
        fill_keys(X[row], levels, keys)
        reached = out[row]
        for first in range(0, len(roots), LANES):
            n_lanes: Any = u64(min(LANES, len(roots) - first))
            for lane in range(n_lanes):
                at[lane], tree_of[lane] = roots[u64(first) + lane], u64(first) + lane
            while n_lanes:
                kept = u64(0)
                for lane in range(n_lanes):
                    split, tree = splits[at[lane]], tree_of[lane]
                    second = u64(u32(keys[split.column] * split.factor) > split.bound)
                    if len(wide) and (split.factor == 0) & (split.bound >= SIGN):
                        second = look_up(wide, u64(split.bound - SIGN), keys[split.column])
                    further = np.int16(split.child >> (second << u64(4)))
                    reached[tree], at[kept], tree_of[kept] = -further, at[lane] + further, tree
                    prefetch(splits, at[kept])
                    kept += u64(further > 0)
                n_lanes = kept


@bare_kernel
def _add_leaves(leaves: _Leaves, places: NDArray[Any], out: Floats) -> None:
    parts, width, first_tree, output, first_value, value = leaves
    for part in range(len(parts)):
        own = range(u64(first_tree[part]), u64(first_tree[part + 1]))
        for row in range(len(out)):
            reached, sums = places[row], out[row, parts[part]]
            if len(sums) == 1:
                total = 0.0
                for tree in own:
                    total += value[u64(first_value[tree] + reached[tree])]
                sums[0] = total
            elif width[part] == 1:
                for tree in own:
                    sums[output[tree]] += value[u64(first_value[tree] + reached[tree])]
            else:
                for tree in own:
                    start = u64(first_value[tree] + np.int64(reached[tree]) * len(sums))
                    for k in range(u64(len(sums))):
                        sums[k] += value[start + k]
