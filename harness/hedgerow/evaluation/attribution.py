"""Which features drive a detector, and which ones separate the classes that it confuses."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special, stats

from hedgerow.contracts import Detector, Differentiable, Labels, Matrix, Problem, Rows
from hedgerow.evaluation.metrics import Array, confusion, mcc
from hedgerow.evaluation.scoring import predict
from hedgerow.evaluation.statistics import holm
from hedgerow.progress import progress

TOLERANCE = 0.005
"""How closely a row's attributions must add up to the change in its score."""

_STEPS = (32, 128, 512, 2048)
_POINTS_AT_ONCE = 4096
_SHUFFLES = 3


@dataclass(frozen=True)
class Attributions:
    values: Array
    """By row and feature."""
    gaps: Array
    """By row: the sum of its attributions, less the change in its score."""


@dataclass(frozen=True)
class Separation:
    feature: int
    effect: float
    """The rank-biserial correlation: 1 if the first class is always larger, -1 if never."""
    p: float


def integrated_gradients(detector: Differentiable, rows: Rows, start: Matrix) -> Attributions:
    """Each feature's part in the change of the true class's score on the way from `start`.

    Sundararajan, Taly and Yan, ICML 2017. A row's path is sampled more finely until its parts add
    up: traffic has outliers, along whose paths the whole change happens in one short stretch.
    """
    picked = np.arange(len(rows)), rows.y
    change = _scores(detector, rows.x)[picked] - _scores(detector, start)[picked]
    values, rough = np.zeros(rows.x.shape), np.arange(len(rows))
    with progress("Integrated Gradients", None, "gradients") as bar:
        for steps in _STEPS:
            each = max(_POINTS_AT_ONCE // steps, 1)
            for first in range(0, len(rough), each):
                chosen = rough[first : first + each]
                values[chosen] = _integral(detector, rows[chosen], start[chosen], steps)
                bar.update(len(chosen) * steps)
            rough = np.flatnonzero(np.abs(values.sum(axis=1) - change) > TOLERANCE)
    return Attributions(values, values.sum(axis=1) - change)


def _integral(detector: Differentiable, rows: Rows, start: Matrix, steps: int) -> Array:
    along, weights = _quadrature(steps)
    way = rows.x.astype(float) - start
    points = (start + along[:, None, None] * way).reshape(-1, way.shape[1]).astype(np.float32)
    scores = _scores(detector, points)
    own = np.eye(scores.shape[1])[np.tile(rows.y, steps)]
    # The derivative of a softmax's own entry by each logit.
    slopes = (scores * own).sum(axis=1, keepdims=True) * (own - scores)
    gradients = detector.gradients(points, slopes.astype(np.float32)).reshape(steps, *way.shape)
    return np.asarray(np.tensordot(weights, gradients, 1) * np.nan_to_num(way))


@cache
def _quadrature(steps: int) -> tuple[Array, Array]:
    nodes, weights = special.roots_legendre(steps)
    return (nodes + 1) / 2, weights / 2


def _scores(detector: Differentiable, x: Matrix) -> Array:
    return np.asarray(special.softmax(np.asarray(detector.logits(x), float), axis=1))


def average_row(problem: Problem, train: Rows, x: Matrix) -> Matrix:
    """For each row of `x`, the training mean. Categories and missing cells stay as they are."""
    fixed = np.isnan(x) | np.array([name in problem.categories for name in problem.features])
    mean = np.ma.masked_invalid(train.x).mean(axis=0, dtype=np.float64).filled(0)
    return np.where(fixed, x, mean).astype(np.float32)


def permutation_importance(detector: Detector, problem: Problem, rows: Rows) -> Array:
    """For each feature, the MCC that is lost when its column is shuffled."""

    def score(x: Matrix) -> float:
        matrix = confusion(rows.y, predict(detector, problem, x).decisions, len(problem.classes))
        return float(mcc(matrix.trace(), matrix.sum(axis=1), matrix.sum(axis=0)))

    rng = np.random.RandomState(0)
    orders = [rng.permutation(len(rows)) for _ in range(_SHUFFLES)]
    whole, losses = score(rows.x), []
    with progress("Permutation importance", len(problem.features), "features") as bar:
        for feature in range(len(problem.features)):
            x, scores = rows.x.copy(), []
            for order in orders:
                x[:, feature] = rows.x[order, feature]
                scores.append(score(x))
            losses.append(whole - np.mean(scores))
            bar.update()
    return np.array(losses)


def most_confused(matrix: Array, pairs: int) -> list[tuple[int, int, int]]:
    """Pairs of classes, with the rows that are mistaken in either direction."""
    mistakes = np.triu(matrix + matrix.T, 1)
    found = [(int(a), int(b), int(mistakes[a, b])) for a, b in np.argwhere(mistakes)]
    return sorted(found, key=lambda pair: -pair[2])[:pairs]


def centroid_similarity(x: Matrix, y: Labels, a: int, b: int) -> float | None:
    """The cosine between two classes' mean rows, in z-scores over all rows.

    With two classes only it is always -1, which says nothing.
    """
    if y.max() < 2:
        return None
    values = np.ma.masked_invalid(x)
    mean, deviation = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
    first, second = (
        ((values[y == c].mean(axis=0, dtype=float) - mean) / deviation).filled(0) for c in (a, b)
    )
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / lengths) if lengths else None


def separations(first: Matrix, second: Matrix) -> list[Separation]:
    """Mann-Whitney's test for each feature, with Holm's correction, the largest effect first."""
    found = []
    for feature, columns in enumerate(zip(first.T, second.T, strict=True)):
        a, b = (column[~np.isnan(column)].astype(float) for column in columns)
        if len(a) and len(b) and np.ptp(np.append(a, b)):
            test = stats.mannwhitneyu(a, b)
            found.append((feature, 2 * test.statistic / (len(a) * len(b)) - 1, test.pvalue))
    adjusted = holm([p for _, _, p in found])
    made = [Separation(f, float(e), float(p)) for (f, e, _), p in zip(found, adjusted, strict=True)]
    return sorted(made, key=lambda each: -abs(each.effect))
