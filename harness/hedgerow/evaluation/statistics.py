"""Intervals and paired tests on MCC, over both test rows and seeds.

Test rows are resampled, alike for all models. Seeds are too few to resample: three of them would
give intervals that are far too narrow. Their mean is drawn from Student's t instead.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from hedgerow.contracts import Labels
from hedgerow.data.hashing import mix
from hedgerow.evaluation.metrics import Array, mcc

ALPHA = 0.05
RESAMPLES = 2000
_CELLS_AT_ONCE = 4_000_000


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
        quantiles = special.stdtrit(freedom, (np.arange(RESAMPLES) + 0.5) / RESAMPLES)
        draws = self.by_resample + quantiles * self.seed_variance**0.5
        low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2]).clip(-1, 1)
        return float(low), float(high)


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p: float


def estimate(folds: Sequence[Fold]) -> list[Estimate]:
    """An estimate for each model."""
    rng = np.random.RandomState(0)  # Unlike Generator's, its draws never change between versions.
    scores = np.mean([_resampled(fold, rng) for fold in folds], axis=0)
    ends = np.cumsum([len(model) for model in folds[0].decisions])[:-1]
    return [Estimate(runs[:, 0], runs[:, 1:].mean(axis=0)) for runs in np.split(scores, ends)]


def _resampled(fold: Fold, rng: np.random.RandomState) -> Array:
    """MCC by run: first on the test rows themselves, and then on each resample."""
    answers = np.vstack([fold.truth, *fold.decisions])
    # Rows that every run treats alike are interchangeable, and most rows are.
    _, first, counts = np.unique(
        mix(*answers.view(np.uint32)), return_index=True, return_counts=True
    )
    truth, *runs = answers[:, first]
    one_hot = np.eye(answers.max() + 1)

    def score(weights: Array) -> Array:
        actual = weights @ one_hot[truth]
        return np.array([mcc(weights @ (r == truth), actual, weights @ one_hot[r]) for r in runs])

    step = max(_CELLS_AT_ONCE // len(counts), 1)
    sizes = [min(step, RESAMPLES - start) for start in range(0, RESAMPLES, step)]
    draws = (rng.multinomial(counts.sum(), counts / counts.sum(), size) for size in sizes)
    return np.hstack([score(counts[None]), *(score(draw.astype(float)) for draw in draws)])


def difference(a: Estimate, b: Estimate) -> Difference:
    """Welch's test of `a - b`, with the paired variance over rows added to that over seeds."""
    value = a.mean - b.mean
    rows = (a.by_resample - b.by_resample).var(ddof=1)
    variance = rows + a.seed_variance + b.seed_variance
    if variance < 1e-24:
        return Difference(value, value, value, p=float(abs(value) < 1e-12))
    freedom = variance**2 / (
        rows**2 / (RESAMPLES - 1)
        + sum(e.seed_variance**2 / max(len(e.by_seed) - 1, 1) for e in (a, b))
    )
    margin = float(special.stdtrit(freedom, 1 - ALPHA / 2) * variance**0.5)
    p = float(2 * special.stdtr(freedom, -abs(value) / variance**0.5))
    return Difference(value, value - margin, value + margin, p)


def holm(p_values: Sequence[float]) -> Array:
    """P-values adjusted so that the chance of any false claim among them stays at the level."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.asarray(np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)])


def different_pairs(estimates: Sequence[Estimate]) -> set[tuple[int, int]]:
    """The pairs `(i, j)`, with i < j, that can be told apart after Holm's correction."""
    pairs = list(combinations(range(len(estimates)), 2))
    adjusted = holm([difference(estimates[i], estimates[j]).p for i, j in pairs])
    return {pair for pair, p in zip(pairs, adjusted, strict=True) if p < ALPHA}


def tie_groups(count: int, different: Iterable[tuple[int, int]]) -> list[set[int]]:
    """Groups in which no two members differ. Any two that do not differ share a group."""
    apart = {frozenset(pair) for pair in different}
    groups: list[set[int]] = []
    for i in range(count):
        for j in range(i, count):
            if {i, j} in apart or any({i, j} <= group for group in groups):
                continue
            group = {i, j}
            for other in range(count):
                if not any({other, member} in apart for member in group):
                    group.add(other)
            groups.append(group)
    return sorted(groups, key=sorted)


def mcnemar(fixed: int, broken: int) -> float:
    """The exact two-sided p-value, from the rows on which just one of two detectors is right."""
    return min(1.0, 2 * float(special.bdtr(min(fixed, broken), fixed + broken, 0.5)))


def kendall(a: Sequence[float], b: Sequence[float]) -> float | None:
    """Kendall's tau-b: 1 where two sets of scores give one ranking, -1 where it is reversed."""
    first, second = (np.sign(np.subtract.outer(each, each)) for each in (a, b))
    scale = np.sqrt((first**2).sum() * (second**2).sum())
    return float((first * second).sum() / scale) if scale else None
