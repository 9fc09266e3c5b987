"""A blend of our own portfolio: search it by cross-validation, then refit what has weight."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from ....errors import Notice
from ...data import Dataset, Layout
from ...data.splits import N_FOLDS
from ...ensemble import Ensemble
from ...execution import Deadline
from ...fitted_member import FittedMember
from ...learners import LEARNERS
from ...learners.base import Learner
from ...predictors.base import Predictor
from ...recipe import Recipe
from .base import Fitted, Method, Run, Seeing, failure_notices
from .candidate import Candidate
from .portfolio import BOOSTER, MAX_STEPS, Entry, Portfolio
from .search import Search
from .staged import AHEAD, Path, StagedTask, follow
from .waves import explore

_TIME_LIMIT = 60.0
_REPORTING = 1.2e-6
"""The seconds for each row and output that the report takes, which a short limit must allow for."""
_MORE_STEPS = {BOOSTER: 1.15}
"""More rows bear more rounds before they are overfitted. A network's passes grow by themselves."""
_REFIT_WEIGHT = 4.0
"""What a fit to every row counts for, beside a fit that left a fold out."""
_LATEST = 0.1
"""The share of the rows on which a member must keep up."""
_LEFT_BEHIND = 2.0


class Auto(Method):
    name = "auto"
    estimate = "cross_validation"
    options = frozenset()
    blends = prunes = True

    def defaults(self, recipe: Recipe, layout: Layout) -> dict[str, Any]:
        return {
            "loss": recipe.loss or ("log" if layout.classifies else None),
            "time_limit": recipe.time_limit or _TIME_LIMIT,
        }

    def footprint(self, recipe: Recipe, data: Dataset) -> int:
        return 2 * data.X.nbytes + 8 * len(data) * data.layout.n_outputs

    def learner_of(self, member: FittedMember, recipe: Recipe, layout: Layout) -> Seeing:
        return LEARNERS[member.learner](**member.params), None

    def fit(self, data: Dataset, run: Run) -> Fitted:
        recipe, limit = run.recipe, run.recipe.time_limit or _TIME_LIMIT
        reporting = min(_REPORTING * len(data) * data.layout.n_outputs, 0.3 * limit)
        run = replace(run, deadline=Deadline(run.deadline.at - reporting))
        portfolio = Portfolio.of(data, limit, recipe.seed, bool(recipe.max_latency_ms))
        search = Search(data, run, portfolio)
        if run.earlier:
            search.cross_validate([(one.position, _entry(one)) for one in run.earlier])
        else:
            explore(search)
        if search.candidates:
            search.weigh()
        chosen = _shortlist(search)
        refits = _refit(search, chosen)
        run.progress(100, 100)
        members = [
            FittedMember(
                one.position,
                one.name,
                one.learner.name,
                _with_steps(one.learner, one.n_steps).model_dump(mode="json"),
                _served(search, one, refits[one]),
                out_of_fold=one.out_of_fold if run.judges_itself else None,
            )
            for one in chosen
        ]
        warnings = [_cut_short(search.n_fitted)] if search.late else []
        return Fitted(members, failure_notices(search.failures) + warnings, search.fold)


def _cut_short(n_tried: int) -> Notice:
    return Notice(
        "time_limit_reached",
        f"The time limit ended the search after {n_tried} member(s) were tried, so another run may "
        "give another model. A higher time_limit may give a better one.",
    )


def _entry(member: FittedMember) -> Entry:
    """Free to take more steps than before, as new rows may hold more to learn."""
    learner = LEARNERS[member.learner](**member.params)
    return Entry(member.name, _with_steps(learner, MAX_STEPS.get(member.learner, 1)))


def _with_steps(learner: Learner, n_steps: int) -> Learner:
    steps = {"max_iter": n_steps, "early_stopping": False}
    return learner.model_copy(update=steps) if learner.name in MAX_STEPS else learner


def _shortlist(search: Search) -> list[Candidate]:
    """Whom to offer for weighing, heaviest first."""
    run, found = search.run, search.candidates
    if run.earlier and search.data.times is not None and found:
        found = _following(search)
    elif not run.earlier and not search.sets_weights:
        by_risk = sorted(found, key=lambda one: -one.risk)
        best_of_kind = {one.learner.name: one for one in by_risk}.values()
        found = [one for one in found if one.weight or one in best_of_kind]
    return sorted(found, key=lambda one: -one.weight)


def _following(search: Search) -> list[Candidate]:
    """Those that keep up with the best on the latest rows about as well as they did before.

    Weights come from fits that never saw those rows, so they cannot know who learns from them.
    """
    times = search.data.times
    assert times is not None
    latest = times >= np.quantile(times, 1 - _LATEST)
    if latest.all():
        return search.candidates
    records = search.held_out(latest), search.held_out(~latest)
    risks = np.array([one.member_risks() for one in records])
    lately, before = (risks + 1e-300) / (risks.min(axis=1, keepdims=True) + 1e-300)
    pairs = zip(search.candidates, lately <= _LEFT_BEHIND * before, strict=True)
    return [one for one, follows in pairs if follows]


def _refit(search: Search, chosen: Sequence[Candidate]) -> dict[Candidate, list[Predictor]]:
    """Fits to every row: the heaviest members' first, and the lighter ones' less often."""
    run, budget = search.run, search.budget
    refits = {one: list[Predictor]() for one in chosen}
    turns = [(one, repeat) for one in chosen for repeat in range(budget.n_refits(one))]
    turns.sort(key=lambda turn: -turn[0].weight / (turn[1] + 0.5))
    sooner = Deadline(budget.deadline.at - budget.debiasing_seconds())
    begun: list[Candidate] = []

    def task(one: Candidate, repeat: int) -> StagedTask:
        begun.append(one)
        family, path = one.learner.name, (one.position, N_FOLDS + repeat)
        learner = _with_steps(one.learner, math.ceil(_MORE_STEPS.get(family, 1) * one.n_steps))
        end, max_rows = sooner if repeat else budget.deadline, search.portfolio.max_rows(family)
        return StagedTask(learner, (), run.recipe.seed, path, math.inf, end, max_rows, stops=False)

    tasks = (
        task(one, repeat)
        for one, repeat in turns
        if (sooner if repeat else budget.deadline).remaining() > 1.3 * one.seconds_a_fit
    )
    with closing(run.executor.map(follow, search.data, tasks, AHEAD)) as results:
        for turn, path in enumerate(results):
            if isinstance(path, Path):
                search.late |= path.late
                enough = [last for last in path.stages if last.n_steps >= 0.9 * begun[turn].n_steps]
                refits[begun[turn]] += [last.predictor for last in enough]
    search.late |= len(begun) < len(turns)
    for one in chosen:
        if one.weight and not refits[one] and (replayed := _replayed(search, one)):
            refits[one].append(replayed)
    return refits


def _replayed(search: Search, one: Candidate) -> Predictor | None:
    """A fold's fit brought up to every row, which takes a fraction of a refit's time."""
    data, run, fit = search.data, search.run, one.out_of_fold.predictors[0]
    deadline = search.budget.deadline
    if deadline.remaining() < 0.5 * one.seconds_a_fit or any(data.layout.n_terms):
        return None
    return one.learner.replay(fit, data, data.row_weights(), run.recipe.seed, deadline)


def _served(search: Search, one: Candidate, refits: Sequence[Predictor]) -> Predictor:
    """The mean of its fits to every row. Where time left under two, the folds' fits join in."""
    folds, layout = one.out_of_fold.predictors, search.data.layout
    if search.run.recipe.max_latency_ms or len(refits) == search.budget.n_refits(one) == 1:
        return (refits or folds)[0]
    if len(refits) > 1:
        return Ensemble.average(refits, layout)
    counts = np.array([1.0] * len(folds) + [_REFIT_WEIGHT] * len(refits))
    return Ensemble.average([*folds, *refits], layout).reweighted(counts / counts.sum())
