"""The periodic network and the kernel machine, against finite differences and scikit-learn."""

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

from app.ensembles.execution import Deadline
from app.ensembles.learners import make_learner
from app.ensembles.learners.kernel import ridge
from app.ensembles.learners.kernel.metric import misfit_slopes
from app.ensembles.learners.neural.backprop import Network
from app.ensembles.learners.neural.embedding import Embedding
from app.ensembles.objectives import objective_for
from app.ensembles.predictors.base import read_predictor, write_predictor
from tests.support.generated import dataset, friedman, mixed

PERIODIC = {"n_frequencies": 16, "frequency_scale": 1, "hidden_layer_sizes": 32}
KERNELS = pytest.mark.parametrize(
    ("smooth", "kernel"), [(True, Matern(3**0.5, nu=1.5)), (False, Matern(1, nu=0.5))]
)


def member(name, data, **params):
    return make_learner(name, params, data.layout).fit(data, np.ones(len(data)), 0, Deadline())


def error(predictor, data):
    return np.mean((predictor.predict(data.X)[:, 0] - data.y) ** 2)


def differences(function, values, step):
    """The slope of `function()` in each of the `values`, which it reads."""
    slopes = np.empty(values.shape)
    for at in np.ndindex(values.shape):
        value = values[at]
        values[at] = value + step
        above = function()
        values[at] = value - step
        slopes[at] = (above - function()) / (2 * step)
        values[at] = value
    return slopes


@pytest.mark.parametrize(("n_classes", "loss"), [(0, "squared"), (0, "poisson"), (3, None)])
def test_the_periodic_networks_gradients_match_finite_differences(n_classes, loss):
    rng, objective = np.random.default_rng(0), objective_for(n_classes, {"loss": loss})
    inputs, y = rng.normal(size=(12, 4)).astype(np.float32), rng.integers(3, size=12)
    targets, shares = (
        objective.targets(y, objective.units(y, np.ones(12))),
        np.float32(rng.random(12)),
    )
    embedding = Embedding(4, np.array([0, 2]), 3, 0.3, rng)
    network = Network(
        objective, (embedding.n_units, 5, objective.n_outputs), "elu", 0, rng, embedding
    )
    for part in (network, embedding.scales):
        part.parameters += rng.normal(0, 0.3, part.parameters.shape)

    def risk():
        return (
            objective.fitting_loss(network.backpropagate(inputs, targets, shares), targets) @ shares
        )

    for part in (network, embedding.waves, embedding.scales):
        risk()
        gradient = part.gradient.copy()
        # float32 leaves the differences about three digits.
        expected = differences(risk, part.parameters, 0.01)
        np.testing.assert_allclose(gradient, expected, atol=0.01 * np.abs(expected).max())


def test_a_network_is_served_as_it_was_trained():
    rng, objective = np.random.default_rng(0), objective_for(0, {})
    inputs, targets = np.float32(rng.normal(size=(9, 3))), np.float32(rng.normal(size=(1, 9)))
    embedding, shares = Embedding(3, np.array([2, 0]), 4, 1, rng), np.ones(9, np.float32)
    network = Network(objective, (embedding.n_units, 5, 1), "relu", 0, rng, embedding)
    network.backpropagate(inputs, targets, shares)
    network.step(0.02, 0, 0)  # After one step the running mean is the parameters.
    trained = objective.fitting_loss(network.backpropagate(inputs, targets, shares), targets).sum()
    assert network.loss(inputs, targets, shares) == pytest.approx(trained, rel=1e-4)


def test_periodic_embeddings_learn_a_wiggle_that_a_plain_network_smooths_over():
    X = np.random.default_rng(0).random((1000, 2))
    data, fresh = (dataset(part, np.sin(30 * part[:, 0])) for part in np.split(X, 2))
    plain = member("mlp", data, max_iter=30, hidden_layer_sizes=32)
    assert error(member("mlp", data, max_iter=30, **PERIODIC), fresh) < 0.2 * error(plain, fresh)


@KERNELS
def test_the_metrics_slopes_match_finite_differences(smooth, kernel):
    rng = np.random.default_rng(0)
    places, targets, noise = rng.normal(size=(15, 3)), rng.normal(size=(15, 1)), np.full(15, 0.3)

    def misfit():
        K = kernel(places) + np.diag(noise)
        return (
            15 * np.log(targets.T @ np.linalg.solve(K, targets)).item() + np.linalg.slogdet(K)[1]
        ) / 2

    slopes = misfit_slopes(*map(np.float32, (places, targets, noise)), smooth)
    for ours, values in zip(slopes, (places, noise), strict=True):
        np.testing.assert_allclose(ours, differences(misfit, values, 1e-5), atol=2e-3)


@KERNELS
def test_with_every_row_a_centre_it_is_scikit_learns_kernel_ridge(smooth, kernel, monkeypatch):
    monkeypatch.setattr(ridge, "BLOCK", 16)
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(40, 3)), rng.normal(size=(40, 1)), rng.random(40) + 0.5
    ours = ridge.Ridge(*map(np.float32, (X, X, y)), weights, 0.5, smooth, X[:, 0] < 9, Deadline())
    coefficients, left_out = ours.coefficients(), ours.left_out()
    K, theirs = kernel(X), KernelRidge(0.5, kernel="precomputed")
    np.testing.assert_allclose(K @ coefficients, theirs.fit(K, y, weights).predict(K), atol=5e-3)
    without = theirs.fit(K[1:, 1:], y[1:], weights[1:]).predict(K[:1, 1:])
    np.testing.assert_allclose(left_out[:1], without, atol=5e-3)


def test_late_it_is_the_ridge_of_the_first_block(monkeypatch):
    monkeypatch.setattr(ridge, "BLOCK", 16)
    X, y = np.random.default_rng(0).normal(size=(2, 40, 3)).astype(np.float32)
    late, few = (
        ridge.Ridge(X[:n], X[:8], y[:n], np.ones(n), 0.5, True, np.ones(n, bool), deadline)
        for n, deadline in ((40, Deadline(0)), (16, Deadline()))
    )
    np.testing.assert_allclose(late.coefficients(), few.coefficients(), atol=1e-3)
    np.testing.assert_allclose(late.left_out(), few.left_out(), atol=1e-3)


def test_a_rare_class_keeps_its_share_when_the_common_one_is_sampled():
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 2))
    y = (random.random(20_000) < 0.002 * np.exp(X[:, 0])).astype(int)
    machine = member("kernel", dataset(X, y, 2), n_components=30, n_iter=2)
    assert machine.predict(np.float32(X))[:, 1].mean() == pytest.approx(y.mean(), rel=0.06)


def test_a_wide_table_is_cut_to_its_principal_axes():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(500, 3))
    X = hidden @ rng.normal(size=(3, 300)) + rng.normal(size=(500, 300))
    data, fresh = (dataset(X[part], hidden[part, 0]) for part in np.split(np.arange(500), 2))
    machine = member("kernel", data, metric="full", n_iter=5)
    assert machine.metric.shape == (300, 200)
    assert error(machine, fresh) < 0.2


def test_the_kernel_machine_learns_to_ignore_noise_columns():
    machine = member("kernel", friedman(300))
    stretch = np.diag(machine.metric)
    assert stretch[5:].max() < 0.5 * stretch[:3].min()
    assert error(machine, friedman(1000, seed=1)) < 2  # The noise alone is 1, and a forest has 5.


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(
    ("name", "params"),
    [("kernel", {"n_iter": 10, "metric": "full"}), ("mlp", PERIODIC | {"max_iter": 8})],
)
def test_each_is_stored_whole_and_beats_a_constant(name, params, n_classes):
    data, fresh = mixed(200, n_classes), mixed(300, n_classes, seed=1)
    fitted, objective = member(name, data, **params), data.layout.objective
    outputs = read_predictor(write_predictor(fitted), data.layout).predict(fresh.X)
    assert (outputs == fitted.predict(fresh.X)).all()
    constant = np.tile(objective.constant(data.y, np.ones(200)), (300, 1))
    assert (
        objective.loss.value(outputs, fresh.y).mean()
        < objective.loss.value(constant, fresh.y).mean()
    )


@pytest.mark.parametrize(("name", "params"), [("kernel", {"metric": "full"}), ("mlp", PERIODIC)])
@pytest.mark.parametrize(
    ("X", "y", "n_classes"),
    [
        ([[1]] * 6, range(6), 0),
        ([[0], [1], [2]], [5] * 3, 0),
        ([[0], [1]], [1, 1], 3),
        ([[0]], [2], 0),
    ],
)
def test_constant_columns_and_constant_targets_give_their_mean(name, params, X, y, n_classes):
    data = dataset(X, y, n_classes)
    outputs = member(name, data, **params).predict(data.X)
    answers = outputs.argmax(axis=1) if n_classes else outputs[:, 0]
    np.testing.assert_allclose(answers, data.y.mean(), atol=0.5)
