"""Outside plugins that need only NumPy, so that tests of the harness itself are quick."""

import ctypes
import os
import sys
import time
from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl

from hedgerow.contracts import (
    Attack,
    Budget,
    Dataset,
    Detector,
    Model,
    Prediction,
    Schema,
    Table,
)


class Blobs(Dataset):
    """Three clouds of points. `x0` sets floods apart, `x1` scans, and the rest is noise."""

    rows: int = 600
    features: int = 4
    gap: float = 2.5
    seed: int = 0
    benign: str = "normal"
    scan: str = "scan"

    def load(self, path):
        rng = np.random.RandomState(self.seed)
        y = np.arange(self.rows) % 3
        x = rng.normal(size=(self.rows, self.features))
        x[:, :2] += self.gap * np.eye(3)[y, 1:]
        names = [f"x{i}" for i in range(self.features)]
        labels = np.array(["normal", "flood", self.scan])[y]
        frame = pl.DataFrame(x, schema=names).with_columns(label=labels)
        return Table(frame.lazy(), Schema(label="label", benign=[self.benign], numeric=names))


class Centroids(Detector):
    def __init__(self, centres):
        self.centres = centres
        self.parameters = centres.size

    def predict(self, x):
        distances = ((np.nan_to_num(x)[:, None] - self.centres) ** 2).sum(axis=2)
        weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / 2)
        return Prediction.highest(weights / weights.sum(axis=1, keepdims=True))

    def save(self, folder):
        np.save(folder / "centres.npy", self.centres)


class Nearest(Model):
    """The nearest class centre."""

    noise: float = 0.05
    """How far the seed moves each centre."""
    delay: float = 0

    def fit(self, problem, train, validation, seed):
        with Path("fits.txt").open("a") as fits:
            print(os.getpid(), seed, self.noise, len(train), file=fits)
        time.sleep(self.delay)
        centres = np.array([train.x[train.y == c].mean(0) for c in range(len(problem.classes))])
        return Centroids(centres + np.random.RandomState(seed).normal(0, self.noise, centres.shape))

    def load(self, problem, folder):
        return Centroids(np.load(folder / "centres.npy"))


def misbehave(how):
    print(f"about to {how}")
    match how:
        case "raise":
            raise RuntimeError("out of ideas")
        case "hang":
            time.sleep(600)
        case "exit":
            sys.exit(3)
        case "vanish":
            os._exit(7)
        case "segfault":
            ctypes.string_at(0)
        case "hoard":
            hoard = []
            while len(hoard) < 40:
                hoard.append(np.ones(5_000_000))
                time.sleep(0.02)
        case "chatter":
            os.write(1, b"noise from C\n")
        case "once" if not Path("mended").exists():
            raise RuntimeError("not yet")


class Faulty(Nearest):
    """Goes wrong on request."""

    tasks: ClassVar = ("binary",)
    how: str

    def fit(self, problem, train, validation, seed):
        misbehave(self.how)
        if self.how == "scribble":
            train.x[:] = 0
        detector = super().fit(problem, train, validation, seed)
        return Centroids(detector.centres * np.nan) if self.how == "nan" else detector


class Shove(Attack):
    """Moves every cell down by the whole budget."""

    size: float = 1
    cheat: float = 1
    how: str = "work"

    def budgets(self):
        return [Budget(size=0), Budget(size=self.size)]

    def perturb(self, target, budget, seed):
        misbehave(self.how)
        return target.rows.x - self.cheat * budget.size * target.unit
