"""A whole gradient booster as one member."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...arrays import Floats, Ints, Mask
from ...data import Dataset, Layout
from ...execution import Deadline
from ...interop.scikit import from_hist_gradient_boosting
from ...objectives import Classes, Objective
from ...predictors.base import Predictor
from ...predictors.transformations.base import Transformed, innermost
from ...predictors.trees import Booster
from ..preprocessing.combinations import with_arithmetic, with_projections
from ..preprocessing.contrasts import with_contrasts
from ..preprocessing.crosses import with_crosses
from ..preprocessing.level_means import FewLevelsLearner
from ..preprocessing.linear_scores import with_linear_scores
from ..preprocessing.recoded import Recoded
from ..stopping import Patience, checkpoints, validation_split
from .bins import make_bins
from .rounds import Rounds, TreeForAllClasses, TreeForEachScore
from .workspace import TreeParams

_LARGEST = 2**31 - 1
_MAX_LEAVES = 4096
_OWN_SETTINGS = ("subsample", "max_cuts", "random_strength", "multi_strategy")
_MANY_CLASSES = 5
_FIRST = 8
"""The rounds of the first stage."""
FROM_LABELS = ("n_arithmetic", "n_projections", "n_crosses", "linear_scores")
"""The settings that make columns of a fit's own, which another sample would not give again."""
_QUICK = {"max_leaf_nodes": 12, "learning_rate": 0.2, "max_iter": 40, "early_stopping": False}
_QUICK_ROWS = 5000
_SCIKIT_LEARN_ROUNDS = 50
"""Its booster takes no deadline, so it is asked for this many rounds at a time."""


class GradientBoostingLearner(FewLevelsLearner):
    """Histogram boosting (Friedman 2001; Ke et al. 2017)."""

    name: ClassVar[str] = "gradient_boosting"

    learning_rate: float = Field(0.05, gt=0, le=1)
    max_iter: int = Field(1000, ge=1, le=100_000)
    max_leaf_nodes: Annotated[int, Field(ge=2, le=_MAX_LEAVES)] | None = 31
    max_depth: Annotated[int, Field(ge=1, le=_LARGEST)] | None = None
    min_samples_leaf: int = Field(5, ge=1, le=_LARGEST)
    l2_regularization: float = Field(1.0, ge=0, le=1e12)
    max_features: float = Field(0.4, gt=0, le=1)
    max_bins: int = Field(255, ge=2, le=255)
    early_stopping: bool = True
    validation_fraction: float = Field(0.1, gt=0, lt=1)
    n_iter_no_change: int = Field(30, ge=1, le=_LARGEST)
    tol: float = Field(1e-5, ge=0)
    subsample: float = Field(0.6, gt=0, le=1)
    max_cuts: int = Field(8, ge=1, le=255)
    """How many cuts a split tries in a column. 1 gives extremely randomised trees."""
    random_strength: float = Field(0.0, ge=0, le=1e6)
    n_contrasts: int = Field(0, ge=0, le=1000)
    """How many pairs of related number columns it also sees the ratio or difference of."""
    n_arithmetic: int = Field(0, ge=0, le=1000)
    """How many sums, differences, products and ratios of the most useful numbers it also sees."""
    n_projections: int = Field(0, ge=0, le=1000)
    """How many random weighted sums of a few of them it also sees."""
    n_crosses: int = Field(0, ge=0, le=256)
    """How many pairs of categorical columns it also sees the combinations of."""
    linear_scores: bool = False
    """Whether it also sees what a linear model predicts."""
    multi_strategy: Literal["auto", "one_output_per_tree", "multi_output_tree"] = "auto"
    """Whether a round has a tree for each class, or one for them all."""
    engine: Literal["motley", "scikit-learn"] = "motley"

    @model_validator(mode="after")
    def _check_engine(self) -> Self:
        fields = GradientBoostingLearner.model_fields
        changed = [key for key in _OWN_SETTINGS if getattr(self, key) != fields[key].default]
        if changed and self.engine == "scikit-learn":
            raise ValueError(f"'{changed[0]}' needs the engine 'motley'; leave 'engine' out")
        return self

    def suits(self, objective: Objective) -> bool:
        return self.engine == "motley" or objective.classifies or objective.loss.quadratic

    def member_bytes(self, n_rows: int, layout: Layout) -> int:
        rounds = min(self.max_iter, 10) if self.early_stopping else self.max_iter
        a_score = 12 if self._shares_trees(layout) else 40
        return a_score * rounds * min(layout.objective.links.values())

    def keeps_monotone(self) -> bool:
        return self.engine == "motley" and not self.linear_scores

    def _recode(self, given: Recoded, seed: int) -> Recoded:
        data, n_pairs = given.data, self.n_contrasts
        found = n_pairs and data.prepared(
            ("contrasts", n_pairs), lambda: with_contrasts(data, n_pairs)
        )
        seen = given.then(*found) if found else given
        if self.linear_scores:
            seen = with_linear_scores(seen, seed)
        if self.n_arithmetic or self.n_projections:
            uses = _uses(given, seed)
            seen = with_arithmetic(seen, uses, self.n_arithmetic)
            seen = with_projections(seen, uses, self.n_projections, seed)
        return super()._recode(with_crosses(seen, self.n_crosses), seed)

    def replay(
        self, fit: Predictor, data: Dataset, sample: Floats, seed: int, deadline: Deadline
    ) -> Predictor | None:
        """Keep the splits of its trees, and find their leaves' values again, round by round."""
        if self.engine != "motley" or any(getattr(self, name) for name in FROM_LABELS):
            return None
        seen = self._recode(Recoded(data, sample), seed)
        X = data.X if len(seen.data) == len(data) else data.X[sample > 0]
        while isinstance(fit, Transformed):
            X, fit = fit.transformation.apply(X), fit.inner
        if not isinstance(fit, Booster) or fit.layout != seen.data.layout:
            return None
        rounds = self._begin(seen.data, seen.sample, np.zeros(len(X), dtype=np.bool_), seed)
        n_rounds = rounds.follow(fit.trees, X)
        for _ in range(n_rounds):
            if deadline.passed():
                return None
            rounds.add(self.learning_rate)
        return seen.wrap(rounds.booster(n_rounds))

    def _stages(
        self, data: Dataset, sample: Floats, seed: int, deadline: Deadline
    ) -> Iterator[tuple[int, Predictor]]:
        held = np.zeros(len(data), dtype=np.bool_)
        if self.engine == "scikit-learn":
            yield self.max_iter, self._fit(data, sample, seed, deadline)
            return
        rounds, wanted = self._begin(data, sample, held, seed), checkpoints(self.max_iter, _FIRST)
        for n_rounds in range(1, self.max_iter + 1):
            rounds.add(self.learning_rate)
            late = deadline.passed()
            if late or n_rounds in wanted:
                yield n_rounds, rounds.booster(n_rounds)
            if late:
                return

    def _fit(self, data: Dataset, sample: Floats, seed: int, deadline: Deadline) -> Booster:
        held = np.zeros(len(data), dtype=np.bool_)
        if self.early_stopping:
            held = validation_split(data, sample, self.validation_fraction, seed)
        # scikit-learn has no answer to a sample of one class or one row.
        if self.engine == "scikit-learn" and np.ptp(data.y[(sample > 0) & ~held]) > 0:
            return self._fit_scikit_learn(data, sample, held, seed, deadline)

        rounds = self._begin(data, sample, held, seed)
        best, patience, judged = 1, Patience(self.n_iter_no_change, self.tol), held.any()
        for n_rounds in range(1, self.max_iter + 1):
            rounds.add(self.learning_rate)
            if not judged or patience.improved(rounds.held_loss()):
                best = n_rounds
            if patience.spent or deadline.passed():
                break
        return rounds.booster(best)

    def _begin(self, data: Dataset, sample: Floats, held: Mask, seed: int) -> Rounds:
        layout = data.layout
        key = "booster bins", self.max_bins
        bins = data.prepared(key, lambda: make_bins(data.X, layout, self.max_bins))
        n_leaves = min(self.max_leaf_nodes or _MAX_LEAVES, len(data))
        shared = self._shares_trees(layout)
        params = TreeParams(
            max_depth=self.max_depth or _LARGEST,
            min_samples_leaf=self.min_samples_leaf,
            n_columns=math.ceil(self.max_features * layout.n_columns),
            max_cuts=self.max_cuts,
            l2=self.l2_regularization,
            noise=self.random_strength,
            subsample=self.subsample,
            two_gradients=shared,
            monotone=any(layout.monotone),
        )
        kind = TreeForAllClasses if shared else TreeForEachScore
        return kind(data, bins, sample, held, params, n_leaves, seed)

    def _shares_trees(self, layout: Layout) -> bool:
        if type(layout.objective) is not Classes or self.engine != "motley":
            return False
        fewest = {"auto": _MANY_CLASSES, "multi_output_tree": 3}.get(self.multi_strategy, math.inf)
        return layout.n_outputs >= fewest

    def _fit_scikit_learn(
        self, data: Dataset, sample: Floats, held: Mask, seed: int, deadline: Deadline
    ) -> Booster:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        ours = {*_OWN_SETTINGS, *FROM_LABELS, "n_contrasts", "engine", "max_categories"}
        ours.add("validation_fraction")
        params = self.model_dump(exclude=ours) | {"early_stopping": bool(held.any())}
        kind = HistGradientBoostingRegressor
        if data.layout.classifies:
            kind = HistGradientBoostingClassifier
        model = kind(
            **params | {"max_bins": max(self.max_bins, *data.layout.n_categories)},
            categorical_features=np.array(data.layout.n_categories) > 0,
            random_state=seed % 2**32,
            warm_start=True,
        )
        X, fitted = data.X.copy(), (sample > 0) & ~held
        X[:, np.isnan(X[fitted]).all(axis=0)] = 0  # it cannot bin a column that has no value
        judges: dict[str, Any] = {}
        if held.any():
            judges = {"X_val": X[held], "y_val": data.y[held], "sample_weight_val": sample[held]}
        step = _SCIKIT_LEARN_ROUNDS if math.isfinite(deadline.at) else self.max_iter
        for n_rounds in range(step, self.max_iter + step, step):
            model.set_params(max_iter=min(n_rounds, self.max_iter))
            model.fit(X[fitted], data.y[fitted], sample[fitted], **judges)
            if model.n_iter_ < n_rounds or deadline.passed():
                break
        return from_hist_gradient_boosting(model, data.layout)


def _uses(given: Recoded, seed: int) -> Ints:
    """`[column]`: how often a quick booster splits on it."""
    rows, n_columns = np.flatnonzero(given.sample), given.data.layout.n_columns
    rows = rows[:: len(rows) // _QUICK_ROWS + 1]
    quick = GradientBoostingLearner.model_validate(_QUICK)
    fit = innermost(quick.fit(given.data.take(rows), given.sample[rows], seed, Deadline()))
    assert isinstance(fit, Booster)
    columns = fit.trees.column
    return np.bincount(columns[columns >= 0], minlength=n_columns)[:n_columns]
