"""A member that `auto` has cross-validated."""

import math
from dataclasses import dataclass

from ...fitted_member import OutOfFold
from ...learners.base import Learner


@dataclass(eq=False)
class Candidate:
    position: int
    name: str
    learner: Learner
    n_steps: int
    out_of_fold: OutOfFold
    seconds_a_fit: float
    """For one fold, up to `n_steps`."""
    weight: float = 0.0
    risk: float = math.inf


def of_family(candidates: list[Candidate], family: str) -> list[Candidate]:
    return [one for one in candidates if one.learner.name == family]
