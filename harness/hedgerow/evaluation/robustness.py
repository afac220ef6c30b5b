"""Attacking a detector. The harness checks each attack's rows, and decides success itself."""

import numpy as np

from hedgerow.contracts import Attack, Budget, ContractError, Detector, Matrix, Target
from hedgerow.data.hashing import mix
from hedgerow.data.split import Split
from hedgerow.evaluation.scoring import predict

ATTACKED_ROWS = 1000


def aim(detector: Detector, split: Split) -> Target:
    """The same test rows for every model of a study, with the training rows' deviations."""
    order = np.argsort(mix(np.arange(len(split.test), dtype=np.uint64)))
    rows = split.test[np.sort(order[:ATTACKED_ROWS])]
    deviation = np.ma.masked_invalid(split.train.x).std(axis=0, dtype=np.float64).filled(0)
    deviation[[name in split.problem.categories for name in split.problem.features]] = 0
    unit = np.where(np.isnan(rows.x), 0, deviation).astype(np.float32)
    # The check compares against these arrays, so the attack must not be able to edit them.
    for array in (rows.x, rows.y, unit):
        array.flags.writeable = False
    return Target(detector, split.problem, rows, unit)


def accuracies(attack: Attack, target: Target, budget: Budget, seed: int) -> tuple[float, float]:
    """Accuracy before the attack, and the share of rows that are right before and after it."""
    changed = np.asarray(attack.perturb(target, budget, seed), np.float32)
    _check(target, budget, changed)
    before, after = (
        predict(target.detector, target.problem, x).decisions == target.rows.y
        for x in (target.rows.x, changed)
    )
    return float(before.mean()), float((before & after).mean())


def _check(target: Target, budget: Budget, changed: Matrix) -> None:
    x, free = target.rows.x, target.unit > 0
    if changed.shape != x.shape:
        raise ContractError(f"the attack gave rows of shape {changed.shape}, not {x.shape}")
    if not np.array_equal(changed[~free], x[~free], equal_nan=True):
        raise ContractError("the attack changed a categorical, constant or missing cell")
    if not np.isfinite(changed[free]).all():
        raise ContractError("the attack gave NaN or infinite values")
    if budget.norm is not None:
        # Rounding to float32 may carry a cell one step past the budget.
        moved = np.abs(changed.astype(float) - x) - np.spacing(np.abs(changed))
        steps = np.divide(moved.clip(0), target.unit, out=np.zeros(x.shape), where=free)
        furthest = np.linalg.norm(steps, np.inf if budget.norm == "linf" else 2, axis=1).max()
        if furthest > budget.size * (1 + 1e-4):
            raise ContractError(f"the attack moved a row by {furthest:.4g}, past {budget.size:g}")
