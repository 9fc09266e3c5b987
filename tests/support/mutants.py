"""`python -m tests.support.mutants COUNT` damages the kept model files, repairs their checksums,
and uses those that open. It prints how many were refused and how many served."""

import json
import random
import sys
from pathlib import Path

import numpy as np

from app.ensembles.explain.splits import member_tree
from app.ensembles.predictors.trees import lanes, merged, walk
from app.errors import MotleyError
from app.pipeline import container
from app.pipeline.model_file import KIND, read_model
from app.tables import ReadOptions, encode
from tests.support.stored import as_table

KEPT = Path(__file__).parents[1] / "release"
NUMBERS = [-(2**31), -2, -1, 0, 1, 2, 3, 31, 32, 33, 255, 10**6, 2**31 - 1]
FLOATS = [np.nan, np.inf, -1e300, 1e300, 1e-320, 0.5]
VALUES = [None, True, "", "forest", [], {}, 0.5, 1e300, *NUMBERS]


def places(holder):
    """Every `(container, key)` under `holder`."""
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def mutate(state, chance):
    part = chance.choice([state, state["schema"], *[state.get("trained", state)["ensemble"]] * 4])
    everywhere = list(places(part))
    arrays = [(one, key) for one, key in everywhere if isinstance(one[key], np.ndarray)]
    holder, key = chance.choice(chance.choice([everywhere, arrays, arrays]) or everywhere)
    array, how = holder[key], chance.random()
    if not isinstance(array, np.ndarray) or not array.size:
        holder[key] = chance.choice(VALUES)
    elif how < 0.2:
        holder[key] = chance.choice([array[:-1], array[::-1], array.repeat(2, 0), array[None]])
    else:
        holder[key] = array = array.copy()
        index = chance.randrange(array.size)
        near = [float(array.flat[index]) + step for step in (-1, 1)]
        values = near * 4 + NUMBERS + FLOATS * (array.dtype.kind == "f")
        array.flat[index] = np.array(chance.choice(values)).astype(array.dtype)


def use(model, records):
    ensemble, X = model.ensemble, encode(model.schema, as_table(records), ReadOptions()).X
    pooled = ensemble.predict(X)
    assert pooled.shape == (len(X), ensemble.layout.n_outputs)
    ensemble.diversity(X)
    model.conformal.cover(pooled, 0.8, model.objective, X)
    member_tree(ensemble, 0, 3)
    ensemble.shapley(X[:1], pooled[:1].argmax(axis=1), ensemble.layout)


def main(count):
    merged.prefetch = walk.prefetch = lambda *_: None  # A hint that only compiled code can give.
    lanes.takes_quickly = lambda: False  # So are vectors.
    files = [path.read_bytes() for path in sorted(KEPT.glob("*/*.motley"))]
    records, refused = json.loads(max(KEPT.glob("*/expected.json")).read_text())["rows"][:3], 0
    for seed in range(count):
        file = files[seed % len(files)]
        state = container.unpack(KIND, file)
        with np.errstate(all="ignore"):
            mutate(state, random.Random(seed))
            try:
                use(read_model(container.pack(KIND, state, container.version_of(file))), records)
            except MotleyError:
                refused += 1
            except Exception as error:
                error.add_note(f"The seed was {seed}.")
                raise
    print(refused, count - refused)


if __name__ == "__main__":
    main(int(sys.argv[1]))
