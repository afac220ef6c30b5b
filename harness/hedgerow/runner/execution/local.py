"""Workers on this machine."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import loky

from hedgerow.data.split import Cut
from hedgerow.runner.execution.order import Order, Outcome, carry_out
from hedgerow.runner.execution.worker import InProcess, Limits, Worker


class Local:
    """With 0 workers, jobs run in the calling process."""

    def __init__(self, workers: int, limits: Limits) -> None:
        self._scratch = TemporaryDirectory(prefix="hedgerow-", ignore_cleanup_errors=True)
        self._rows: dict[Cut, Path] = {}
        self._threads = ThreadPoolExecutor(workers) if workers else None
        cores = max(loky.cpu_count() // max(workers, 1), 1)
        self._workers = [Worker(cores, limits, Path(self._scratch.name)) for _ in range(workers)]
        self._idle = set(self._workers)
        self._models: dict[Worker, set[str]] = {worker: set() for worker in self._workers}

    @property
    def alone(self) -> bool:
        return len(self._workers) <= 1

    def capacity(self) -> int:
        return max(len(self._workers), 1)

    def submit(self, order: Order, cut: Cut) -> Future[Outcome]:
        if cut not in self._rows:
            self._rows[cut] = Path(self._scratch.name) / f"{order.job.key}.rows"
            joblib.dump(cut.split(), self._rows[cut])
        if self._threads:
            return self._threads.submit(self._on, self._engage(order.model), order, self._rows[cut])
        done: Future[Outcome] = Future()
        done.set_result(carry_out(order, self._rows[cut], InProcess()))
        return done

    def release(self) -> None:
        while self._rows:
            # Windows keeps a file that a worker still maps.
            with suppress(PermissionError):
                self._rows.popitem()[1].unlink()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        if self._threads:
            self._threads.shutdown()
        self._scratch.cleanup()

    def _engage(self, model: str) -> Worker:
        """An idle worker: one that has already compiled this model, if there is one."""
        idle = (worker for worker in self._workers if worker in self._idle)
        worker = max(idle, key=lambda each: model in self._models[each])
        self._idle.remove(worker)
        self._models[worker].add(model)
        return worker

    def _on(self, worker: Worker, order: Order, rows: Path) -> Outcome:
        try:
            return carry_out(order, rows, worker)
        finally:
            self._idle.add(worker)
