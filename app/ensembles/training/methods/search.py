"""Cross-validating `auto`'s members. Each is fitted without one fold, and then, unless that rules
it out, without each of the others."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...data import Dataset
from ...execution import Deadline, now
from ...latency import member_ms
from ...objectives import find_loss
from ...weightings.pruning import HeldOutOutputs, within, without_light
from .base import Run
from .budget import Budget
from .candidate import Candidate
from .cross_fitting import fold_of_rows
from .portfolio import BOOSTER, Entry, Portfolio
from .screening import screen
from .staged import AHEAD, Path, StagedTask, follow, settle, smoothed

_JUDGES = 400
"""The fewest rows in a fold on which members are screened."""
_SCREENING = 0.4
"""The most of the time left that a wave's first folds may take."""
_LATER = {BOOSTER: 1.5}
"""Pooling takes away variance, so members do best in it some way past their own best step."""
_ROWS_A_MEMBER = 25
"""Weights cannot tell more members apart than the rows allow."""
_MAX_CANDIDATES = 24
_MAX_VALUES = 1 << 15


@dataclass(eq=False)
class Pending:
    """A member on its way through the folds."""

    position: int
    entry: Entry
    seconds: float = 0.0
    """What each of its fits may take."""
    needed: bool = False
    """Whether there would be no model without it."""
    outcomes: list[Path | str] = field(default_factory=list)
    """`[fold]`: the fit, or why there is none."""

    @property
    def family(self) -> str:
        return self.entry.learner.name

    @property
    def paths(self) -> list[Path]:
        return [one for one in self.outcomes if isinstance(one, Path)]


@dataclass
class Search:
    data: Dataset
    run: Run
    portfolio: Portfolio
    candidates: list[Candidate] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    behind: dict[str, float] = field(default_factory=dict)
    """For a family with members that were ruled out: their least risk, over the best member's."""
    n_planned: int = 0
    n_fitted: int = 0
    """Those that were cross-validated, or ruled out by their first fold."""
    late: bool = False

    def __post_init__(self) -> None:
        self.fold = fold_of_rows(self.data, self.run.recipe.seed)
        self.budget = Budget(self.run, self.portfolio, self.candidates)
        self.most_members = max(len(self.data) // _ROWS_A_MEMBER, 5)
        self._n_folds = int(self.fold.max()) + 1

    @property
    def sets_weights(self) -> bool:
        """If not, other rows or another rule will, and may favour another family."""
        return self.run.judges_itself and self.run.recipe.weighting == "stacking"

    def cross_validate(self, entries: Sequence[tuple[int, Entry]]) -> None:
        """Every one, in equal shares of the time."""
        self.n_planned += len(entries)
        end, a_fit = self.budget.end(), self.run.executor.workers / self._n_folds

        def in_time() -> Iterator[Pending]:
            for done, (position, entry) in enumerate(entries):
                # Most will stop early, and leave their time to the rest.
                share = min(2 / (len(entries) - done), 1) * end.remaining()
                needed = not self.candidates and done == len(self.failures)
                if needed or share > 0:
                    yield Pending(position, entry, share * a_fit, needed)

        self._admit(self._follow(in_time(), range(self._n_folds), end))
        self.late |= self.n_fitted + len(self.failures) < self.n_planned

    def plan(self, entries: Iterable[Entry]) -> list[Pending]:
        wave = [Pending(*numbered) for numbered in enumerate(entries, self.n_planned)]
        self.n_planned += len(wave)
        return wave

    def race(self, wave: Sequence[Pending]) -> list[Pending]:
        """Take the wave through the folds. Returns those that there was no time to begin."""
        budget, workers, n_folds = self.budget, self.run.executor.workers, self._n_folds
        screens, end, begun = self._screens(), budget.end(), list[Pending]()
        # Workers that would wait for the first fold's verdict may as well begin the others.
        n_first = min(math.ceil(workers / len(wave)), n_folds) if screens else n_folds
        last_start = end.share(_SCREENING if n_first < n_folds else 1)

        def in_time() -> Iterator[Pending]:
            for one in wave:
                failed = (any(isinstance(fit, str) for fit in other.outcomes) for other in begun)
                one.needed = not self.candidates and all(failed)
                share = min(budget.most_seconds(one.family, one.needed), end.remaining())
                one.seconds = share * workers / n_folds
                enough = one.seconds > budget.least_seconds(one.family)
                if one.needed or (enough and not last_start.passed()):
                    begun.append(one)
                    yield one

        fitted = self._follow(in_time(), range(n_first), end)
        if screens:
            kept, ruled_out = self._screened([one for one in fitted if self._came_through(one, 1)])
            self._admit(self._finish(kept, n_first, end))
            if self.candidates:
                self.n_fitted += len(ruled_out)
            else:  # Those that ruled them out have failed since.
                self._admit(self._finish(ruled_out, n_first, end))
        else:
            self._admit(fitted)
        self.late |= len(begun) < len(wave)
        return [one for one in wave if one not in begun]

    def weigh(self) -> float:
        """Stack the candidates, forget the worst if there are many, and return the stack's risk."""
        held_out = self.held_out(slice(None, None, 1 + len(self.data) // _MAX_VALUES))
        started = now()
        team = held_out.stack(np.ones(len(self.candidates), np.bool_))
        team = without_light(team, held_out.stack)
        if limit := self.run.recipe.max_latency_ms:
            times = np.array([member_ms(one.out_of_fold.predictors[0]) for one in self.candidates])
            team = within(held_out, team, times, limit, stacks=True, recruits=True)
        self.budget.weighing_seconds = (now() - started) * len(self.data) / len(held_out.y)
        for one, weight, risk in zip(self.candidates, team, held_out.member_risks(), strict=True):
            one.weight, one.risk = float(weight), float(risk)
        best = sorted(self.candidates, key=lambda one: (-one.weight, one.risk))[:_MAX_CANDIDATES]
        self.candidates[:] = [one for one in self.candidates if one in best]
        return held_out.risk(team)

    def held_out(self, rows: slice | Mask | Ints, others: Sequence[Floats] = ()) -> HeldOutOutputs:
        """The candidates' outputs on these rows, and then any `others`."""
        data, own = self.data, [one.out_of_fold.outputs[rows] for one in self.candidates]
        outputs = smoothed(np.stack([*own, *others], axis=1), data)
        loss = find_loss(str(self.run.recipe.loss), data.layout.objective)
        return HeldOutOutputs(outputs, data.y[rows], data.row_weights()[rows], loss)

    def _screens(self) -> bool:
        """Not where a member may be wanted for its speed, or as the only one of its family."""
        spared = self.run.recipe.max_latency_ms or not (self.sets_weights or self.candidates)
        return not spared and int((self.fold == 0).sum()) >= _JUDGES

    def _screened(self, fitted: Sequence[Pending]) -> tuple[list[Pending], list[Pending]]:
        """Those to go on with, the heaviest on the first fold first; and the others."""
        if not fitted:
            return [], []
        rows = np.flatnonzero(self.fold == 0)
        some = slice(None, None, 1 + len(rows) // _MAX_VALUES)
        held_out = self.held_out(rows[some], [one.paths[0].best.outputs[some] for one in fitted])
        (weights, harms), risks = screen(held_out), held_out.member_risks() + 1e-300
        kept, ruled_out, first = list[Pending](), list[Pending](), len(self.candidates)
        for index in np.argsort(-weights[first:], kind="stable"):
            one, ratio = fitted[index], risks[first + index] / risks.min()
            if harms[first + index]:
                ruled_out.append(one)
                self.behind[one.family] = min(self.behind.get(one.family, math.inf), ratio)
            else:
                kept.append(one)
        return kept, ruled_out

    def _finish(self, begun: Sequence[Pending], n_done: int, end: Deadline) -> Iterable[Pending]:
        """Their other folds, for those whose first one shows that there is time."""
        rounds = math.ceil((self._n_folds - n_done) / self.run.executor.workers)

        def in_time() -> Iterator[Pending]:
            for place, one in enumerate(begun):
                one.needed = not self.candidates and not place
                left = self.budget.with_grace(end).remaining()
                if one.needed or rounds * one.paths[0].seconds < left:
                    yield one
                else:
                    self.late = True

        return self._follow(in_time(), range(n_done, self._n_folds), end) if rounds else begun

    def _follow(self, members: Iterable[Pending], folds: range, end: Deadline) -> Iterator[Pending]:
        """Yields each once it has been fitted without each of these folds in turn."""
        seed, last, begun = self.run.recipe.seed, self.budget.with_grace(end), list[Pending]()

        def tasks() -> Iterator[StagedTask]:
            for one in members:
                begun.append(one)
                learner, max_rows = one.entry.learner, self.portfolio.max_rows(one.family)
                for fold in folds:
                    yield StagedTask(
                        learner, (fold,), seed, (one.position, fold), one.seconds, last, max_rows,
                        needed=one.needed,
                    )  # fmt: skip

        with closing(self.run.executor.map(follow, self.data, tasks(), AHEAD)) as results:
            for index, outcomes in enumerate(zip(*[results] * len(folds), strict=True)):
                begun[index].outcomes += outcomes
                self.late |= any(path.late for path in begun[index].paths)
                yield begun[index]
                done = max(self.budget.spent, self.n_fitted / self.most_members)
                self.run.progress(int(90 * min(done, 1)), 100)

    def _came_through(self, member: Pending, n_folds: int) -> bool:
        """Whether it has a fit for each of the first folds. A failure among them is noted."""
        if reasons := [one for one in member.outcomes[:n_folds] if isinstance(one, str)]:
            self.failures[member.entry.name] = reasons[0]
        return not reasons and all(path.stages for path in member.paths[:n_folds])

    def _admit(self, fitted: Iterable[Pending]) -> None:
        for one in (one for one in fitted if self._came_through(one, self._n_folds)):
            n_steps, out_of_fold = settle(one.paths, self.fold, _LATER.get(one.family, 1))
            seconds = float(np.mean([path.seconds_to(n_steps) for path in one.paths]))
            name, learner = one.entry.name, one.entry.learner
            found = Candidate(one.position, name, learner, n_steps, out_of_fold, seconds)
            self.candidates.append(found)
            self.candidates.sort(key=lambda candidate: candidate.position)
            self.n_fitted += 1
