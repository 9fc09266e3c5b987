"""Every kind of fitted member that a model file can hold."""

from pkgutil import resolve_name

from app.ensembles.data import Layout
from app.ensembles.predictors.base import Predictor
from app.ensembles.state import State, require

# Named rather than imported: some kinds hold other predictors, and so import this module.
_KINDS = {
    "booster": "app.ensembles.trees:Booster",
    "contrasts": "app.ensembles.predictors.contrasts:WithContrasts",
    "ensemble": "app.ensembles.ensemble:Ensemble",
    "forest": "app.ensembles.trees:Forest",
    "knn": "app.ensembles.predictors.knn:Knn",
    "level_means": "app.ensembles.predictors.level_means:WithLevelMeans",
    "linear": "app.ensembles.predictors.linear:Linear",
    "mlp": "app.ensembles.predictors.mlp:Mlp",
    "subset": "app.ensembles.predictors.subset:Subset",
}


def write_predictor(predictor: Predictor) -> State:
    return {"kind": predictor.kind, "state": predictor.to_state()}


def read_predictor(written: State, layout: Layout) -> Predictor:
    require(written["kind"] in _KINDS, "a member is of a kind that this release does not know")
    kind: type[Predictor] = resolve_name(_KINDS[written["kind"]])
    return kind.from_state(written["state"], layout)
