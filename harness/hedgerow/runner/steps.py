"""One job, step by step: fit, score, time, attack. Each step is stored as soon as it is done."""

import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from hedgerow import registry
from hedgerow.contracts import Attack, Detector, Differentiable, Unsupported
from hedgerow.data.cache import digest, write_text
from hedgerow.device.timing import time_rows
from hedgerow.evaluation import robustness
from hedgerow.evaluation.scoring import score
from hedgerow.progress import say
from hedgerow.results import store
from hedgerow.results.hardware import Hardware
from hedgerow.results.measures import AttackResult
from hedgerow.results.record import Result
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.fitting import Fitted, cached, fit
from hedgerow.runner.jobs import Job


def stored(job: Job, out: Path) -> Result | None:
    """The job's result, unless it is missing, damaged or failed."""
    path = _place(job, out)
    try:
        result = store.load(path)
    except FileNotFoundError:
        return None
    except store.DamagedResult:
        say(f"{path} is damaged, so its job runs again.")
        return None
    return None if result.status == "failed" else result


def finished(job: Job, result: Result) -> bool:
    return result.status == "skipped" or (
        result.latency is not None and not _attacks_due(job, result)
    )


def execute(job: Job, out: Path, result: Result | None, force: bool = False) -> Result:
    """Do the steps that `result` lacks."""
    for result in _steps(job, out, result, force):  # noqa: B020
        store.save(result, out)
    assert result is not None
    return result


def attack_key(job: Job, attack: Chosen[Attack]) -> str:
    return digest(job.fit_key, attack.key)


def _steps(job: Job, out: Path, result: Result | None, force: bool) -> Iterator[Result]:
    try:
        fitted = None if force else cached(job)
        if fitted is None or result is None:
            fitted = fitted or fit(job)
            # Attacks that were stored stand, as long as this is the detector that they met.
            fresh = _scored(job, fitted)
            result = result if result and result.predictions == fresh.predictions else fresh
            yield result
        if result.latency is None:
            latency = time_rows(fitted.detector.predict, job.split.test.x)
            yield (result := result.model_copy(update={"latency": latency}))
    except Unsupported as reason:
        yield _record(job, status="skipped", reason=str(reason))
        return
    except (Exception, SystemExit) as error:
        yield _record(job, status="failed", reason=_logged(error, job, out))
        return

    for attack in _attacks_due(job, result):
        others = [each for each in result.attacks if each.key != attack_key(job, attack)]
        attacks = (*others, *_attacked(job, fitted.detector, attack, out))
        yield (result := result.model_copy(update={"attacks": attacks}))


def _scored(job: Job, fitted: Fitted) -> Result:
    scores = score(fitted.detector, job.split)
    return _record(
        job,
        status="ok",
        metrics=scores.test.metrics,
        validation=scores.validation.metrics,
        operating_points=scores.operating_points,
        figures=fitted.detector.figures(job.split.test.x),
        parameters=fitted.detector.parameters,
        size_bytes=fitted.costs.size_bytes,
        training=fitted.costs.training,
        predictions={"validation": scores.validation.predictions, "test": scores.test.predictions},
    )


def _attacks_due(job: Job, result: Result) -> list[Chosen[Attack]]:
    done = {each.key for each in result.attacks}
    done -= {each.key for each in result.attacks if each.status == "failed"}
    return [attack for attack in job.attacks if attack_key(job, attack) not in done]


def _attacked(
    job: Job, detector: Detector, attack: Chosen[Attack], out: Path
) -> Iterator[AttackResult]:
    setting = attack.setting
    outcome = partial(AttackResult, key=attack_key(job, attack), name=setting.name, plugin=setting)
    try:
        if attack.plugin.needs_gradients and not isinstance(detector, Differentiable):
            raise Unsupported("the detector has no gradients")
        target = robustness.aim(detector, job.split)
        for budget in attack.plugin.budgets():
            clean, accuracy = robustness.accuracies(attack.plugin, target, budget, job.seed)
            rows = len(target.rows)
            yield outcome(
                status="ok", budget=budget, rows=rows, clean_accuracy=clean, accuracy=accuracy
            )
    except Unsupported as reason:
        yield outcome(status="skipped", reason=str(reason))
    except (Exception, SystemExit) as error:
        yield outcome(status="failed", reason=_logged(error, job, out))


def _record(job: Job, **fields: Any) -> Result:
    setting = job.entrant.model.setting
    return Result(
        key=job.key,
        model=setting.name,
        seed=job.seed,
        fold=job.fold,
        plugin=setting,
        baseline=job.entrant.baseline,
        grid=job.entrant.grid,
        study=job.study,
        data=job.data,
        split=job.split.facts,
        harness=registry.harness(),
        hardware=Hardware.here(),
        created=datetime.now(UTC),
        **fields,
    )


def _logged(error: BaseException, job: Job, out: Path) -> str:
    log = _place(job, out).with_suffix(".log")
    write_text(log, "".join(traceback.format_exception(error)))
    say(f"{job}: the traceback of its failure is in {log}")
    return registry.one_line(error)


def _place(job: Job, out: Path) -> Path:
    return store.place(out, job.study, job.entrant.model.setting.name, job.key)
