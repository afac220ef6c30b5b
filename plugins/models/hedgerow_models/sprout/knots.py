"""Where the curves bend: at the thresholds that a forest found most useful."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Matrix


def choose_knots(
    forest: Any, x: Matrix, curves: int, knots: int
) -> tuple[NDArray[np.intp], Matrix]:
    """Each curve's feature, and a column for each: its knots, between two ends."""
    feature, threshold, merit = np.hstack([_splits(tree.tree_) for tree in forest.estimators_])
    found = [
        _candidates(column, threshold[feature == i], merit[feature == i])
        for i, column in enumerate(x.T)
    ]
    merits = np.array([merit.sum() for _, merit in found])
    shares = _apportioned(curves, merits, np.array([len(merit) / knots for _, merit in found]))
    columns = []
    for i in np.flatnonzero(shares):
        inner = _thinned(*found[i], shares[i] * knots)
        line = np.concatenate([[x[:, i].min()], inner, [x[:, i].max()]])
        # The feature's curves divide its knots among them. With too few, neighbours share one.
        starts = np.arange(shares[i] + 1) * len(inner) // shares[i]
        for first, end in pairwise(starts):
            covered = line[first : max(end, first + 1) + 2]
            columns.append(np.pad(covered, (0, knots + 2 - len(covered)), "edge"))
    return np.repeat(np.arange(len(shares)), shares), np.array(columns, np.float32).T


def _splits(tree: Any) -> NDArray[np.float64]:
    """Each split's feature, threshold and merit: its gain, damped so that small ones count."""
    impurity = tree.impurity * tree.weighted_n_node_samples
    gain = impurity - impurity[tree.children_left] - impurity[tree.children_right]
    return np.array([tree.feature, tree.threshold, gain.clip(1e-9) ** 0.75])[:, tree.feature >= 0]


def _candidates(column: Matrix, thresholds: Any, merits: Any) -> tuple[Matrix, Any]:
    """Thresholds between the same two training values become one, halfway, with all their merit."""
    values = np.unique(column)
    above = np.searchsorted(values, thresholds, "right").clip(max=len(values) - 1)
    above, merged = np.unique(above, return_inverse=True)
    return (values[above - 1] + values[above]) / 2, np.bincount(merged, merits)


def _apportioned(curves: int, merits: Any, wanted: Any) -> NDArray[np.intp]:
    """By Sainte-Laguë's rule. A feature that has all the curves it can fill waits for the rest."""
    shares = np.zeros(len(merits), np.intp)
    for _ in range(curves):
        shares[np.argmax(merits / (shares + 0.5) * np.where(shares < wanted, 1, 1e-3))] += 1
    return shares


def _thinned(thresholds: Matrix, merits: Any, most: int) -> Any:
    """Spaced so that about equal merit lies between them."""
    if len(thresholds) <= most:
        return thresholds
    for _ in range(8):  # A threshold can be chosen only once, however great its merit.
        merits = np.minimum(merits, merits.sum() / most)
    marks = (np.arange(most) + 0.5) / most * merits.sum()
    return thresholds[np.unique(np.searchsorted(merits.cumsum(), marks))]
