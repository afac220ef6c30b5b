"""The forest, and the rows through which it teaches: far more than were ever captured."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hedgerow.contracts import Labels, Matrix, Rows

ROWS_PER_TREE = 30_000
BLENDS_PER_ROW = 10
REAL_PER_BLEND = 5
SWAPPED = 0.2, 0.5
"""The least and most of its cells that a blend takes from its second row."""


def grow_forest(train: Rows, trees: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    rows = min(len(train), ROWS_PER_TREE)
    forest = RandomForestClassifier(
        trees, criterion="entropy", max_samples=rows, n_jobs=-1, random_state=seed
    )
    # Threads would add up the votes in any order, and so break a tie either way.
    return forest.fit(train.x, train.y).set_params(n_jobs=1)


def with_blends(train: Rows, label: Callable[[Matrix], Labels], most: int, seed: int) -> Rows:
    """The real rows, repeated so as to stay the majority, and rows with cells from two of them."""
    random, count = np.random.default_rng(seed), min(most, BLENDS_PER_ROW * len(train))
    if not count:
        return train
    first, second = train.x[random.integers(len(train), size=(2, count))]
    swapped = random.random(first.shape, np.float32) < random.uniform(*SWAPPED, (count, 1))
    blends = np.where(swapped, second, first)
    copies = max(round(REAL_PER_BLEND * count / len(train)), 1)
    return Rows(
        np.concatenate([*[train.x] * copies, blends]),
        np.concatenate([*[train.y] * copies, label(blends)]),
    )
