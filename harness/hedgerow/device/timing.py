"""The latency of one row."""

from collections.abc import Callable
from itertools import cycle, islice
from time import perf_counter_ns

import numpy as np

from hedgerow.contracts import Matrix
from hedgerow.results.measures import Latency

WARM_UP_CALLS = 10
MIN_CALLS = 200
MAX_CALLS = 2000
_BUDGET_NS = 300_000_000


def time_rows(call: Callable[[Matrix], object], x: Matrix) -> Latency:
    """Time `call` on one row after another. It must return only when its answer is ready."""
    rows = cycle([x[i : i + 1] for i in range(min(len(x), MAX_CALLS))])
    for row in islice(rows, WARM_UP_CALLS):
        call(row)
    times: list[int] = []
    deadline = perf_counter_ns() + _BUDGET_NS
    for row in islice(rows, MAX_CALLS):
        start = perf_counter_ns()
        call(row)
        end = perf_counter_ns()
        times.append(end - start)
        if end > deadline and len(times) >= MIN_CALLS:
            break
    p50, p99 = np.percentile(times, [50, 99]) / 1000
    return Latency(p50_us=p50, p99_us=p99, calls=len(times))
