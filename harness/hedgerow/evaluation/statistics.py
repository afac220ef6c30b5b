"""Intervals and paired tests on MCC, over both test rows and seeds.

Test rows are resampled, alike for all models. Seeds are too few to resample: three of them would
give intervals that are far too narrow. Their mean is drawn from Student's t instead.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import compress
from string import ascii_lowercase

import numpy as np
from scipy import sparse, special

from hedgerow.contracts import Labels
from hedgerow.data.hashing import mix
from hedgerow.evaluation.metrics import Array, mcc

ALPHA = 0.05
RESAMPLES = 1000
_CELLS_AT_ONCE = 250_000
"""Resamples are scored a few at a time, so that their weights stay in the processor's cache."""


@dataclass(frozen=True)
class Fold:
    truth: Labels
    decisions: Sequence[Labels]
    """For each model, an array of seeds by rows."""


@dataclass(frozen=True)
class Estimate:
    """One model's MCC. With several folds, each figure is a mean over them."""

    by_seed: Array
    by_resample: Array
    """The mean over seeds, on each resample of the test rows."""

    @property
    def mean(self) -> float:
        return float(self.by_seed.mean())

    @property
    def spread(self) -> float | None:
        return float(self.by_seed.std(ddof=1)) if len(self.by_seed) > 1 else None

    @property
    def seed_variance(self) -> float:
        """Of the mean."""
        return (self.spread or 0) ** 2 / len(self.by_seed)

    def interval(self) -> tuple[float, float]:
        freedom = max(len(self.by_seed) - 1, 1)
        draws = (
            self.by_resample + _student(freedom, len(self.by_resample)) * self.seed_variance**0.5
        )
        low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2]).clip(-1, 1)
        return float(low), float(high)


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p: float


@cache
def _student(freedom: int, draws: int) -> Array:
    """Evenly spaced quantiles. The resamples that they meet come in no order."""
    return np.asarray(special.stdtrit(freedom, (np.arange(draws) + 0.5) / draws))


def estimate(folds: Sequence[Fold]) -> list[Estimate]:
    """An estimate for each model."""
    rng = np.random.RandomState(0)  # Unlike Generator's, its draws never change between versions.
    scores = np.mean([_resampled(fold, rng) for fold in folds], axis=0)
    ends = np.cumsum([len(model) for model in folds[0].decisions])[:-1]
    return [Estimate(runs[:, 0], runs[:, 1:].mean(axis=0)) for runs in np.split(scores, ends)]


def _resampled(fold: Fold, rng: np.random.RandomState) -> Array:
    """MCC by run: first on the test rows themselves, and then on each resample."""
    answers = np.vstack([fold.truth, *fold.decisions], dtype=np.int32)
    # Rows that every run treats alike are interchangeable, and most rows are.
    _, first, counts = np.unique(
        mix(*answers.view(np.uint32)), return_index=True, return_counts=True
    )
    truth, runs, classes = answers[0, first], answers[1:, first], answers.max() + 1
    # A run's totals are those of the truth, but for its mistakes, and these are few.
    run, row = np.nonzero(runs != truth)
    shape = len(runs) * classes, len(truth)
    total = counts.sum()
    ones = np.ones(len(row), np.int32)
    gained, lost = (
        sparse.csr_array((ones, (run * classes + moved, row)), shape)
        for moved in (runs[run, row], truth[row])
    )
    mistakes = sparse.csr_array((ones, (run, row)), (len(runs), len(truth)))
    shifts, true = gained - lost, sparse.csr_array(np.eye(classes, dtype=np.int32)[:, truth])

    def score(weights: Array) -> Array:
        weights = np.asarray(weights, np.int32, order="C")
        actual = true @ weights
        called = (shifts @ weights).reshape(len(runs), *actual.shape)
        called += actual
        return mcc(total - mistakes @ weights, actual.T, called.transpose(0, 2, 1))

    step = max(_CELLS_AT_ONCE // max(shape), 32)
    sizes = [min(step, RESAMPLES - start) for start in range(0, RESAMPLES, step)]

    def resample(size: int, seed: int) -> Array:
        return score(np.random.RandomState(seed).multinomial(total, counts / total, size).T)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        parts = pool.map(resample, sizes, rng.randint(2**31, size=len(sizes), dtype=np.int64))
        return np.hstack([score(counts[:, None]), *parts])


def difference(a: Estimate, b: Estimate) -> Difference:
    """Welch's test of `a - b`, with the paired variance over rows added to that over seeds."""
    value, error, freedom, p = (float(each[0]) for each in _welch([a, b]))
    margin = float(special.stdtrit(freedom, 1 - ALPHA / 2) * error)
    return Difference(value, value - margin, value + margin, p)


def _welch(estimates: Sequence[Estimate]) -> tuple[Array, Array, Array, Array]:
    """For each pair i < j: the difference, its standard error, degrees of freedom and p-value."""
    i, j = np.triu_indices(len(estimates), 1)
    means, seeds, freedoms = np.array(
        [(e.mean, e.seed_variance, max(len(e.by_seed) - 1, 1)) for e in estimates]
    ).T
    covariance = np.cov([each.by_resample for each in estimates])
    # The floor makes identical models tie, whatever the rounding.
    rows = (covariance[i, i] + covariance[j, j] - 2 * covariance[i, j]).clip(1e-18)
    variance = rows + seeds[i] + seeds[j]
    unsure = seeds**2 / freedoms
    freedom = variance**2 / (rows**2 / (RESAMPLES - 1) + unsure[i] + unsure[j])
    value, error = means[i] - means[j], np.sqrt(variance)
    return value, error, freedom, 2 * special.stdtr(freedom, -np.abs(value) / error)


def holm(p_values: Sequence[float] | Array) -> Array:
    """P-values adjusted so that the chance of any false claim among them stays at the level."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.asarray(np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)])


def different_pairs(estimates: Sequence[Estimate]) -> Array:
    return told_apart(len(estimates), _welch(estimates)[3] if estimates[1:] else [])


def told_apart(count: int, p_values: Sequence[float] | Array) -> Array:
    """From each pair's p-value, a matrix that is true where they differ after Holm's correction."""
    different = np.zeros((count, count), bool)
    different[np.triu_indices(count, 1)] = holm(p_values) < ALPHA
    return different | different.T


def tie_letters(different: Array) -> list[str]:
    """For each model, best first, the letters of its tie groups.

    No two members of a group differ, and any two models that do not differ share a group. If the
    alphabet runs out, each gets instead the range of places that it cannot be told from.
    """
    groups: list[Array] = []
    shared = different.copy()
    while not shared.all():
        if len(groups) == len(ascii_lowercase):
            places = (np.flatnonzero(~row) + 1 for row in different)
            return [f"{each[0]} to {each[-1]}" for each in places]
        group = np.isin(np.arange(len(shared)), np.unravel_index(shared.argmin(), shared.shape))
        for other in np.flatnonzero(~different[group].any(axis=0)):
            group[other] = not different[other, group].any()
        shared |= np.outer(group, group)
        groups.append(group)
    groups.sort(key=lambda group: np.flatnonzero(group).tolist())
    return ["".join(compress(ascii_lowercase, member)) for member in zip(*groups, strict=True)]


def mcnemar(fixed: int, broken: int) -> float:
    """The exact two-sided p-value, from the rows on which just one of two detectors is right."""
    return min(1.0, 2 * float(special.bdtr(min(fixed, broken), fixed + broken, 0.5)))


def kendall(a: Sequence[float], b: Sequence[float]) -> float | None:
    """Kendall's tau-b: 1 where two sets of scores give one ranking, -1 where it is reversed."""
    first, second = (np.sign(np.subtract.outer(each, each)) for each in (a, b))
    scale = np.sqrt((first**2).sum() * (second**2).sum())
    return float((first * second).sum() / scale) if scale else None
