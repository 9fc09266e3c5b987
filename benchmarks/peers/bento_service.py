import os
import pickle
from pathlib import Path

import bentoml
import numpy as np


@bentoml.service(logging={"access": {"enabled": False}}, metrics={"enabled": False})
class Forest:
    def __init__(self):
        self.forest = pickle.loads(Path("forest").read_bytes())

    @bentoml.api(batchable="BATCH" in os.environ, max_batch_size=64, max_latency_ms=5000)
    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.forest.predict(X)
