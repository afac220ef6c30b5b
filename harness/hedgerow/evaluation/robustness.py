"""Attacking a detector. The harness checks what each attack gives, and decides success itself."""

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import (
    Attack,
    Budget,
    Changes,
    ContractError,
    Detector,
    Differentiable,
    Labels,
    Matrix,
    Target,
    Unsupported,
)
from hedgerow.data.hashing import mix
from hedgerow.data.split import Split
from hedgerow.evaluation.scoring import predict
from hedgerow.results.measures import AttackOutcome
from hedgerow.results.predictions import Packed

ATTACKED_ROWS = 1000


def aim(detector: Detector, split: Split) -> Target:
    """The same test rows for every model of a study, with the training rows' deviations."""
    order = np.argsort(mix(np.arange(len(split.test), dtype=np.uint64)))
    rows = split.test[np.sort(order[:ATTACKED_ROWS])]
    unit = np.where(np.isnan(rows.x), 0, split.problem.deviations(split.train.x)).astype(np.float32)
    # The check compares against these arrays, so the attack must not be able to edit them.
    for array in (rows.x, rows.y, unit):
        array.flags.writeable = False
    return Target(detector, split.problem, rows, unit, split.train, split.rules)


def trial(attack: Attack, target: Target, budget: Budget, seed: int) -> AttackOutcome:
    """Run an attack at one budget."""
    if attack.access == "gradients" and not isinstance(target.detector, Differentiable):
        raise Unsupported("the detector has no gradients")
    before = _decisions(target, target.rows.x)
    judge = _evade if budget.norm == "bytes" else _mislead
    outcome = judge(attack, target, budget, seed, before)
    if not np.array_equal(before, _decisions(target, target.rows.x)):
        raise ContractError("the detector gave other answers on the same rows after the attack")
    return outcome


def _mislead(
    attack: Attack, target: Target, budget: Budget, seed: int, before: Labels
) -> AttackOutcome:
    """Any right answer that turns wrong is a success."""
    changed = np.asarray(attack.perturb(target, budget, seed), np.float32)
    _check_rows(target, budget, changed)
    right = before == target.rows.y
    won = right & (_decisions(target, changed) != target.rows.y)
    return _outcome(target, changed, right, right, won)


def _evade(
    attack: Attack, target: Target, budget: Budget, seed: int, before: Labels
) -> AttackOutcome:
    """Only a detected attack flow that then passes as benign is a success."""
    rules, names, benign = target.rules, target.problem.features, np.array(target.problem.benign)
    if rules is None:
        raise Unsupported("the dataset has no rules for evasion")
    if not benign.any():
        raise Unsupported("the task has no benign class to pass as")
    changes = _whole(attack.perturb(target, budget, seed), len(target.rows))
    room = rules.room(target.rows.x, names)
    if np.any(changes, axis=0)[benign[target.rows.y]].any():
        raise ContractError("the attack changed a benign flow")
    if np.greater(changes, room.most).any() or (changes.microseconds > room.microseconds).any():
        raise ContractError("the attack made a change that a flow has no room for")
    spent, waited = room.bytes(changes), changes.microseconds / 1e6
    if spent.max() > budget.size or waited.max() > budget.seconds:
        raise ContractError(
            f"the attack spent up to {spent.max():,.0f} B and {waited.max():g} s, past {budget}"
        )

    changed = rules.apply(target.rows.x, names, changes)
    detected = ~benign[target.rows.y] & ~benign[before]
    won = detected & benign[_decisions(target, changed)]
    outcome = _outcome(target, changed, before == target.rows.y, detected, won)
    return outcome.model_copy(update={"bytes": _mean(spent[won]), "seconds": _mean(waited[won])})


def _outcome(
    target: Target,
    changed: Matrix,
    right: NDArray[np.bool_],
    tried: NDArray[np.bool_],
    won: NDArray[np.bool_],
) -> AttackOutcome:
    steps = _in_units(target, np.abs(changed.astype(float) - target.rows.x))
    return AttackOutcome(
        rows=len(right),
        clean_accuracy=right.mean(),
        accuracy=(right & ~won).mean(),
        success_rate=_mean(won[tried]),
        distance=_mean(np.linalg.norm(steps[won], axis=1)),
        held=Packed.of(right & ~won, "<u2"),
    )


def _check_rows(target: Target, budget: Budget, changed: Matrix) -> None:
    x, free = target.rows.x, target.unit > 0
    if changed.shape != x.shape:
        raise ContractError(f"the attack gave rows of shape {changed.shape}, not {x.shape}")
    if not np.array_equal(changed[~free], x[~free], equal_nan=True):
        raise ContractError("the attack changed a categorical, constant or missing cell")
    if not np.isfinite(changed[free]).all():
        raise ContractError("the attack gave NaN or infinite values")
    if budget.norm is not None:
        # Rounding to float32 may carry a cell one step past the budget.
        slack = np.spacing(np.abs(changed)) if budget.size else 0
        steps = _in_units(target, (np.abs(changed.astype(float) - x) - slack).clip(0))
        furthest = np.linalg.norm(steps, np.inf if budget.norm == "linf" else 2, axis=1).max()
        if furthest > budget.size * (1 + 1e-4):
            raise ContractError(f"the attack moved a row by {furthest:.4g}, past {budget.size:g}")


def _whole(changes: object, rows: int) -> Changes:
    if not isinstance(changes, Changes) or any(np.shape(each) != (rows,) for each in changes):
        raise ContractError("with a budget in bytes, the attack must give Changes for every row")
    values = np.array(changes, float)
    if not (np.isfinite(values) & (values >= 0) & (values == values.round())).all():
        raise ContractError("the attack's changes are not all whole numbers, 0 or more")
    return Changes(*values)


def _in_units(target: Target, moved: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.divide(moved, target.unit, out=np.zeros(moved.shape), where=target.unit > 0)


def _decisions(target: Target, x: Matrix) -> Labels:
    return predict(target.detector, target.problem, x).decisions


def _mean(values: NDArray[np.float64] | NDArray[np.bool_]) -> float | None:
    return float(values.mean()) if len(values) else None
