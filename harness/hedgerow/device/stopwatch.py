"""Timing calls one by one, and what their times add up to."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from time import perf_counter_ns
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

WARM_UP_CALLS = 10
_WARM_UP_SHARE = 0.1
_STRETCH_US = 10_000
_FEWEST_IN_A_STRETCH = 25
_BLOCKS = 24

Times: TypeAlias = NDArray[np.float64]
"""In microseconds, in the order of the calls."""


def time_calls(
    call: Callable[[Any], object], inputs: Sequence[Any], seconds: float, fewest: int, most: int
) -> Times:
    """Warm up, then time `call` on the inputs in turn. It must return only when it is done."""
    turns = cycle(inputs)
    for each in islice(turns, min(WARM_UP_CALLS, fewest)):
        call(each)
    warm = perf_counter_ns() + _WARM_UP_SHARE * seconds * 1e9
    for each in islice(turns, most):
        if perf_counter_ns() > warm:
            break
        call(each)

    times: list[int] = []
    deadline = perf_counter_ns() + seconds * 1e9
    for each in islice(turns, most):
        start = perf_counter_ns()
        call(each)
        end = perf_counter_ns()
        times.append(end - start)
        if end > deadline and len(times) >= fewest:
            break
    return np.asarray(np.array(times) / 1000, np.float64)


def calmest(times: Times) -> float:
    """The lowest median of any short stretch of calls."""
    size = min(max(int(_STRETCH_US / np.median(times)), _FEWEST_IN_A_STRETCH), len(times))
    return float(np.median(times[: len(times) // size * size].reshape(-1, size), axis=1).min())


def intervals(times: Times, percentiles: Sequence[float]) -> list[tuple[float, float]]:
    """At 95%. Slow calls come in bursts, so the bootstrap draws whole blocks of calls."""
    levels = np.quantile(times, np.linspace(0, 1, 4001))
    blocks = np.array_split(times, min(_BLOCKS, len(times)))
    below = np.array([np.searchsorted(np.sort(block), levels, "right") for block in blocks])
    drawn = np.random.default_rng(0).multinomial(len(blocks), [1 / len(blocks)] * len(blocks), 1000)
    counts = drawn.astype(float) @ below
    found = (levels[(counts >= p / 100 * counts[:, -1:]).argmax(axis=1)] for p in percentiles)
    return [tuple(np.quantile(each, [0.025, 0.975]).tolist()) for each in found]
