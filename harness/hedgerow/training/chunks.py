"""Any number of rows through a compiled function, which needs fixed shapes."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

ROWS = 256
"""Enough to fill the matrix units, and few enough for activations to stay in the cache."""


def in_chunks(function: Callable[..., Any], *columns: NDArray[Any]) -> Any:
    """Apply a function of rows, showing it only two shapes: one row, or `ROWS` rows."""
    rows = len(columns[0])
    if rows == 1:
        return jax.tree.map(np.array, function(*columns))
    starts = range(0, max(rows, 1), ROWS)
    answers = [function(*(_filled(c[start : start + ROWS]) for c in columns)) for start in starts]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:rows], *answers)


def _filled(chunk: NDArray[Any]) -> NDArray[Any]:
    return chunk if len(chunk) == ROWS else np.resize(chunk, (ROWS, *chunk.shape[1:]))
