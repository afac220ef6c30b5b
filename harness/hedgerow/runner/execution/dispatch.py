"""Handing out the jobs that are not done, and storing each result as it comes back."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import loky
import psutil
from pydantic import Field

from hedgerow import registry
from hedgerow.contracts import InputError
from hedgerow.data.cache import write_text
from hedgerow.data.split import Cut
from hedgerow.progress import progress, say
from hedgerow.results import store
from hedgerow.results.measures import FAILURES
from hedgerow.results.record import Result
from hedgerow.runner.execution.local import Local
from hedgerow.runner.execution.order import Order, Outcome
from hedgerow.runner.execution.pace import Backlog
from hedgerow.runner.execution.worker import Limits
from hedgerow.runner.jobs import Job

_ROUND_BYTES = 4_000_000_000
"""The most that the splits in use may take on disk at one time."""


class Resources(Limits):
    jobs: int | None = Field(None, ge=0, le=1024)
    scheduler: str | None = None


class Executor(Protocol):
    @property
    def alone(self) -> bool:
        """Whether it only ever runs one job, which may then be timed straight away."""

    def capacity(self) -> int: ...

    def submit(self, order: Order, cut: Cut) -> Future[Outcome]: ...

    def release(self) -> None:
        """Forget the rows of every cut so far."""

    def close(self) -> None:
        """Stop all work at once."""


def complete(
    jobs: Mapping[Job, Cut], out: Path, resources: Resources, force: bool = False
) -> dict[Job, Result]:
    """A finished result for each job, from `out` where it has one."""
    results = {} if force else {job: found for job in jobs if (found := stored(job, out))}
    due = [job for job in jobs if job not in results or not job.finished(results[job])]
    if not due:
        return results
    if len(due) < len(jobs):
        say(f"{len(jobs) - len(due):,} of {len(jobs):,} jobs are already done.")
    with closing(_executor(resources, jobs)) as executor:
        for together in _rounds(due, jobs):
            orders = [
                Order(job, results.get(job), force, timing=executor.alone)
                for job in together
                if executor.alone or job not in results or job.attacks_due(results[job])
            ]
            results |= _drain(executor, orders, jobs, out)
            untimed = [j for j in together if results[j].status == "ok" and not results[j].latency]
            orders = [Order(job, results[job], attacks=False, timing=True) for job in untimed]
            results |= _drain(executor, orders, jobs, out)
            executor.release()
    return {job: results[job] for job in jobs}


def stored(job: Job, out: Path) -> Result | None:
    """The job's result, unless it is missing, damaged or failed."""
    try:
        result = store.load(job.place(out))
    except FileNotFoundError:
        return None
    except store.DamagedResult:
        say(f"{job.place(out)} is damaged, so its job runs again.")
        return None
    return _lean(job, result) if result.status in ("ok", "skipped") else None


def _executor(resources: Resources, jobs: Mapping[Job, Cut]) -> Executor:
    limits = Limits(timeout=resources.timeout, memory=resources.memory)
    if resources.scheduler:
        if not find_spec("distributed"):
            raise InputError(
                "--scheduler needs the dask extra: pip install -e '.[dask]' in the clone."
            )
        from hedgerow.runner.execution.cluster import Cluster

        return Cluster(resources.scheduler, limits, jobs)
    if resources.jobs == 0 and limits != Limits():
        raise InputError("--timeout and --memory need a worker process, and --jobs 0 has none.")
    return Local(_default_workers(jobs) if resources.jobs is None else resources.jobs, limits)


def _default_workers(jobs: Mapping[Job, Cut]) -> int:
    """One model tends to take most of the time, so no more workers than a model has jobs."""
    copies = max(Counter(job.entrant.model.choice.name for job in jobs).values())
    footprint = 1_000_000_000 + 6 * max(cut.sample.x.nbytes for cut in jobs.values())
    return int(
        max(min(loky.cpu_count(), copies, psutil.virtual_memory().available // footprint), 1)
    )


def _rounds(due: Sequence[Job], jobs: Mapping[Job, Cut]) -> Iterator[list[Job]]:
    together: list[Job] = []
    size = 0
    for job in due:
        if not together or jobs[job] is not jobs[together[-1]]:
            if together and size + jobs[job].sample.x.nbytes > _ROUND_BYTES:
                yield together
                together, size = [], 0
            size += jobs[job].sample.x.nbytes
        together.append(job)
    yield together


def _drain(
    executor: Executor, orders: Sequence[Order], jobs: Mapping[Job, Cut], out: Path
) -> dict[Job, Result]:
    if not orders:
        return {}
    backlog, failed = Backlog(orders), 0
    running: dict[Future[Outcome], Order] = {}
    results: dict[Job, Result] = {}
    led: set[Cut] = set()
    with progress("Jobs" if orders[0].attacks else "Timing", len(orders), "job") as bar:
        while backlog or running:
            capacity = 1 if orders[0].timing else executor.capacity()
            while backlog and len(running) < capacity:
                order = backlog.take(running.values())
                if capacity > 1 and order.stored is None and jobs[order.job] not in led:
                    order = replace(order, leads=True)
                    led.add(jobs[order.job])
                running[executor.submit(order, jobs[order.job])] = order
            bar.set_postfix_str(f"{len(running)} running, {failed} failed", refresh=False)
            done = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
            for future in done:
                order, outcome = running.pop(future), future.result()
                results[order.job] = _keep(order.job, outcome, out)
                backlog.learn(order.job, outcome.result)
                failed += outcome.result.failed
                if order.attacks:
                    say(f"[{len(results)}/{len(orders)}] {order.job}: {_summary(outcome.result)}")
            bar.update(len(done))
    backlog.remember()
    return results


def _keep(job: Job, outcome: Outcome, out: Path) -> Result:
    # A score that was stored outlasts a later attempt that fails.
    if outcome.result.status not in FAILURES or not stored(job, out):
        store.save(outcome.result, out)
    log = job.place(out).with_suffix(".log")
    if outcome.log:
        write_text(log, outcome.log)
        say(f"{job}: the log of its failure is in {log}")
    elif not outcome.result.failed:
        log.unlink(missing_ok=True)
    return _lean(job, outcome.result)


def _lean(job: Job, result: Result) -> Result:
    """Sharing what all the results of a study have in common keeps a long run small."""
    shared = {"study": job.study, "split": job.facts, "plugin": job.entrant.model.setting}
    # The same rows may have been stored under other options of the dataset.
    return result.model_copy(update=shared | {"data": job.data, "harness": registry.harness()})


def _summary(result: Result) -> str:
    if result.validation is None or result.training is None:
        return f"{result.status}: {result.reason}"
    return f"validation MCC {result.validation.mcc:.4f}, fitted in {result.training.seconds:.1f} s"
