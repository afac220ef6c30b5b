"""Plugins that each break their contract in one way."""

import itertools
import pickle

import numpy as np
import polars as pl
from toys import Blobs, Centroids, Nearest, Shove

from hedgerow.contracts import Action, Prediction, Recovery, Table

CALLS = itertools.count()


class Flawed(Centroids):
    def __init__(self, centres, flaw):
        super().__init__(centres)
        self.flaw = flaw

    def predict(self, x):
        centred = x - np.nan_to_num(x).mean(axis=0) + self.centres.mean(axis=0)
        answer = super().predict(centred if self.flaw == "batch" else x)
        scores = {
            "shape": answer.scores[:, :1],
            "sum": 2 * answer.scores,
            "missing": answer.scores + 0 * x[:, :1],
            "order": answer.scores[:, ::-1],
        }.get(self.flaw, answer.scores)
        return Prediction.highest(scores)

    def save(self, folder):
        np.save(folder / "centres.npy", self.centres[::-1] if self.flaw == "save" else self.centres)
        if self.flaw == "pickle":
            (folder / "extra.bin").write_bytes(pickle.dumps(self.centres))


class Slanted(Centroids):
    def logits(self, x):
        return -((np.nan_to_num(x).astype(float)[:, None] - self.centres) ** 2).sum(axis=2) / 2

    def gradients(self, x, weights):
        return np.ones_like(x)


class Model(Nearest):
    flaw: str

    def fit(self, problem, train, validation, seed):
        if self.flaw == "write":
            train.x[0] = 0
        classes = range(len(problem.classes))
        centres = np.array([np.nanmean(train.x[train.y == c], axis=0) for c in classes], float)
        if self.flaw == "seed":
            centres = centres[:: 1 if next(CALLS) % 3 < 2 else -1]
        kinds = {"type": centres, "gradient": Slanted(centres)}
        return kinds.get(self.flaw, Flawed(centres, self.flaw))


class Dataset(Blobs):
    flaw: str

    def load(self, path):
        table = Blobs(seed=next(CALLS) if self.flaw == "seed" else 0).load(path)
        frame = {
            "column": table.frame.drop("x1"),
            "text": table.frame.with_columns(x1=pl.lit("tcp")),
            "benign": table.frame.with_columns(pl.col("label").replace("normal", "fine")),
        }
        return Table(frame.get(self.flaw, table.frame), table.schema)


class Attack(Shove):
    flaw: str

    def perturb(self, target, budget, seed):
        reach = {"budget": 1.1, "seed": next(CALLS) % 3 / 2}[self.flaw]
        return target.rows.x - reach * budget.size * target.unit


class Policy(Recovery):
    flaw: str

    def act(self, memory, observation):
        restless = Action.ROLLBACK if np.random.rand() < 0.1 else Action.WAIT
        return memory, {"action": "reboot", "seed": restless}[self.flaw]
