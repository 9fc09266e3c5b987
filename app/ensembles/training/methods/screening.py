"""Which members are worth their other folds, going by the first one."""

import numpy as np

from ...arrays import Floats, Mask
from ...weightings.pruning import NEGLIGIBLE, HeldOutOutputs

_MIXED_IN = 0.05
_STANDARD_ERRORS = 0.5


def screen(held_out: HeldOutOutputs) -> tuple[Floats, Mask]:
    """`[member]`: its weight in the stack of them all, and whether a little more of it does harm.

    The harm must stand out from its standard error, so few rows drop only the hopeless.
    """
    n_rows, n_members = held_out.outputs.shape[:2]
    weights = held_out.stack(np.ones(n_members, np.bool_))
    stacked, loss, y = weights @ held_out.outputs, held_out.loss.guide, held_out.y
    before, harms = loss.value(stacked, y), np.zeros(n_members, np.bool_)
    for member in np.flatnonzero(weights < NEGLIGIBLE):
        mixed = stacked + _MIXED_IN * (held_out.outputs[:, member] - stacked)
        harm = (loss.value(mixed, y) - before) * held_out.row_weights
        harms[member] = harm.mean() > _STANDARD_ERRORS * harm.std() / np.sqrt(n_rows)
    return weights, harms
