"""Finding the rows that a set of fitted members can honestly be judged on."""

from dataclasses import replace

import numpy as np

from app.ensembles.data import Dataset
from app.ensembles.diagnosis.evidence import Evidence
from app.ensembles.methods.base import Fitted
from app.ensembles.team import Team


def gather_evidence(
    training: Evidence, fitted: Fitted, holdout: Dataset | None, judges_itself: bool
) -> Evidence:
    """`training` is the members on their own rows: the last resort."""
    if holdout is not None:
        return replace(training, data=holdout, estimate="holdout").remembering()
    if judges_itself and fitted.fold is not None:
        return _out_of_fold(training, fitted)
    if judges_itself:
        return _out_of_bag(training, fitted).remembering()
    return training.remembering()


def _out_of_bag(training: Evidence, fitted: Fitted) -> Evidence:
    by_member = np.array([member.unseen for member in fitted.members])
    judged = by_member.any(axis=0)
    if not judged.any():
        return training
    data = training.data
    if not judged.all():
        data, by_member = data.take(np.flatnonzero(judged)), by_member[:, judged]
    unseen = np.ascontiguousarray(by_member.T)
    return replace(training, data=data, estimate="out_of_bag", unseen=unseen)


def _out_of_fold(training: Evidence, fitted: Fitted) -> Evidence:
    ensemble = training.ensemble
    folds = [member.out_of_fold for member in fitted.members if member.out_of_fold]
    panels = [
        replace(ensemble, members=Team(predictors, ensemble.layout.n_outputs))
        for predictors in zip(*(one.predictors for one in folds), strict=True)
    ]
    return replace(
        training,
        estimate="cross_validation",
        panels=panels,
        panel_of=fitted.fold,
        remembered=np.stack([ensemble.as_pooled(one.outputs) for one in folds], axis=1),
    )
