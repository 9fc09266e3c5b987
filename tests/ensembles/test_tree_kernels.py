"""Every kernel, against a plain descent of random trees of every shape."""

import os
import subprocess
import sys

import numpy as np
import pytest

from app.ensembles.predictors.trees import build_trees, lanes
from app.ensembles.predictors.trees import packed as packed_module
from app.ensembles.predictors.trees.merged import MergedTrees
from app.ensembles.predictors.trees.packed import Packed
from app.ensembles.predictors.trees.small import SmallTrees, break_even

LEVELS = (0, 0, 0, 3, 8, 40, 300, 0)
ODD = [np.inf, -np.inf, 0.0, -0.0, 1e-42]


def random_nodes(rng, sizes, n_outputs, vector):
    """The arguments of `build_trees`. The last column is never tested."""
    left, roots, output = [], [], []
    for tree, n_leaves in enumerate(sizes):
        roots.append(len(left))
        open_ = [len(left)]
        left.append(-1)
        for _ in range(n_leaves - 1):
            left[open_.pop(rng.integers(len(open_)))] = len(left)
            open_ += [len(left), len(left) + 1]
            left += [-1, -1]
        output += [tree % n_outputs] * (2 * n_leaves - 1)
    left, n = np.array(left), len(left)
    column = rng.choice(7, n, p=[0.5, 0.1, 0.1, 0.075, 0.075, 0.075, 0.075])
    threshold = rng.normal(size=n).astype(np.float32)
    threshold[column == 1] = rng.choice(ODD, (column == 1).sum())
    value = rng.normal(size=(n, n_outputs) if vector else n)
    return {
        "left": left,
        "right": left + 1,
        "roots": roots,
        "column": column,
        "threshold": threshold,
        "missing_left": rng.random(n) < 0.5,
        "listed": {
            node: np.flatnonzero(rng.random(LEVELS[column[node]]) < rng.random() / 2)
            for node in np.flatnonzero((left >= 0) & (column >= 3))
        },
        "n_rows": np.ones(n),
        "value": value * (rng.random(value.shape) < 0.9),
        "output": None if vector else np.array(output),
    }


def random_rows(rng, nodes, n_rows):
    X = rng.normal(size=(n_rows, len(LEVELS))).astype(np.float32)
    X[::2, 0] = rng.choice(nodes["threshold"], len(X[::2]))
    X[::2, 1] = rng.choice(ODD, len(X[::2]))
    for column in range(3, 7):
        X[:, column] = rng.integers(-1, LEVELS[column] + 1, n_rows)
    X[rng.random(X.shape) < 0.1] = np.nan
    return X


def descend(nodes, X, weights, n_outputs):
    total = np.zeros((len(X), n_outputs))
    for root, weight in zip(nodes["roots"], weights, strict=True):
        waiting = [(root, np.arange(len(X)))]
        while waiting:
            node, rows = waiting.pop()
            if nodes["left"][node] < 0:
                where = slice(None) if nodes["output"] is None else nodes["output"][node]
                total[rows, where] += weight * nodes["value"][node]
                continue
            x, missing_left = X[rows, nodes["column"][node]], nodes["missing_left"][node]
            if node in nodes["listed"]:
                left = np.isin(x, nodes["listed"][node]) != missing_left
            else:
                left = np.where(np.isnan(x), missing_left, x <= nodes["threshold"][node])
            waiting += [(nodes["left"][node], rows[left]), (nodes["right"][node], rows[~left])]
    return total


@pytest.mark.parametrize(
    ("sizes", "n_outputs", "vector"),
    [
        ([31] * 70, 1, False),
        ([1, 256, 2, 255, 129, 1], 1, False),
        ([1, 1], 2, True),
        ([12] * 100, 5, False),
        ([20] * 18, 2, True),
        ([20] * 18, 3, True),
        ([40] * 18, 26, True),
    ],
)
def test_the_kernels_give_a_plain_descents_sums_to_the_bit(sizes, n_outputs, vector):
    rng = np.random.default_rng(len(sizes))
    nodes = random_nodes(rng, sizes, n_outputs, vector)
    trees, X, weights = build_trees(**nodes), random_rows(rng, nodes, 777), rng.random(len(sizes))
    expected = descend(nodes, X, weights, n_outputs)
    small = SmallTrees(trees, np.array(LEVELS, np.int32), n_outputs)
    packed = Packed(trees, LEVELS, n_outputs)
    for n_rows in (0, 1, 3, 255, 256, 257, 777, 60):
        assert np.array_equal(small.sum(X[:n_rows], weights), expected[:n_rows])
        assert np.array_equal(packed.sum(X[:n_rows], weights), expected[:n_rows])
    everyone = np.ones((len(X), len(sizes)), bool)
    assert np.array_equal(packed.sum(X, weights, everyone), expected)
    assert_merged_sums(trees, X, n_outputs)
    # With few thresholds and categories, any trees fit the lanes.
    nodes["threshold"] = nodes["threshold"].round(1)
    nodes["listed"] = {node: listed[listed < 99] for node, listed in nodes["listed"].items()}
    trees = build_trees(**nodes)
    assert lanes.lay_out(trees, np.array(LEVELS, np.int32))
    assert_merged_sums(trees, random_rows(rng, nodes, 100), n_outputs)


def assert_merged_sums(trees, X, n_outputs):
    """The middle part is walked, and the others go through lanes if they fit."""
    ways = iter([lanes.lay_out, lambda *_: None, lanes.lay_out])
    given = [trees] * 3, [0, 8, 8], np.array(LEVELS * 2, np.int32), n_outputs
    three = MergedTrees(*given, lambda *own: next(ways)(*own))
    each = three.sums(np.hstack([X, X[::-1]]))
    for part in (each[:, 0], each[::-1, 1], each[::-1, 2]):
        assert np.array_equal(part, Packed(trees, LEVELS, n_outputs).sum(X))


def test_lanes_are_for_many_small_trees_that_test_few_enough_strips(monkeypatch):
    def chosen(sizes, levels=LEVELS):
        nodes = random_nodes(np.random.default_rng(0), sizes, 1, False)
        nodes["listed"] = {node: listed[:2] for node, listed in nodes["listed"].items()}
        if levels != LEVELS:
            nodes["listed"] = {node: np.array([node]) for node in nodes["listed"]}
        return bool(lanes.lay_out_if_quicker(build_trees(**nodes), np.array(levels, np.int32)))

    monkeypatch.setattr(lanes, "takes_quickly", lambda: True)
    assert chosen([16] * 300)
    assert not chosen([16] * 3)
    assert not chosen([16] * 300 + [257])
    assert not chosen([16] * 300, (0, 0, 0, *[10_000] * 4, 0))


def test_a_processor_without_avx_gives_the_same_sums(tmp_path):
    check = test_the_kernels_give_a_plain_descents_sums_to_the_bit.__name__
    code = f"from {__spec__.name} import {check} as check; check([31] * 70, 3, True)"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", code], env=os.environ | plain, check=True)


def test_the_vector_kernel_is_for_many_rows_in_small_trees():
    def rows_needed(sizes):
        trees = build_trees(**random_nodes(np.random.default_rng(0), sizes, 1, False))
        return break_even(trees, np.array(LEVELS, np.int32), 1)

    assert 1 < rows_needed([31] * 100) < 256
    assert rows_needed([31] * 100 + [257]) == np.inf


@pytest.mark.parametrize(("n_outputs", "vector"), [(1, False), (3, True), (12, False)])
def test_large_trees_give_the_same_sums_after_a_head_start(n_outputs, vector, monkeypatch):
    monkeypatch.setattr(packed_module, "TOP_PAIRS", 1)
    rng, sizes = np.random.default_rng(0), [600, 1, 128, 129, 127, 3, *[300] * 20]
    nodes = random_nodes(rng, sizes, n_outputs, vector)
    # Splits on so many categories would rule the vector kernel out.
    nodes["listed"] = {node: listed[:4] for node, listed in nodes["listed"].items()}
    X, weights = random_rows(rng, nodes, 2 * packed_module.TOP_FROM + 5), rng.random(len(sizes))
    packed = Packed(build_trees(**nodes), LEVELS, n_outputs)
    assert np.array_equal(packed.sum(X, weights), descend(nodes, X, weights, n_outputs))
    assert packed._tops
