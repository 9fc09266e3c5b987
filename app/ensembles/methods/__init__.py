"""The ways to fit an ensemble's members."""

from app.ensembles.methods.adaboost import AdaBoost
from app.ensembles.methods.auto import Auto
from app.ensembles.methods.base import Method
from app.ensembles.methods.blend import Blend
from app.ensembles.methods.resampled import (
    Bagging,
    DisjointFolds,
    ExtraTrees,
    GradientBoosting,
    RandomForest,
)

METHODS: dict[str, Method] = {
    "bagging": Bagging(),
    "random_forest": RandomForest(),
    "extra_trees": ExtraTrees(),
    "disjoint_folds": DisjointFolds(),
    "adaboost": AdaBoost(),
    "boosting": AdaBoost(),
    "gradient_boosting": GradientBoosting(),
    "blend": Blend(),
    "auto": Auto(),
}
