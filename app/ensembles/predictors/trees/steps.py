"""Small trees as the strips, places and steps that `sweep` describes."""

from itertools import pairwise

import numpy as np

from ...arrays import Ints, aligned_zeros
from .sweep import BITS, CATEGORIES, DOWN, FAN, LOWEST, RANKS, UP, Strips
from .table import LEAF, Float32s, Int32s, Trees, starts

MOST_PLACES = 256
"""A row's place in a tree is one byte, and each leaf has one."""


def places_of(trees: Trees) -> tuple[Ints, Ints, Ints]:
    """`[split]` twice: the place of its rows, and of those that move. Then each leaf's place.

    The root has place 0, and a tree's k-th split moves rows to place k + 1.
    """
    is_split, n_splits = trees.column != LEAF, trees.n_leaves - 1
    parent, tree = np.flatnonzero(is_split), np.repeat(np.arange(len(trees)), n_splits)
    there = np.arange(len(parent)) - starts(n_splits)[tree] + 1
    left = 2 * np.arange(len(parent)) + tree + 1
    place, heir_of = np.zeros(len(is_split), dtype=np.int64), np.arange(len(is_split))
    place[left + trees.missing_left] = there
    heir_of[left + ~trees.missing_left] = parent
    while not np.array_equal(further := heir_of[heir_of], heir_of):
        heir_of = further
    place = place[heir_of]
    return place[is_split], there, place[~is_split]


def tests_of(trees: Trees, levels: Int32s) -> tuple[Strips, Ints, tuple[Ints, Ints, Ints]]:
    """The strips; and `[step]`, in no order: its split, and its strip, mask and bound."""
    tested = trees.column[trees.column != LEAF].astype(np.int64)
    columns, source = np.unique(tested, return_inverse=True)

    numeric = np.flatnonzero(levels[tested] == 0)
    rank, searches = _ranks(source[numeric], trees.threshold[numeric], len(columns))
    up = trees.missing_left[numeric]
    part, within = np.divmod(rank, RANKS)
    bound = np.where(up, within, RANKS - 1 - within) + LOWEST

    # Categories come split by split and ascending, so those of one step are neighbours.
    owner = np.repeat(np.arange(len(tested)), trees.n_listed)
    group, bit = np.divmod(trees.listed.astype(np.int64), BITS)
    first = np.flatnonzero(np.diff(owner, prepend=-1) | np.diff(group, prepend=-1))

    split = np.concatenate([numeric, owner[first]])
    kind = np.concatenate([np.where(up, UP, DOWN), np.full(len(first), CATEGORIES)])
    origin = np.concatenate([np.where(up, part, -part - 1) * RANKS, group[first] * BITS])
    mask = np.concatenate([np.full(len(numeric), -1), np.add.reduceat(1 << bit, first)])
    bound = np.concatenate([bound, np.zeros(len(first), dtype=np.int64)])
    _, model, strip = np.unique((source[split] << 33) + origin, True, True)

    every_level = [level for search in searches for level in search]
    pivots = aligned_zeros((sum(map(len, every_level)),), np.float32)
    pivots[:] = np.concatenate([pivots[:0], *every_level])
    strips = Strips(
        columns,
        levels[columns].astype(np.int64),
        starts(np.array([len(search) for search in searches], dtype=np.int64)),
        starts(np.bincount(source[split[model]], minlength=len(columns))),
        starts(np.array([len(level) for level in every_level], dtype=np.int64)),
        pivots,
        kind[model].astype(np.int32),
        origin[model].astype(np.int32),
    )
    return strips, split, (strip, mask, bound)


def _ranks(source: Ints, threshold: Float32s, n_sources: int) -> tuple[Ints, list[list[Float32s]]]:
    """Each threshold's rank among its source's distinct ones; and the sources' search trees."""
    rank, searches = np.empty(len(source), dtype=np.int64), []
    ends = starts(np.bincount(source, minlength=n_sources))
    order = np.argsort(source)
    for low, high in pairwise(ends):
        distinct, rank[order[low:high]] = np.unique(threshold[order[low:high]], return_inverse=True)
        searches.append(_search_tree(distinct) if high > low else [])
    return rank, searches


def _search_tree(ascending: Float32s) -> list[Float32s]:
    """Its levels from the root down. Each ends in infinity, so that no search runs off its end."""
    level = np.append(ascending, np.full(FAN - len(ascending) % FAN, np.inf, dtype=np.float32))
    return [level] if len(level) == FAN else [*_search_tree(level[FAN - 1 : -1 : FAN]), level]
