"""The error rate."""

import numpy as np

from app.ensembles.arrays import Floats, Labels
from app.ensembles.losses.base import Loss
from app.ensembles.losses.quadratic import Brier
from app.ensembles.pools import Pool
from app.ensembles.votes import Votes, decide


class ZeroOne(Loss):
    """Dissent is good diversity where the ensemble is right, and bad where the dissenter was."""

    name = "zero_one"
    signed = True

    def splits_about(self, pool: Pool) -> bool:
        return not pool.draws

    @property
    def guide(self) -> Loss:
        return Brier()

    def value(self, outputs: Floats, y: Labels) -> Floats:
        wrong: Floats = (decide(outputs) != y).astype(np.float64)
        return wrong

    def spread(self, votes: Votes, centre: Floats, y: Labels, pool: Pool) -> Floats:
        ensemble_right = decide(centre)[votes.row] == y
        member_right = decide(votes.outputs) == y
        good, bad = ensemble_right & ~member_right, ~ensemble_right & member_right
        terms: Floats = good.astype(np.float64) - bad
        return terms
