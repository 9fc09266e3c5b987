"""`auto`'s schedule. Every limit here is out of reach, or is kept by a clock of the test's own."""

from collections import Counter
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest

from app.ensembles import execution
from app.ensembles.execution import Deadline, Threads
from app.ensembles.learners import make_learner
from app.ensembles.recipe import Recipe
from app.ensembles.training.fitting import train
from app.ensembles.training.methods import budget, search, staged, waves
from app.ensembles.training.methods.base import Run
from app.ensembles.training.methods.portfolio import MAX_STEPS, Portfolio
from app.ensembles.training.methods.screening import screen
from app.ensembles.weightings.pruning import NEGLIGIBLE, HeldOutOutputs
from tests.support.generated import dataset, fit, friedman, mixed, squared_error, under

UNLIMITED = {"method": "auto", "time_limit": 1e6}


class Sketched:
    """An executor that fits nothing. A family's outputs are the labels and noise of its size."""

    def __init__(self, noise, workers=1, failing=None):
        self.noise, self.workers, self.failing, self.calls = noise, workers, failing, []

    def map(self, function, data, tasks, ahead):
        self.calls.append([])
        for task in tasks:
            self.calls[-1].append(task)
            y = data.y[search.fold_of_rows(data, task.seed) == task.left_out[0]]
            noise = np.random.default_rng(task.path).normal(size=len(y))
            outputs = np.round(y, -1) + self.noise[task.learner.name] * noise
            path = staged.Path([staged.Stage(1, None, outputs[:, None], 0)], 1.0, False)
            yield "it overflowed" if task.path == self.failing else path

    def families(self, call, fold=0):
        return [task.learner.name for task in self.calls[call] if task.left_out == (fold,)]


NOISE = {"gradient_boosting": 1.4, "mlp": 0.5, "kernel": 50, "linear": 1.5, "extra_trees": 50}


def explore(executor, limit=60, n_rows=5000, **options):
    data = friedman(n_rows)
    recipe = Recipe(**{"method": "auto", "loss": "squared", "weighting": "stacking"} | options)
    run = Run(recipe, (), executor, Deadline(execution.now() + limit), lambda *_: None, True)
    found = search.Search(data, run, Portfolio.of(data, limit))
    waves.explore(found)
    return found


@pytest.fixture(autouse=True)
def short_fits(monkeypatch):
    monkeypatch.setitem(MAX_STEPS, "gradient_boosting", 150)
    monkeypatch.setitem(MAX_STEPS, "mlp", 12)
    monkeypatch.setattr(budget, "_REFITS", 2)


@pytest.fixture
def stopped_clock(monkeypatch):
    monkeypatch.setattr(execution, "clock", lambda: 0.0)


def test_a_finished_run_is_silent_small_repeatable_on_any_threads_and_beats_a_forest():
    data, fresh = friedman(150), friedman(3000, seed=1)
    trained, again = (train(data, Recipe(**UNLIMITED), executor=Threads(n)) for n in (1, 3))
    assert trained.warnings == []
    assert (trained.ensemble.predict(fresh.X) == again.ensemble.predict(fresh.X)).all()
    assert trained.evaluation.reports == again.evaluation.reports
    assert min(member.weight for member in trained.members) >= NEGLIGIBLE
    assert trained.ensemble.n_bytes < 1e6
    risk, report = squared_error(trained, fresh), trained.evaluation.reports["squared"]
    assert risk < 0.5 * squared_error(fit(data), fresh)
    assert report.estimate == "cross_validation"
    assert report.debiased.ensemble_risk < report.ensemble_risk
    assert abs(report.debiased.ensemble_risk - risk) < 3 * report.standard_error


@pytest.mark.usefixtures("stopped_clock")
def test_places_go_to_the_family_that_is_winning_and_none_to_the_hopeless():
    executor = Sketched(NOISE)
    assert not explore(executor).late
    assert sorted(executor.families(0)) == sorted(NOISE)
    second = executor.families(2)
    assert second.count("mlp") > second.count("gradient_boosting") > 0
    assert not {"kernel", "extra_trees"} & set(second)


@pytest.mark.usefixtures("stopped_clock")
def test_a_longer_limit_searches_further_and_a_small_table_less_far():
    hour, ten_minutes, minute = (explore(Sketched(NOISE), limit) for limit in (3600, 600, 60))
    assert hour.n_fitted > ten_minutes.n_fitted > minute.n_fitted
    assert hour.weigh() < minute.weigh()
    assert explore(Sketched(NOISE), 3600, n_rows=100).n_fitted == 5


@pytest.mark.usefixtures("stopped_clock")
def test_more_workers_get_whole_waves_at_once_and_give_each_fit_longer():
    one, sixteen = Sketched(NOISE), Sketched(NOISE, 16)
    alone, together = (
        [(member.name, member.learner, member.weight) for member in explore(own).candidates]
        for own in (one, sixteen)
    )
    assert alone == together
    assert min(map(len, sixteen.calls[::2])) >= 16
    assert sixteen.calls[0][0].seconds > 10 * one.calls[0][0].seconds


@pytest.mark.usefixtures("stopped_clock")
def test_a_member_that_its_first_fold_rules_out_is_fitted_no_further():
    executor = Sketched(NOISE)
    explore(executor)
    assert {task.left_out for task in executor.calls[0]} == {(0,)}
    assert executor.families(1, fold=4)[0] == "mlp"
    assert not {"kernel", "extra_trees"} & set(executor.families(1, fold=4))


@pytest.mark.usefixtures("stopped_clock")
@pytest.mark.parametrize("given", [{"n_rows": 1500}, {"weighting": "uniform"}])
def test_no_family_is_ruled_out_by_few_rows_or_for_another_rules_weights(given):
    executor = Sketched(NOISE)
    explore(executor, **given)
    assert sorted(executor.families(0, fold=4)) == sorted(NOISE)


def test_screening_by_hand():
    """The first two err in opposite ways, and the third only adds an error of its own."""
    y, error = np.zeros(100), np.tile([1.0, -1], 50)
    outputs = np.column_stack([error, -3 * error, np.full(100, 5)])[:, :, None]
    loss = friedman(10).layout.objective.loss
    weights, harms = screen(HeldOutOutputs(outputs, y, np.ones(100), loss))
    np.testing.assert_allclose(weights, [0.75, 0.25, 0], atol=1e-6)
    assert harms.tolist() == [False, False, True]


@pytest.mark.usefixtures("stopped_clock")
@pytest.mark.parametrize("failing", [1, 2], ids=["a hopeless member", "the only good one"])
def test_a_failure_on_a_later_fold_is_the_same_on_any_number_of_workers(failing):
    noise = dict.fromkeys(NOISE, 200) | {"mlp": 0.1}
    found = [explore(Sketched(noise, n, (failing, 1)), n_rows=2500) for n in (1, 16, 64)]
    for one in found:
        assert [(m.name, m.weight) for m in one.candidates] == [
            (m.name, m.weight) for m in found[0].candidates
        ]
        assert one.candidates
        assert list(one.failures) == ([] if failing == 1 else ["periodic network"])


def test_slow_members_wait_for_the_next_wave_and_none_is_begun_that_cannot_finish(monkeypatch):
    executor = Sketched(NOISE)
    monkeypatch.setattr(execution, "clock", lambda: float(sum(map(len, executor.calls))))
    found = explore(executor, limit=45)  # Each fit takes a second.
    assert found.late
    assert execution.now() <= 45
    folds = Counter(task.path[0] for call in executor.calls for task in call)
    assert set(folds.values()) == {1, 5}
    assert sorted(folds) == list(range(len(folds))) != list(range(found.n_planned))


def test_most_random_entries_take_after_a_member_that_has_weight():
    portfolio = Portfolio.of(friedman(500), 60)
    entries = list(islice(portfolio.families()["gradient_boosting"], 40))
    parent = entries[0].learner.model_copy(update={"min_samples_leaf": 77, "learning_rate": 0.9})
    children = [portfolio.crossover(entry, {parent: 1.0}) for entry in entries]
    alike = [one for one in children if one.learner.min_samples_leaf == 77]
    assert 8 < len(alike) < 22
    assert all(one.draw % 3 and one.learner.learning_rate < 0.1 for one in alike)


def test_the_limit_holds_however_slow_the_machine(monkeypatch):
    ticks = count(1)  # Each look at the clock takes a second.
    monkeypatch.setattr(execution, "clock", lambda: float(next(ticks)))
    trained = fit(friedman(600), method="auto", time_limit=1500)
    assert 750 < next(ticks) < 1500
    assert [warning.code for warning in trained.origin.warnings] == ["time_limit_reached"]


def test_each_fold_is_judged_at_the_stage_that_suited_the_others():
    def path(*losses):
        stages = [staged.Stage(n, None, np.array([[n]]), loss) for n, loss in enumerate(losses, 1)]
        return staged.Path(stages, 0, False)

    paths = [path(9, 0, 9), path(3, 2, 1), path(3, 2, 1)]
    n_steps, out_of_fold = staged.settle(paths, np.arange(3))
    assert (n_steps, out_of_fold.outputs.ravel().tolist()) == (2, [3, 2, 2])
    n_steps, out_of_fold = staged.settle(paths, np.arange(3), later=2)
    assert (n_steps, out_of_fold.outputs.ravel().tolist()) == (3, [3, 3, 3])


def test_a_fit_is_followed_until_its_fold_stops_gaining():
    data = friedman(200, noise=10)
    learner = make_learner("gradient_boosting", {"learning_rate": 0.2}, data.layout)
    path = staged.follow(data, staged.StagedTask(learner, (0,), 0, (), 1e6, Deadline(), 200))
    assert path.n_steps < 200
    assert min(stage.loss for stage in path.stages) < path.stages[-1].loss


def test_it_follows_a_jump_in_the_newest_rows(monkeypatch):
    monkeypatch.setattr(search, "_ROWS_A_MEMBER", 1000)
    steps, random = np.arange(1000.0), np.random.default_rng(0)
    y = 10 * (steps >= 920) + random.normal(0, 1, 1000)
    data = dataset(np.column_stack([steps, random.random(1000)]), y, times=steps)
    model = fit(data, **UNLIMITED)
    assert model.ensemble.predict(np.float32([[1000, 0.5]]))[0, 0] > 7
    assert (model.report(None).estimate, model.report(None).n_rows) == ("holdout", 200)


def test_a_holdout_that_leaves_one_row_still_gives_a_model():
    model = fit(friedman(10), validation_fraction=0.95, **UNLIMITED)
    assert [warning.code for warning in model.origin.warnings] == ["small_split"]


def test_the_users_folds_and_exposure_reach_the_report():
    source, random = friedman(60), np.random.default_rng(0)
    exposure = random.uniform(1, 50, 60)
    y = random.poisson(exposure * source.y)
    for rows in ({}, {"folds": np.arange(60) % 2}):
        data = dataset(source.X, y, exposure=exposure, **rows)
        report = fit(data, loss="poisson", **UNLIMITED).report(None)
        assert report.teams[0].risk == report.ensemble_risk < report.baseline_risk
        assert (report.debiased is None) == bool(rows)


def test_max_members_holds_under_a_split_by_time():
    source = mixed(100, n_classes=2)
    data = dataset(source.X, source.y, 2, source.layout.n_categories, times=np.arange(100.0))
    report = fit(data, max_members=2, **UNLIMITED).report(None)
    assert (report.estimate, report.loss) == ("holdout", "log")
    assert len(report.members) <= 2


@pytest.mark.parametrize("loss", ["absolute", "quantile", "poisson", "gamma", "tweedie"])
def test_every_entry_suits_the_objective(loss):
    data = under(mixed(100), loss=loss)
    families = Portfolio.of(data, 60).families()
    assert {"gradient_boosting", "mlp", "linear"} <= families.keys()
    for entries in families.values():
        assert all(one.learner.suits(data.layout.objective) for one in islice(entries, 30))


@pytest.mark.parametrize("loss", ["quantile", "tweedie"])
def test_it_is_fitted_to_other_losses(loss):
    source = friedman(100)
    data = dataset(source.X, np.random.default_rng(0).poisson(np.exp(source.y / 8)))
    model = fit(data, loss=loss, **UNLIMITED)
    outputs, report = model.ensemble.predict(friedman(200, seed=1).X), model.report(None)
    assert (np.diff(outputs) >= 0).all() if loss == "quantile" else (outputs > 0).all()
    assert report.ensemble_risk < 0.85 * report.baseline_risk


def test_under_monotone_only_members_that_keep_it_are_tried():
    data = friedman(100)
    data = replace(data, layout=replace(data.layout, monotone=(0, 0, 0, -1)))
    for entries in Portfolio.of(data, 60).families().values():
        assert all(one.learner.keeps_monotone() for one in islice(entries, 30))
    rows = np.repeat(data.X[:20], 9, axis=0)
    rows[:, 3] = np.tile(np.linspace(0, 1, 9), 20)
    outputs = train(data, Recipe(**UNLIMITED)).ensemble.predict(rows).reshape(20, 9)
    assert np.diff(outputs).max() <= 1e-12


def test_a_large_table_gets_longer_steps_and_no_slow_families():
    layout = friedman(10).layout
    small, large = (Portfolio(layout, n_rows, 60, 0, False).families() for n_rows in (500, 10**6))
    slow, quick = (next(one["gradient_boosting"]).learner for one in (small, large))
    assert quick.learning_rate > 3 * slow.learning_rate
    assert "kernel" in small.keys() - large.keys()
