"""How `auto` shares out its time among members, and keeps some for the fits to every row."""

import math

from ...execution import Deadline
from .base import Run
from .candidate import Candidate, of_family
from .cross_fitting import fold_pairs
from .portfolio import FOREST, LINEAR, Portfolio

_ONE_MEMBER, _FINISHING = 0.3, 0.3
"""The most of the time that one member may take, and that is kept for the fits to every row."""
_REFITS = 8
"""Shared out among the members by their weight, besides one each. A long limit doubles them."""
_WEIGHINGS = 8
"""The report weighs the members again for each fold, and for each smaller team."""


class Budget:
    def __init__(self, run: Run, portfolio: Portfolio, candidates: list[Candidate]) -> None:
        """`candidates` is the search's own list, as it changes."""
        self._run, self._portfolio, self._candidates = run, portfolio, candidates
        self._seconds = max(run.deadline.remaining(), 1e-9)
        self.weighing_seconds = 0.0

    @property
    def spent(self) -> float:
        """As a share."""
        return 1 - self._run.deadline.remaining() / self._seconds

    @property
    def deadline(self) -> Deadline:
        """When all fitting must end. Under some losses, weighing many members takes long."""
        kept = min(_WEIGHINGS * self.weighing_seconds, _FINISHING * self._seconds)
        return Deadline(self._run.deadline.at - kept)

    def end(self) -> Deadline:
        """When cross-validation must stop, for the fits to every row to be made."""
        refits = [one.seconds_a_fit for one in self._candidates for _ in range(self.n_refits(one))]
        seconds = max(sum(refits) / self._run.executor.workers, max(refits, default=0))
        kept = 1.5 * seconds + self.debiasing_seconds() if refits else math.inf
        return Deadline(self.deadline.at - min(kept, _FINISHING * self._seconds))

    def with_grace(self, end: Deadline) -> Deadline:
        """A fold that starts after the others' overruns must not lose them their work."""
        return Deadline(end.at + 0.2 * (self.deadline.at - end.at))

    def most_seconds(self, family: str, needed: bool) -> float:
        """For all of a member's folds. A family has to earn weight before one may take long."""
        earned = needed or any(one.weight for one in of_family(self._candidates, family))
        return _ONE_MEMBER * self._seconds / (1 if earned else 2)

    def least_seconds(self, family: str) -> float:
        """For one fold. A small part of the time that a member needs is wasted on it."""
        alike = [one.seconds_a_fit for one in of_family(self._candidates, family)]
        others = [one.seconds_a_fit for one in self._candidates]
        return 0.5 * min(alike) if alike else 0.25 * min(others, default=0)

    def n_refits(self, one: Candidate) -> int:
        """More seeds help a member as far as it has weight, and its fits differ by chance."""
        if not one.weight:
            return int(bool(self._run.earlier))  # Other rows set the weights that are served.
        alike = one.learner.name in (LINEAR, FOREST) or self._run.recipe.max_latency_ms
        shared = _REFITS * min(self._portfolio.minutes**0.3, 2)
        return 1 if alike else 1 + round(shared * one.weight)

    def debiasing_seconds(self) -> float:
        """What the report's further fits will take."""
        n_fits = len(fold_pairs(self._portfolio.n_rows)) * self._run.judges_itself
        seconds = [one.seconds_a_fit for one in self._candidates if one.weight]
        return 0.8 * n_fits * sum(seconds) / max(min(self._run.executor.workers, len(seconds)), 1)
