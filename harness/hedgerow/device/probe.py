"""One pass of timing, in a process of its own.

No other session's threads can spin there, and its peak memory is that of this one model.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

from hedgerow.contracts import Frozen, JobFailed
from hedgerow.device import machine
from hedgerow.device.runtime import MODEL, SAMPLE, answer, onnxruntime, open_session
from hedgerow.device.stopwatch import time_calls

_FEWEST_CALLS = 100
_MOST_CALLS = 500_000
_BATCH_SHARE = 0.1


class Pass(Frozen):
    load_ms: float
    peak_memory_bytes: int
    times: list[float]
    batch_times: list[list[float]]
    other_load: float


class Probe(Frozen):
    folder: Path
    threads: int
    provider: str
    batches: tuple[int, ...]
    seconds: float

    def run(self) -> Pass:
        command = [sys.executable, "-P", "-m", __name__, self.model_dump_json()]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise JobFailed(f"The timing of {self.folder} stopped: {last}")
        # A provider may print lines of its own.
        return Pass.model_validate_json(
            next(e for e in done.stdout.splitlines() if '"load_ms"' in e)
        )

    def _run_here(self) -> Pass:
        with np.load(self.folder / SAMPLE) as sample:
            x = sample["rows"]
        rows = [x[i : i + 1] for i in range(len(x))]
        onnxruntime()
        start = perf_counter()
        session = open_session((self.folder / MODEL).read_bytes(), self.threads, self.provider)
        call = partial(answer, session)
        call(rows[0])
        load_ms = 1000 * (perf_counter() - start)
        for row in rows[:16]:
            call(row)
        memory = machine.peak_memory()

        start, others = perf_counter(), machine.busy_seconds() - process_time()
        times = time_calls(call, rows, self.seconds, _FEWEST_CALLS, _MOST_CALLS)
        batches = (np.resize(x, (size, x.shape[1])) for size in self.batches)
        batch_times = [
            time_calls(call, [batch], _BATCH_SHARE * self.seconds, 2, _MOST_CALLS).tolist()
            for batch in batches
        ]
        others = machine.busy_seconds() - process_time() - others
        return Pass(
            load_ms=load_ms,
            peak_memory_bytes=memory,
            times=times.tolist(),
            batch_times=batch_times,
            # The system counts in hundredths of a second, which a short pass would take for load.
            other_load=max(others - 0.02, 0) / (perf_counter() - start),
        )


if __name__ == "__main__":
    print(Probe.model_validate_json(sys.argv[1])._run_here().model_dump_json())
