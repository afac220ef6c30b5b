"""Detectors whose weak points are known exactly, and rows to attack them on."""

from functools import cache

import numpy as np
from scipy.special import softmax

from hedgerow.contracts import Detector, Prediction, Rows, Target
from hedgerow.evaluation.robustness import trial
from tests.plugins.models.examples import blobs, problem, quick

SPREADS = np.array([1e-3, 1, 10, 1e6, 1, 1], np.float32)
WEIGHTS = np.array([1, -2, 0.5, 1.5, -0.25, 1])
BIAS = 0.3


class Opaque(Detector):
    """`WEIGHTS . z + BIAS` on z-scores, in NumPy alone and with no gradients."""

    def __init__(self, scale=1.0, grain=None, threshold=0.0):
        self.scale, self.grain, self.threshold = scale, grain, threshold

    def odds(self, x):
        z = np.nan_to_num(x) / SPREADS.astype(float)
        z = np.round(z / self.grain) * self.grain if self.grain else z
        return np.outer(self.scale * (z @ WEIGHTS + BIAS), [0, 1])

    def predict(self, x):
        logits = self.odds(x)
        decisions = (logits[:, 1] > self.threshold).astype(np.int32)
        return Prediction(softmax(logits, axis=1).astype(np.float32), decisions)


class Linear(Opaque):
    """Rounding has no gradient, as in any framework."""

    def logits(self, x):
        return self.odds(x).astype(np.float32)

    def gradients(self, x, weights):
        slope = 0 if self.grain else self.scale
        return (slope * np.outer(weights[:, 1], WEIGHTS / SPREADS)).astype(np.float32)


def linear(detector=None, rows=200):
    """Rows that the detector gets right, with each one's margin."""
    detector = detector or Linear()
    x = (np.random.default_rng(0).normal(size=(2 * rows, 6)) * SPREADS).astype(np.float32)
    both = Rows(x, detector.predict(x).decisions)
    unit = np.tile(SPREADS, (rows, 1))
    target = Target(detector, problem(2, 6), both[:rows], unit, both[rows:], surrogate=Linear())
    return target, np.abs(x[:rows] / SPREADS @ WEIGHTS + BIAS - detector.threshold)


@cache
def trained(name="dnn", **options):
    train, test = (blobs(rows, 3, 6, seed, apart=1.2) for seed, rows in enumerate((600, 150)))
    detector = quick(name, **options).fit(problem(3, 6), train, train, seed=0)
    unit = np.tile(train.x.std(axis=0), (len(test), 1))
    return Target(detector, problem(3, 6), test, unit, train)


def outcome(attack, target, seed=0):
    (budget,) = attack.budgets()
    return trial(attack, target, budget, seed)


def changed(attack, target, seed=0):
    (budget,) = attack.budgets()
    return attack.perturb(target, budget, seed)
