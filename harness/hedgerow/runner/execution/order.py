"""What a worker is asked to do for one job, and what comes back."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hedgerow.results.record import Result
from hedgerow.runner import steps
from hedgerow.runner.execution.worker import InProcess, Stopped, Worker
from hedgerow.runner.jobs import Job


@dataclass(frozen=True)
class Order:
    job: Job
    stored: Result | None
    force: bool = False
    attacks: bool = True
    timing: bool = False
    """Only for an order that has the machine to itself."""
    leads: bool = False
    """The first on its rows fits their surrogate at once, so that the others find it cached."""

    @property
    def model(self) -> str:
        return self.job.entrant.model.setting.label


@dataclass(frozen=True)
class Outcome:
    result: Result
    log: str = ""
    """What its failed steps printed, and their tracebacks."""


def carry_out(order: Order, rows: Path, worker: Worker | InProcess) -> Outcome:
    job, name, log = order.job, str(order.job), ""
    if order.leads and job.surrogate:
        # An attack that needs the surrogate tries again, and reports the failure.
        with suppress(Stopped):
            worker.call("The surrogate", steps.fit_surrogate, job, rows)
    try:
        result = worker.call(name, steps.score, job, rows, order.stored, order.force)
        if order.timing and result.latency is None:
            result = result.model_copy(update={"latency": worker.call(name, steps.time, job, rows)})
    except Stopped as stop:
        failure = job.record(status=stop.status, reason=stop.reason)
        return Outcome(failure, _entry(name, stop))

    for attack in job.attacks_due(result) if order.attacks else ():
        step = f"{name}, {attack.setting.label}"
        try:
            new = worker.call(step, steps.attack, job, rows, attack)
        except Stopped as stop:
            new = [steps.outcome(job, attack, status=stop.status, reason=stop.reason)]
            log += _entry(step, stop)
        others = [each for each in result.attacks if each.key != job.attack_key(attack)]
        result = result.model_copy(update={"attacks": (*others, *new)})
    return Outcome(result, log)


def _entry(step: str, stop: Stopped) -> str:
    return "" if stop.status == "skipped" else f"{step}: {stop.reason}\n{stop.log}\n"
