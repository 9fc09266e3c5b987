"""Which members `auto` tries, and when it has tried enough.

Both follow from held-out losses alone. The clock can only cut the work short, so a search that it
did not cut is the same on any machine and any number of workers.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from .candidate import of_family
from .portfolio import Entry
from .search import Search

_WAVE = 8
"""Members. With five folds, that is work for 40 cores."""
_LEAST_SHARE = 0.15
"""A family gets places as if it had this much more weight, unless it is hopeless."""
_HOPELESS = 1.3
"""It is, if it has no weight and its best risk is so many times the best of all."""
_WORTHWHILE = 0.002
"""The share of the risk that two waves must remove, under a limit of a minute."""


def explore(search: Search) -> None:
    """One of each family, then waves until they stop helping."""
    families, minutes = search.portfolio.families(), search.portfolio.minutes
    patience, bar = 2 + int(math.log(minutes, 3)), _WORTHWHILE / math.sqrt(minutes)
    risks, places = list[float](), Counter(list(families))
    wave = search.plan(next(entries) for entries in families.values())
    while wave:
        waiting = search.race(wave)
        if len(waiting) == len(wave) or not search.candidates:
            return
        risks.append(search.weigh())
        settled = len(risks) > patience and risks[-1] >= (1 - bar) * risks[-1 - patience]
        if settled and not waiting:
            return
        size = min(_WAVE - len(waiting), search.most_members - search.n_planned)
        wave = waiting + search.plan(islice(_next_entries(search, families, places), size))


def _next_entries(
    search: Search, families: dict[str, Iterator[Entry]], places: Counter[str]
) -> Iterator[Entry]:
    """Places go by D'Hondt's rule. A family whose list has ended gets no more."""
    best, shares = min(one.risk for one in search.candidates), dict[str, float]()
    for family in families:
        own = of_family(search.candidates, family)
        weight = sum(one.weight for one in own)
        near = search.behind.get(family, math.inf) < _HOPELESS
        if weight or near or any(one.risk < _HOPELESS * best for one in own):
            shares[family] = weight + _LEAST_SHARE
    while shares:
        family = max(shares, key=lambda one: shares[one] / places[one])
        if entry := next(families[family], None):
            places[family] += 1
            own = of_family(search.candidates, family)
            parents = {one.learner: one.weight for one in own if one.weight}
            yield search.portfolio.crossover(entry, parents)
        else:
            del shares[family]
