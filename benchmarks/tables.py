"""The public tables, which are not shipped. docs/accuracy.md says what their folder holds."""

import argparse
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Table:
    name: str
    frame: pl.DataFrame
    target: str
    task: str

    @property
    def classifies(self):
        return self.task == "classification"

    @property
    def y(self):
        return self.frame[self.target].to_numpy()

    def rows(self, mask):
        return Table(self.name, self.frame.filter(mask), self.target, self.task)

    def tested(self, seed, parts=4):
        """`[row]`. Seed 0 with 4 parts gives the test rows of the peers' baselines."""
        return np.random.default_rng(seed).permutation(len(self.frame)) % parts == 0

    def split(self, seed=0, parts=4):
        tested = self.tested(seed, parts)
        return self.rows(~tested), self.rows(tested)

    def parquet(self):
        file = io.BytesIO()
        self.frame.write_parquet(file)
        return file.getvalue()

    def numeric(self, one_hot=True):
        """The features as float32, for peers that take nothing else."""
        features = self.frame.drop(self.target)
        text = [name for name, kind in features.schema.items() if kind == pl.String]
        if one_hot and text:
            features = features.to_dummies(text)
        else:
            features = features.with_columns(pl.col(text).rank("dense"))
        return np.ascontiguousarray(features.to_numpy(), np.float32)


def from_arrays(name, X, y, task):
    frame = pl.DataFrame(X, schema=[f"x{index}" for index in range(X.shape[1])], orient="row")
    return Table(name, frame.with_columns(y=y), "y", task)


def load(folder, names=None):
    listed = {entry["name"]: entry for entry in json.loads((folder / "datasets.json").read_text())}
    for name in names or listed:
        entry = listed[name]
        frame = pl.read_csv(folder / entry["file"], infer_schema_length=None)
        yield Table(name, frame, entry["target"], entry["task"])


def arguments(description, parts="tables"):
    """The folder of tables, and which parts of the benchmark to run."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds datasets.json and the tables")
    parser.add_argument("names", nargs="*", help=f"only these {parts}")
    return parser.parse_args()
