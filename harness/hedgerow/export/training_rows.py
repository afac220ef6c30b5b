"""What a bundle tells of the training rows, without holding any."""

import numpy as np

from hedgerow.contracts import Matrix, Problem, Rows
from hedgerow.device.manifest import LEVELS, Spread

SAMPLE_ROWS = 256
_FEWEST = 10
"""Rows made from a smaller class would be too like its real ones."""


def made_up(problem: Problem, train: Rows) -> Matrix:
    """Rows like traffic: each cell is from another training row of a class, slightly moved."""
    random = np.random.default_rng(0)
    large = np.bincount(train.y)[train.y] >= _FEWEST
    labels = np.where(large, train.y, -1) if not large.any() else train.y
    # Every class is there, so that a check reaches it. The rest follow the training mix.
    pool = labels[large] if large.any() else labels
    chosen = np.concatenate([np.unique(pool), random.choice(pool, SAMPLE_ROWS)])[:SAMPLE_ROWS]
    members = {label: np.flatnonzero(labels == label) for label in np.unique(chosen)}
    columns = np.arange(len(problem.features))
    x = np.array([train.x[random.choice(members[c], len(columns)), columns] for c in chosen])
    numeric = np.array([name not in problem.categories for name in problem.features])
    return np.asarray(x * (1 - numeric * random.uniform(1e-4, 1e-3, x.shape)), np.float32)


def spreads(problem: Problem, train: Rows) -> dict[str, Spread]:
    benign = np.array(problem.benign)[train.y]
    return {
        name: Spread(
            missing=float(np.isnan(column).mean()),
            quantiles=_quantiles(column),
            benign_quantiles=_quantiles(column[benign]),
        )
        for name, column in zip(problem.features, train.x.T, strict=True)
        if name not in problem.categories
    }


def _quantiles(column: Matrix) -> tuple[float, ...]:
    values = column[np.isfinite(column)]
    found = np.quantile(values, LEVELS, method="nearest") if len(values) else ()
    return tuple(float(str(each)) for each in found)  # A float32's own digits, and no more.
