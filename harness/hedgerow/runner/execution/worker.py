"""One reused process that runs other people's code, and is replaced when that code breaks it."""

import gc
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock, Thread
from time import monotonic, sleep
from typing import Any, TypeVar
from uuid import uuid4

import loky
import psutil
from pydantic import ByteSize, Field

from hedgerow.contracts import ContractError, Frozen, Unsupported
from hedgerow.progress import say
from hedgerow.registry import one_line
from hedgerow.results.measures import Status

T = TypeVar("T")

_POLL_SECONDS = 0.05
_LOG_BYTES = 100_000
_JAX_THREADS = 4


class Limits(Frozen):
    """For each step of a job: the fit, each attack, the timing."""

    timeout: float | None = Field(None, gt=0)
    memory: ByteSize | None = Field(None, ge=100_000_000)


@dataclass
class Stopped(Exception):
    """A step gave no answer."""

    status: Status
    reason: str
    log: str = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return Stopped, (self.status, self.reason, self.log)


class InProcess:
    """Runs steps with no process of its own, and so with no limits. A debugger can follow it."""

    def call(self, name: str, step: Callable[..., T], *arguments: Any) -> T:
        return _guarded(step, *arguments)

    def close(self) -> None:
        pass


class Worker:
    """Has an executor to itself: when a process of a shared pool dies, all its jobs are lost."""

    def __init__(self, cores: int, limits: Limits, scratch: Path) -> None:
        self._cores, self._limits = cores, limits
        self._log = scratch / f"{uuid4().hex}.log"
        self._log.touch()
        self._relayed = 0
        self._pool: Any = None
        self._closed = False
        self._lock = Lock()

    def call(self, name: str, step: Callable[..., T], *arguments: Any) -> T:
        """Run one step, relaying what it prints under `name`."""
        start = self._relayed
        try:
            return self._supervised(name, step, arguments)
        except Stopped as stop:
            with self._log.open("rb") as log:
                log.seek(max(start, self._log.stat().st_size - _LOG_BYTES))
                stop.log = log.read().decode(errors="replace") + stop.log
            raise
        finally:
            self._relay(name, unfinished=True)

    def close(self) -> None:
        self._closed = True
        self._kill()

    def _supervised(self, name: str, step: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        pool = self._started()
        try:
            process = psutil.Process(pool.submit(os.getpid).result())
            future, start = pool.submit(_guarded, step, *arguments), monotonic()
            while not wait([future], _POLL_SECONDS).done:
                self._relay(name)
                self._enforce(process, monotonic() - start)
            answer: T = future.result()
        except (loky.BrokenProcessPool, psutil.NoSuchProcess) as error:
            self._kill()
            # loky words the exit status as, for example, {SIGSEGV(-11)}.
            cause = re.search(r"\{(.+?)\}", str(error))
            how = f"with {cause[1]}" if cause else f"({one_line(error)})"
            raise Stopped("crashed", f"its process ended {how}") from None
        return answer

    def _enforce(self, process: psutil.Process, seconds: float) -> None:
        timeout, memory = self._limits.timeout, self._limits.memory
        if timeout and seconds > timeout:
            self._kill()
            raise Stopped("timeout", f"it ran past the timeout of {timeout:g} s")
        if memory and _private_memory(process) > memory:
            self._kill()
            raise Stopped("memory", f"it used more than {memory.human_readable(decimal=True)}")

    def _started(self) -> Any:
        with self._lock:
            if self._closed:
                raise CancelledError
            self._pool = self._pool or loky.ProcessPoolExecutor(
                1, initializer=_settle, initargs=(self._log,), env=_environment(self._cores)
            )
            return self._pool

    def _kill(self) -> None:
        with self._lock:
            if self._pool is not None:
                self._pool.shutdown(kill_workers=True)
            self._pool = None

    def _relay(self, name: str, unfinished: bool = False) -> None:
        with suppress(FileNotFoundError), self._log.open("rb") as log:
            log.seek(self._relayed)
            new = log.read()
            new = new if unfinished else new[: new.rfind(b"\n") + 1]
            self._relayed += len(new)
            for line in filter(str.strip, new[-_LOG_BYTES:].decode(errors="replace").splitlines()):
                say(f"{name}: {line}")


def _guarded(step: Callable[..., T], *arguments: Any) -> T:
    """A plugin's own exception may not survive the trip to the run, so it travels as text."""
    try:
        return step(*arguments)
    except Unsupported as reason:
        raise Stopped("skipped", str(reason)) from None
    except (Exception, SystemExit) as error:
        status: Status = "error"
        if isinstance(error, ContractError | FloatingPointError | MemoryError):
            status = "memory" if isinstance(error, MemoryError) else "invalid"
        raise Stopped(status, one_line(error), traceback.format_exc()) from None


def _environment(cores: int) -> dict[str, str]:
    pools = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")
    defaults = {
        # JAX's sums depend on the size of its pool and on CPU affinity. Neither may follow the
        # number of workers, or the scores would.
        "PJRT_NPROC": str(min(loky.cpu_count(), _JAX_THREADS)),
        # Lets several workers share a GPU.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        # Importing JAX alone would pass loky's own threshold for replacing a leaking worker.
        "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",
    }
    chosen = {name: os.environ.get(name, value) for name, value in defaults.items()}
    return chosen | dict.fromkeys(pools, str(cores))


def _settle(log: Path) -> None:
    """In the new process: print to the log, leave Ctrl-C to the run, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Importing and tracing make many lasting objects, which every collection would walk again.
    gc.set_threshold(100_000)
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
            stream.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    Thread(target=_follow, args=(os.getppid(),), daemon=True).start()


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        sleep(0.5)
    os._exit(1)


def _private_memory(process: psutil.Process) -> int:
    """With its children's, and without the mapped rows that all workers share."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            used = each.memory_info()
            total += used.rss - getattr(used, "shared", 0)
    return total
