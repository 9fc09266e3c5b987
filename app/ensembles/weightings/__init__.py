"""The ways to choose the members' weights."""

from app.ensembles.weightings.base import Weighting
from app.ensembles.weightings.exponential import Exponential
from app.ensembles.weightings.fixed import Boosting, Manual, Uniform
from app.ensembles.weightings.stacking import Best, Stacking

__all__ = ["WEIGHTINGS", "Weighting"]

WEIGHTINGS: dict[str, Weighting] = {
    weighting.name: weighting
    for weighting in (Uniform(), Manual(), Boosting(), Exponential(), Stacking(), Best())
}
