"""Any number of rows through a compiled function, which needs fixed shapes."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import loky
import numpy as np
from numpy.typing import NDArray

ROWS = 256
"""Enough to fill the matrix units, and few enough for activations to stay in the cache."""

_CORES = min(loky.cpu_count(), 4)
_helpers = ThreadPoolExecutor(max(_CORES - 1, 1))


def in_chunks(function: Callable[..., Any], *columns: NDArray[Any], size: int | None = None) -> Any:
    """Apply a function of rows, showing it only `size` rows at a time, or else one or `ROWS`."""
    if len(columns[0]) == 1 and size is None:
        return jax.tree.map(np.array, function(*columns))
    return on_all_cores(function, *columns, size=size or ROWS, cores=1)


def on_all_cores(
    function: Callable[..., Any], *columns: NDArray[Any], size: int, cores: int = _CORES
) -> Any:
    """`in_chunks` for a function that threads may share. The answers do not depend on `cores`."""
    rows = len(columns[0])
    starts = range(0, max(rows, 1), size)
    waiting, answers = iter(starts), {}

    def work() -> None:
        for at in waiting:
            answer = function(*(_filled(column[at : at + size], size) for column in columns))
            answers[at] = jax.tree.map(np.asarray, answer)

    helping = [_helpers.submit(work) for _ in range(min(cores, len(starts)) - 1)]
    try:
        work()
    finally:
        deque(waiting, maxlen=0)  # After an interruption, the helpers are to stop too.
    for each in helping:
        if not each.cancel():
            each.result()
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:rows], *map(answers.get, starts))


def _filled(chunk: NDArray[Any], size: int) -> NDArray[Any]:
    return chunk if len(chunk) == size else np.resize(chunk, (size, *chunk.shape[1:]))
