"""Whether a result's figures follow from the predictions stored with them."""

import zlib
from collections.abc import Iterator
from math import isclose
from typing import Any

import numpy as np

from hedgerow.data.split import targets
from hedgerow.evaluation.metrics import tally
from hedgerow.evaluation.scoring import thresholds
from hedgerow.results.predictions import Packed
from hedgerow.results.record import Result
from hedgerow.results.recovery import RecoveryResult


def inconsistency(result: Result) -> str | None:
    """The first figure that does not follow, in words."""
    if result.status != "ok":
        return None
    try:
        return next(_faults(result), None)
    except (KeyError, IndexError, ValueError, zlib.error):
        return "its predictions are missing, or do not fit its classes"


def cost_inconsistency(result: RecoveryResult) -> str | None:
    if _is_mean(result.cost, result.costs):
        return None
    return "its cost does not follow from those of its episodes"


def _faults(result: Result) -> Iterator[str]:
    problem, target = result.split.problem(result.study.task), targets(result.split)
    for part, stated in (("validation", result.validation), ("test", result.metrics)):
        stored = result.predictions[part]  # type: ignore[index]
        originals, attack = stored.originals.array(), stored.attack_scores.array()
        sizes = [0 if c.target is None else getattr(c, part) for c in result.split.classes]
        if np.bincount(originals, minlength=len(sizes)).tolist() != sizes or stated is None:
            yield f"its {part} rows are not those of its split"
            return
        # Only the attack score is stored, so the multiclass areas cannot be worked out again.
        scores = {1: attack} if problem.task == "binary" else {}
        unknown = set() if scores else {"roc_auc", "pr_auc"}
        decisions, claims = stored.decisions.array().astype(np.int32), stated.model_dump()
        found = tally(problem, target[originals], decisions, scores, stored.repeats.array())
        for name, value in found.model_dump(exclude=unknown).items():
            if not _same(value, claimed := claims[name]):
                figures = f": {claimed}, where they give {value}" if type(value) is float else ""
                yield f"its {part} {name} does not follow from its predictions{figures}"
    points = thresholds(result.split, result.predictions["validation"], result.predictions["test"])
    if points != result.operating_points:
        yield "its rates at fixed false alarms do not follow from its predictions"
    for run in result.attacks:
        if run.status == "ok" and not _is_mean(run.accuracy, run.held):
            yield f"its accuracy under {run.plugin.label} does not follow from the rows that held"


def _is_mean(stated: float | None, values: Packed | None) -> bool:
    if stated is None or values is None:
        return False
    return isclose(values.array().mean(dtype=float), stated, rel_tol=1e-6, abs_tol=1e-9)


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return isclose(a, b, abs_tol=1e-9)
    if isinstance(a, dict) and isinstance(b, dict):
        return _same(tuple(a.values()), tuple(b.values()))
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return bool(a == b)
