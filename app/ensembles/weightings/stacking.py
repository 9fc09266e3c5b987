"""Weights that minimise held-out risk."""

from typing import TYPE_CHECKING, Any

import numpy as np

from app.ensembles.arrays import Floats
from app.ensembles.weightings.base import Weighting
from app.ensembles.weightings.trial import Trial
from app.errors import Invalid

if TYPE_CHECKING:
    from app.ensembles.recipe import Recipe


class Stacking(Weighting):
    """The best point on the simplex."""

    name = "stacking"
    joint = only_blends = True

    def defaults(self, recipe: "Recipe") -> dict[str, Any]:
        if recipe.pool != "mean":
            raise Invalid(
                "invalid_option",
                "Stacking learns the weights of a mean, so it cannot be used with "
                f"pool={recipe.pool}. Use pool=mean, or another weighting such as uniform or "
                "exponential.",
            )
        return {}

    def weigh(self, trial: Trial, recipe: "Recipe") -> Floats:
        return trial.loss.guide.stack(*trial.outputs())


class Best(Weighting):
    """The best corner of the simplex: plain model selection."""

    name = "best"
    only_blends = True

    def weigh(self, trial: Trial, recipe: "Recipe") -> Floats:
        return np.asarray(np.arange(len(trial.team)) == trial.risks().argmin(), np.float64)
