"""Pruning a blend of the members that hardly count, or until it meets `max_latency_ms`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Floats, Labels, Mask
from ..latency import FIXED_MS
from ..objectives import Loss

NEGLIGIBLE = 0.02
"""`auto` serves no member with less weight."""
_MAX_VALUES, _MIN_ROWS = 20_000, 2000


@dataclass(frozen=True)
class HeldOutOutputs:
    """What weights are tried on. They are judged by the mean pool."""

    outputs: Floats
    """`[row, member, output]`"""
    y: Labels
    row_weights: Floats
    loss: Loss

    def thinned(self) -> Self:
        """Few enough rows to try many subsets on."""
        n_rows = max(_MAX_VALUES // self.outputs.shape[2], _MIN_ROWS)
        rows = slice(None, None, -(-len(self.y) // n_rows))
        outputs = np.ascontiguousarray(self.outputs[rows])
        return type(self)(outputs, self.y[rows], self.row_weights[rows], self.loss)

    def risk(self, weights: Floats) -> float:
        losses = self.loss.guide.value(weights @ self.outputs, self.y)
        return float(np.average(losses, weights=self.row_weights))

    def member_risks(self) -> Floats:
        return np.array([self.risk(alone) for alone in np.eye(self.outputs.shape[1])])

    def stack(self, allowed: Mask) -> Floats:
        weights = np.zeros(len(allowed))
        weights[allowed] = self.loss.guide.stack(self.outputs[:, allowed], self.y, self.row_weights)
        return weights


def latency(weights: Floats, member_ms: Floats) -> float:
    return FIXED_MS + float(member_ms[weights > 0].sum())


def without_light(weights: Floats, reweigh: Callable[[Mask], Floats]) -> Floats:
    """With no negligible member. `reweigh` gives new weights to those allowed."""
    while (light := (weights > 0) & (weights < min(NEGLIGIBLE, weights.max()))).any():
        weights = reweigh((weights > 0) & ~light)
    return weights


def steps_down(
    held_out: HeldOutOutputs, weights: Floats, member_ms: Floats, stacks: bool, recruits: bool
) -> Iterator[Floats]:
    """These weights, then ever quicker subsets. Each drops what saves most time for least risk.

    If it `stacks`, the rest are weighed anew, and if it `recruits`, with them any outsider that
    takes under half the leaver's time.
    """
    gone, slowest = np.zeros(len(weights), np.bool_), np.inf
    while True:
        if latency(weights, member_ms) < slowest:
            slowest = latency(weights, member_ms)
            yield weights
        members, risk = np.flatnonzero(weights), held_out.risk(weights)
        leaver = members[0]
        if len(members) > 1:
            rises = [held_out.risk(_without(weights, one)) - risk for one in members]
            leaver = members[np.argmin(rises / member_ms[members])]
        gone[leaver] = True
        allowed = ~gone & (
            (weights > 0) | (stacks & recruits & (member_ms < member_ms[leaver] / 2))
        )
        if not allowed.any():
            return
        weights = (
            without_light(held_out.stack(allowed), held_out.stack)
            if stacks
            else _without(weights, leaver)
        )


def within(
    held_out: HeldOutOutputs,
    weights: Floats,
    member_ms: Floats,
    limit: float,
    stacks: bool,
    recruits: bool,
) -> Floats:
    """The best subset found that is quick enough, or else the quickest member."""
    if latency(weights, member_ms) <= limit:
        return weights
    held_out = held_out.thinned()
    alone = np.eye(len(weights))[np.ones(len(weights), np.bool_) if stacks else weights > 0]
    subsets = [*steps_down(held_out, weights, member_ms, stacks, recruits), *alone]
    if quick := [one for one in subsets if latency(one, member_ms) <= limit]:
        return min(quick, key=held_out.risk)
    return min(subsets, key=lambda one: latency(one, member_ms))


def _without(weights: Floats, member: np.intp) -> Floats:
    rest = np.where(np.arange(len(weights)) == member, 0, weights)
    return rest / float(rest.sum())
