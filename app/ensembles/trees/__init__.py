"""Decision trees: how they are grown, stored, walked and explained."""

from app.ensembles.trees.booster import Booster
from app.ensembles.trees.builder import build_trees
from app.ensembles.trees.describe import Node
from app.ensembles.trees.forest import Forest
from app.ensembles.trees.table import Trees

__all__ = ["Booster", "Forest", "Node", "Trees", "build_trees"]
