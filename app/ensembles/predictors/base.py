"""What every fitted member can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import ClassVar, NamedTuple, Self

from ..arrays import Floats, Ints, Matrix
from ..data import Layout
from ..objectives.links import Link
from ..state import State, array_bytes, known, require

READERS: dict[str, Callable[[State, Layout], "Predictor"]] = {}
"""By the kind's name in a model file."""


class Together(NamedTuple):
    """Several fits, scored in one go."""

    predict: Callable[[Matrix], Floats]
    """`[row, fit, output]`: to the bit what each would give alone."""
    arrays: object
    """The list or dictionary in which `predict` finds its large arrays, to count or move them."""


class Mean(NamedTuple):
    """`finish(Σ weight · part)`, added in order."""

    parts: Sequence["Predictor"]
    weights: Floats
    finish: Callable[[Floats], Floats]


class Predictor(ABC):
    """A fitted member: plain arrays, and the arithmetic that predicts from them."""

    kind: ClassVar[str]
    """Its name in a model file."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            READERS[cls.kind] = cls.from_state

    @property
    def n_bytes(self) -> int:
        """The memory that it takes when it is ready to predict."""
        return array_bytes(self.to_state())

    @property
    def hard_zeros(self) -> bool:
        """Whether it can give a class a probability of exactly 0, and so needs smoothing."""
        return False

    @property
    @abstractmethod
    def cost(self) -> float:
        """Roughly the microseconds that one row of a large batch takes, from the arrays' sizes."""

    @abstractmethod
    def predict(self, X: Matrix) -> Floats:
        """`[row, output]`: the value, or each class's probability. A row's answer is its own,
        whichever rows come with it."""

    @property
    def as_mean(self) -> Mean | None:
        """Its parts, if it is a weighted mean of other predictors."""
        return None

    @property
    def likeness(self) -> Hashable:
        """Fits of one kind with the same likeness can be scored `together`, unless it is None."""
        return None

    @classmethod
    def together(cls, fits: Sequence[Self], first_column: Sequence[int], width: int) -> Together:
        """For a matrix of `width` columns, where each fit's begin at `first_column[fit]`."""
        raise NotImplementedError(f"A {cls.kind} has no likeness.")

    def shapley(self, X: Matrix, output: Ints, layout: Layout) -> tuple[Floats, Floats] | None:
        """Exact Shapley values of `output[row]`, or None if this is not a weighted sum of trees.

        Returns the base `[row]` and the contributions `[row, feature]`.
        """
        return None

    @abstractmethod
    def to_state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State, layout: Layout) -> Self:
        """Read back `to_state`, refusing whatever `predict` could not safely run on."""


def write_predictor(predictor: Predictor) -> State:
    return {"kind": predictor.kind, "state": predictor.to_state()}


def read_predictor(written: State, layout: Layout) -> Predictor:
    return known(READERS, written["kind"], "a member of the kind")(written["state"], layout)


def read_link(state: State, layout: Layout) -> tuple[Link, int]:
    """A member's link, and the scores that it takes. Format 1 names only a booster's."""
    link = state.get("link", "softmax" if layout.classifies else "identity")
    links = layout.objective.links
    require(isinstance(link, str) and link in links, "a member's link does not fit its task")
    return link, links[link]
