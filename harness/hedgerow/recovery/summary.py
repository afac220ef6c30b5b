"""Tallies as figures with 95% intervals. No episode is ever left out."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from hedgerow.evaluation.statistics import ALPHA
from hedgerow.recovery.episodes import Tally
from hedgerow.results.recovery import Figures, Measure

Z = float(special.ndtri(1 - ALPHA / 2))

Estimate = tuple[float, float, float]


def figures(tally: Tally) -> Figures:
    """From arrays by cell and episode."""
    each = np.ones(tally.cost.shape)
    # A clean node that is left isolated has not recovered either.
    needed = int(((tally.attacks > 0) | tally.down).sum())
    found: dict[Measure, Estimate | None] = {
        "mttr": _ratio(tally.recovery_time, tally.attacks),
        "downtime": _ratio(tally.downtime, each),
        "false_interventions": _ratio(tally.false_interventions, each),
        "never_recovered": _share(int(tally.down.sum()), needed),
        "cost": _ratio(tally.cost, each),
    }
    return Figures.model_validate(
        {name: estimate and estimate[0] for name, estimate in found.items()}
        | {"intervals": {name: estimate[1:] for name, estimate in found.items() if estimate}}
    )


def _ratio(top: NDArray[np.float64], bottom: NDArray[np.float64]) -> Estimate | None:
    """The delta method. Cells are fixed, so only the spread within each one counts."""
    if not bottom.any():
        return None
    value = top.sum(dtype=float) / bottom.sum()
    variance = (top - value * bottom).var(axis=1, ddof=1).sum() * top.shape[1]
    margin = Z * variance**0.5 / bottom.sum()
    return value, max(value - margin, 0), value + margin


def _share(count: int, total: int) -> Estimate | None:
    """Wilson's interval, which does not shrink to a point when the count is 0."""
    if not total:
        return None
    centre = (count + Z**2 / 2) / (total + Z**2)
    margin = Z * (count * (total - count) / total + Z**2 / 4) ** 0.5 / (total + Z**2)
    share = count / total
    return share, min(max(centre - margin, 0), share), max(min(centre + margin, 1), share)
