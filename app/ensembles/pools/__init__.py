"""The ways to turn the members' outputs into one answer."""

from app.ensembles.pools.base import Pool
from app.ensembles.pools.means import Geometric, Mean, Random, Vote
from app.ensembles.pools.median import Median

__all__ = ["MEAN", "POOLS", "Pool"]

MEAN = Mean()

POOLS: dict[str, Pool] = {
    pool.name: pool for pool in (MEAN, Vote(), Geometric(), Median(), Random())
}
