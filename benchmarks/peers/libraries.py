"""ONNX Runtime, YDF and LightGBM on one thread. Arrays come and go as files in a folder."""

import json
import os
import pickle
import sys
import time
from pathlib import Path

import numpy as np

loaded = {}


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def onnx_load(folder):
    import onnxruntime
    import skl2onnx

    forest, X = pickle.loads(Path(folder, "forest").read_bytes()), np.load(Path(folder, "X.npy"))
    options = {"zipmap": False} if hasattr(forest, "classes_") else None
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    model = skl2onnx.to_onnx(forest, X[:1], options=options).SerializeToString()
    session = onnxruntime.InferenceSession(model, settings)
    loaded["seconds"] = lambda: timed(lambda: session.run(None, {"X": X}))[0]
    np.save(Path(folder, "answer.npy"), session.run(None, {"X": X})[-1])


def ydf_load(folder):
    import ydf

    forest, X = pickle.loads(Path(folder, "forest").read_bytes()), np.load(Path(folder, "X.npy"))
    # It goes right on `value >= threshold`, where scikit-learn needs `>`.
    for tree in forest.estimators_:
        exact, rounded = tree.tree_.threshold, tree.tree_.threshold.astype(np.float32)
        exact[:] = np.where(rounded > exact, rounded, np.nextafter(rounded, np.float32("inf")))
    model, rows = ydf.from_sklearn(forest), {"features": X}
    # Its own benchmark times its fastest engine alone, without copying the rows in.
    settings = {"benchmark_duration": 0.2, "warmup_duration": 0.05, "batch_size": len(X)}
    loaded["seconds"] = lambda: (
        len(X) * model.benchmark(rows, num_threads=1, **settings).duration_per_example
    )
    np.save(Path(folder, "answer.npy"), model.predict(rows, num_threads=1))


def kernel_seconds():
    return loaded["seconds"]()


def ydf_grow(folder, n_classes, n_tried):
    import ydf

    X, y, unseen = np.load(Path(folder, "table.npz")).values()
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if n_classes else ydf.Task.REGRESSION,
        num_trees=100,
        max_depth=-1,
        min_examples=1,
        num_candidate_attributes=n_tried,
        winner_take_all=False,
        compute_oob_performances=False,
        num_threads=1,
    )
    seconds, model = timed(lambda: learner.train({"x": X, "y": y}, verbose=0))
    answer = model.predict({"x": unseen})
    if n_classes > 2:
        answer = answer[:, np.argsort([int(label) for label in model.label_classes()])]
    np.save(Path(folder, "answer.npy"), answer)
    return seconds


def lightgbm_grow(folder, n_classes, n_tried):
    import lightgbm

    X, y, unseen = np.load(Path(folder, "table.npz")).values()
    params = {
        "boosting": "rf",
        "objective": {0: "regression", 2: "binary"}.get(n_classes, "multiclass"),
        "num_class": n_classes if n_classes > 2 else 1,
        "bagging_fraction": 0.632,
        "bagging_freq": 1,
        "feature_fraction_bynode": n_tried / X.shape[1],
        "num_leaves": 4096,
        "min_data_in_leaf": 1,
        "num_threads": 1,
        "verbose": -1,
    }
    seconds, model = timed(lambda: lightgbm.train(params, lightgbm.Dataset(X, y), 100))
    np.save(Path(folder, "answer.npy"), model.predict(unseen))
    return seconds


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        function, *arguments = json.loads(line)
        print(json.dumps(globals()[function](*arguments)), file=answers, flush=True)
