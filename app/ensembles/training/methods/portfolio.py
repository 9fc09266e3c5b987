"""The members that `auto` may fit. A family lists its most useful first, and most then go on
without end, with settings drawn at random. Nothing here depends on the clock."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from ...data import Dataset, Layout
from ...learners import LEARNERS
from ...learners.base import Learner
from ...learners.boosting.learner import FROM_LABELS

Params = dict[str, Any]

BOOSTER, NETWORK, KERNEL = "gradient_boosting", "mlp", "kernel"
LINEAR, FOREST = "linear", "extra_trees"

MAX_STEPS = {BOOSTER: 3000, NETWORK: 256}
"""Cross-validation finds how many of them help."""

_LISTED: dict[str, dict[str, Params]] = {
    BOOSTER: {
        "booster with contrasts": {
            "max_leaf_nodes": 24, "max_cuts": 255, "subsample": 0.8, "random_strength": 2,
            "n_contrasts": 16,
        },
        "booster on a linear model": {
            "max_leaf_nodes": 12, "max_categories": 4, "linear_scores": True,
        },
        "booster with arithmetic": {
            "max_leaf_nodes": 16, "max_cuts": 32, "random_strength": 1, "max_features": 0.3,
            "max_categories": 8, "n_arithmetic": 40,
        },
        "shallow booster": {
            "max_leaf_nodes": 4, "max_cuts": 255, "learning_rate": 0.1, "max_categories": 1,
            "min_samples_leaf": 10,
        },
        "oblique booster": {
            "max_leaf_nodes": 16, "max_cuts": 32, "random_strength": 1, "max_features": 0.25,
            "max_categories": 8, "n_projections": 48,
        },
        "booster": {"max_leaf_nodes": 16, "max_cuts": 64, "random_strength": 1},
        "random booster": {
            "max_leaf_nodes": 24, "max_cuts": 1, "max_categories": 4, "min_samples_leaf": 3,
        },
        "booster with crosses": {
            "max_leaf_nodes": 12, "n_crosses": 12, "max_categories": 2, "max_features": 0.3,
        },
    },
    KERNEL: {
        "kernel machine": {"metric": "full"},
        "rough kernel machine": {"kernel": "laplacian"},
    },
    NETWORK: {
        "periodic network": {"n_frequencies": 16, "frequency_scale": 0.5, "weight_decay": 0.3},
        "plain network": {},
        "smooth network": {"n_frequencies": 16, "activation": "elu"},
    },
    LINEAR: {
        "additive model": {"n_bins": 12, "penalty": 5},
        "linear model": {"penalty": 3},
    },
    FOREST: {"extra trees": {"max_features": 0.5, "n_estimators": 60}},
}  # fmt: skip

_QUICK_BOOSTER = {"max_leaf_nodes": 12, "max_cuts": 64, "learning_rate": 0.25, "max_iter": 200}
"""Tried where answers must be quick."""

_CELLS_A_SECOND = {BOOSTER: 600_000, NETWORK: 100_000, KERNEL: 30_000, LINEAR: 15_000}
"""For each second of the limit, how much of a table one fit may see. It skips rows past that."""
_ROWS_A_SECOND = {NETWORK: 10_000, KERNEL: 1500, FOREST: 500}
"""With more rows than this for each second, a family is left out: even predicting is too slow."""
_UNHURRIED = 20_000
"""A table with more cells than this for each second gets longer boosting steps."""
_LONGEST_STEP = 0.4
_FEW_ROWS = 2000
_LEAVES_A_TREE = 1000
"""Forests would otherwise be most of a model."""
_INHERITED = 2 / 3
_OF_EFFORT = {"learning_rate", "max_iter", "n_components", "n_iter"}
"""Settings that follow how far the search has come, and are never inherited."""


@dataclass(frozen=True)
class Entry:
    name: str
    learner: Learner
    draw: int = 0
    """Its number among its family's random ones, or 0 if it is listed."""


@dataclass(frozen=True)
class Portfolio:
    """For one table and one time limit."""

    layout: Layout
    n_rows: int
    limit: float
    seed: int
    quick: bool

    @classmethod
    def of(cls, data: Dataset, limit: float, seed: int = 0, quick: bool = False) -> "Portfolio":
        return cls(data.layout, len(data), limit, seed, quick)

    @property
    def minutes(self) -> float:
        return max(self.limit / 60, 1)

    @property
    def haste(self) -> float:
        """How much longer a booster's steps are than on a small table."""
        return float(max(self.n_rows * self._width / (_UNHURRIED * self.limit), 1) ** 0.6)

    def max_rows(self, family: str) -> int:
        return max(int(_CELLS_A_SECOND.get(family, 10**9) * self.limit / self._width), 2000)

    def families(self) -> dict[str, Iterator[Entry]]:
        """Those that suit the objective, and keep what is to be monotone."""
        return {
            family: self._entries(family)
            for family in _LISTED
            if self.n_rows <= max(_ROWS_A_SECOND.get(family, math.inf) * self.limit, 2000)
            and self._suits(LEARNERS[family]())
        }

    def crossover(self, entry: Entry, parents: Mapping[Learner, float]) -> Entry:
        """Two random entries in three take most of their settings from one of their family, chosen
        by weight."""
        if not (entry.draw % 3 and parents):
            return entry
        random = np.random.default_rng([self.seed, len(_DRAWN), entry.draw])
        weights = np.array(list(parents.values()))
        parent = list(parents)[random.choice(len(weights), p=weights / weights.sum())]
        settings = [pair for pair in parent if pair[0] not in _OF_EFFORT]
        taken = dict(pair for pair in settings if random.random() < _INHERITED)
        return replace(entry, learner=entry.learner.model_copy(update=taken))

    @property
    def _width(self) -> int:
        return self.layout.n_plain + 10

    @property
    def _hurried(self) -> bool:
        """Columns made from the labels mean a copy of the table, and new bins, for each fit."""
        return self.haste > 2

    def _suits(self, learner: Learner) -> bool:
        keeps = learner.keeps_monotone() or not any(self.layout.monotone)
        return keeps and learner.suits(self.layout.objective)

    def _entries(self, family: str) -> Iterator[Entry]:
        n_numbers = self.layout.n_categories.count(0)
        pointless = {
            "booster on a linear model": self._hurried,
            "booster with arithmetic": self._hurried or n_numbers < 2,
            "oblique booster": self._hurried or n_numbers < 2,
            "booster with crosses": self._hurried or np.count_nonzero(self.layout.n_categories) < 2,
        }
        for name, draw, params in self._settings(family):
            kind = LEARNERS[family]
            learner = kind(**kind.defaults_for(self.layout) | self._sized(family, params))
            if self._suits(learner) and not pointless.get(name):
                yield Entry(name, learner, draw)

    def _settings(self, family: str) -> Iterator[tuple[str, int, Params]]:
        if self.quick and family == BOOSTER:
            yield "quick booster", 0, _QUICK_BOOSTER
        listed = list(_LISTED[family].items())
        # There are no curves to learn in a text's scores, and few rows cannot show them.
        if {LINEAR: any(self.layout.n_terms), NETWORK: self.n_rows < _FEW_ROWS}.get(family):
            listed[:2] = listed[1::-1]
        yield from ((name, 0, params) for name, params in listed)
        if family in _DRAWN:
            name, draw = _DRAWN[family]
            random = np.random.default_rng([self.seed, list(_DRAWN).index(family)])
            for number in count(1):
                yield f"{name} {number}", number, draw(_Draws(random), min(1 + number / 6, 4))

    def _sized(self, family: str, params: Params) -> Params:
        """The settings, fitted to the size of the table."""
        params = ({"max_iter": MAX_STEPS[family]} if family in MAX_STEPS else {}) | params
        growth = min(max(self.n_rows / 4000, 1) ** 0.4, 4)
        if family == BOOSTER:
            rate = min(self.haste * params.get("learning_rate", 0.07), _LONGEST_STEP)
            params["learning_rate"] = round(rate, 3)
            params["max_leaf_nodes"] = min(round(growth * params["max_leaf_nodes"]), 256)
            if self._hurried:
                params = {k: v for k, v in params.items() if k not in FROM_LABELS}
                params["max_categories"] = 32
        elif family == NETWORK:
            width = 64 if self.n_rows < 400 else 128
            params = {"hidden_layer_sizes": (width, width), "dropout": 0.1} | params
        elif family == LINEAR:
            penalty = params.pop("penalty")
            params |= {"C": 1 / penalty} if self.layout.classifies else {"alpha": penalty}
            params["scaling"] = "robust"
        elif family == FOREST:
            fewest = LEARNERS[family].defaults_for(self.layout).get("min_samples_leaf", 2)
            params["min_samples_leaf"] = max(self.n_rows // _LEAVES_A_TREE, fewest)
        return params


@dataclass(frozen=True)
class _Draws:
    random: np.random.Generator

    def among(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def between(self, low: float, high: float) -> float:
        """Evenly on a logarithmic scale, to two digits."""
        return float(f"{low * (high / low) ** self.random.random():.2g}")


def _booster(draw: _Draws, effort: float) -> Params:
    return {
        "learning_rate": draw.between(0.04, 0.08) / math.sqrt(effort),
        "max_iter": round(MAX_STEPS[BOOSTER] * math.sqrt(effort)),
        "max_leaf_nodes": draw.among(3, 6, 10, 16, 24, 40, 64),
        "min_samples_leaf": draw.among(1, 3, 5, 10, 20),
        "l2_regularization": draw.between(0.1, 20),
        "max_features": draw.between(0.15, 0.9),
        "subsample": draw.among(0.4, 0.6, 0.8, 1),
        "max_cuts": draw.among(1, 2, 8, 32, 255, 255),
        "random_strength": draw.among(0, 1, 2, 5),
        "max_categories": draw.among(1, 4, 32),
        "n_contrasts": draw.among(0, 0, 8, 32),
        "n_arithmetic": draw.among(0, 0, 12, 48),
        "n_projections": draw.among(0, 0, 0, 12, 48),
        "n_crosses": draw.among(0, 0, 4, 16),
        "linear_scores": draw.among(False, False, True),
    }


def _network(draw: _Draws, effort: float) -> Params:
    width = draw.among(64, 128, 128) * (1 + (effort > 1.5))
    return {
        "hidden_layer_sizes": (width,) * draw.among(1, 2, 2, 3),
        "activation": draw.among("relu", "relu", "elu"),
        "dropout": draw.among(0, 0.1, 0.2, 0.35),
        "weight_decay": draw.between(0.1, 1.5),
        "learning_rate_init": draw.between(0.001, 0.005),
        "n_frequencies": draw.among(0, 8, 16, 32),
        "frequency_scale": draw.between(0.05, 1.5),
        "max_categories": draw.among(8, 32, 128),
    }


def _kernel(draw: _Draws, effort: float) -> Params:
    return {
        "kernel": draw.among("matern", "laplacian"),
        "metric": draw.among("diagonal", "full", "full"),
        "n_components": round(1000 * effort),
        "n_iter": round(draw.between(40, 160) * effort),
        "max_categories": draw.among(1, 8, 32),
    }


_DRAWN: dict[str, tuple[str, Callable[[_Draws, float], Params]]] = {
    BOOSTER: ("booster", _booster),
    NETWORK: ("network", _network),
    KERNEL: ("kernel machine", _kernel),
}
