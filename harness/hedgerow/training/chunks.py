"""Any number of rows through a compiled function, which needs fixed shapes."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

ROWS = 256
"""Enough to fill the matrix units, and few enough for activations to stay in the cache."""


def in_chunks(function: Callable[..., Any], *columns: NDArray[Any], size: int | None = None) -> Any:
    """Apply a function of rows, showing it only `size` rows at a time, or else one or `ROWS`."""
    rows = len(columns[0])
    if rows == 1 and size is None:
        return jax.tree.map(np.array, function(*columns))
    size = size or ROWS
    starts = range(0, max(rows, 1), size)
    answers = [function(*(_filled(c[at : at + size], size) for c in columns)) for at in starts]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:rows], *answers)


def _filled(chunk: NDArray[Any], size: int) -> NDArray[Any]:
    return chunk if len(chunk) == size else np.resize(chunk, (size, *chunk.shape[1:]))
