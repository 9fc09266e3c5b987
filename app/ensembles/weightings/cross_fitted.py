"""Choosing the weights to serve, and weights to judge each held-out row under."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from app.ensembles import splits
from app.ensembles.arrays import Floats, Ints
from app.ensembles.data import Dataset
from app.ensembles.diagnosis.evidence import Evidence, Weighing
from app.ensembles.losses import LOSSES
from app.ensembles.methods import METHODS
from app.ensembles.methods.base import FittedMember
from app.ensembles.splits import Stream, derive_seed
from app.ensembles.weightings import WEIGHTINGS
from app.ensembles.weightings.selection import best_team
from app.ensembles.weightings.trial import Record, Trial
from app.errors import Invalid

if TYPE_CHECKING:
    from app.ensembles.recipe import Recipe

_NEGLIGIBLE = 1e-100
"""Lighter weights are 0, so that dividing by a sum of weights cannot overflow."""


def judging_folds(data: Dataset, seed: int) -> Ints:
    """`[row]`: the folds in which held-out rows take turns to choose and to score."""
    n_folds = min(splits.N_FOLDS, splits.count_units(data))
    return splits.folds(data, n_folds, derive_seed(seed, Stream.WEIGHTS))


def choose_weights(
    evidence: Evidence, members: Sequence[FittedMember], recipe: "Recipe", training: Evidence
) -> tuple[Weighing, dict[str, Any]]:
    """Also returns the options that this settled. `training` serves `weight_on=training`."""
    weighting, loss = WEIGHTINGS[str(recipe.weighting)], LOSSES[str(recipe.loss)]
    method, everyone = METHODS[recipe.method], np.arange(len(members))
    size = None if method.boosts else recipe.max_members
    held_out = Record(evidence, members, loss, judging_folds(evidence.data, recipe.seed))
    on_training = Trial(
        Record(training, members, loss, np.zeros(len(training.data), np.int64)),
        np.array([True]),
        everyone,
    )

    def basis(trial: Trial) -> Trial:
        return on_training if recipe.weight_on == "training" else trial

    def weigh(trial: Trial) -> Floats:
        return _normalised(weighting.weigh(basis(trial), recipe))

    def choose(trial: Trial) -> Floats:
        if size is None or size >= len(members):
            return weigh(trial)
        return _normalised(best_team(trial, weigh(trial), size, weigh if weighting.joint else None))

    folds = np.arange(held_out.n_folds)
    whole = Trial(held_out, folds >= 0, everyone)
    served = choose(whole)
    if not (weighting.learns or size):
        by_fold = [served] * len(folds)
    elif len(folds) == 1:
        by_fold = [_normalised(np.ones(len(members)))]
    else:
        by_fold = [choose(Trial(held_out, folds != fold, everyone)) for fold in folds]
    kept = np.flatnonzero(served) if size and size < len(members) else everyone
    by_weight = method.blends or len(kept) < len(members)
    weighing = Weighing(held_out.fold, np.array(by_fold), kept, served[kept], by_weight)
    return weighing, weighting.settled(basis(whole), recipe)


def _normalised(weights: Floats) -> Floats:
    if not weights.any():
        raise Invalid(
            "no_member_fitted",
            "Only members whose weight is 0 were fitted. Raise time_limit, or change the weights.",
        )
    weights = weights / weights.max()
    weights[weights < _NEGLIGIBLE] = 0
    shares: Floats = weights / float(weights.sum())
    return shares
