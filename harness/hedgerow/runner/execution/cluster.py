"""Workers on a `dask.distributed` cluster. No disk is shared with it.

Each Dask worker supervises a process of its own, as a local run does, so that a plugin which
crashes or hangs takes neither the Dask worker nor its copy of the rows with it.
"""

import multiprocessing
import shutil
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from threading import get_ident
from typing import Any
from uuid import uuid4

import distributed
import joblib

from hedgerow import registry
from hedgerow.contracts import InputError
from hedgerow.data.cache import staged
from hedgerow.data.split import Cut, Split
from hedgerow.progress import say
from hedgerow.results.study import Setting
from hedgerow.runner.execution.order import Order, Outcome, carry_out
from hedgerow.runner.execution.worker import Limits, Worker
from hedgerow.runner.jobs import Job

_CONNECT_SECONDS = 15
_MAX_RUNNING = 1024


@dataclass(frozen=True)
class Visit:
    """What a run brings to every Dask worker."""

    name: str
    limits: Limits
    harness: Setting
    plugins: tuple[tuple[registry.Kind[Any], Setting], ...]


class Cluster:
    alone = False

    def __init__(self, address: str, limits: Limits, jobs: Iterable[Job]) -> None:
        chosen: set[tuple[registry.Kind[Any], str]] = set()
        for job in jobs:
            models = [each.choice for each in (job.entrant.model, job.surrogate) if each]
            chosen |= {(registry.MODELS, each.name) for each in models if each.given is None}
            chosen |= {(registry.ATTACKS, attack.choice.name) for attack in job.attacks}
        plugins = tuple((kind, kind.code(name)) for kind, name in chosen)
        self._visit = Visit(uuid4().hex, limits, registry.harness(), plugins)
        self._rows: dict[Cut, Any] = {}
        self._homes: dict[str, str] = {}
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        self._threads = ThreadPoolExecutor(_MAX_RUNNING)
        try:
            self._admit()
        except BaseException:
            self._client.close()
            raise

    def capacity(self) -> int:
        return min(max(sum(self._client.nthreads().values()), 1), _MAX_RUNNING)

    def submit(self, order: Order, cut: Cut) -> Future[Outcome]:
        if cut not in self._rows:
            # Unlike scattered data, a task's result can be made again if its holders all die.
            self._rows[cut] = self._client.submit(_unwrapped, _Wrapped(cut.split()), pure=False)
        # The worker that fitted a detector has it in its cache.
        home = self._homes.get(order.job.key)
        task = self._client.submit(
            _on_dask_worker,
            self._visit,
            _Wrapped(order),
            self._rows[cut],
            self._rows[cut].key,
            pure=False,
            workers=home,
            allow_other_workers=home is not None,
        )
        return self._threads.submit(self._awaited, order.job, task)

    def release(self) -> None:
        self._rows.clear()
        self._client.run(_forget_rows, self._visit, on_error="ignore")

    def close(self) -> None:
        try:
            self._client.run(_leave, self._visit, on_error="ignore")
        finally:
            self._client.close()
            self._threads.shutdown(wait=False)

    def _admit(self) -> None:
        if not self._client.nthreads():
            say("Waiting for the cluster's first worker.")
            self._client.wait_for_workers(1)
        answers = self._client.run(_check, self._visit, on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, InputError):
                raise answer
            if isinstance(answer, Exception):
                raise InputError(
                    f"The worker {address} cannot run Hedgerow: {registry.one_line(answer)}"
                )

    def _awaited(self, job: Job, task: Any) -> Outcome:
        try:
            answer: tuple[str, Outcome] = task.result()
        except distributed.KilledWorker:
            reason = "several Dask workers died while they ran it"
            return Outcome(job.record(status="crashed", reason=reason))
        self._homes[job.key], outcome = answer
        return outcome


class _Wrapped:
    """Keeps Dask from taking a dataclass apart in search of futures."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrapped(wrapped: _Wrapped) -> Any:
    return wrapped.value


# The rest runs on the Dask workers.

_workers: dict[tuple[str, int], Worker] = {}


def _on_dask_worker(visit: Visit, order: _Wrapped, split: Split, key: str) -> tuple[str, Outcome]:
    host = distributed.get_worker()
    rows = _scratch(visit.name, host.local_directory) / f"{key}.rows"
    if not rows.exists():
        with staged(rows) as draft:
            joblib.dump(split, draft)
    if (slot := (visit.name, get_ident())) not in _workers:
        _check(visit, host)  # It may have joined after the run began.
        multiprocessing.current_process().daemon = False  # Or it could not have children.
        _workers[slot] = Worker(1, visit.limits, rows.parent)
    return host.address, carry_out(order.value, rows, _workers[slot])


def _check(visit: Visit, dask_worker: Any) -> None:
    refusal = f"The worker {dask_worker.name} at {dask_worker.address} is refused."
    registry.refresh()
    try:
        pairs = [(wanted, kind.code(wanted.name)) for kind, wanted in visit.plugins]
    except InputError as error:
        raise InputError(f"{refusal} {error}") from None
    for wanted, found in [(visit.harness, registry.harness()), *pairs]:
        if wanted != found:
            other = [name for name, v in wanted.libraries.items() if found.libraries.get(name) != v]
            what = f"other versions of {', '.join(other)}" if other else "other code"
            raise InputError(f"{refusal} Its {wanted.name} has {what}. Install the same as here.")


@cache
def _scratch(visit: str, directory: str) -> Path:
    return Path(mkdtemp(prefix="hedgerow-", dir=directory))


def _forget_rows(visit: Visit, dask_worker: Any) -> None:
    for path in _scratch(visit.name, dask_worker.local_directory).glob("*.rows"):
        path.unlink()


def _leave(visit: Visit, dask_worker: Any) -> None:
    for slot in [slot for slot in _workers if slot[0] == visit.name]:
        _workers.pop(slot).close()
    shutil.rmtree(_scratch(visit.name, dask_worker.local_directory), ignore_errors=True)
