"""Trees that correct one another, and are summed."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ...arrays import Floats, Ints, Matrix
from ...data import Layout
from ...objectives.links import Link, each_to_outputs, to_outputs
from ...state import State, array_bytes, read_array, require
from ..base import Predictor, Together, read_link
from .merged import MOST_LEAVES, MergedTrees
from .packed import Packed, walk_cost
from .shapley import tree_shapley
from .stored import LARGEST_VALUE, read_trees, write_trees
from .table import Trees


class Booster(Predictor):
    """link(baseline + Σ trees).

    `baseline` is `[score]`, and a leaf's outputs are the scores that it adds to.
    """

    kind: ClassVar[str] = "booster"

    def __init__(self, trees: Trees, layout: Layout, baseline: Floats, link: Link) -> None:
        self.trees = trees
        self.layout = layout
        self.baseline = baseline
        self.link = link

    @cached_property
    def _packed(self) -> Packed:
        return Packed(self.trees, self.layout.n_categories, len(self.baseline))

    @property
    def cost(self) -> float:
        return walk_cost(self.trees)

    @property
    def n_bytes(self) -> int:
        return array_bytes(vars(self.trees)) + self._packed.n_bytes

    def scores(self, X: Matrix) -> Floats:
        """`[row, score]`, before the link."""
        return self._packed.sum(X) + self.baseline

    def predict(self, X: Matrix) -> Floats:
        return to_outputs(self.link, self.scores(X))

    @property
    def likeness(self) -> Hashable:
        fits = len(self.trees) and self.trees.n_leaves.max() <= MOST_LEAVES
        return (self.link, len(self.baseline)) if fits else None

    @classmethod
    def together(cls, fits: Sequence[Self], first_column: Sequence[int], width: int) -> Together:
        levels, baselines = np.zeros(width, np.int32), np.stack([fit.baseline for fit in fits])
        for fit, first in zip(fits, first_column, strict=True):
            levels[first : first + fit.layout.n_columns] = fit.layout.n_categories
        merged = MergedTrees([fit.trees for fit in fits], first_column, levels, baselines.shape[1])
        link = fits[0].link
        return Together(lambda X: each_to_outputs(link, merged.sums(X) + baselines), vars(merged))

    def shapley(self, X: Matrix, output: Ints, layout: Layout) -> tuple[Floats, Floats] | None:
        if self.link != "identity":
            return None
        base, contributions = tree_shapley(self.trees, np.ones(len(self.trees)), X, output, layout)
        return base + self.baseline[output], contributions

    def to_state(self) -> State:
        return {"link": self.link, "baseline": self.baseline, **write_trees(self.trees)}

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Self:
        link, n_scores = read_link(state, layout)
        baseline = read_array(state, "baseline", np.float64, n_scores)
        require((np.abs(baseline) <= LARGEST_VALUE).all(), "a booster's baseline is too large")
        return cls(read_trees(state, layout, n_scores), layout, baseline, link)
