"""What a weighting may look at: some members' record on some folds of the held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.ensembles.arrays import Floats, Ints, Labels, Mask
from app.ensembles.diagnosis.evidence import Evidence
from app.ensembles.losses import Loss
from app.ensembles.methods.base import FittedMember

_MAX_VALUES = 1 << 23
_MIN_ROWS = 500


@dataclass(frozen=True, eq=False)
class Record:
    """Every member's results on every row. Each is worked out once, if it is asked for."""

    evidence: Evidence
    members: Sequence[FittedMember]
    loss: Loss
    fold: Ints
    """`[row]`"""

    @property
    def n_folds(self) -> int:
        return int(self.fold.max()) + 1

    @cached_property
    def loss_sums(self) -> Floats:
        """`[fold, member]`: the sum of its losses, each times the row's weight."""
        data, n_members = self.evidence.data, len(self.members)
        row_weights, folds = data.row_weights(), np.arange(self.n_folds)

        def add_up(rows: Ints) -> Floats:
            outputs = self.evidence.outputs_at(rows, self.evidence.judges(rows))
            losses = self.loss.value(outputs, data.y[rows].repeat(n_members))
            shares = (self.fold[rows] == folds[:, None]) * row_weights[rows]
            sums: Floats = shares @ losses.reshape(len(rows), n_members)
            return sums

        return sum(self.evidence.by_blocks(add_up), np.zeros((len(folds), n_members)))

    @cached_property
    def sample(self) -> tuple[Ints, Floats]:
        """As many rows as fit in memory, and their outputs `[row, member, output]`."""
        data = self.evidence.data
        n_rows = max(_MAX_VALUES // (len(self.members) * data.layout.n_outputs), _MIN_ROWS)
        each_fold = np.unique(self.fold, return_index=True)[1]
        rows = np.union1d(np.random.default_rng(0).permutation(len(data))[:n_rows], each_fold)
        return rows, self.evidence.table(rows, self.evidence.judges(rows))


@dataclass(frozen=True, eq=False)
class Trial:
    record: Record
    folds: Mask
    """`[fold]`: whether its rows may be used."""
    team: Ints
    """The members to weigh."""

    def among(self, team: Ints) -> "Trial":
        return replace(self, team=team)

    @property
    def loss(self) -> Loss:
        return self.record.loss

    @property
    def members(self) -> list[FittedMember]:
        return [self.record.members[index] for index in self.team]

    @property
    def n_rows(self) -> int:
        return int(self.folds[self.record.fold].sum())

    def risks(self) -> Floats:
        """`[member]`: its mean loss."""
        mass = self.record.evidence.data.row_weights()[self.folds[self.record.fold]].sum()
        risks: Floats = self.record.loss_sums[self.folds].sum(axis=0)[self.team] / mass
        return risks

    def outputs(self) -> tuple[Floats, Labels, Floats]:
        """The outputs `[row, member, output]`, the labels and the rows' weights."""
        rows, outputs = self.record.sample
        usable = np.flatnonzero(self.folds[self.record.fold[rows]])
        data = self.record.evidence.data
        return (
            outputs[np.ix_(usable, self.team)],
            data.y[rows[usable]],
            data.row_weights()[rows[usable]],
        )
