"""The prediction kernel, and the nodes that it walks.

Each value of a row first becomes a 32-bit *key*: 0 if it is missing, an integer in the same order
for a number, and one set bit for a category. Every node then asks the same question, with no
branch for the processor to guess:

    node = node.child + (key * node.factor mod 2³² > node.bound)

A missing value always takes the first child. A factor of 1 sends small numbers with it, and a
factor of -1 large ones. For categories the factor is the set itself, which the key shifts until
the row's category is the top bit. A leaf has factor 0 and is its own child. So is a split on a
column of more than 32 categories, which is looked up apart.

Hundreds of (row, tree) pairs take their steps in lockstep, so their loads overlap, whether they are
many rows in one tree or one row in many trees.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ensembles.arrays import Floats, Ints, Mask, Matrix
from app.ensembles.jit import inline, kernel
from app.ensembles.trees.table import LEAF, Float32s, Int32s

NODE = np.dtype([(name, np.uint32) for name in ("child", "column", "factor", "bound")], align=True)

Nodes = Any  # an array of NODE, whose fields Numba reads as attributes
Keys = NDArray[np.uint32]

KEY_BITS = 32
LANES = 256
"""The pairs in lockstep."""
BLOCK_KEYS = 1 << 17
"""The keys that pass through each tree before the next is loaded: half of a common L2 cache."""

# Numba wraps negative indices around, at a cost, unless their type is unsigned.
u32, u64 = np.uint32, np.uint64
SIGN, ALL = 0x80000000, 0xFFFFFFFF


@inline
def _ordered(bits: Any) -> Any:
    """The bits of a float32 as an integer in the same order. Both zeros give the same."""
    size = bits & (SIGN - 1)
    return u32(SIGN - size if bits & SIGN else SIGN + size)


@kernel
def pack(
    n_leaves: Int32s,
    column: Int32s,
    threshold: Float32s,
    missing_left: Mask,
    n_listed: Int32s,
    listed: Int32s,
    levels: Int32s,
    nodes: Nodes,
    roots: Keys,
    wide: Keys,
) -> None:
    """Fill `nodes`, `roots` and `wide` from the arrays of `Trees`.

    A leaf's `bound` is its number. That of a split on many categories has the top bit set, and
    points into `wide`, at its first child, the length of its list, and the keys listed.
    """
    bits = threshold.view(np.uint32)
    root = split = leaf = first_listed = n_wide = 0
    for tree in range(len(n_leaves)):
        size = 2 * n_leaves[tree] - 1
        place = np.empty(size, dtype=np.int64)
        place[0] = roots[tree] = root
        left = 1
        for index in range(size):
            node, tested = nodes[place[index]], column[root + index]
            if tested == LEAF:
                node.child, node.column, node.factor, node.bound = place[index], 0, 0, leaf
                leaf += 1
                continue
            swap = 0 if missing_left[split] else 1
            place[left], place[left + 1] = root + left + swap, root + left + 1 - swap
            node.child, node.column = root + left, tested
            end = first_listed + n_listed[split]
            if levels[tested] == 0:
                key = _ordered(bits[split])
                node.factor, node.bound = (ALL, ALL - key) if swap else (1, key + 0)
            elif levels[tested] <= KEY_BITS:
                node.factor, node.bound = 0, SIGN - 1
                for item in range(first_listed, end):
                    node.factor |= SIGN >> listed[item]
            else:
                node.child, node.factor, node.bound = place[index], 0, SIGN + n_wide
                wide[n_wide], wide[n_wide + 1] = root + left, n_listed[split]
                n_wide += 2
                for item in range(first_listed, end):
                    wide[n_wide] = listed[item] + 1
                    n_wide += 1
            left, split, first_listed = left + 2, split + 1, end
        root += size


@inline
def _fill_keys(values: Float32s, levels: Int32s, keys: Keys) -> None:
    """`values` and `keys` are rows laid end to end. A code out of range counts as missing."""
    bits = values.view(np.uint32)
    for cell in range(len(values)):
        keys[cell] = _ordered(bits[cell]) if values[cell] == values[cell] else u32(0)
    for column in range(len(levels)):
        count = levels[column]
        if count:
            for cell in range(column, len(values), len(levels)):
                code, key = values[u64(cell)], 0
                if 0 <= code < count:
                    key = 1 << int(code) if count <= KEY_BITS else int(code) + 1
                keys[u64(cell)] = key


@inline
def _step(nodes: Nodes, keys: Keys, at: Any, row: Any) -> Any:
    node = nodes[at]
    return u64(node.child) + u64(u32(keys[row + node.column] * node.factor) > node.bound)


@inline
def _look_up(wide: Keys, start: Any, key: Any) -> Any:
    """The child that a split on many categories chooses, by binary search."""
    low, size = start + u64(2), u64(wide[start + u64(1)])
    if size == 0:
        return u64(wide[start])
    while size > 1:
        half = size >> u64(1)
        low += half * u64(wide[low + half] <= key)
        size -= half
    return u64(wide[start]) + u64(wide[low] == key)


@inline
def _descend(
    nodes: Nodes, wide: Keys, keys: Keys, at: Keys, offset: Keys, moving: Keys, n_lanes: int
) -> None:
    """Move `at[lane]` down to its leaf, for the row whose keys start at `offset[lane]`."""
    for lane in range(n_lanes):
        moving[lane] = lane
    while n_lanes:
        for index in range(n_lanes):
            lane = moving[index]
            row = u64(offset[lane])
            node = _step(nodes, keys, u64(at[lane]), row)
            node = _step(nodes, keys, node, row)
            at[lane] = _step(nodes, keys, node, row)
        kept = u64(0)
        for index in range(n_lanes):
            lane = moving[index]
            reached = nodes[at[lane]]
            moves = reached.child != at[lane]
            if len(wide) and (reached.bound >= SIGN) > moves:
                key = keys[u64(offset[lane]) + reached.column]
                at[lane], moves = _look_up(wide, u64(reached.bound - SIGN), key), True
            moving[kept] = lane
            kept += u64(moves)
        n_lanes = np.int64(kept)  # type: ignore[assignment]


@kernel
def walk(
    nodes: Nodes,
    roots: Keys,
    wide: Keys,
    levels: Int32s,
    first_entry: Keys,
    output: Int32s,
    value: Floats,
    X: Matrix,
    weights: Floats,
    mask: Mask,
    cursor: Ints,
    out: Floats,
) -> None:
    """Add each tree's weighted leaf to `out[row]`, in the trees' order.

    Unless `mask[row, tree]` is empty, only its pairs are walked. Unless `cursor[row]` is, a row's
    leaves go to successive lines of `out`, from there on. With no `first_entry[leaf]`, `value` is
    `[leaf, output]`, flattened.
    """
    (n_rows, n_columns), n_trees, width = X.shape, len(roots), u64(out.shape[1])
    block = max(min(n_rows, max(BLOCK_KEYS // max(n_columns, 1), 32)), 1)
    keys = np.zeros(block * n_columns + 1, dtype=np.uint32)
    lanes = np.empty((5, LANES + 1), dtype=np.uint32)
    at, offset, moving, row_of, tree_of = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4]
    values, sums = X.reshape(-1), out.reshape(-1)

    for first in range(0, n_rows, block):
        size = min(block, n_rows - first)
        _fill_keys(values[first * n_columns : (first + size) * n_columns], levels, keys)
        tree = row = 0
        while tree < n_trees:
            n_lanes = 0
            while n_lanes < LANES and tree < n_trees:
                at[u64(n_lanes)], offset[u64(n_lanes)] = roots[u64(tree)], row * n_columns
                row_of[u64(n_lanes)], tree_of[u64(n_lanes)] = first + row, tree
                n_lanes += mask[u64(first + row), u64(tree)] if len(mask) else True
                row += 1
                if row == size:
                    tree, row = tree + 1, 0

            _descend(nodes, wide, keys, at, offset, moving, n_lanes)

            for lane in range(n_lanes):
                leaf, weight = u64(nodes[at[lane]].bound), weights[tree_of[lane]]
                line = u64(row_of[lane])
                if len(cursor):
                    line = u64(cursor[line])
                    cursor[row_of[lane]] += 1
                if width == 1:
                    sums[line] += weight * value[leaf]
                elif len(first_entry):
                    for entry in range(first_entry[leaf], first_entry[leaf + u64(1)]):
                        sums[line * width + u64(output[entry])] += weight * value[entry]
                else:
                    for k in range(width):
                        sums[line * width + k] += weight * value[leaf * width + k]
