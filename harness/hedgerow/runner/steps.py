"""The steps of a job: score (which fits), attack and time. They run inside a worker."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import joblib
import numpy as np

from hedgerow.contracts import Attack, ContractError, Detector, Differentiable, Rows
from hedgerow.data.split import Split
from hedgerow.device.timing import time_rows
from hedgerow.evaluation import robustness, scoring
from hedgerow.results.hardware import Hardware
from hedgerow.results.measures import AttackResult, Latency
from hedgerow.results.record import Result
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.fitting import Fitted, cached, fit
from hedgerow.runner.jobs import Job

# The detector of the last job, whose next step is usually the next call.
_held: dict[tuple[str, Path], Fitted] = {}
# The surrogate of the last rows, which all their jobs share.
_surrogates: dict[tuple[str, Path], Detector] = {}


def score(job: Job, rows: Path, stored: Result | None, force: bool) -> Result:
    """The job's result so far, once its detector is at hand for the other steps."""
    split = _mapped(rows)
    _held.clear()
    found = None if force else cached(job, split)
    fitted = _held[job.fit_key, rows] = found or fit(job, split)
    if stored and found and stored.training == found.costs.training:
        return stored

    scores = scoring.score(fitted.detector, split)
    result = job.record(
        status="ok",
        metrics=scores.test.metrics,
        validation=scores.validation.metrics,
        operating_points=scores.operating_points,
        figures=fitted.detector.figures(split.test.x),
        parameters=fitted.detector.parameters,
        size_bytes=fitted.costs.size_bytes,
        training=fitted.costs.training,
        predictions={"validation": scores.validation.predictions, "test": scores.test.predictions},
    )
    if stored is None or stored.predictions != result.predictions:
        return result
    # It was fitted again and came out the same, so what was measured of it stands.
    if stored.hardware == Hardware.here():
        return stored
    return result.model_copy(update={"attacks": stored.attacks})


def attack(job: Job, rows: Path, chosen: Chosen[Attack]) -> list[AttackResult]:
    plugin = chosen.plugin
    target = robustness.aim(_fitted(job, rows).detector, _mapped(rows))
    done = partial(outcome, job, chosen, status="ok", access=plugin.access)
    if plugin.access == "surrogate":
        target = replace(target, surrogate=_surrogate(job, rows))
        done = partial(done, surrogate=job.of_surrogate().entrant.model.setting)
    budgets = dict.fromkeys(plugin.budgets())
    if not budgets:
        raise ContractError("the attack has no budgets")
    return [done(budget=b, **dict(robustness.trial(plugin, target, b, job.seed))) for b in budgets]


def outcome(job: Job, chosen: Chosen[Attack], **fields: object) -> AttackResult:
    known = {"key": job.attack_key(chosen), "name": chosen.setting.name, "plugin": chosen.setting}
    return AttackResult.model_validate(known | fields)


def time(job: Job, rows: Path) -> Latency:
    return time_rows(_fitted(job, rows).detector.predict, _mapped(rows).test.x)


def fit_surrogate(job: Job, rows: Path) -> None:
    _surrogate(job, rows)


def _surrogate(of: Job, rows: Path) -> Detector:
    job = of.of_surrogate()
    if (key := (job.fit_key, rows)) not in _surrogates:
        _surrogates.clear()
        _surrogates[key] = (cached(job, _mapped(rows)) or fit(job, _mapped(rows))).detector
    if not isinstance(_surrogates[key], Differentiable):
        raise ContractError(f"the surrogate, {job.entrant.model.setting.label}, has no gradients")
    return _surrogates[key]


def _fitted(job: Job, rows: Path) -> Fitted:
    """It is not held if the step before this one killed its worker."""
    if (job.fit_key, rows) not in _held:
        _held[job.fit_key, rows] = cached(job, _mapped(rows)) or fit(job, _mapped(rows))
    return _held[job.fit_key, rows]


@lru_cache(maxsize=1)
def _mapped(rows: Path) -> Split:
    """All the workers of a machine map the one copy that the run wrote for them."""
    split: Split = joblib.load(rows, mmap_mode="r")
    plain = {
        name: Rows(np.asarray(part.x), np.asarray(part.y))
        for name, part in vars(split).items()
        if isinstance(part, Rows)
    }
    # A memmap's Python-level hooks would be timed with every row.
    return replace(split, **plain)  # type: ignore[arg-type]
