"""`auto`'s candidates, and the time that they get: each is fitted without one fold, and then,
unless that rules it out, without each of the others."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...data import Dataset
from ...execution import Deadline, now
from ...fitted_member import OutOfFold
from ...latency import member_ms
from ...learners.base import Learner
from ...objectives import find_loss
from ...weightings.pruning import HeldOutOutputs, within, without_light
from .base import Run
from .cross_fitting import fold_of_rows, fold_pairs
from .portfolio import BOOSTER, FOREST, LINEAR, Entry, Portfolio
from .screening import promise
from .staged import AHEAD, Path, StagedTask, follow, settle, smoothed

_JUDGES = 400
"""The fewest rows in a fold on which members are screened."""
_SCREENING = 0.4
"""The most of the time left that a wave's first folds may take."""
_LATER = {BOOSTER: 1.5}
"""Pooling takes away variance, so members do best in it some way past their own best step."""
_ROWS_A_MEMBER = 25
"""Weights cannot tell more members apart than the rows allow."""
_ONE_MEMBER, _FINISHING = 0.3, 0.3
"""The most of the time that one member may take, and that is kept for the fits to every row."""
_REFITS = 8
"""Shared out among the members by their weight, besides one each. A long limit doubles them."""
_MAX_CANDIDATES = 24
_WEIGHINGS = 8
"""The report weighs the members again for each fold, and for each smaller team."""
_MAX_VALUES = 1 << 15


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


@dataclass(eq=False)
class Trial:
    """A member on its way through the folds."""

    position: int
    entry: Entry
    seconds: float = 0.0
    """What each of its fits may take."""
    needed: bool = False
    """Whether there would be no model without it."""
    paths: list[Path] = field(default_factory=list)

    @property
    def family(self) -> str:
        return self.entry.learner.name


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
        self._n_folds = int(self.fold.max()) + 1
        self._seconds = max(self.run.deadline.remaining(), 1e-9)
        self._weighing_seconds = 0.0
        self.most_members = max(len(self.data) // _ROWS_A_MEMBER, 5)

    @property
    def deadline(self) -> Deadline:
        """When all fitting must end. Under some losses, weighing many members takes long."""
        kept = min(_WEIGHINGS * self._weighing_seconds, _FINISHING * self._seconds)
        return Deadline(self.run.deadline.at - kept)

    @property
    def sets_weights(self) -> bool:
        """If not, other rows or another rule will, and may favour another family."""
        return self.run.judges_itself and self.run.recipe.weighting == "stacking"

    @property
    def _screens(self) -> bool:
        """Not where a member may be wanted for its speed, or as the only one of its family."""
        spared = self.run.recipe.max_latency_ms or not (self.sets_weights or self.candidates)
        return not spared and int((self.fold == 0).sum()) >= _JUDGES

    def cross_validate(self, entries: Sequence[tuple[int, Entry]]) -> None:
        """Every one, in equal shares of the time."""
        self.n_planned += len(entries)
        end, a_fit = self._end(), self.run.executor.workers / self._n_folds

        def trials() -> Iterator[Trial]:
            for done, (position, entry) in enumerate(entries):
                # Most will stop early, and leave their time to the rest.
                share = min(2 / (len(entries) - done), 1) * end.remaining()
                needed = not self.candidates and done == len(self.failures)
                if needed or share > 0:
                    yield Trial(position, entry, share * a_fit, needed)

        for trial in self._follow(trials(), range(self._n_folds), end):
            self._record(trial)
        self.late |= self.n_fitted + len(self.failures) < self.n_planned

    def plan(self, entries: Iterable[Entry]) -> list[Trial]:
        trials = [Trial(*numbered) for numbered in enumerate(entries, self.n_planned)]
        self.n_planned += len(trials)
        return trials

    def race(self, wave: Sequence[Trial]) -> list[Trial]:
        """Take the wave through the folds. Returns those that there was no time to begin."""
        end, workers, n_folds = self._end(), self.run.executor.workers, self._n_folds
        screens = self._screens
        # Workers that would wait for the first fold's verdict may as well begin the others.
        n_first = min(math.ceil(workers / len(wave)), n_folds) if screens else n_folds
        last_start, begun = end.share(_SCREENING if n_first < n_folds else 1), list[Trial]()

        def in_time() -> Iterator[Trial]:
            for trial in wave:
                trial.needed = not self.candidates and len(begun) == len(self.failures)
                trial.seconds = min(self._share(trial), end.remaining()) * workers / n_folds
                enough = trial.seconds > self._least_seconds(trial.family)
                if trial.needed or (enough and not last_start.passed()):
                    begun.append(trial)
                    yield trial

        def affordable(trials: Iterable[Trial]) -> Iterator[Trial]:
            for place, trial in enumerate(trials):
                trial.needed = not self.candidates and not place
                rounds = math.ceil((n_folds - n_first) / workers)
                if trial.needed or rounds * trial.paths[0].seconds < self._last(end).remaining():
                    yield trial
                else:
                    self.late = True

        trials: Iterable[Trial] = self._follow(in_time(), range(n_first), end)
        if screens:
            trials = self._promising(list(trials))
        if n_first < n_folds:
            trials = self._follow(affordable(trials), range(n_first, n_folds), end)
        for trial in trials:
            self._record(trial)
        self.late |= len(begun) < len(wave)
        return [trial for trial in wave if trial not in begun]

    def _share(self, trial: Trial) -> float:
        """A family has to earn weight before one of its members may take long."""
        earned = trial.needed or any(one.weight for one in self.family(trial.family))
        return _ONE_MEMBER * self._seconds / (1 if earned else 2)

    def _promising(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that the first fold does not rule out, the most promising first."""
        if not trials:
            return []
        rows = np.flatnonzero(self.fold == 0)
        some = slice(None, None, 1 + len(rows) // _MAX_VALUES)
        outputs = [one.out_of_fold.outputs[rows[some]] for one in self.candidates]
        outputs += [one.paths[0].best.outputs[some] for one in trials]
        held_out, own = self._held_out(outputs, rows[some]), slice(len(self.candidates), None)
        found, risks = promise(held_out)[own], held_out.member_risks() + 1e-300
        for trial, hope, ratio in zip(trials, found, risks[own] / risks.min(), strict=True):
            if hope < 0:
                self.behind[trial.family] = min(self.behind.get(trial.family, math.inf), ratio)
                self.n_fitted += 1
        return [trials[index] for index in np.argsort(-found, kind="stable") if found[index] >= 0]

    def weigh(self) -> float:
        """Stack the candidates, forget the worst if there are many, and return the stack's risk."""
        record = self.record(slice(None, None, 1 + len(self.data) // _MAX_VALUES))
        started = now()
        team = record.stack(np.ones(len(self.candidates), np.bool_))
        team = without_light(team, record.stack)
        if limit := self.run.recipe.max_latency_ms:
            times = np.array([member_ms(one.out_of_fold.predictors[0]) for one in self.candidates])
            team = within(record, team, times, limit, stacks=True, recruits=True)
        self._weighing_seconds = (now() - started) * len(self.data) / len(record.y)
        for one, weight, risk in zip(self.candidates, team, record.member_risks(), strict=True):
            one.weight, one.risk = float(weight), float(risk)
        best = sorted(self.candidates, key=lambda one: (-one.weight, one.risk))[:_MAX_CANDIDATES]
        self.candidates = [one for one in self.candidates if one in best]
        return record.risk(team)

    def record(self, rows: slice | Mask) -> HeldOutOutputs:
        return self._held_out([one.out_of_fold.outputs[rows] for one in self.candidates], rows)

    def _held_out(self, outputs: Sequence[Floats], rows: slice | Mask | Ints) -> HeldOutOutputs:
        data = self.data
        loss = find_loss(str(self.run.recipe.loss), data.layout.objective)
        stacked = smoothed(np.stack(outputs, axis=1), data)
        return HeldOutOutputs(stacked, data.y[rows], data.row_weights()[rows], loss)

    def n_refits(self, one: Candidate) -> int:
        """More seeds help a member as far as it has weight, and its fits differ by chance."""
        if not one.weight:
            return int(bool(self.run.earlier))  # Other rows set the weights that are served.
        alike = one.learner.name in (LINEAR, FOREST) or self.run.recipe.max_latency_ms
        shared = _REFITS * min(self.portfolio.minutes**0.3, 2)
        return 1 if alike else 1 + round(shared * one.weight)

    def debiasing_seconds(self) -> float:
        """What the report's further fits will take."""
        n_fits = len(fold_pairs(len(self.data))) * self.run.judges_itself
        seconds = [one.seconds_a_fit for one in self.candidates if one.weight]
        return 0.8 * n_fits * sum(seconds) / max(min(self.run.executor.workers, len(seconds)), 1)

    def family(self, name: str) -> list[Candidate]:
        return [one for one in self.candidates if one.learner.name == name]

    def _end(self) -> Deadline:
        """When cross-validation must stop, for the fits to every row to be made."""
        refits = [one.seconds_a_fit for one in self.candidates for _ in range(self.n_refits(one))]
        seconds = max(sum(refits) / self.run.executor.workers, max(refits, default=0))
        kept = 1.5 * seconds + self.debiasing_seconds() if refits else math.inf
        return Deadline(self.deadline.at - min(kept, _FINISHING * self._seconds))

    def _last(self, end: Deadline) -> Deadline:
        """A fold that starts after the others' overruns must not lose them their work."""
        return Deadline(end.at + 0.2 * (self.deadline.at - end.at))

    def _least_seconds(self, family: str) -> float:
        """A member that gets a small part of the time that it needs is not worth that part."""
        alike = [one.seconds_a_fit for one in self.family(family)]
        others = [one.seconds_a_fit for one in self.candidates]
        return 0.5 * min(alike) if alike else 0.25 * min(others, default=0)

    def _follow(self, trials: Iterable[Trial], folds: range, end: Deadline) -> Iterator[Trial]:
        """Fit them without each of these folds in turn, and yield those that came through."""
        seed, last, begun = self.run.recipe.seed, self._last(end), list[Trial]()

        def tasks() -> Iterator[StagedTask]:
            for one in trials:
                begun.append(one)
                learner, max_rows = one.entry.learner, self.portfolio.max_rows(one.family)
                for fold in folds:
                    yield StagedTask(
                        learner, (fold,), seed, (one.position, fold), one.seconds, last, max_rows,
                        needed=one.needed,
                    )  # fmt: skip

        with closing(self.run.executor.map(follow, self.data, tasks(), AHEAD)) as results:
            for index, outcomes in enumerate(zip(*[results] * len(folds), strict=True)):
                trial = begun[index]
                trial.paths += [one for one in outcomes if isinstance(one, Path)]
                self.late |= any(path.late for path in trial.paths)
                if reasons := [one for one in outcomes if isinstance(one, str)]:
                    self.failures[trial.entry.name] = reasons[0]
                elif all(path.stages for path in trial.paths):
                    yield trial
                self.run.progress(*self._progress())

    def _record(self, trial: Trial) -> None:
        n_steps, out_of_fold = settle(trial.paths, self.fold, _LATER.get(trial.family, 1))
        seconds = float(np.mean([path.seconds_to(n_steps) for path in trial.paths]))
        name, learner = trial.entry.name, trial.entry.learner
        found = Candidate(trial.position, name, learner, n_steps, out_of_fold, seconds)
        self.candidates = sorted([*self.candidates, found], key=lambda one: one.position)
        self.n_fitted += 1

    def _progress(self) -> tuple[int, int]:
        """In hundredths: of the time, or of the members that the rows allow."""
        spent = 1 - self.run.deadline.remaining() / self._seconds
        return int(90 * min(max(spent, self.n_fitted / self.most_members), 1)), 100
