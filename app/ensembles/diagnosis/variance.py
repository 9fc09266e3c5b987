"""ρ and σ² in ρσ² + (1 − ρ)σ²/B (Elements of Statistical Learning, 15.4.1).

Both are over draws of the training set, which one ensemble cannot show. Bootstrap samples stand
in for those draws, and each row is measured on the refits that did not see it.
"""

from collections.abc import Callable

import numpy as np

from app.ensembles import splits
from app.ensembles.data import Dataset
from app.ensembles.ensemble import Ensemble
from app.ensembles.report import Variance
from app.ensembles.splits import Stream, derive_seed

_MAX_ROWS = 2000


def estimate_variance(
    data: Dataset, refit: Callable[[Dataset, int], Ensemble | None], n_refits: int, seed: int
) -> Variance:
    """`refit(rows, seed)` fits an equally weighted ensemble, or gives None once time is up."""
    rows = np.random.default_rng(derive_seed(seed, Stream.REFIT)).permutation(len(data))[:_MAX_ROWS]
    counts, squares, within, noise = np.zeros((4, len(rows)))
    centre = np.zeros((len(rows), data.layout.n_outputs))
    done = 0
    for index in range(n_refits):
        draws = splits.bootstrap(data, derive_seed(seed, Stream.REFIT, index, Stream.SAMPLE))
        sample = data.take(np.arange(len(data)).repeat(draws.astype(np.int64)))
        ensemble = refit(sample, derive_seed(seed, Stream.REFIT, index, Stream.FIT))
        if ensemble is None:
            break
        done += 1
        unseen, n_members = draws[rows] == 0, len(ensemble.members)
        if n_members < 2 or not unseen.any():
            continue
        X = data.X[rows[unseen]]
        spread = ensemble.diversity(X) * n_members / (n_members - 1)
        within[unseen] += spread
        noise[unseen] += spread / n_members
        # Welford's update of the variance of the ensemble's answer.
        counts[unseen] += 1
        step = ensemble.mean(X)
        step -= centre[unseen]
        centre[unseen] += step / counts[unseen, None]
        squares[unseen] += np.square(step).sum(axis=1) * (1 - 1 / counts[unseen])

    several = counts >= 2
    if not several.any():
        return Variance(refits=done)
    n, weights = counts[several], data.row_weights()[rows[several]] * (counts[several] - 1)
    excess = squares[several] / (n - 1) - noise[several] / n
    between = max(float(np.average(excess, weights=weights)), 0.0)
    sigma2 = between + float(np.average(within[several] / n, weights=weights))
    rho = between / sigma2 if sigma2 else None
    return Variance(sigma2=sigma2, rho=rho, floor=between, refits=done)
