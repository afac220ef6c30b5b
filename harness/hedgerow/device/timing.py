"""The latency of one row, quickly and in this process."""

from collections.abc import Callable

import numpy as np

from hedgerow.contracts import Matrix
from hedgerow.device.stopwatch import time_calls
from hedgerow.results.measures import Latency

MIN_CALLS = 200
MAX_CALLS = 2000
_SECONDS = 0.1


def time_rows(call: Callable[[Matrix], object], x: Matrix) -> Latency:
    """Time `call` on one row after another. It must return only when its answer is ready."""
    rows = [x[i : i + 1] for i in range(min(len(x), MAX_CALLS))]
    times = time_calls(call, rows, _SECONDS, MIN_CALLS, MAX_CALLS)
    p50, p99 = np.percentile(times, [50, 99])
    return Latency(p50_us=p50, p99_us=p99, calls=len(times))
